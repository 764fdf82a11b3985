//! Which routines a buffer copies with, and on how many threads.

use std::time::{Duration, Instant};

use memmap2::MmapMut;

use super::buffer::Buffer;
use super::error::{Error, ErrorKind, check_range, refuse_empty};
use crate::copy::{self, Direction};

const PREPARED_AT_ONCE: usize = 64 << 10;

impl Buffer {
    /// Lets large copies use up to `threads` threads, and no more than there are cores. The
    /// default is one.
    pub fn set_threads(&mut self, threads: usize) {
        self.copier.set_threads(threads.min(copy::cores()));
    }

    /// The routine that has been fastest so far for copies of `len` bytes.
    pub fn routine(&self, direction: Direction, len: usize) -> &'static str {
        self.copier.routine_name(direction, len)
    }

    /// From now on copies with the routine of that name, whatever timing says.
    pub fn use_routine(&mut self, direction: Direction, name: &str) -> Result<(), Error> {
        let chosen = self.copier.use_routine(direction, name);
        chosen.map_err(|error| Error::new(ErrorKind::InvalidArgument, error))
    }

    /// Learns now what the first copies of `len` bytes would teach, each way, in about `budget` at
    /// most. **This overwrites the first `len` bytes.**
    pub fn tune(&mut self, len: usize, budget: Duration) -> Result<(), Error> {
        self.check_writable()?;
        check_range(0, len, self.mapped_len())?;
        refuse_empty(len)?;
        let start = Instant::now();
        let mut heap = MmapMut::map_anon(len).map_err(|error| {
            Error::new(
                ErrorKind::OutOfMemory,
                format!("cannot allocate {len} bytes to tune with: {error}"),
            )
        })?;
        // New pages cost more than copies do, so only as many are taken as the budget allows.
        let mut ready = 0;
        while ready < len && (ready == 0 || start.elapsed() < budget / 4) {
            let end = len.min(ready + PREPARED_AT_ONCE);
            // Some CPUs stream zeros a third faster than data, which would pick the wrong winner.
            heap[ready..end].fill(0xa5);
            ready = end;
        }
        // Giving the pages back takes time too.
        let each = budget.saturating_sub(start.elapsed().mul_f64(1.5)) / 2;
        for direction in [Direction::Write, Direction::Read] {
            self.race(direction, &mut heap[..ready], len, each);
        }
        Ok(())
    }

    pub(crate) fn tune_against(
        &mut self,
        direction: Direction,
        heap: &mut [u8],
        budget: Duration,
    ) -> Result<(), Error> {
        self.check_allows(direction)?;
        check_range(0, heap.len(), self.mapped_len())?;
        self.race(direction, heap, heap.len(), budget);
        Ok(())
    }

    /// Finds the winner for copies of `len` bytes, which are mapped, on as many as `heap` has.
    fn race(&mut self, direction: Direction, heap: &mut [u8], len: usize, budget: Duration) {
        let ends = (self.start, heap.as_mut_ptr());
        // SAFETY: both callers checked the range, and no slice such as `heap` lies in a buffer.
        unsafe { self.copier.tune(direction, ends, (heap.len(), len), budget) };
    }
}
