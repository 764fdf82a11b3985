//! `above-ceiling`: a rate that the memory or the link cannot carry.

use std::collections::{HashMap, HashSet};

use super::series::Run;
use super::timed::Timed;
use super::{finding as make, percent};
use crate::bench::record::{CaseKey, MemoryKind, Record};
use crate::bench::suites::{Work, kernel, work_of};
use crate::report::{Finding, Id};
use crate::units;

/// Ceilings are quoted rounded, and clocks are a little off.
pub const TOLERANCE: f64 = 1.02;

/// A ceiling, and how many times a case's bytes must pass under it at the least.
struct Limit {
    of: &'static str,
    ceiling: f64,
    passes: f64,
}

/// A shared buffer may stay on the host, so only device memory is sure to lie across the link.
fn link_limit(run: &Run, case: &Timed) -> Option<Limit> {
    let crosses = MemoryKind::named(&case.key.memory) == MemoryKind::ClDevice
        && work_of(case.key) == Work::Transfers;
    let ceiling = run.record.ceilings.link_bytes_per_s.filter(|_| crosses)?;
    Some(Limit { of: "link", ceiling, passes: 1.0 })
}

/// A card's kernels work in its own memory, which the host's ceiling says nothing of.
fn memory_limit(run: &Run, case: &Timed) -> Option<Limit> {
    let ceiling = run.record.ceilings.memory_bytes_per_s?;
    let in_second_bank =
        run.has_two_banks() && MemoryKind::named(&case.key.memory) == MemoryKind::ClDevice;
    let shares_memory = run.shares_memory() && !in_second_bank;
    let passes = match (work_of(case.key), case.key.get()) {
        (Work::Kernels, _) if !shares_memory => return None,
        (_, Some(kernel::Case::Read | kernel::Case::Write)) => 1.0,
        _ if run.memory(case).bridge.is_some() => 1.0,
        (Work::Transfers, _) if !shares_memory => 1.0,
        _ => 2.0,
    };
    Some(Limit { of: "memory", ceiling, passes })
}

/// The share of its ceiling that a case's rate needs.
fn load(run: &Run, case: &Timed, limit: &Limit) -> f64 {
    // A cache that is too small for the buffers can still serve part of them.
    let cache_bytes = run.record.host.cache_bytes.unwrap_or(0) as f64;
    let cached = match limit.of {
        "link" => 0.0,
        _ if case.result.in_cache => 1.0,
        _ => cache_bytes / (limit.passes * case.key.bytes as f64),
    };
    limit.passes * case.rate * (1.0 - cached) / limit.ceiling
}

fn overloads<'a>(run: &Run<'a>) -> impl Iterator<Item = (Timed<'a>, Limit, f64)> {
    run.cases.iter().flat_map(move |case| {
        let limits = [link_limit(run, case), memory_limit(run, case)].into_iter().flatten();
        let loads = limits.filter(|limit| limit.ceiling > 0.0).map(move |limit| {
            let load = load(run, case, &limit);
            (*case, limit, load)
        });
        loads.filter(|&(.., load)| load > TOLERANCE)
    })
}

/// The cases whose rate cannot be true, for reports to mark.
pub fn above_ceiling(record: &Record) -> HashSet<&CaseKey> {
    overloads(&Run::of(record)).map(|(case, ..)| case.key).collect()
}

/// The highest true rate of each case that has a ceiling, and a name for it, for reports to draw.
pub fn rate_ceilings(record: &Record) -> HashMap<&CaseKey, (f64, &'static str)> {
    let run = Run::of(record);
    let ceiling = |case: &Timed| {
        let limit = link_limit(&run, case).or_else(|| memory_limit(&run, case))?;
        let name = match limit.of {
            "link" => "the link's peak",
            _ if limit.passes > 1.0 => "half the memory's peak, since a copy reads and writes",
            _ => "the memory's peak",
        };
        (limit.ceiling > 0.0).then_some((limit.ceiling / limit.passes, name))
    };
    run.cases.iter().filter_map(|case| Some((case.key, ceiling(case)?))).collect()
}

pub fn finding(run: &Run) -> Option<Finding> {
    let (case, limit, load) = overloads(run).max_by(|a, b| a.2.total_cmp(&b.2))?;
    let keys: HashSet<_> = overloads(run).map(|(case, ..)| case.key).collect();
    let ceilings = &run.record.ceilings;
    let (source, remedy) = match limit.of {
        "link" => (
            &ceilings.link_source,
            "The data may never have crossed the link: some runtimes keep a buffer on the host \
             until a kernel needs it. If the link's peak is wrong, give it with --link-ceiling.",
        ),
        _ => (
            &ceilings.memory_source,
            "A cache may have served the data, so try a larger --size. If the memory's peak is \
             wrong, give it with --ceiling. It is the DDR's clock x 2 x its width in bytes, summed \
             over all channels.",
        ),
    };
    let rates =
        if keys.len() == 1 { "1 rate is".into() } else { format!("{} rates are", keys.len()) };
    let evidence = format!(
        "The {} runs at {}, which needs {} of the {}'s {}{}.",
        case.key.in_words(),
        units::rate(case.rate),
        percent(load),
        limit.of,
        units::rate(limit.ceiling),
        source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default(),
    );
    let summary = format!("{rates} more than the hardware can carry, and cannot be true");
    Some(make(Id::AboveCeiling, true, summary, evidence, remedy.to_owned()))
}
