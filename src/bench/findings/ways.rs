//! The ways through the job of `paths`: which are safe, which is fastest, and what to do to take it.
//!
//! Every finding that advises a way asks here, so that a report gives one piece of advice.

use std::collections::{BTreeMap, BTreeSet};

use super::mapping::{self, Inferred};
use super::series::Run;
use super::timed::{Timed, fastest};
use super::{list, times};
use crate::bench::record::words::memory_in_words;
use crate::bench::record::{MappingType, Memory, MemoryKind, Verifier};
use crate::bench::suites::paths::{self, Case, Method};
use crate::config::Mapping;
use crate::report::fix::COPY_CALLS;
use crate::units;

/// One job on one memory. An OpenCL device's memories count as one, since a program picks among
/// them by a flag.
pub struct Race<'a> {
    /// Every way that ran at each size, safe or not, and the CPU alone where it can do the job.
    sizes: BTreeMap<u64, Vec<Timed<'a>>>,
    /// Whether an unaligned access ends the program here.
    faults: bool,
    /// The fastest safe way at each size, smallest first.
    pub winners: Vec<Timed<'a>>,
    /// The fastest safe way at the largest size that uses the memory.
    pub best: Timed<'a>,
    /// The one thing to do, as a clause.
    pub advice: String,
}

/// The races of a run, first the one on the memory that the user's program most likely shares.
/// Memory in which a device would see stale data has none.
pub fn races<'a>(run: &Run<'a>, mappings: &[Inferred]) -> Vec<Race<'a>> {
    let jobs = || run.cases.iter().copied().filter(|case| case.key.is_in(&paths::NAMES));
    let mut groups: BTreeMap<_, Vec<Timed>> = BTreeMap::new();
    for job in jobs().filter(|job| !job.key.is(Method::Cpu)) {
        let memory = run.memory(&job);
        if !mapping::is_stale(memory, mappings) {
            let name = (!memory.kind.is_opencl()).then(|| job.key.memory_label());
            groups.entry(name).or_default().push(job);
        }
    }
    let race = |mut ways: Vec<Timed<'a>>| {
        if ways.iter().any(|way| way.key.is(Case::Divide)) {
            ways.retain(|way| way.key.is(Case::Divide));
            ways.extend(jobs().filter(|job| job.key.is(Method::Cpu)));
        }
        Race::of(&ways, run.memory(&ways[0]).faults_if_unaligned)
    };
    let mut races = Vec::from_iter(groups.into_values().filter_map(race));
    races.sort_by(|a, b| {
        let relevance = |race: &Race| relevance(run, run.memory(&race.best));
        relevance(b).cmp(&relevance(a)).then(b.best.rate.total_cmp(&a.best.rate))
    });
    let advice = Vec::from_iter(races.iter().map(|race| race.advise(run, &races)));
    races.iter_mut().zip(advice).for_each(|(race, advice)| race.advice = advice);
    races
}

/// The race of the fastest mapping of that memory, or of the OpenCL device that it belongs to.
pub fn best_for<'r, 'a>(memory: &Memory, races: &'r [Race<'a>]) -> Option<&'r Race<'a>> {
    races.iter().find(|race| race.covers(memory) || race.best.key.memory == memory.name)
}

/// How likely it is that the user's program shares its data through this memory.
fn relevance(run: &Run, memory: &Memory) -> u8 {
    match memory.kind {
        kind if kind.is_host_only() => 0,
        kind if kind.is_opencl() && run.device_is_cpu() => 1,
        kind if kind.is_opencl() => 3,
        _ => 2,
    }
}

/// Where memory faults, so can `memcpy`, and so can any loop that a compiler has vectorised.
fn is_safe(way: &Timed, faults: bool) -> bool {
    !faults || !way.key.is(Method::Memcpy) && !way.key.is(Method::ZeroCopy)
}

