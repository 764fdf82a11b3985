//! Empties the caches of lines that no system call can reach, by filling them with others.
//!
//! On a Cortex-A9 neither `munmap` nor `cacheflush` cleans the L2. So what was written through a
//! cached /dev/mem mapping would reach the DDR at some later time, on top of newer data.

use std::io;

use memmap2::{MmapMut, MmapOptions};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

/// Eight times the L2 of a Cortex-A9 SoC, so that nearly every load replaces a line.
const FILLER_BYTES: usize = 8 * (512 << 10);
/// The L2 has 8 ways and may replace at random: a line outlasts these at odds of about 1 in 10^14.
const PASSES: usize = 4;
const LINE_BYTES: usize = 32;

/// Sweeps when it is dropped. Its memory is taken beforehand, so that the sweep cannot fail.
pub struct CacheSweep(MmapMut);

impl CacheSweep {
    pub fn prepare() -> io::Result<Self> {
        // Pages that were never populated would all be the one page of zeros.
        MmapOptions::new().len(FILLER_BYTES).populate().map_anon().map(Self)
    }

    fn fill_caches(&self) {
        for _ in 0..PASSES {
            for byte in self.0.iter().step_by(LINE_BYTES) {
                // SAFETY: it is a reference. Volatile keeps the load, whose value is of no use.
                unsafe { std::ptr::read_volatile(byte) };
            }
        }
    }
}

impl Drop for CacheSweep {
    /// Each core has an L1 of its own, and any may have written, whichever this thread is bound to.
    fn drop(&mut self) {
        let this_thread = Pid::from_raw(0);
        let Ok(usual) = sched_getaffinity(this_thread) else { return self.fill_caches() };
        let move_to = |core| {
            let mut alone = CpuSet::new();
            alone.set(core).and_then(|()| sched_setaffinity(this_thread, &alone)).is_ok()
        };
        let cores = (0..CpuSet::count()).filter(|&core| move_to(core));
        if cores.map(|_| self.fill_caches()).count() == 0 {
            self.fill_caches();
        }
        if let Err(cause) = sched_setaffinity(this_thread, &usual) {
            log::warn!("cannot give this thread its cores back: {cause}");
        }
    }
}

#[cfg(test)]
mod tests {
    use nix::sys::mman::{MmapAdvise, madvise};
    use nix::sys::resource::{UsageWho, getrusage};

    use super::*;

    /// No emulator has a cache to look at, but each page that the sweep loads from faults in again.
    #[test]
    fn a_sweep_loads_from_every_page_of_its_filler() {
        let mut sweep = CacheSweep::prepare().unwrap();
        let start = std::ptr::NonNull::new(sweep.0.as_mut_ptr().cast()).unwrap();
        for advice in [MmapAdvise::MADV_NOHUGEPAGE, MmapAdvise::MADV_DONTNEED] {
            // SAFETY: it is the sweep's own memory, whose bytes are of no use.
            unsafe { madvise(start, FILLER_BYTES, advice) }.unwrap();
        }
        let faults = || getrusage(UsageWho::RUSAGE_THREAD).unwrap().minor_page_faults() as u64;
        let before = faults();
        drop(sweep);
        assert!(faults() - before >= FILLER_BYTES as u64 / crate::memory::device::page_bytes());
    }
}
