//! `zero-copy`, the answer that a report opens with: the fastest safe way on the memory that the
//! user cares about, how zero-copy did there against `memcpy`, and one thing to do.

use super::finding as make;
use super::mapping::{self, Inferred};
use super::series::Run;
use super::ways::{self, Race};
use crate::bench::record::{MemoryKind, Status};
use crate::bench::suites::paths::{self, Case, Method};
use crate::report::{Finding, Id, measure, sentence};
use crate::units;

const ID: Id = Id::ZeroCopy;

/// More memories are left to the table of `paths`.
const MOST_EVIDENCE: usize = 4;

/// The race that answers the user's question. On a board that is never one in ordinary memory,
/// where the opposite may hold, unless the user asked for that memory.
pub fn subject<'r, 'a>(run: &Run<'a>, races: &'r [Race<'a>]) -> Option<&'r Race<'a>> {
    races.first().filter(|race| {
        let memory = run.memory(&race.best);
        let is_ordinary =
            memory.kind.is_host_only() || memory.kind.is_opencl() && run.device_is_cpu();
        let is_asked =
            run.record.request.as_ref().is_some_and(|it| it.memory.contains(&memory.name));
        !is_ordinary || is_asked || run.chip().is_none()
    })
}

pub fn finding(run: &Run, races: &[Race], mappings: &[Inferred]) -> Option<Finding> {
    let Some(race) = subject(run, races) else { return unanswered(run, races, mappings) };
    let best = &race.best;
    let memory = run.memory(best);
    let safe = if memory.faults_if_unaligned { "safe " } else { "" };
    let with_device = if cpu_wins(race) { " to use the device" } else { "" };
    let emulated = if run.is_emulated() { ", under an emulator" } else { "" };
    let mut summary = format!(
        "the fastest {safe}way{with_device} is {} ({}{emulated})",
        ways::name(best),
        race.lead(best)
    );
    let zero_copy = race.rival(best, Method::ZeroCopy).filter(|_| !best.key.is(Method::ZeroCopy));
    if let Some((zero_copy, memcpy)) =
        zero_copy.and_then(|it| Some((it, race.rival(&it, Method::Memcpy)?)))
    {
        summary += &format!(". Zero-copy is {}", ways::against_memcpy(&zero_copy, &memcpy));
    }
    let mut remedy = vec![race.advice.clone()];
    remedy.extend(race.limits(run));
    if !run.record.host.emulated && mapping::is_uncached(run, memory, mappings) {
        remedy.push("that memory is not cached, which slows every way".to_owned());
    }
    let remedy = Vec::from_iter(remedy.iter().map(|it| sentence(it))).join(" ");
    Some(make(ID, false, summary, evidence(races), remedy))
}

pub fn cpu_wins(race: &Race) -> bool {
    race.winners.last().is_some_and(|winner| winner.key.is(Method::Cpu))
}

fn evidence(races: &[Race]) -> String {
    let figures = |race: &Race| {
        let best = &race.best;
        let job = match best.key.get() {
            Some(Case::Handoff) => "is handed over and back",
            _ => "goes through a kernel and back",
        };
        let methods = [Method::Enqueue, Method::Memcpy, Method::Tuned, Method::ZeroCopy];
        let ways = methods.into_iter().filter_map(|method| race.rival(best, method));
        let rates = ways
            .filter(|way| way.key.memory_label() == best.key.memory_label())
            .map(|way| format!("at {} with {}", units::rate(way.rate), ways::way_in_words(&way)));
        let (memory, size) = (best.key.memory_in_words(), units::size(best.key.bytes));
        format!("In {memory}, {size} {job} {}.", super::list(&Vec::from_iter(rates)))
    };
    Vec::from_iter(races.iter().take(MOST_EVIDENCE).map(figures)).join("\n")
}

/// Why a run of `paths` has no answer, and how to get one.
fn unanswered(run: &Run, races: &[Race], mappings: &[Inferred]) -> Option<Finding> {
    let jobs = || run.record.results.iter().filter(|result| result.key.is_in(&paths::NAMES));
    jobs().find(|result| result.status == Status::Ok)?;
    let is_stale = |job: &_| mapping::is_stale(run.memory(job), mappings);
    if let Some(stale) = run.suite(&paths::NAMES).find(is_stale) {
        return Some(make(
            ID,
            false,
            format!("no way is safe in {}", stale.key.memory_in_words()),
            "That mapping may be cached, and nothing can sync it.".to_owned(),
            "Do not share data this way: the FPGA could see old bytes. Open /dev/mem with O_SYNC \
             (the region's mapping \"sync\"), or use u-dma-buf."
                .to_owned(),
        ));
    }
    let is_region = |name: &str| MemoryKind::named(name) == MemoryKind::Unknown;
    let skipped = jobs().filter(|job| is_region(&job.key.memory)).find_map(|job| {
        Some(format!("{} was left out, since {}", job.key.memory_in_words(), job.reason.as_ref()?))
    });
    let gives_commands =
        |it: &Finding| it.id == Id::MemoryLayout && it.remedy.contains(measure::COMMAND);
    let (summary, remedy) = match run.chip() {
        Some(_) => (
            "no memory that the FPGA shares was measured, so this run cannot name the fastest way",
            match run.record.findings.iter().any(gives_commands) {
                true => "The finding memory-layout has the command that measures each buffer.",
                false => {
                    "Run `socmem doctor`, which shows this board's memory, and how to get some to measure."
                }
            },
        ),
        None => (
            "zero-copy was not measured against memcpy",
            "Measure a memory that can be mapped, as in `socmem bench paths --memory memfd`.",
        ),
    };
    let reason = skipped.unwrap_or_else(|| match races.is_empty() {
        true => "no memory in this run was measured both ways".to_owned(),
        false => "ordinary memory is cached, and what is fastest there can be the slowest way in \
                  memory that is not"
            .to_owned(),
    });
    Some(make(ID, false, summary.to_owned(), sentence(&reason), remedy.to_owned()))
}
