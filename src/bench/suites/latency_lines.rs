//! A mapping's cache lines in a random cycle, for loads, stores and syncs to visit.
//!
//! All cases go on along the one cycle, so none meets a line that another has just cached.

use std::time::{Duration, Instant};

use super::{Group, Resources};
use crate::bench::measure::Fault;
use crate::bench::measure::pattern::Pattern;
use crate::copy::{self, Direction, MappingType};
use crate::memory::Buffer;

/// A Cortex-A9's lines are half this, so there every other line is used.
pub const LINE_BYTES: usize = 64;
pub const SYNC_BYTES: usize = 4096;

/// A line's first word names the next line, so stores take its second.
const STORED_AT: usize = 4;
/// A lap that takes longer than this is not through a cache.
const LONGEST_LAP: Duration = Duration::from_millis(50);

pub struct Lines {
    buffer: Buffer,
    cycle: Vec<u32>,
    /// The place in `cycle` of the next line to visit.
    place: usize,
    /// Where the latest stores began, and how many they were.
    stored: (usize, u64),
    /// A barrier alone may leave a write-combined store in a Cortex-A9's store buffer.
    needs_draining: bool,
}

impl Lines {
    /// For the cycle, and for its links while they are written.
    pub fn heap_bytes(mapped_bytes: u64) -> u64 {
        mapped_bytes / LINE_BYTES as u64 * 8
    }

    pub fn new(resources: &Resources, group: &Group) -> Result<Self, Fault> {
        let buffer = resources.allocate(&group.memory, group.len())?.mapped()?;
        // A view drains each store by itself.
        let needs_draining =
            buffer.mapping_type() == MappingType::WriteCombined && !group.memory.kind.is_opencl();
        Ok(Self { needs_draining, ..Self::of(buffer) })
    }

    fn of(buffer: Buffer) -> Self {
        let cycle = shuffled(u32::try_from(buffer.len() / LINE_BYTES).unwrap_or(u32::MAX));
        Self { buffer, cycle, place: 0, stored: (0, 0), needs_draining: false }
    }

    /// Writes into each line which one comes next, in the order of their addresses.
    pub fn link(&mut self) -> Result<(), Fault> {
        let mut links = vec![0; self.cycle.len()];
        for (&line, &next) in self.cycle.iter().zip(self.cycle.iter().cycle().skip(1)) {
            links[line as usize] = next;
        }
        for (line, next) in (0..).zip(links) {
            self.buffer.store(offset(line), next)?;
        }
        self.buffer.flush()?;
        // One lap leaves the caches as a long chase would, not full of what was written last.
        let start = Instant::now();
        for lines in self.cycle.chunks(64).take_while(|_| start.elapsed() < LONGEST_LAP) {
            lines.iter().try_for_each(|&line| self.buffer.load::<u32>(offset(line)).map(drop))?;
        }
        Ok(())
    }

    /// Each load gives the address of the next, so no two overlap.
    pub fn chase(&mut self, count: u64) -> Result<(), Fault> {
        let wrong = || Fault::Fail("wrong data: a load did not give what was stored there".into());
        let mut line = self.cycle[self.place];
        for _ in 0..count {
            line = self.buffer.load(offset(line)).map_err(|_| wrong())?;
        }
        self.place += count as usize;
        if self.place >= self.cycle.len() {
            self.place %= self.cycle.len();
        }
        if line == self.cycle[self.place] { Ok(()) } else { Err(wrong()) }
    }

    pub fn store(&mut self, count: u64, pattern: Pattern) -> Result<(), Fault> {
        self.stored = (self.place, count);
        for _ in 0..count {
            let line = self.next_line();
            self.buffer.store(offset(line) + STORED_AT, pattern.word(line as usize))?;
            if self.needs_draining {
                self.buffer.sync_for_device(offset(line), LINE_BYTES)?;
            } else {
                copy::barrier();
            }
        }
        Ok(())
    }