/// Of ways that tie, the ones to choose from. Programs start with an enqueue or with `memcpy`, and
/// a tie is no reason to change one. The shared buffer allows every way, so it goes before the
/// plain one.
fn usual_first(mut level: Vec<Timed>) -> Vec<Timed> {
    let usual = [Method::Enqueue, Method::Memcpy];
    if let Some(usual) = usual.into_iter().find(|&it| level.iter().any(|way| way.key.is(it))) {
        level.retain(|way| way.key.is(usual));
    }
    let is_plain = |way: &Timed| MemoryKind::named(&way.key.memory) == MemoryKind::ClDevice;
    if !level.iter().all(is_plain) {
        level.retain(|way| !is_plain(way));
    }
    level.sort_by(|a, b| b.rate.total_cmp(&a.rate));
    level
}

impl<'a> Race<'a> {
    fn of(ways: &[Timed<'a>], faults: bool) -> Option<Self> {
        let mut sizes: BTreeMap<u64, Vec<Timed>> = BTreeMap::new();
        ways.iter().for_each(|&way| sizes.entry(way.key.bytes).or_default().push(way));
        let uses_memory = |way: &Timed| !way.key.is(Method::Cpu) && is_safe(way, faults);
        // Where a device's buffers stop short, the CPU has won nothing by running on alone.
        sizes.retain(|_, ways| ways.iter().any(uses_memory));
        let largest = sizes.last_key_value()?.1.iter().copied().filter(uses_memory);
        let fastest = fastest(largest.clone())?;
        let level = usual_first(Vec::from_iter(largest.filter(|way| !fastest.beats(way))));
        let mut race =
            Self { sizes, faults, winners: Vec::new(), best: fastest, advice: String::new() };
        race.winners = race.find_winners();
        race.best = race.winners.last().copied().filter(uses_memory).or(level.first().copied())?;
        Some(race)
    }

    /// The fastest safe way at a size, and those that tie with it.
    fn leaders(&self, bytes: u64) -> Vec<Timed<'a>> {
        let mut ways = self.sizes[&bytes].clone();
        ways.retain(|way| is_safe(way, self.faults));
        ways.sort_by(|a, b| b.rate.total_cmp(&a.rate));
        let best = ways[0];
        ways.retain(|way| !best.beats(way));
        ways
    }

