//! Pinned memory that a transfer passes through in steps, so that copying and DMA run at once.

use std::collections::VecDeque;
use std::ops::Range;

use super::schedule::{Action, MOST_SLOTS, Stage, schedule};
use crate::copy::{self, CopyThreads, Direction, MappingType, Routine, Threads};
use crate::memory::{Buffer, Error};
use crate::opencl::{ClError, Event, Placement, Queue};

/// It is pinned a block at a time. One block is also the longest step.
pub const BLOCK_BYTES: usize = 4 << 20;
/// Below this, the calls for a step cost more than its copy.
pub const LEAST_STEP: usize = 1 << 20;
/// What one thread copies at a time.
const PIECE: usize = 128 << 10;
/// The first and the last step overlap nothing, so there should be many.
const LEAST_STEPS: usize = 16;
/// With fewer slots, shorter steps keep both stages busier.
const ENOUGH_SLOTS: usize = 8;

/// The host's side of a transfer. A plain one has rows of one byte.
#[derive(Clone, Copy)]
pub struct Rows {
    pub start: *mut u8,
    /// The bytes of a row, which is at most `LEAST_STEP`; the rows of a slice; and the slices.
    pub region: [usize; 3],
    /// From one row to the next, and from one slice to the next.
    pub pitches: [usize; 2],
}

// SAFETY: it is only an address. Whoever copies says why that is safe.
unsafe impl Send for Rows {}
// SAFETY: as above.
unsafe impl Sync for Rows {}

/// Rows of one slice.
pub struct Band {
    pub slice: usize,
    pub rows: Range<usize>,
}

impl Rows {
    pub fn plain(start: *mut u8, len: usize) -> Self {
        Self { start, region: [1, len, 1], pitches: [1, len] }
    }

    pub fn len(&self) -> usize {
        self.region.iter().product()
    }

    pub fn at(&self, slice: usize, row: usize) -> *mut u8 {
        self.start.wrapping_add(slice * self.pitches[1] + row * self.pitches[0])
    }
}

#[derive(Default)]
pub struct Ring {
    blocks: Vec<Buffer>,
}

impl Ring {
    pub fn blocks(&self) -> usize {
        self.blocks.len()
    }

    /// More would not make such a transfer faster.
    pub fn blocks_for(len: usize) -> usize {
        len.min(MOST_SLOTS * best_step(len)).div_ceil(BLOCK_BYTES)
    }

    pub fn pin_block(&mut self, queue: &Queue) -> Result<(), Error> {
        self.blocks.push(Buffer::opencl(queue, Placement::Shared, BLOCK_BYTES)?.mapped()?);
        Ok(())
    }

    /// Each step passes two stages: a write is copied and then sent, a read fetched and then copied.
    /// `start_dma` moves a band between the device and the address that it is given, where its rows
    /// lie with no gaps.
    ///
    /// # Safety
    /// There is a block. The rows may be read, and for `Direction::Read` written.
    pub unsafe fn transfer(
        &self,
        direction: Direction,
        (host, threads): (Rows, Threads),
        start_dma: impl Fn(Band, *mut u8) -> Result<Event<'static>, ClError>,
    ) -> Result<Vec<Event<'static>>, ClError> {
        let (capacity, [row_bytes, rows, slices]) = (self.blocks.len() * BLOCK_BYTES, host.region);
        let step_bytes =
            best_step(host.len()).min(1 << (capacity / ENOUGH_SLOTS).ilog2()).max(LEAST_STEP);
        let slots =
            Vec::from_iter((0..capacity).step_by(step_bytes).take(MOST_SLOTS).map(|at| {
                self.blocks[at / BLOCK_BYTES].start.expose_provenance() + at % BLOCK_BYTES
            }));
        let (step_rows, pieces_per_step) = (step_bytes / row_bytes, step_bytes / PIECE);
        let (steps_per_slice, piece_rows) =
            (rows.div_ceil(step_rows), step_rows.div_ceil(pieces_per_step));
        let band_and_slot = |step: usize| {
            let first = step % steps_per_slice * step_rows;
            let band =
                Band { slice: step / steps_per_slice, rows: first..rows.min(first + step_rows) };
            (band, std::ptr::with_exposed_provenance_mut::<u8>(slots[step % slots.len()]))
        };
        let routine = routine(direction, host.len());
        let copy_piece = |piece: usize| {
            let (Band { slice, rows }, slot) = band_and_slot(piece / pieces_per_step);
            let first = rows.start + piece % pieces_per_step * piece_rows;
            let piece = first..rows.end.min(first + piece_rows);
            let run = if host.pitches[0] == row_bytes { piece.len().max(1) } else { 1 };
            for row in piece.step_by(run) {
                let (to, from) = ends(
                    direction,
                    slot.wrapping_add((row - rows.start) * row_bytes),
                    host.at(slice, row),
                );
                // SAFETY: these rows lie in the transfer and in their slot, which no DMA uses while it is open.
                unsafe { routine.copy(MappingType::Cached, direction, to, from, run * row_bytes) };
            }
        };
        let steps = steps_per_slice * slices;
        CopyThreads::run(
            threads,
            (steps * pieces_per_step, pieces_per_step),
            &copy_piece,
            |copiers| {
                // An event that is dropped waits too, so no slot is left in use.
                let (mut in_flight, mut done) = (VecDeque::new(), Vec::new());
                for (stage, action, step) in schedule(steps, slots.len()) {
                    let is_copy = (stage == Stage::Earlier) == (direction == Direction::Write);
                    match (is_copy, action) {
                        (true, Action::Start) => copiers.open(step),
                        (true, Action::Finish) => copiers.finish(step),
                        (false, Action::Start) => {
                            let (band, slot) = band_and_slot(step);
                            in_flight.push_back(start_dma(band, slot)?);
                        }
                        (false, Action::Finish) => {
                            done.extend(in_flight.pop_front().map(Event::wait).transpose()?)
                        }
                    }
                }
                Ok(done)
            },
        )
    }
}

fn best_step(len: usize) -> usize {
    (len / LEAST_STEPS).next_power_of_two().clamp(LEAST_STEP, BLOCK_BYTES)
}

/// Only DMA reads what a write leaves in a slot, so that should pass the caches by at any length.
pub fn routine(direction: Direction, len: usize) -> &'static Routine {
    let acts_as = match direction {
        Direction::Write => MappingType::WriteCombined,
        Direction::Read => MappingType::Cached,
    };
    copy::first_guess(acts_as, direction, len)
}

/// Destination and source.
pub fn ends(direction: Direction, mapped: *mut u8, heap: *mut u8) -> (*mut u8, *mut u8) {
    if direction == Direction::Write { (mapped, heap) } else { (heap, mapped) }
}