    pub fn check_stores(&self, pattern: Pattern) -> Result<(), Fault> {
        let (first, count) = self.stored;
        for &line in self.cycle.iter().cycle().skip(first).take(count as usize) {
            let (at, expected) = (offset(line) + STORED_AT, pattern.word(line as usize));
            let found: u32 = self.buffer.load(at)?;
            if found != expected {
                return Err(Fault::Fail(format!(
                    "wrong data at offset {at} ({at:#x}): {found:#010x}, not {expected:#010x}"
                )));
            }
        }
        Ok(())
    }

    pub fn check_can_sync(&self) -> Result<(), Fault> {
        self.buffer.sync_for_device(0, 0).map_err(|error| Fault::Skip(error.to_string()))
    }

    /// Syncs the first range: for the device with `Write`, and for the CPU with `Read`.
    pub fn sync(&self, direction: Direction, count: u64) -> Result<(), Fault> {
        let len = self.buffer.len().min(SYNC_BYTES);
        for _ in 0..count {
            match direction {
                Direction::Write => self.buffer.sync_for_device(0, len)?,
                Direction::Read => self.buffer.sync_for_cpu(0, len)?,
            }
        }
        Ok(())
    }

    fn next_line(&mut self) -> u32 {
        let line = self.cycle[self.place];
        self.place = if self.place + 1 == self.cycle.len() { 0 } else { self.place + 1 };
        line
    }
}

/// A wrong link may be any number. The buffer refuses what lies beyond it.
#[inline(always)]
fn offset(line: u32) -> usize {
    (line as usize).wrapping_mul(LINE_BYTES)
}

/// Fisher and Yates's shuffle, by Knuth's MMIX generator. Every run takes the same order.
fn shuffled(count: u32) -> Vec<u32> {
    let (mut lines, mut state): (Vec<u32>, u64) = ((0..count).collect(), 1);
    for last in (1..lines.len()).rev() {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        lines.swap(last, (((state >> 32) * (last as u64 + 1)) >> 32) as usize);
    }
    lines
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn linked(count: usize) -> Lines {
        let mut lines = Lines::of(Buffer::anonymous(count * LINE_BYTES).unwrap());
        lines.link().unwrap();
        lines
    }

    #[test]
    fn the_links_make_one_cycle_through_every_line_with_no_usual_stride() {
        let (lines, mut line) = (linked(1000), 0);
        let (mut seen, mut strides) = (BTreeSet::new(), BTreeSet::new());
        while seen.insert(line) {
            let next: u32 = lines.buffer.load(offset(line)).unwrap();
            strides.insert(next.wrapping_sub(line));
            line = next;
        }
        assert_eq!((seen.len(), line), (1000, 0));
        assert!(strides.len() > 500, "{}", strides.len());
    }

    #[test]
    fn stores_leave_the_links_whole_and_a_wrong_link_fails_the_chase() {
        for wrong in [0, u32::MAX] {
            let mut lines = linked(100);
            lines.store(250, Pattern::random()).unwrap();
            lines.chase(250).unwrap();
            lines.buffer.store(offset(0), wrong).unwrap();
            let after_a_lap = lines.chase(100).and_then(|()| lines.chase(1));
            assert!(after_a_lap.unwrap_err().reason().starts_with("wrong data"));
        }
    }

    #[test]
    fn a_store_that_did_not_arrive_is_found() {
        let (mut lines, pattern) = (linked(100), Pattern::random());
        lines.chase(95).unwrap();
        lines.store(10, pattern).unwrap();
        lines.check_stores(pattern).unwrap();
        let (last, at) = (lines.cycle[4], offset(lines.cycle[4]) + STORED_AT);
        lines.buffer.store(at, !pattern.word(last as usize)).unwrap();
        let fault = lines.check_stores(pattern).unwrap_err();
        assert!(fault.reason().contains(&format!("offset {at} ")), "{fault:?}");
    }
}
