//! Transfers between the heap and any `cl_mem`, faster than the runtime's own.
//!
//! A runtime copies heap data into pinned memory on one thread before DMA can move it. Here all
//! threads do that, into a ring of slots, while DMA drains the slots before.

mod map_start;
pub mod ring;
mod schedule;

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use self::map_start::MapStart;
use self::ring::{BLOCK_BYTES, Band, Ring, Rows, ends};
use self::schedule::MOST_SLOTS;
use super::Error;
use super::error::check_range;
use super::open::{adopt_mem, adopt_queue};
use super::view::Remapper;
use crate::copy::{Copier, Direction, MappingType, Threads};
use crate::opencl::{Access, ClError, Event, HostSpan, Mem, Placement, Queue};

/// In a shorter transfer, waking any more threads costs more than they save.
const LONG_TRANSFER: usize = 32 << 20;
const MOST_THREADS_IF_SHORT: usize = 8;
/// Nothing tells when a program frees a buffer, so each transfer makes a view of its own. That reads
/// two files in /proc, which a smaller copy would not pay for.
const LEAST_FOR_VIEW: usize = 256 << 10;

/// Moves heap data to and from OpenCL buffers, on all cores.
///
/// For a device behind a link it holds 48 MiB of pinned memory. Where the device shares the
/// host's memory it holds none, and copies through a mapping. Where a SoC's FPGA has DDR of its
/// own, a buffer there is left to the runtime, since a map would copy all of it.
pub struct Stager {
    pub(crate) queue: Queue,
    pub(crate) ring: Ring,
    copier: Copier,
    view_copier: Copier,
    remapper: Option<Arc<Remapper>>,
    last_route: Route,
}

#[derive(Clone, Copy)]
enum Route {
    Enqueue,
    Mapping,
    View,
    Ring,
}

impl Stager {
    pub(crate) const RING_BYTES: u64 = (MOST_SLOTS * BLOCK_BYTES) as u64;

    /// # Safety
    /// `queue` is as for [`Buffer::allocate_shared`](crate::Buffer::allocate_shared).
    pub unsafe fn new(queue: *mut c_void) -> Result<Self, Error> {
        // SAFETY: the caller guarantees the queue.
        let queue = unsafe { adopt_queue(queue) }?;
        Self::on(&queue, Remapper::for_program(&queue.device().facts))
    }

    pub(crate) fn on(queue: &Queue, remapper: Option<Arc<Remapper>>) -> Result<Self, Error> {
        let mut stager = Self::unpinned(queue, remapper);
        while !queue.device().facts.shares_host_memory
            && stager.ring.blocks() < Ring::blocks_for(usize::MAX)
        {
            stager.ring.pin_block(queue)?;
        }
        Ok(stager)
    }

    /// Behind a link, its user must pin a block of its ring.
    pub(crate) fn unpinned(queue: &Queue, remapper: Option<Arc<Remapper>>) -> Self {
        let [copier, view_copier] =
            [queue.device().mapping_type(Placement::Shared), MappingType::WriteCombined]
                .map(Copier::on_all_cores);
        let (ring, last_route) = (Ring::default(), Route::Enqueue);
        Self { queue: queue.clone(), ring, copier, view_copier, remapper, last_route }
    }

    /// Waits until the bands that `start_dma` has enqueued on this stager's queue have all ended.
    ///
    /// # Safety
    /// As for `Ring::transfer`.
    pub(crate) unsafe fn through_ring(
        &self,
        direction: Direction,
        host: Rows,
        start_dma: impl Fn(Band, *mut u8) -> Result<Event<'static>, ClError>,
    ) -> Result<Vec<Event<'static>>, ClError> {
        let start_dma =
            |band, slot| start_dma(band, slot).and_then(|event| self.queue.flush().map(|()| event));
        // SAFETY: the caller's duties are the same.
        unsafe { self.ring.transfer(direction, (host, self.threads_for(host.len())), start_dma) }
    }

    fn threads_for(&self, len: usize) -> Threads {
        let most = if len < LONG_TRANSFER { MOST_THREADS_IF_SHORT } else { usize::MAX };
        let count = self.copier.threads_for(len).min(most);
        Threads { count, linger: 2 * count <= self.copier.threads_for(usize::MAX) }
    }

    /// Copies `data` to `offset` in `mem`, and returns when the device has it. It is ordered with
    /// the queue's other commands as a blocking `clEnqueueWriteBuffer` is.
    ///
    /// # Safety
    /// `mem` is a live, unmapped `cl_mem` of the queue's context.
    pub unsafe fn write(
        &mut self,
        mem: *mut c_void,
        offset: usize,
        data: &[u8],
    ) -> Result<(), Error> {
        // SAFETY: the caller guarantees `mem`. A write only reads `data`.
        unsafe {
            let mem = adopt_mem(&self.queue, mem)?;
            self.stage(Direction::Write, (&mem, offset), data.as_ptr().cast_mut(), data.len())
        }
        .map(drop)
    }

    /// Fills `data` from `offset` in `mem`.
    ///
    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn read(
        &mut self,
        mem: *mut c_void,
        offset: usize,
        data: &mut [u8],
    ) -> Result<(), Error> {
        // SAFETY: the caller guarantees `mem`.
        let mem = unsafe { adopt_mem(&self.queue, mem) }?;
        self.transfer(Direction::Read, (&mem, offset), data).map(drop)
    }

    /// Returns the events of the transfer's commands.
    pub(crate) fn transfer(
        &mut self,
        direction: Direction,
        device: (&Mem, usize),
        heap: &mut [u8],
    ) -> Result<Vec<Event<'static>>, Error> {
        // SAFETY: a slice that may be read and written.
        unsafe { self.stage(direction, device, heap.as_mut_ptr(), heap.len()) }
    }

    /// What copied the last transfer.
    pub(crate) fn routine(&self, direction: Direction, len: usize) -> &'static str {
        match self.last_route {
            Route::Enqueue => "enqueue",
            Route::Mapping => self.copier.routine_name(direction, len),
            Route::View => self.view_copier.routine_name(direction, len),
            Route::Ring => ring::routine(direction, len).name,
        }
    }

    /// # Safety
    /// The `len` bytes at `heap` may be read, and for `Direction::Read` written.
    unsafe fn stage(
        &mut self,
        direction: Direction,
        (mem, offset): (&Mem, usize),
        heap: *mut u8,
        len: usize,
    ) -> Result<Vec<Event<'static>>, Error> {
        check_range(offset, len, mem.len())?;
        let transfer = Transfer { stager: self, direction, mem, offset, heap, len };
        let (route, events) = match self.ring.blocks() == 0 {
            _ if len == 0 => Ok((self.last_route, Vec::new())),
            true if self.queue.device().maps_a_copy(mem.placement()) => transfer.enqueued(),
            true if direction == Direction::Read && !self.queue.device().facts.is_altera_soc() => {
                transfer.through_own_mapping()
            }
            true => transfer.through_mapping(),
            false => transfer.wait_for_turn().and_then(|()| transfer.through_ring()),
        }
        .map_err(Error::opencl)?;
        self.last_route = route;
        Ok(events)
    }
}

