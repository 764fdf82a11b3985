//! The sizes of a run that names none.
//!
//! They follow from the machine's facts and a coarse class of speed, so that one machine gets the
//! same cases each time. The probe's own figures only ever cut a run that would not end in time.

use super::{Batch, Survey, least_s};
use crate::bench::suites::Suite;
use crate::units::{self, KIB, MIB};

pub const SMALLEST: u64 = 4 * KIB;
/// Eight times a Cyclone V's cache, and long beside the launch of a kernel.
const LEAST_BEYOND_CACHE: u64 = 4 * MIB;
/// `paths` holds four buffers of this.
const MOST_BEYOND_CACHE: u64 = 256 * MIB;
/// The suites after the first have several times its cases, so they stop this many times sooner.
const FOLLOWER_DIVISOR: u64 = 4;

/// For memory under each rate: the largest size, times the number of memories that may be so slow.
/// Published strongly ordered copies run at 20 to 115 MB/s, so no limit is near one of them.
const SPEED_CLASSES: [(f64, u64); 2] = [(10e6, 2 * MIB), (200e6, 12 * MIB)];

/// A CPU that fills words under this rate needs too long for a large cache. A PC's is thrice this.
const SLOW_CPU: f64 = 1e9;

const UNLIMITED: (u64, &str) = (u64::MAX, "");

/// What decides how large the sizes get.
#[derive(Clone, Copy)]
pub enum Reach {
    /// The machine's facts, unless that would take more than these seconds.
    Repeatable(f64),
    /// Whatever fits these seconds.
    Within(f64),
}

/// The batches of suites that share their sizes. `notes` gets where the sizes stop, and why.
pub fn batches(
    survey: &Survey,
    suites: &[&'static Suite],
    reach: Reach,
    notes: &mut Vec<String>,
) -> Vec<Batch> {
    let (Reach::Repeatable(limit_s) | Reach::Within(limit_s)) = reach;
    let (wanted, (allowed, slow_part)) = match reach {
        Reach::Repeatable(_) => (beyond_cache(survey), largest_for_speed(survey)),
        Reach::Within(_) => (largest(survey, suites[0]), UNLIMITED),
    };
    // With time to spare, the later suites catch up with the first.
    let spare = if matches!(reach, Reach::Within(_)) { FOLLOWER_DIVISOR } else { 1 };
    let mut tops = ladder(wanted * spare, 4).into_iter().filter(|&top| top <= allowed).peekable();
    let mut top = SMALLEST;
    while let Some(next) = tops.next_if(|&it| least_s(&up_to(survey, suites, it).0) <= limit_s) {
        top = next;
    }
    let (batches, stops) = up_to(survey, suites, top);
    if batches.iter().any(|batch| batch.bytes == top.min(wanted) && batch.can_run()) {
        let too_slow = (top < wanted && tops.peek().is_none()).then_some(slow_part);
        notes.extend(shortfall(survey, suites[0], (top, wanted), too_slow));
    }
    for stop in stops {
        // One note a memory is enough, though each suite has its own numbers.
        let subject = |note: &str| note.split(" stops at").next().map(str::to_owned);
        if !notes.iter().any(|note| subject(note) == subject(&stop)) {
            notes.push(stop);
        }
    }
    batches
}

fn beyond_cache(survey: &Survey) -> u64 {
    let just_beyond = survey.cache_bytes.min(MOST_BEYOND_CACHE) + 1;
    just_beyond.next_power_of_two().clamp(LEAST_BEYOND_CACHE, MOST_BEYOND_CACHE)
}

fn largest(survey: &Survey, suite: &Suite) -> u64 {
    suite.largest_default.max(if suite.is_default { beyond_cache(survey) } else { 0 })
}

/// The largest size for this class of machine, and the part that is too slow for more.
fn largest_for_speed(survey: &Survey) -> (u64, &'static str) {
    let usable = || survey.memories.iter().filter(|surveyed| surveyed.fault.is_none());
    let slowest = usable().map(|it| it.speeds.slowest_copy()).fold(f64::INFINITY, f64::min);
    let for_devices = usable().filter(|it| !it.memory.kind.is_host_only() && !it.memory.is_view());
    let class = SPEED_CLASSES.into_iter().find(|&(limit, _)| slowest < limit);
    match class {
        Some((_, bytes)) => (bytes / for_devices.count().max(1) as u64, "memory"),
        None if usable().any(|it| it.speeds.host.pattern < SLOW_CPU) => (LEAST_BEYOND_CACHE, "CPU"),
        None => UNLIMITED,
    }
}

/// Says where the first suite stops, if that is short of its aim or within the cache.
fn shortfall(
    survey: &Survey,
    suite: &Suite,
    (top, wanted): (u64, u64),
    too_slow: Option<&str>,
) -> Option<String> {
    let size = units::size(top.min(wanted));
    if !suite.is_default {
        let name = suite.names.suite;
        return (top < wanted)
            .then(|| format!("{name} stops at {size} to end in time; --time allows more."));
    }
    let cache = units::size(survey.cache_bytes);
    let stop = match top.min(wanted) <= survey.cache_bytes {
        true => format!("Sizes stop at {size}, inside the CPU's cache of {cache},"),
        false if top < wanted => format!("Sizes stop at {size}"),
        false => return None,
    };
    Some(if let Some(part) = too_slow {
        format!("{stop} because the {part} is too slow for more; --time allows more.")
    } else if top < wanted {
        format!("{stop} to end in time; --time allows more.")
    } else {
        format!("{stop} to spare your memory; --size allows more.")
    })
}

/// From the smallest size in steps of `factor`, and then `top` itself.
fn ladder(top: u64, factor: u64) -> Vec<u64> {
    let steps = std::iter::successors(Some(SMALLEST), |bytes| Some(bytes * factor));
    steps.take_while(|&bytes| bytes < top).chain([top.max(SMALLEST)]).collect()
}

/// The batches up to `top`, and a note on each that stops short for lack of room.
fn up_to(survey: &Survey, suites: &[&'static Suite], top: u64) -> (Vec<Batch>, Vec<String>) {
    let (mut all, mut stops) = (Vec::new(), Vec::new());
    for (index, &suite) in suites.iter().enumerate() {
        let (top, factor) = if index == 0 { (top, 4) } else { (top / FOLLOWER_DIVISOR, 16) };
        let top = top.min(largest(survey, suite));
        for memory in &survey.memories {
            let at = |bytes| Batch::new(survey, suite, memory, (bytes, false));
            let mut fitting: Vec<_> = ladder(top, 4).into_iter().map(at).collect();
            let count = fitting.iter().take_while(|it| it.lack_of_room.is_none()).count().max(1);
            let too_large = fitting.split_off(count).into_iter().next();
            let Some(largest) = fitting.pop() else { continue };
            let cause =
                too_large.and_then(|batch| batch.lack_of_room).filter(|_| largest.can_run());
            let (name, size) = (&memory.memory.name, units::size(largest.bytes));
            stops.extend(cause.map(|cause| format!("{name} stops at {size}: {cause}.")));
            let kept = ladder(largest.bytes, factor);
            fitting.retain(|batch| suite.every_size && kept.contains(&batch.bytes));
            // What cannot run is said once, at the largest size.
            for smaller in &mut fitting {
                smaller.cases.retain(|case| case.unavailable.is_none());
            }
            all.extend(fitting.into_iter().chain([largest]));
        }
    }
    (all, stops)
}
