//! Sharing a range with a device while the host keeps the buffer, and waiting for its flags.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::buffer::Buffer;
use super::error::{Error, ErrorKind, check_range};
use crate::copy;

/// About the cost of a sleep, so an answer that comes sooner is worth spinning for.
const SPIN: Duration = Duration::from_micros(100);
/// A sleep lasts this share of the wait so far, so it adds little to any wait.
const SLEEP_DIVISOR: u32 = 16;
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

impl Buffer {
    /// Lets a device see what the host wrote to this range. The host keeps the buffer.
    ///
    /// Where a cache has to be synced, `offset` must start a cache line, and `len` is rounded up to
    /// whole lines. A multiple of 64 suits every chip.
    #[inline]
    pub fn sync_for_device(&self, offset: usize, len: usize) -> Result<(), Error> {
        let lines = self.lines(offset, len)?;
        if !self.is_read_only {
            self.backing.sync_for_device(lines)?;
            self.drain_stores();
        }
        Ok(())
    }

    /// Lets the host see what a device wrote to this range, under the same rule. What any program
    /// wrote to those cache lines since the last `sync_for_device` may be lost.
    #[inline]
    pub fn sync_for_cpu(&self, offset: usize, len: usize) -> Result<(), Error> {
        self.backing.sync_for_cpu(self.lines(offset, len)?)
    }

    /// Waits until `word & mask == value`, for the 32-bit word at `offset`. Each look syncs that
    /// word's cache line for the CPU, so keep nothing there that the host has written and not synced.
    pub fn wait(
        &self,
        offset: usize,
        mask: u32,
        value: u32,
        timeout: Duration,
    ) -> Result<(), Error> {
        self.load::<u32>(offset)?;
        if value & !mask != 0 {
            let message = format!(
                "the value {value:#x} has bits outside the mask {mask:#x}, so it can never match"
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let (start, within_line) = (Instant::now(), offset % self.sync_unit.unwrap_or(1));
        loop {
            // Before the look, so that a thread that was held up still gets a last one.
            let waited = start.elapsed();
            self.sync_for_cpu(offset - within_line, within_line + 4)?;
            let word: u32 = self.load(offset)?;
            if word & mask == value {
                copy::read_barrier();
                return Ok(());
            }
            match timeout.checked_sub(waited) {
                None | Some(Duration::ZERO) => {
                    let message = format!(
                        "after {timeout:?} the word at offset {offset} is {word:#x}, not {value:#x} under the mask {mask:#x}"
                    );
                    return Err(Error::new(ErrorKind::Timeout, message));
                }
                Some(_) if waited < SPIN => std::hint::spin_loop(),
                Some(left) => {
                    std::thread::sleep((waited / SLEEP_DIVISOR).min(LONGEST_SLEEP).min(left))
                }
            }
        }
    }

    /// Waits for the interrupt of a UIO region, and syncs no cache. One that came since the last
    /// wait, or since the region was opened, ends it at once. Serve the device before you wait again.
    pub fn wait_interrupt(&self, timeout: Duration) -> Result<(), Error> {
        self.backing.wait_interrupt(timeout)
    }

    /// `sync_for_device` on all of it, or a barrier where no sync can work.
    #[inline]
    pub(crate) fn flush(&self) -> Result<(), Error> {
        if self.sync_unit.is_err() {
            copy::write_barrier();
            return Ok(());
        }
        self.sync_for_device(0, self.len)
    }

    /// `sync_for_cpu` on all of it, where that can work.
    #[inline]
    pub(crate) fn refresh(&self) -> Result<(), Error> {
        self.sync_unit.map_or(Ok(()), |_| self.sync_for_cpu(0, self.len))
    }

    #[inline]
    fn lines(&self, offset: usize, len: usize) -> Result<Range<usize>, Error> {
        #[cold]
        fn inside_a_line(offset: usize, line: usize) -> Error {
            let message = format!(
                "offset {offset} does not start a cache line, so the sync would reach the bytes before it; give a multiple of {line}"
            );
            Error::new(ErrorKind::InvalidArgument, message)
        }
        let line = self.sync_unit.map_err(|why| Error::new(ErrorKind::Refused, why))?;
        check_range(offset, len, self.len)?;
        // A line is a power of two, and a Cortex-A9 has no instruction to divide.
        let low_bits = line - 1;
        if offset & low_bits != 0 {
            return Err(inside_a_line(offset, line));
        }
        Ok(offset..self.len.min((offset + len + low_bits) & !low_bits))
    }
}
