//! Gives each map for reading a start that no other live map has.
//!
//! OpenCL lets threads map one range for reading at the same time. PoCL tells maps apart only by
//! their pointers, so one thread's unmap frees another's map while that is still queued. A stager
//! therefore starts its map a few bytes in, at an odd address of its own.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// A sub-buffer starts at a multiple of this, so a remainder is the same in it and in its parent.
const PERIOD: usize = 128;

/// A bit for each odd remainder that is in use.
static IN_USE: AtomicU64 = AtomicU64::new(0);

pub struct MapStart(u32);

impl MapStart {
    /// `None` while 64 other threads have one.
    pub fn take() -> Option<Self> {
        let with_lowest_clear_bit = |bits: u64| Some(bits | bits.checked_add(1)?);
        let before = IN_USE.fetch_update(AcqRel, Acquire, with_lowest_clear_bit).ok()?;
        Some(Self(before.trailing_ones()))
    }

    /// How many bytes past `offset` the map is to start. That is never none.
    pub fn bytes_past(&self, offset: usize) -> usize {
        let remainder = 2 * self.0 as usize + 1;
        (remainder + PERIOD - 1 - offset % PERIOD) % PERIOD + 1
    }
}

impl Drop for MapStart {
    fn drop(&mut self) {
        IN_USE.fetch_and(!(1 << self.0), Release);
    }
}
