//! Counts and times the mended faults, by place.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

use nix::libc::SIG_BLOCK;

use super::pieces;
use crate::copy::clock;
use crate::preload::capture::{Frames, Mended, Room, hash};
use crate::preload::code::{self, Origin};
use crate::preload::context::Context;
use crate::preload::devices::Device;
use crate::preload::masks::BUS;
use crate::preload::recorder::Recorder;
use crate::preload::reentry::STATE;
use crate::preload::signals::change_mask;

/// A handler cannot time the kernel's way to it and back, so that is timed on faults of our own.
pub fn time_a_fault(recorder: Recorder) {
    if recorder.0.fault_ns.load(Relaxed) == 0 && change_mask(SIG_BLOCK, 0) & BUS == 0 {
        let mut times = [0; 9].map(|_| {
            let start_ns = clock::now_ns();
            pieces::fault_once();
            clock::now_ns().saturating_sub(start_ns)
        });
        times.sort_unstable();
        recorder.0.fault_ns.store(times[times.len() / 2], Relaxed);
    }
}

/// The number of the entry for the instruction that has faulted. Once the table is full, faults at
/// new places are counted with no place.
///
/// # Safety
/// `context` is the running handler's.
#[inline(never)]
pub unsafe fn place(
    recorder: Recorder,
    context: *mut c_void,
    device: Device,
    is_load: bool,
) -> Option<u32> {
    // SAFETY: the caller guarantees it.
    let context = unsafe { Context::of(context) };
    let site = STATE.with(|state| state.site_at(context.stack));
    let mut frames = Frames::default();
    if let Some(code) = code::at(context.next_instruction, Some(recorder)).filter(|_| site == 0) {
        let caller = (code.origin != Origin::Own).then(|| context.own_caller()).flatten();
        (frames[0], frames[1]) = (code.place, caller.map(|it| it.place).unwrap_or_default());
    }
    let (mapping, is_store) = (device.number(), u32::from(!is_load));
    let claim = |frames: Frames, room| {
        let key = [frames[0].0, frames[1].0, mapping.into(), is_store.into(), site.into()];
        recorder.0.mended.claim(hash(b"", &key), room, || Mended {
            frames,
            mapping,
            is_store,
            site,
        })
    };
    claim(frames, Room::Usual).or_else(|| claim(Frames::default(), Room::Reserve))
}

pub fn add(recorder: Recorder, place: u32, in_handler_ns: u64) {
    let counters = recorder.0.mended.counters(place);
    counters.count.fetch_add(1, Relaxed);
    counters.in_handler_ns.fetch_add(in_handler_ns, Relaxed);
}