    /// Of ways that tie, the one that leads at the most sizes below wins, so that a tie makes no
    /// crossover.
    fn find_winners(&self) -> Vec<Timed<'a>> {
        let mut sizes: Vec<_> = self.sizes.keys().rev().map(|&bytes| self.leaders(bytes)).collect();
        sizes[0] = usual_first(sizes[0].clone());
        let mut winners: Vec<Timed> = Vec::new();
        while let Some(leaders) = sizes.get(winners.len()) {
            let spell = |way: &Timed| {
                let below = sizes[winners.len()..].iter();
                Vec::from_iter(below.map_while(|them| them.iter().find(|it| is_same(it, way))))
            };
            let longest = leaders.iter().rev().map(spell).max_by_key(Vec::len);
            winners.extend(longest.into_iter().flatten());
        }
        winners.reverse();
        winners
    }

    /// Whether the race was on this memory, among others.
    pub fn covers(&self, memory: &Memory) -> bool {
        self.sizes.values().flatten().any(|way| way.is_on(memory))
    }

    /// That method at the size of `way`, on the same memory if it ran there.
    pub fn rival(&self, way: &Timed, method: Method) -> Option<Timed<'a>> {
        let rivals = self.sizes[&way.key.bytes].iter().copied().filter(|it| it.key.is(method));
        let same = rivals.clone().find(|it| it.key.memory_label() == way.key.memory_label());
        same.or_else(|| fastest(rivals))
    }

    /// Like `4.0x as fast as memcpy at 4 MiB`. A tie is called a tie.
    pub fn lead(&self, winner: &Timed) -> String {
        let size = units::size(winner.key.bytes);
        let leaders = self.leaders(winner.key.bytes);
        let level = leaders.iter().filter(|it| it.key.method != winner.key.method);
        let level = BTreeSet::from_iter(level.map(way_in_words));
        if !level.is_empty() && leaders.iter().any(|it| is_same(it, winner)) {
            return format!("a tie with {} at {size}", list(&Vec::from_iter(level)));
        }
        match self.rival(winner, Method::Memcpy).filter(|_| !winner.key.is(Method::Memcpy)) {
            Some(memcpy) => format!("{} at {size}", against_memcpy(winner, &memcpy)),
            None => format!("{} at {size}", units::rate(winner.rate)),
        }
    }

    fn advise(&self, run: &Run<'a>, all: &[Self]) -> String {
        let (best, memory) = (&self.best, run.memory(&self.best));
        let is_other_mapping =
            |other: &&Self| other.best.key.memory == memory.name && !other.covers(memory);
        let needs_mapping =
            all.iter().filter(is_other_mapping).any(|it| it.faults || best.beats(&it.best));
        let is_tie = self.leaders(best.key.bytes).len() > 1;
        // The calls for a bare pointer use only the routines that the strictest memory allows.
        let has_more_routines =
            memory.declared_type.is_some_and(|it| it != MappingType::StronglyOrdered)
                || memory.kind.is_opencl() && run.device_is_cpu();
        let calls = if has_more_routines { "socmem_write and socmem_read" } else { COPY_CALLS };
        let mut advice = match best.key.get() {
            Some(Method::Enqueue) => "keep to clEnqueueWriteBuffer and clEnqueueReadBuffer".into(),
            Some(Method::Memcpy) if is_tie && !needs_mapping => {
                "keep to memcpy: rewriting your program would gain nothing".into()
            }
            Some(Method::Memcpy) => {
                "work in ordinary memory, and memcpy each block in and out".into()
            }
            Some(Method::ZeroCopy) => {
                "write and read your data right in the mapped memory, with no copy".into()
            }
            _ => format!("work in ordinary memory, and copy each block with {calls}"),
        };
        let mapping = memory.mapping.filter(|_| !memory.kind.is_opencl());
        if let Some(mapping) = mapping.filter(|_| needs_mapping) {
            advice = format!("open it with the mapping \"{mapping}\". Then {advice}");
        }
        let may_be_cached = memory.kind != MemoryKind::File
            && memory.declared_type.is_none_or(|it| it == MappingType::Cached);
        if may_be_cached && matches!(mapping, Some(Mapping::Cached | Mapping::Plain)) {
            advice += ". Call socmem_sync_for_device after you write, and socmem_sync_for_cpu before you read";
        }
        advice
    }

    /// What it takes to get the best way's memory, or what that memory cannot do.
    pub fn limits(&self, run: &Run<'a>) -> Option<String> {
        let (memory, name) = (run.memory(&self.best), memory_in_words(&self.best.key.memory, None));
        let has_opencl = run.record.device.is_some();
        match memory.kind {
            _ if memory.is_view() => Some(
                "To get the write-combined mapping, run your program as root under `socmem boost`"
                    .to_owned(),
            ),
            MemoryKind::Heap | MemoryKind::ClDevice | MemoryKind::ClShared => None,
            _ if !has_opencl => None,
            kind if kind.is_host_only() || kind == MemoryKind::File => {
                Some(format!("An OpenCL kernel cannot use {name}"))
            }
            _ if self.best.result.verified_by == Some(Verifier::Device) => {
                Some(format!("An OpenCL kernel cannot use {name}, but your own logic can"))
            }
            _ => {
                Some(format!("An OpenCL kernel cannot use {name}, and no device checked its data"))
            }
        }
    }
}

/// Like `1.8x as fast as memcpy`.
pub fn against_memcpy(way: &Timed, memcpy: &Timed) -> String {
    match way.rate / memcpy.rate {
        _ if way.ties_with(memcpy) => "as fast as memcpy".to_owned(),
        ratio if ratio > 1.0 => format!("{} as fast as memcpy", times(ratio)),
        ratio => format!("{} slower than memcpy", times(ratio.recip())),
    }
}

pub fn is_same(a: &Timed, b: &Timed) -> bool {
    name(a) == name(b)
}

pub fn way_in_words(way: &Timed) -> String {
    match way.key.get() {
        Some(Method::Cpu) => "the CPU alone".to_owned(),
        Some(Method::Tuned) => "the tuned copy".to_owned(),
        _ => way.key.method_name().to_owned(),
    }
}

/// Like `the tuned copy in the shared buffer`.
pub fn name(way: &Timed) -> String {
    match way.key.is(Method::Cpu) {
        true => way_in_words(way),
        false => format!("{} in {}", way_in_words(way), way.key.memory_in_words()),
    }
}
