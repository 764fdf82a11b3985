//! Bytes, time and routine of the process's copies, while counting is on.

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::arguments::{self, Out, given};
use super::status::{Outcome, status};
use crate::copy::Direction;
use crate::per_process::PerProcess;

const NAME_BYTES: usize = 40;

#[derive(Clone, Copy)]
#[repr(C)]
struct Counters {
    copies: u64,
    bytes: u64,
    ns: u64,
    routine: [u8; NAME_BYTES],
}

impl Default for Counters {
    fn default() -> Self {
        Self { copies: 0, bytes: 0, ns: 0, routine: [0; NAME_BYTES] }
    }
}

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static BY_DIRECTION: PerProcess<[Counters; 2]> = PerProcess::new();

/// Runs `copy`, which returns the name of the routine that it took.
#[inline(always)]
pub fn counted(
    direction: Direction,
    len: usize,
    copy: impl FnOnce() -> Outcome<&'static str>,
) -> Outcome {
    if IS_COUNTING.load(Relaxed) { timed(direction, len, copy) } else { copy().map(drop) }
}

#[cold]
#[inline(never)]
fn timed(
    direction: Direction,
    len: usize,
    copy: impl FnOnce() -> Outcome<&'static str>,
) -> Outcome {
    let start = Instant::now();
    let mut name = copy()?.bytes().take(NAME_BYTES - 1);
    let ns = start.elapsed().as_nanos() as u64;
    let counters = &mut BY_DIRECTION.lock()[direction as usize];
    counters.copies += 1;
    counters.bytes += len as u64;
    counters.ns += ns;
    counters.routine.fill_with(|| name.next().unwrap_or(0));
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn socmem_start_counting() {
    *BY_DIRECTION.lock() = Default::default();
    IS_COUNTING.store(true, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn socmem_stop_counting() {
    IS_COUNTING.store(false, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn socmem_get_counters(direction: c_int, counters: Out<Counters>) -> c_int {
    status(|| {
        let direction = arguments::direction(direction)?;
        given(counters, "counters")?.write(BY_DIRECTION.lock()[direction as usize]);
        Ok(())
    })
}
