//! `uncached-mapping` and `write-combined-mapping`: a mapping's type, from its rates.

use std::collections::BTreeMap;

use super::baseline::{CopyRate, PUBLISHED_COPY, SMALLEST_JUDGED, TELLING_BYTES, is_plain_copy};
use super::series::Run;
use super::timed::Timed;
use super::{finding, list};
use crate::bench::record::{MappingType, Memory, MemoryKind};
use crate::bench::suites::copy;
use crate::bench::suites::transfer::Method;
use crate::config::Mapping;
use crate::report::{Finding, Id, sentence};
use crate::units::{self, KIB};

/// A cache sync or an OpenCL call costs so much that smaller copies say nothing at all.
const BEYOND_CALL_COST_BYTES: u64 = 256 * KIB;

/// Published strongly ordered writes stay under 115 MB/s, and write-combined ones above 249.
const MERGED_WRITES: f64 = 200e6;

/// Published writes are at most twice as fast as reads if strongly ordered, and at least four
/// times if write-combined.
const MERGED_WRITES_LEAD: f64 = 3.0;

/// More memories of one type are named, but their figures are left to the tables.
const MOST_EVIDENCE: usize = 3;

/// What the rates say of one memory.
pub struct Inferred<'a> {
    pub memory: &'a Memory,
    pub cases: &'a [Timed<'a>],
    pub acts_as: MappingType,
    writes: Option<Verdict>,
    reads: Option<Verdict>,
}

/// One direction, judged alone.
struct Verdict {
    is_slow: bool,
    /// Each method at its largest size.
    accesses: Vec<CopyRate>,
}

impl Verdict {
    fn best_rate(&self) -> f64 {
        self.accesses.iter().map(|access| access.rate).fold(0.0, f64::max)
    }
}

pub fn infer<'a>(run: &'a Run<'a>) -> Vec<Inferred<'a>> {
    let has_shared = run.memories.values().any(|(memory, _)| memory.kind == MemoryKind::ClShared);
    let is_mapped = |memory: &Memory| match memory.kind {
        MemoryKind::Heap => false,
        // On a one-bank board it is the same memory, so it can speak for `cl-shared`.
        MemoryKind::ClDevice => !has_shared && (run.has_one_bank() || run.record.device.is_none()),
        _ => true,
    };
    let mapped = run.memories.values().filter(|(memory, _)| is_mapped(memory));
    let inferred = mapped.filter_map(|(memory, cases)| {
        let [writes, reads] = [false, true].map(|is_read| judge(run, memory, cases, is_read));
        let acts_as = mapping_type(memory, writes.as_ref(), reads.as_ref())?;
        Some(Inferred { memory, cases, acts_as, writes, reads })
    });
    inferred.collect()
}

/// Whether the FPGA would see old bytes here, with no way to sync them.
pub fn is_stale(memory: &Memory, mappings: &[Inferred]) -> bool {
    let is_uncached = |it: &Inferred| it.memory == memory && it.acts_as != MappingType::Cached;
    let may_be_cached = memory.kind == MemoryKind::DevMem
        && memory.mapping == Some(Mapping::Plain)
        && !memory.outside_ram
        && !memory.faults_if_unaligned
        && memory.bridge.is_none();
    memory.stale_for_device || may_be_cached && !mappings.iter().any(is_uncached)
}

/// Whether the CPU waits for every access to this memory, or to its twin on a board with one bank.
pub fn is_uncached(run: &Run, memory: &Memory, mappings: &[Inferred]) -> bool {
    let is_twin = |other: &Memory| {
        run.has_one_bank() && [memory, other].iter().all(|it| it.kind.is_opencl() && !it.is_view())
    };
    let slow = mappings.iter().filter(|it| it.acts_as == MappingType::StronglyOrdered);
    slow.map(|it| it.memory).any(|other| other == memory || is_twin(other))
}

