//! Takes a write or a read by the fastest path.
//!
//! The real call moves the first bytes. So the runtime checks the arguments, keeps the transfer's
//! place in the queue, and makes a true event. Once that has ended, the layer moves all of the bytes.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use opencl_sys::*;

use super::call::Call;
use super::events::{self, HAS_CALLBACKS, UNSET_USER_EVENTS};
use super::object::Object;
use super::queues::{self, Watched};
use super::{stagers, views};
use crate::copy::{Copier, Direction, MappingType};
use crate::memory::{Stager, View};
use crate::per_process::PerProcess;
use crate::preload::capture::CallKind;
use crate::preload::settings::SETTINGS;

// The least sizes that gain. docs/performance.md has the measurements behind the last two.
const LEAST_THROUGH_VIEW: usize = 4 << 10;
const LEAST_THROUGH_DRIVER: usize = 256 << 10;
const LEAST_BEHIND_LINK: usize = 4 << 20;
const LEAST_ON_CPU: usize = 16 << 20;
const FIRST_BYTES: usize = 4;

/// The start and the length of what the program has mapped. A card takes that by DMA already.
static MAPPED: PerProcess<BTreeMap<usize, usize>> = PerProcess::new();

pub fn note_map(start: *mut c_void, len: usize) {
    if !start.is_null() {
        MAPPED.lock().insert(start.addr(), len);
    }
}

pub fn note_unmap(start: *mut c_void) {
    MAPPED.lock().remove(&start.addr());
}

pub struct Transfer {
    pub direction: Direction,
    pub queue: Object,
    pub mem: Object,
    pub blocks: bool,
    pub offset: usize,
    pub len: usize,
    pub host: *mut u8,
    pub waits: (cl_uint, *const cl_event),
    pub event: *mut cl_event,
}

enum Route {
    View,
    Stager,
}

impl Transfer {
    /// `real` makes the program's call, but with its own `blocking`, size and place for the event.
    ///
    /// # Safety
    /// The pointers are those of the program's call. The other methods rely on that.
    pub unsafe fn make(
        &self,
        call: &Call,
        real: impl Fn(bool, usize, *mut cl_event) -> cl_int,
    ) -> cl_int {
        let kind =
            if self.direction == Direction::Write { CallKind::Write } else { CallKind::Read };
        let taken = self.route(call);
        let boost = |(watched, route): &(_, _)| self.boost(call, kind, watched, route, &real);
        if SETTINGS.boosts && taken.as_ref().and_then(boost).is_some() {
            return CL_SUCCESS;
        }
        let unchanged = |event| real(self.blocks, self.len, event);
        // SAFETY: it is the program's place for the event.
        let status = unsafe {
            call.command((kind, self.blocks), (self.queue.raw(), self.event), unchanged, || {
                self.len
            })
        };
        // A call that does not block is taken only if nothing runs before it.
        let had_its_turn = |(watched, _): (Arc<Watched>, _)| self.blocks || watched.read_ended();
        if !SETTINGS.boosts && status == CL_SUCCESS && taken.is_some_and(had_its_turn) {
            call.count_as_boostable(kind, self.len);
        }
        status
    }

    #[inline(never)]
    fn boost(
        &self,
        call: &Call,
        kind: CallKind,
        watched: &Arc<Watched>,
        route: &Route,
        real: &impl Fn(bool, usize, *mut cl_event) -> cl_int,
    ) -> Option<()> {
        let (turn, first) = watched.turns.begin_transfer(|| {
            let mut first = null_mut();
            (real(false, FIRST_BYTES.min(self.len), &mut first) == CL_SUCCESS).then_some(first)
        })?;
        // SAFETY: the real call has just made it.
        let first = unsafe { call.object(first) };
        if self.blocks {
            first.wait();
        }
        let (has_its_turn, start) = (first.status() == Some(CL_COMPLETE), Instant::now());
        let copy = AssertUnwindSafe(|| match route {
            Route::View => views::of(self.mem.raw()).map(|view| self.through(&view)),
            Route::Stager => stagers::with(self.queue, watched, |stager| self.by(stager)),
        });
        let is_done = has_its_turn && catch_unwind(copy).is_ok_and(|done| done.is_some());
        let copy_ns = start.elapsed().as_nanos() as u64;
        drop(turn);
        if !is_done {
            first.release_event();
            return None;
        }
        let times = first.times_ns().map(|(start_ns, end_ns)| (start_ns, end_ns + copy_ns));
        let command = call.count(kind, None, self.len).filter(|_| watched.is_timed);
        if let (Some(command), Some(times)) = (command, times) {
            watched.record(first, command, times);
        }
        call.count_as_boosted(kind, self.len);
        if self.event.is_null() {
            first.release_event();
        } else {
            times.inspect(|&(_, end_ns)| events::stretch(first.raw(), end_ns));
            // SAFETY: it is the program's place for the event.
            unsafe { *self.event = first.raw() };
        }
        watched.read_ended();
        Some(())
    }

