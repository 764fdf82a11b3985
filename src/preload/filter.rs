//! Tells in one load that an address lies in no device mapping, which is all that most calls need.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const BLOCK_BITS: u32 = 16;
const COUNTERS: usize = 1 << 16;

/// How many pages are mapped in each block of addresses. Blocks 4 GiB apart share a counter.
pub struct Filter([AtomicU32; COUNTERS]);

impl Filter {
    pub const fn new() -> Self {
        Self([const { AtomicU32::new(0) }; COUNTERS])
    }

    #[inline(always)]
    pub fn may_hold(&self, address: usize) -> bool {
        self.0[(address >> BLOCK_BITS) % COUNTERS].load(Relaxed) != 0
    }

    pub fn add(&self, addresses: &Range<usize>) {
        self.change(addresses, 1);
    }

    /// It may be any whole pages of what was added.
    pub fn remove(&self, addresses: &Range<usize>) {
        self.change(addresses, 1u32.wrapping_neg());
    }

    fn change(&self, &Range { mut start, end }: &Range<usize>, sign: u32) {
        while start < end {
            let block_end = (start | ((1 << BLOCK_BITS) - 1)).saturating_add(1).min(end);
            let pages = (block_end - start).div_ceil(4096) as u32;
            self.0[(start >> BLOCK_BITS) % COUNTERS].fetch_add(pages.wrapping_mul(sign), Relaxed);
            start = block_end;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_free_again_only_when_its_last_page_has_gone() {
        static FILTER: Filter = Filter::new();
        let held = || [0xf000, 0x1_0000, 0x3_0000, 0x4_0000].map(|it| FILTER.may_hold(it));
        FILTER.add(&(0x1_e000..0x3_2000));
        FILTER.remove(&(0x1_f000..0x3_1000));
        assert_eq!(held(), [false, true, true, false]);
        FILTER.remove(&(0x1_e000..0x1_f000));
        assert_eq!(held(), [false, false, true, false]);
    }
}
