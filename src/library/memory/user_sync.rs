//! Cache syncs with no system call. Only 64-bit ARM lets a program make them.

use std::ops::Range;
use std::time::Duration;

use super::backing::Backing;
use super::error::Error;

/// A slot, a row of pixels and a block. A driver's fixed cost no longer shows at the last.
const TRIAL_BYTES: [usize; 3] = [64, 2 << 10, 32 << 10];
const TRIALS: usize = 3;

/// Syncs the mapping that starts at this address.
#[derive(Clone, Copy)]
pub struct UserSync(usize);

impl UserSync {
    /// # Safety
    /// Each range that is synced must be mapped at that time, from `start` on.
    pub unsafe fn at(start: *const u8) -> Option<Self> {
        cfg!(target_arch = "aarch64").then_some(Self(start.expose_provenance()))
    }

    /// Writes the lines back.
    pub fn for_device(self, range: Range<usize>) {
        lines::clean::<false>(self.0 + range.start..self.0 + range.end);
    }

    /// Writes the lines back and drops them: a program may not drop a line unwritten.
    pub fn for_cpu(self, range: Range<usize>) {
        lines::clean::<true>(self.0 + range.start..self.0 + range.end);
    }
}

impl Backing for UserSync {
    fn sync_for_device(&self, range: Range<usize>) -> Result<(), Error> {
        self.for_device(range);
        Ok(())
    }

    fn sync_for_cpu(&self, range: Range<usize>) -> Result<(), Error> {
        self.for_cpu(range);
        Ok(())
    }
}

/// The longest sync that is quicker here than in the driver, in a buffer of `len` bytes. On an early
/// Cortex-A53 the kernel traps each line, so the driver wins from some length on.
pub fn longest_win(
    len: usize,
    own: impl Fn(usize) -> Duration,
    driver: impl Fn(usize) -> Duration,
) -> usize {
    let best = |time: &dyn Fn(usize) -> Duration, bytes| (0..TRIALS).map(|_| time(bytes)).min();
    let mut longest = 0;
    for bytes in TRIAL_BYTES.map(|bytes| bytes.min(len)) {
        if best(&own, bytes) > best(&driver, bytes) {
            return longest;
        }
        longest = bytes;
    }
    usize::MAX
}

#[cfg(target_arch = "aarch64")]
mod lines {
    use std::arch::asm;
    use std::ops::Range;
    use std::sync::LazyLock;

    /// The smallest line of any data cache. Some kernels trap the question, so it is asked once.
    static LINE_BYTES: LazyLock<usize> = LazyLock::new(|| {
        let cache_type: usize;
        // SAFETY: Linux lets programs read this register.
        unsafe { asm!("mrs {}, ctr_el0", out(reg) cache_type, options(nomem, nostack)) };
        4 << ((cache_type >> 16) & 0xf)
    });

    pub fn clean<const AND_DROP: bool>(addresses: Range<usize>) {
        let line = *LINE_BYTES;
        let first =
            if addresses.is_empty() { addresses.end } else { addresses.start & !(line - 1) };
        crate::copy::barrier();
        for address in (first..addresses.end).step_by(line) {
            // SAFETY: whoever made the `UserSync` keeps the line mapped. No byte changes for the CPU
            // but those that a device wrote.
            unsafe {
                if AND_DROP {
                    asm!("dc civac, {}", in(reg) address, options(nostack, preserves_flags));
                } else {
                    asm!("dc cvac, {}", in(reg) address, options(nostack, preserves_flags));
                }
            }
        }
        crate::copy::barrier();
    }
}

#[cfg(not(target_arch = "aarch64"))]
mod lines {
    pub fn clean<const AND_DROP: bool>(_: std::ops::Range<usize>) {
        unreachable!("only aarch64 makes a UserSync")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_driver_takes_over_where_its_fixed_cost_has_paid_off() {
        let costs =
            |fixed, a_line| move |bytes| Duration::from_nanos(fixed + a_line * bytes as u64 / 64);
        let driver = costs(3000, 5);
        assert_eq!(longest_win(1 << 20, costs(20, 5), driver), usize::MAX);
        assert_eq!(longest_win(1 << 20, costs(20, 50), driver), 2 << 10);
        assert_eq!(longest_win(1 << 20, costs(20, 400), driver), 64);
        assert_eq!(longest_win(1 << 20, costs(20, 4000), driver), 0);
        assert_eq!(longest_win(100, costs(20, 400), driver), usize::MAX);
    }

    #[cfg(target_arch = "aarch64")]
    #[test]
    fn a_reader_can_sync_any_range_and_the_data_stays() {
        let mut pages = memmap2::MmapMut::map_anon(4096).unwrap();
        pages.fill(7);
        let pages = pages.make_read_only().unwrap();
        // SAFETY: each range lies in the mapping.
        let sync = unsafe { UserSync::at(pages.as_ptr()) }.unwrap();
        for range in [0..4096, 1..2, 4095..4096, 4096..4096] {
            sync.for_device(range.clone());
            sync.for_cpu(range);
        }
        assert_eq!(pages[..], [7; 4096]);
    }
}