/// By the most direct evidence that the record has.
fn judge(run: &Run, memory: &Memory, cases: &[Timed], is_read: bool) -> Option<Verdict> {
    let accesses = |wanted: &dyn Fn(&Timed) -> bool| {
        let accesses = cases.iter().filter(|case| wanted(case)).map(CopyRate::of);
        accesses.filter(|access| access.is_read == is_read).collect()
    };
    let is_synced = memory.mapping == Some(Mapping::Cached);
    let is_large = |case: &Timed| case.key.bytes >= BEYOND_CALL_COST_BYTES;
    let by_copies = || {
        let copies = accesses(&|case| is_plain_copy(case) && (is_large(case) || !is_synced));
        vote(run, copies, |narrow, wide| match (narrow, wide) {
            (Some(narrow), Some(wide)) => narrow || wide && !is_synced,
            _ => narrow.or(wide) == Some(true),
        })
    };
    let unanimous = |narrow, wide| narrow != Some(false) && wide != Some(false);
    let by_probe = || {
        let probe = memory.probe.filter(|_| memory.kind != MemoryKind::ClDevice)?;
        vote(run, CopyRate::of_probe(probe).filter(|it| it.is_read == is_read).collect(), unanimous)
    };
    // On an SoC, these are all copies by the CPU through the mapping.
    let by_transfers = |methods: &[Method]| {
        let is_wanted = |case: &Timed| methods.iter().any(|&it| case.key.is(it));
        let transfers = accesses(&|case| is_wanted(case) && is_large(case));
        let verdict = vote(run, transfers, unanimous)?;
        let could_be_link = !run.platform().is_soc() && !is_memory_slow(run, memory, &verdict);
        Some(verdict).filter(|_| !could_be_link)
    };
    by_copies()
        .or_else(by_probe)
        .or_else(|| by_transfers(&[Method::Mapped]))
        .or_else(|| by_transfers(&[Method::Blocking, Method::Nonblocking]))
}

/// With no device to say otherwise, a buffer this slow has no link to blame.
fn is_memory_slow(run: &Run, memory: &Memory, verdict: &Verdict) -> bool {
    let limit = if memory.kind == MemoryKind::ClDevice { MERGED_WRITES } else { PUBLISHED_COPY };
    run.record.device.is_none() && verdict.best_rate() < limit
}

/// A method is slow if it is at most of its sizes. `decide` is told whether all narrow methods
/// are slow, and whether all wide ones are.
fn vote(
    run: &Run,
    accesses: Vec<CopyRate>,
    decide: impl Fn(Option<bool>, Option<bool>) -> bool,
) -> Option<Verdict> {
    let largest = accesses.iter().map(|access| access.bytes).max();
    let smallest = largest.filter(|&bytes| bytes >= SMALLEST_JUDGED)?.min(TELLING_BYTES);
    let mut methods: BTreeMap<&str, Vec<&CopyRate>> = BTreeMap::new();
    for access in accesses.iter().filter(|access| access.bytes >= smallest) {
        methods.entry(&access.method).or_default().push(access);
    }
    let all_slow = |narrow: bool| {
        let of_width = methods.values().filter(|sizes| sizes[0].is_narrow() == narrow);
        let is_slow = |sizes: &Vec<&CopyRate>| {
            2 * sizes.iter().filter(|access| run.baseline.is_slow(access)).count() > sizes.len()
        };
        of_width.map(is_slow).reduce(|a, b| a && b)
    };
    Some(Verdict {
        is_slow: decide(all_slow(true), all_slow(false)),
        accesses: methods.values().filter_map(|sizes| sizes.last().copied().cloned()).collect(),
    })
}

/// Where one direction leaves the type open, the kernel's word decides.
fn mapping_type(
    memory: &Memory,
    writes: Option<&Verdict>,
    reads: Option<&Verdict>,
) -> Option<MappingType> {
    let said_combined = memory.declared_type == Some(MappingType::WriteCombined)
        || memory.mapping == Some(Mapping::WriteCombined);
    let merges = |writes: &Verdict, reads: &Verdict| {
        // The best method speaks: one that suits the mapping badly is slow on any type.
        writes.best_rate() >= MERGED_WRITES.max(MERGED_WRITES_LEAD * reads.best_rate())
    };
    Some(match (writes, reads) {
        (None, None) => return None,
        (Some(writes), Some(reads))
            if reads.is_slow && (!writes.is_slow || merges(writes, reads)) =>
        {
            MappingType::WriteCombined
        }
        (Some(writes), _) if writes.is_slow => MappingType::StronglyOrdered,
        (_, Some(reads)) if !reads.is_slow => MappingType::Cached,
        _ if said_combined => MappingType::WriteCombined,
        (Some(_), _) => MappingType::Cached,
        (None, Some(_)) => MappingType::StronglyOrdered,
    })
}