impl fmt::Debug for Stager {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Stager").field("blocks", &self.ring.blocks()).finish_non_exhaustive()
    }
}

/// One transfer, whose range has been checked and whose `heap` is as `Stager::stage` requires.
struct Transfer<'a> {
    stager: &'a Stager,
    direction: Direction,
    mem: &'a Mem,
    offset: usize,
    heap: *mut u8,
    len: usize,
}

type Outcome = Result<(Route, Vec<Event<'static>>), ClError>;

impl Transfer<'_> {
    /// The first `len` bytes, by the runtime.
    fn enqueue(&self, len: usize) -> Result<Event<'static>, ClError> {
        // SAFETY: the heap's bytes are the caller's until the wait, and a write only reads them.
        let span = unsafe { HostSpan::new(self.heap, len) };
        self.stager.queue.start_transfer(self.direction, (self.mem, self.offset), span, &[])?.wait()
    }

    fn enqueued(&self) -> Outcome {
        Ok((Route::Enqueue, vec![self.enqueue(self.len)?]))
    }

    /// An earlier command may yet fill the heap's bytes, and the ring reads them ahead of its own.
    fn wait_for_turn(&self) -> Result<(), ClError> {
        match self.direction {
            Direction::Read => Ok(()),
            Direction::Write if self.stager.queue.is_in_order()? => self.stager.queue.finish(),
            // Only the queue's barriers hold a write back, and only a command can wait for those.
            Direction::Write => self.enqueue(1).map(drop),
        }
    }

    /// Reads beside other threads that may have the same range mapped.
    fn through_own_mapping(&self) -> Outcome {
        let start = MapStart::take();
        let skipped = start.as_ref().map_or(self.len, |start| start.bytes_past(self.offset));
        if skipped >= self.len {
            return self.enqueued();
        }
        let first = self.enqueue(skipped)?;
        let (offset, heap) = (self.offset + skipped, self.heap.wrapping_add(skipped));
        let rest = Transfer { offset, heap, len: self.len - skipped, ..*self };
        let (route, mut events) = rest.through_mapping()?;
        events.insert(0, first);
        Ok((route, events))
    }

    fn through_mapping(&self) -> Outcome {
        let Stager { queue, copier, view_copier, remapper, .. } = self.stager;
        let is_write = self.direction == Direction::Write;
        // Proving a view changes two bytes for a moment. A kernel on another queue may be reading
        // what is only read here, unless the buffer's flags forbid that.
        let may_prove = self.len >= LEAST_FOR_VIEW && (is_write || self.mem.is_write_only());
        let remapper = remapper.as_ref().filter(|_| may_prove);
        let access = match remapper {
            _ if is_write => Access::Overwrite,
            Some(_) => Access::Modify,
            None => Access::Read,
        };
        let (mapped, map) = queue.map(self.mem, (self.offset, self.len), access)?;
        // SAFETY: `len` bytes are mapped there, until the unmap that ends their use.
        unsafe {
            let route = match remapper.and_then(|it| it.view(mapped, self.len).ok()) {
                Some(view) => {
                    let (to, from) = ends(self.direction, view.start(), self.heap);
                    view_copier.copy(self.direction, to, from, self.len);
                    view.drain();
                    Route::View
                }
                None => {
                    let (to, from) = ends(self.direction, mapped, self.heap);
                    copier.copy(self.direction, to, from, self.len);
                    Route::Mapping
                }
            };
            Ok((route, vec![map, queue.unmap(self.mem, mapped)?]))
        }
    }

    fn through_ring(&self) -> Outcome {
        let Self { stager, direction, mem, offset, heap, len } = *self;
        let start_dma = |Band { rows, .. }, slot| {
            // SAFETY: a band fits its slot, which the ring keeps for this command until it has ended.
            let span = unsafe { HostSpan::new(slot, rows.len()) };
            stager.queue.start_transfer(direction, (mem, offset + rows.start), span, &[])
        };
        // SAFETY: the ring has a block, and the heap's bytes are the caller's.
        unsafe { stager.through_ring(direction, Rows::plain(heap, len), start_dma) }
            .map(|events| (Route::Ring, events))
    }
}
