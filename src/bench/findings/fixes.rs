//! Fixes for a slow mapping, and what this run measured them to be worth.

use super::baseline::is_plain_copy;
use super::mapping::{Inferred, is_stale};
use super::series::Run;
use super::timed::Timed;
use super::times;
use super::ways::{Race, best_for};
use crate::bench::record::MappingType;
use crate::bench::record::words::memory_in_words;
use crate::bench::suites::Name;
use crate::bench::suites::copy::{Case, Method};
use crate::config::Mapping;
use crate::installed::FIXES_MANUAL;
use crate::report::fix::{self, COPY_CALLS};
use crate::report::sentence;
use crate::units;

/// A smaller gain is within the noise of a run.
const WORTHWHILE: f64 = 1.15;

/// The lasting fix for each kind of memory, then what helps today.
pub fn for_mappings(run: &Run, slow: &[&Inferred], all: &[Inferred], races: &[Race]) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut said = Vec::new();
    for inferred in slow {
        let mut text = fix_of(run, inferred, races);
        if said.contains(&text) {
            continue;
        }
        said.push(text.clone());
        text.extend(better_mapping(inferred, all));
        let name = memory_in_words(&inferred.memory.name, None);
        lines.push(sentence(&if slow.len() > 1 { format!("for {name}: {text}") } else { text }));
    }
    let race = slow.iter().find_map(|it| best_for(it.memory, races));
    let today = match race {
        None => by_copy_rates(slow),
        Some(race) if slow.iter().any(|it| race.covers(it.memory)) => {
            sentence(&format!("until then, {}", race.advice))
        }
        Some(race) => format!("The fastest mapping here was {}.", race.best.key.memory_in_words()),
    };
    lines.push(format!("{today} See {FIXES_MANUAL}."));
    lines.join("\n")
}

/// What to do today, in a run that raced no whole job on these memories.
fn by_copy_rates(slow: &[&Inferred]) -> String {
    let gain = slow.iter().find_map(|inferred| tuned_gain(inferred.cases)).unwrap_or_default();
    format!(
        "Until then, do not work in that memory word by word. Copy whole blocks in and out with \
         {COPY_CALLS}.{gain}"
    )
}

fn fix_of(run: &Run, inferred: &Inferred, races: &[Race]) -> String {
    let memory = inferred.memory;
    let is_combined = inferred.acts_as == MappingType::WriteCombined;
    let own = best_for(memory, races);
    let cached = races.iter().find(|race| {
        race.best.key.memory == memory.name && race.best.key.mapping == Some(Mapping::Cached)
    });
    let is_cached_slower = own.zip(cached).is_some_and(|(own, it)| !std::ptr::eq(own, it));
    match memory.kind {
        kind if kind.is_opencl() => for_opencl(run, is_combined, own.is_some()),
        kind if kind.has_sync_files()
            && is_cached_slower
            && memory.mapping != Some(Mapping::Cached) =>
        {
            format!(
                "the cached mapping was no faster in this run, since each hand-over pays for a sync. {}",
                fix::only_if_coherent(run.chip())
            )
        }
        _ => fix::for_mapping(memory, run.chip()),
    }
}

fn for_opencl(run: &Run, is_combined: bool, was_raced: bool) -> String {
    let device = run.record.device.as_ref();
    if device.is_some_and(|device| device.kind == "gpu" || !run.shares_memory()) {
        return match was_raced {
            true => "the runtime chooses how this buffer is mapped, and socmem cannot change that.",
            false => "keep this buffer for writes, and read results with clEnqueueReadBuffer.",
        }
        .into();
    }
    if is_combined {
        return "only a cached mapping with sync makes reads fast. u-dma-buf has one, but an OpenCL \
                kernel cannot use it, so read each result once."
            .into();
    }
    fix::for_opencl_buffer(run.platform(), run.has_two_banks(), run.record.view_obstacle.as_deref())
}

/// The same region under another mapping that is safe, if that reads or writes faster.
fn better_mapping(slow: &Inferred, all: &[Inferred]) -> Option<String> {
    let others = all.iter().filter(|other| {
        other.memory.name == slow.memory.name
            && other.acts_as != slow.acts_as
            && !is_stale(other.memory, all)
    });
    let gains = others.filter_map(|other| {
        let gain = |case| {
            let before = copy(slow.cases, case, Method::Libc, None)?;
            let after = copy(other.cases, case, Method::Libc, Some(before.key.bytes))?;
            Some(after.rate / before.rate)
        };
        Some((other, gain(Case::Write)?, gain(Case::Read)?))
    });
    let (other, writes, reads) = gains.max_by(|a, b| (a.1 * a.2).total_cmp(&(b.1 * b.2)))?;
    let (name, [writes_by, reads_by]) = (other.memory.in_words(), [writes, reads].map(times));
    (writes * reads >= WORTHWHILE)
        .then(|| format!(" In this run, {name} wrote {writes_by} and read {reads_by} as fast."))
}

/// One thread's copy, at a given size or else the largest.
fn copy<'a>(
    cases: &[Timed<'a>],
    case: Case,
    method: Method,
    bytes: Option<u64>,
) -> Option<Timed<'a>> {
    let is_wanted = |it: &&Timed| {
        is_plain_copy(it)
            && it.key.is(case)
            && it.key.is(method)
            && bytes.is_none_or(|bytes| it.key.bytes == bytes)
    };
    cases.iter().rfind(is_wanted).copied()
}

/// Sentences on the directions in which the tuned copy gains, with their leading space.
fn tuned_gain(cases: &[Timed]) -> Option<String> {
    let gain = |case| {
        let tuned = copy(cases, case, Method::Tuned, None)?;
        let gain = tuned.rate / copy(cases, case, Method::Libc, Some(tuned.key.bytes))?.rate;
        (gain >= WORTHWHILE).then(|| {
            let (way, rate) = (case.text(), units::rate(tuned.rate));
            format!("they {way} at {rate}, {} as fast as memcpy", times(gain))
        })
    };
    let gains: Vec<String> = Case::ALL.iter().copied().filter_map(gain).collect();
    (!gains.is_empty()).then(|| format!(" Here {}.", gains.join(", and ")))
}