    /// The one rule for which calls `boost` takes. `trace` asks too, so that its advice is true.
    fn route(&self, call: &Call) -> Option<(Arc<Watched>, Route)> {
        if self.len < least(LEAST_THROUGH_VIEW) || call.is_in_callback() {
            return None;
        }
        let watched = queues::find(self.queue.raw())?;
        let route = self.gaining_route(&watched).filter(|_| self.is_ordinary(call, &watched))?;
        Some((watched, route))
    }

    fn gaining_route(&self, watched: &Watched) -> Option<Route> {
        let has_view =
            if SETTINGS.boosts { views::of(self.mem.raw()).is_some() } else { watched.can_remap };
        if has_view {
            return Some(Route::View);
        }
        let facts = &watched.facts;
        let least_gaining = match facts.shares_host_memory {
            true if facts.is_altera_soc() && !facts.two_banks => LEAST_THROUGH_DRIVER,
            true if facts.kind == "cpu" => LEAST_ON_CPU,
            true => return None,
            false => LEAST_BEHIND_LINK,
        };
        // The vendor's runtime copies inside a call that does not block. Others go on meanwhile.
        if self.len < least(least_gaining) || !(self.blocks || facts.is_altera_soc()) {
            return None;
        }
        let is_pinned = || {
            let below = MAPPED
                .lock()
                .range(..=self.host.addr())
                .next_back()
                .map(|(start, len)| start + len);
            below > Some(self.host.addr())
        };
        (facts.shares_host_memory || !is_pinned()).then_some(Route::Stager)
    }

    /// Whether all that OpenCL says of this call can be kept.
    fn is_ordinary(&self, call: &Call, watched: &Watched) -> bool {
        let (cl, (count, list)) = (call.cl, self.waits);
        let in_order = |bits: u64| bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let fits = |size: usize| self.len <= size && self.offset <= size - self.len;
        // SAFETY: the program's list has `count` events.
        let has_not_failed =
            |index| unsafe { call.object(*list.add(index)) }.status() >= Some(CL_COMPLETE);
        // With no way to hold the queue, a second thread waits, and the runtime's own must never.
        (watched.turns.can_hold() || !HAS_CALLBACKS.load(SeqCst))
            && UNSET_USER_EVENTS.load(SeqCst) == 0
            && !self.host.is_null()
            && (count == 0) == list.is_null()
            && (0..count as usize).all(has_not_failed)
            && self.queue.info(cl.clGetCommandQueueInfo, CL_QUEUE_PROPERTIES).is_some_and(in_order)
            && self.mem.info(cl.clGetMemObjectInfo, CL_MEM_TYPE) == Some(CL_MEM_OBJECT_BUFFER)
            && self.mem.info(cl.clGetMemObjectInfo, CL_MEM_SIZE).is_some_and(fits)
            && self.mem.info(cl.clGetMemObjectInfo, CL_MEM_MAP_COUNT) == Some(0u32)
            && self
                .mem
                .info(cl.clGetMemObjectInfo, CL_MEM_FLAGS)
                .is_some_and(|flags: u64| flags & views::FLAGS_TO_PASS_ON == 0)
    }

    fn through(&self, view: &View) {
        static COPIER: LazyLock<Copier> =
            LazyLock::new(|| Copier::on_all_cores(MappingType::WriteCombined));
        let mapped = view.start().wrapping_add(self.offset);
        let (to, from) = if self.direction == Direction::Write {
            (mapped, self.host)
        } else {
            (self.host, mapped)
        };
        // SAFETY: the range fits the buffer, and the program lends `len` bytes at `host`.
        unsafe { COPIER.copy(self.direction, to, from, self.len) };
        view.drain();
    }

    fn by(&self, stager: &mut Stager) -> Option<()> {
        let Self { mem, offset, host, len, .. } = *self;
        // SAFETY: the buffer is live and unmapped, and the program lends `len` bytes at `host`.
        unsafe {
            match self.direction {
                Direction::Write => {
                    stager.write(mem.raw(), offset, std::slice::from_raw_parts(host, len))
                }
                Direction::Read => {
                    stager.read(mem.raw(), offset, std::slice::from_raw_parts_mut(host, len))
                }
            }
        }
        .ok()
    }
}

fn least(gaining: usize) -> usize {
    SETTINGS.boost_from.map_or(gaining, |bytes| bytes.max(1))
}
