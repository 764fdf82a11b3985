//! Which calls `boost` may take, and still keep all that OpenCL says of them. `trace` asks too, so that
//! its advice is true.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;

use opencl_sys::*;

use super::transfer::{Form, Transfer, Waits};
use crate::per_process::PerProcess;
use crate::preload::capture::PassedOn;
use crate::preload::opencl::call::Call;
use crate::preload::opencl::events::{HAS_CALLBACKS, UNSET_USER_EVENTS};
use crate::preload::opencl::object::Object;
use crate::preload::opencl::queues::Watched;
use crate::preload::settings::SETTINGS;

/// A shorter transfer takes about as long as the calls that another way needs.
const LEAST_BYTES: usize = 256 << 10;
/// `CL_MEM_USE_HOST_PTR`, and the three `CL_MEM_HOST_*` limits.
pub const FLAGS_TO_PASS_ON: u64 = CL_MEM_USE_HOST_PTR | 1 << 7 | 1 << 8 | 1 << 9;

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

pub fn require(holds: bool, otherwise: PassedOn) -> Result<(), PassedOn> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// What holds for every kind of call. It asks the runtime nothing.
pub fn check_call(call: &Call, host: *const u8, len: usize) -> Result<(), PassedOn> {
    require(len >= SETTINGS.boost_from.unwrap_or(LEAST_BYTES), PassedOn::Small)?;
    require(!host.is_null(), PassedOn::OutOfBounds)?;
    require(!call.is_in_callback(), PassedOn::InCallback)
}

pub fn check_not_pinned(host: *const u8, watched: &Watched) -> Result<(), PassedOn> {
    let end_below = MAPPED.lock().range(..=host.addr()).next_back().map(|(start, len)| start + len);
    require(watched.facts.shares_host_memory || end_below <= Some(host.addr()), PassedOn::Pinned)
}

/// # Safety
/// `waits` is the program's list.
pub unsafe fn check(
    transfer: &Transfer,
    (queue, watched): (Object, &Watched),
    blocks: bool,
    (count, list): Waits,
) -> Result<(), PassedOn> {
    let (cl, mem, is_shared) = (queue.cl, transfer.mem, watched.facts.shares_host_memory);
    let is_forced = SETTINGS.boost_from.is_some();
    require(
        transfer.form == Form::Plain || !is_shared && (is_forced || !transfer.has_thin_slices()),
        PassedOn::NotPlain,
    )?;
    // A runtime with no thread of its own moves on only inside the program's calls.
    let can_gate = !is_shared && watched.turns.can_hold() && !watched.facts.vendor_runtime;
    require(blocks || can_gate, PassedOn::NotBlocking)?;
    check_not_pinned(transfer.host.start, watched)?;
    // With no way to hold the queue, a second thread waits, and the runtime's own must never.
    require(watched.turns.can_hold() || !HAS_CALLBACKS.load(SeqCst), PassedOn::SharedQueue)?;
    require(UNSET_USER_EVENTS.load(SeqCst) == 0, PassedOn::UserEvent)?;
    // SAFETY: the list has `count` events.
    let has_not_failed =
        |index| unsafe { Object::new(cl, *list.add(index)) }.status() >= Some(CL_COMPLETE);
    require(
        (count == 0) == list.is_null() && (0..count as usize).all(has_not_failed),
        PassedOn::Failed,
    )?;
    let is_in_order = |bits: u64| bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
    require(
        queue.info(cl.clGetCommandQueueInfo, CL_QUEUE_PROPERTIES).is_some_and(is_in_order),
        PassedOn::OutOfOrder,
    )?;
    let is_plain = mem
        .info(cl.clGetMemObjectInfo, CL_MEM_FLAGS)
        .is_some_and(|flags: u64| flags & FLAGS_TO_PASS_ON == 0);
    require(
        is_plain && mem.info(cl.clGetMemObjectInfo, CL_MEM_MAP_COUNT) == Some(0u32),
        PassedOn::HostFlags,
    )
}