/// One finding for each type, however many memories have it.
pub fn findings(
    run: &Run,
    mappings: &[Inferred],
    fixes: impl Fn(&[&Inferred]) -> String,
) -> Vec<Finding> {
    let types = [
        (MappingType::StronglyOrdered, Id::UncachedMapping),
        (MappingType::WriteCombined, Id::WriteCombinedMapping),
    ];
    let of_type = |(acts_as, id)| {
        let all: Vec<&Inferred> = mappings.iter().filter(|it| it.acts_as == acts_as).collect();
        let first = all.first()?;
        let summary = format!("{} (inferred from timing)", verdict_on(&all));
        let shown = &all[..all.len().min(MOST_EVIDENCE)];
        let evidence: Vec<String> = shown.iter().map(|it| evidence(run, it, all.len())).collect();
        let is_slow = [&first.writes, &first.reads].into_iter().flatten().any(|it| it.is_slow);
        let remedy = fixes(shown);
        Some(finding(id, is_slow || all.len() > 1, summary, evidence.join("\n"), remedy))
    };
    types.into_iter().filter_map(of_type).collect()
}

/// On memories of one type, by what was measured of the first.
fn verdict_on(all: &[&Inferred]) -> String {
    let names = list(&Vec::from_iter(all.iter().map(|it| it.memory.in_words())));
    let is = if all.len() == 1 { "is" } else { "are" };
    let is_slow = |verdict: &Option<Verdict>| verdict.as_ref().map(|verdict| verdict.is_slow);
    match (all[0].acts_as, is_slow(&all[0].writes), is_slow(&all[0].reads)) {
        (MappingType::WriteCombined, _, None) => format!("{names} {is} write-combined or cached"),
        (MappingType::WriteCombined, ..) => {
            format!("reads from {names} are not cached, as in write-combined memory")
        }
        (_, None, _) => format!("{names} {is} not cached, going by reads alone"),
        (_, _, Some(false)) => format!("{names} {is} as slow as uncached memory, for writes alone"),
        _ => format!("{names} {is} not cached"),
    }
}

fn evidence(run: &Run, inferred: &Inferred, memories: usize) -> String {
    let Inferred { memory, writes, reads, .. } = inferred;
    let directions = [("writes", writes), ("reads", reads)];
    let mut parts = Vec::from(directions.map(|(verb, verdict)| match verdict {
        Some(verdict) => figures(run, verb, verdict, memories == 1),
        None => format!("{verb} were not measured"),
    }));
    if memories > 1 {
        parts[0] = format!("in {}, {}", memory.in_words(), parts[0]);
    }
    if let Some(declared) = memory.declared_type.filter(|&it| it != inferred.acts_as) {
        let name = match declared {
            MappingType::Cached => "cached",
            MappingType::WriteCombined => "write-combined",
            MappingType::StronglyOrdered => "uncached",
        };
        parts.push(format!("going by Linux and the configuration, it should be {name}"));
    }
    if memory.kind == MemoryKind::ClShared && run.shares_memory() {
        parts.push(
            "the buffer lies in the same DDR as ordinary memory, and is not a second memory"
                .to_owned(),
        );
    }
    Vec::from_iter(parts.iter().map(|part| sentence(part))).join(" ")
}

/// Like `memcpy reads 4 MiB at 40.0 MB/s, against 1.20 GB/s in ordinary memory`.
fn figures(run: &Run, verb: &str, verdict: &Verdict, with_narrow: bool) -> String {
    let telling = |access: &&CopyRate| {
        (
            run.baseline.is_slow(access) == verdict.is_slow,
            access.is_by(copy::Method::Libc),
            !access.is_narrow(),
        )
    };
    let Some(main) = verdict.accesses.iter().max_by_key(telling) else { return String::new() };
    let mut text = format!(
        "{} {verb} {} at {}, against {}",
        main.agent(),
        units::size(main.bytes),
        units::rate(main.rate),
        run.baseline.reference(main).text
    );
    let byte_wise = verdict.accesses.iter().find(|access| access.is_by(copy::Method::U8));
    if let Some(narrow) = byte_wise.filter(|_| with_narrow && !main.is_by(copy::Method::U8)) {
        text += &format!(". An 8-bit loop {verb} at {}", units::rate(narrow.rate));
    }
    text
}
