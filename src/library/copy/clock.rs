//! The clock that copies are timed by.

use nix::time::{ClockId, clock_getres, clock_gettime};

use crate::per_process::Remembered;

/// The kernel claims a nanosecond, but the counters under it tick less often.
const FINEST_GRAIN_NS: usize = 10;

#[inline]
pub fn now_ns() -> u64 {
    read_ns(ClockId::CLOCK_MONOTONIC)
}

#[inline]
pub fn read_ns(clock: ClockId) -> u64 {
    clock_gettime(clock).map_or(0, |now| now.tv_sec() as u64 * 1_000_000_000 + now.tv_nsec() as u64)
}

pub fn grain_ns() -> usize {
    static GRAIN: Remembered = Remembered::new();
    let ask = || clock_getres(ClockId::CLOCK_MONOTONIC).map_or(0, |grain| grain.tv_nsec() as usize);
    GRAIN.get_or(|| ask().max(FINEST_GRAIN_NS))
}

/// What one look at the clock takes. On a Cortex-A9 that is a system call.
pub fn cost_ns() -> usize {
    static COST: Remembered = Remembered::new();
    let one_look = |_| {
        let start = now_ns();
        now_ns().saturating_sub(start) as usize
    };
    COST.get_or(|| (0..4).map(one_look).min().unwrap_or(0).max(FINEST_GRAIN_NS))
}
