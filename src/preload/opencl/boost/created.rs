//! `CL_MEM_COPY_HOST_PTR` behind a link: a buffer is made without that flag, and then filled.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::*;

use super::race::Race;
use super::rules::{self, FLAGS_TO_PASS_ON, require};
use super::transfer::Transfer;
use crate::copy::Direction;
use crate::opencl::Mem;
use crate::per_process::PerProcess;
use crate::preload::capture::{CallKind, PassedOn};
use crate::preload::contest::Way;
use crate::preload::opencl::call::Call;
use crate::preload::opencl::object::Object;
use crate::preload::opencl::queues::{self, Watched};
use crate::preload::opencl::stagers;
use crate::preload::settings::SETTINGS;

/// The buffers that must still show the flag, with the program's references to each.
static FILLED: PerProcess<BTreeMap<usize, usize>> = PerProcess::new();

/// `real` makes the program's call, with those flags and that pointer.
///
/// # Safety
/// The other arguments are that call's, and `flags` has `CL_MEM_COPY_HOST_PTR`.
#[inline(never)]
pub unsafe fn create(
    call: &Call,
    context: Object,
    flags: u64,
    (host, len): (*mut u8, usize),
    real: impl Fn(u64, *mut u8) -> cl_mem,
) -> cl_mem {
    let mut made = null_mut();
    let mut race = || {
        let watched = queues::all().into_iter().find(|it| it.context == context.key());
        if let Some(facts) = watched.as_ref().map(|it| &it.facts).filter(|it| it.is_altera_soc()) {
            return require(
                !facts.two_banks || flags & CL_MEM_ALLOC_HOST_PTR != 0,
                PassedOn::SecondBank,
            )
            .map(|()| None);
        }
        rules::check_call(call, host, len)?;
        let has_one_device =
            context.info::<usize>(call.cl.clGetContextInfo, CL_CONTEXT_DEVICES).is_some();
        let watched = watched.filter(|_| has_one_device).ok_or(PassedOn::NoQueue)?;
        require(!watched.facts.shares_host_memory, PassedOn::NotPlain)?;
        require(flags & (FLAGS_TO_PASS_ON | CL_MEM_ALLOC_HOST_PTR) == 0, PassedOn::HostFlags)?;
        let is_idle =
            |it: &Arc<Watched>| it.context != context.key() || it.is_finished.load(Relaxed);
        require(queues::all().iter().all(is_idle), PassedOn::DeviceBusy)?;
        let race = Race::enter(watched.device, (call.name, true), len)?;
        // SAFETY: the runtime has just made each buffer, and the program lends its bytes for this call.
        let make = |stager: &mut _, way, _| unsafe {
            if way == Way::Own {
                made = real(flags, host);
                // A runtime may keep the bytes on the host until they are used, and that is part of the cost.
                let (stager, mem): (&crate::memory::Stager, _) =
                    (stager, (!made.is_null()).then(|| Mem::adopt(call.cl, made)));
                return mem.map(|mem| drop(mem.and_then(|it| stager.queue.make_resident(&it))));
            }
            let mem = Some(call.object(real(flags & !CL_MEM_COPY_HOST_PTR, null_mut())))
                .filter(|it| it.key() != 0)?;
            let filled = Transfer::plain(Direction::Write, mem, (0, len), host)
                .and_then(|it| it.staged(stager));
            match filled {
                Some(()) => (made, _) = (mem.raw(), FILLED.lock().insert(mem.key(), 1)),
                None => mem.release_memory(),
            }
            filled
        };
        let raced = || {
            let run = |stager: &mut _| {
                race.run(stager, 1, make).or_else(|| {
                    race.forget_failure();
                    None
                })
            };
            stagers::with(call.cl, &watched, run).ok_or(PassedOn::Failed)
        };
        SETTINGS.boosts.then(raced).transpose()
    };
    let verdict = race();
    if made.is_null() {
        made = real(flags, host);
    }
    call.moving(CallKind::Write, made, || len);
    let receipt = call.receipt(CallKind::Write, len);
    match verdict {
        _ if made.is_null() => {}
        Ok(Some(verdict)) => receipt.raced(verdict),
        verdict => receipt.left_alone(verdict.err()),
    }
    made
}

pub fn was_filled(mem: cl_mem) -> bool {
    FILLED.lock().contains_key(&(mem as usize))
}

/// A sub-buffer, or an image on a buffer, has that buffer's flag.
pub fn inherit(parent: cl_mem, mem: cl_mem) {
    if !mem.is_null() && was_filled(parent) {
        FILLED.lock().insert(mem as usize, 1);
    }
}

pub fn retain(mem: cl_mem) {
    FILLED.lock().entry(mem as usize).and_modify(|references| *references += 1);
}

pub fn release(mem: cl_mem) {
    let mut filled = FILLED.lock();
    if let Some(references @ 2..) = filled.remove(&(mem as usize)) {
        filled.insert(mem as usize, references - 1);
    }
}
