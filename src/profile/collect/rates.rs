//! A mapping's type, by how the program's own calls compare with a copy of ordinary memory.

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::Instant;

use memmap2::MmapMut;

use super::mappings::{Mappings, Rates};
use crate::copy::MappingType;
use crate::profile::observed::Machine;
use crate::system;

/// Larger than the caches of the chips that socmem is for.
const COPY_BYTES: usize = 4 << 20;
/// Of fewer calls, each may have been interrupted.
const ENOUGH_CALLS: u64 = 3;

/// In bytes a second.
#[derive(Clone, Copy)]
struct Ordinary {
    /// Into pages that are new, which is the slowest that a copy of cached memory gets.
    first: f64,
    again: f64,
}

pub fn judge_types(mappings: &mut Mappings, machine: &Machine) {
    let ordinary = LazyCell::new(time_ordinary_memory);
    // An emulator has no caches, and a file that stands in for a device is always cached.
    let is_real = system::root().parent().is_none();
    for entry in mappings
        .all
        .iter_mut()
        .filter(|it| it.reads.calls + it.writes.calls > 0 && !machine.emulated)
    {
        let Some(ordinary) = *ordinary else { return };
        let declared = entry.listed.likely_type;
        let [reads, writes] =
            [entry.reads, entry.writes].map(|it| is_slow(it, ordinary, declared.is_some()));
        let [reads, writes] = [reads, writes]
            .map(|it| it.filter(|&is_slow| is_slow || is_real || declared.is_none()));
        if let Some(measured) = type_by(reads, writes, declared) {
            (entry.listed.likely_type, entry.listed.is_type_measured) = (Some(measured), true);
        }
    }
}

/// `None` if the rates lie in between, or show too little.
fn is_slow(rates: Rates, ordinary: Ordinary, has_declared_type: bool) -> Option<bool> {
    let (copy, system_call) =
        (rates.best_copy_bytes_per_s as f64, rates.best_system_call_bytes_per_s as f64);
    let best = copy.max(system_call);
    let is_sure = copy > 0.0 && rates.calls >= ENOUGH_CALLS;
    match best {
        0.0 => None,
        _ if best > ordinary.first.max(ordinary.again / 2.0) => Some(false),
        _ if is_sure && best < ordinary.first / 2.0 => Some(true),
        _ if !has_declared_type && best < ordinary.first / 8.0 => Some(true),
        _ => None,
    }
}

/// Writes cannot tell write-combined memory from cached, nor reads tell it from strongly ordered.
fn type_by(
    reads_are_slow: Option<bool>,
    writes_are_slow: Option<bool>,
    declared: Option<MappingType>,
) -> Option<MappingType> {
    use MappingType::{Cached, StronglyOrdered, WriteCombined};
    match (reads_are_slow, writes_are_slow, declared) {
        (Some(false), ..) => Some(Cached),
        (_, Some(true), _) | (Some(true), None, Some(StronglyOrdered)) => Some(StronglyOrdered),
        (Some(true), ..) | (None, Some(false), Some(StronglyOrdered)) => Some(WriteCombined),
        _ => None,
    }
}

fn time_ordinary_memory() -> Option<Ordinary> {
    let from = vec![1u8; COPY_BYTES];
    let mut best = Ordinary { first: 0.0, again: 0.0 };
    for _ in 0..3 {
        let mut to = MmapMut::map_anon(COPY_BYTES).ok()?;
        // A kernel that has no huge pages refuses, and then there are none to turn off.
        let _ = to.advise(memmap2::Advice::NoHugePage);
        for rate in [&mut best.first, &mut best.again] {
            let start = Instant::now();
            black_box(&mut to).copy_from_slice(black_box(&from));
            *rate = rate.max(COPY_BYTES as f64 / start.elapsed().as_secs_f64());
        }
    }
    Some(best)
}

#[cfg(test)]
mod tests {
    use super::*;
    use MappingType::{Cached, StronglyOrdered, WriteCombined};

    #[test]
    fn rates_overrule_the_driver_only_where_they_are_clear() {
        let ordinary = Ordinary { first: 250e6, again: 440e6 };
        let judge = |calls, [read, write]: [u64; 2], declared: Option<MappingType>| {
            let rates = |per_s: u64| Rates {
                calls,
                best_copy_bytes_per_s: per_s * 1_000_000,
                ..Rates::default()
            };
            let [reads, writes] =
                [read, write].map(|it| is_slow(rates(it), ordinary, declared.is_some()));
            type_by(reads, writes, declared)
        };
        assert_eq!(judge(9, [57, 90], None), Some(StronglyOrdered));
        assert_eq!(judge(9, [104, 720], Some(StronglyOrdered)), Some(WriteCombined));
        assert_eq!(judge(9, [57, 0], Some(StronglyOrdered)), Some(StronglyOrdered));
        assert_eq!(judge(9, [57, 0], Some(Cached)), Some(WriteCombined));
        assert_eq!(judge(9, [430, 0], Some(WriteCombined)), Some(Cached));
        assert_eq!(judge(9, [0, 720], None), None);
        assert_eq!(judge(9, [200, 0], None), None);
        assert_eq!(judge(1, [57, 0], Some(Cached)), None);
    }
}
