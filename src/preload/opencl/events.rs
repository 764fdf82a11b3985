//! The program's events: those of boosted transfers, its user events, and its callbacks.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use opencl_sys::*;

use super::object::Object;
use crate::per_process::PerProcess;
use crate::preload::reentry;

pub type Callback = Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>;

/// While there is one, a command may wait for the program itself, or fail because of it.
pub static UNSET_USER_EVENTS: AtomicUsize = AtomicUsize::new(0);
pub static HAS_CALLBACKS: AtomicBool = AtomicBool::new(false);

/// Handles are used again, so each goes with the program's last reference.
static STRETCHED: PerProcess<BTreeMap<usize, Stretched>> = PerProcess::new();

/// The event of a transfer's first element, which stands for all of it.
struct Stretched {
    stretch: Stretch,
    references: usize,
}

/// When the layer has moved the bytes, and for how many nanoseconds.
#[derive(Clone)]
pub enum Stretch {
    After(u64),
    /// A worker fills it in before the event can end.
    Before(Arc<AtomicU64>),
}

pub fn stretch(event: cl_event, stretch: Stretch) {
    STRETCHED.lock().insert(event as usize, Stretched { stretch, references: 1 });
}

/// The time to show in place of the runtime's `ns`, for that name of `clGetEventProfilingInfo`.
pub fn stretched_ns(event: Object, name: cl_uint, ns: u64) -> u64 {
    let stretch = STRETCHED.lock().get(&event.key()).map(|it| it.stretch.clone());
    match (stretch, name) {
        (Some(Stretch::After(more_ns)), CL_PROFILING_COMMAND_END..) => ns + more_ns,
        (
            Some(Stretch::Before(more_ns)),
            CL_PROFILING_COMMAND_SUBMIT | CL_PROFILING_COMMAND_START,
        ) => {
            let start_ns =
                event.times_ns().map_or(ns, |it| it.0.saturating_sub(more_ns.load(SeqCst)));
            ns.min(start_ns.max(event.queued_ns().unwrap_or(0)))
        }
        _ => ns,
    }
}

pub fn retain(event: cl_event) -> bool {
    STRETCHED.lock().get_mut(&(event as usize)).map(|it| it.references += 1).is_some()
}

pub fn release(event: cl_event) {
    let mut stretched = STRETCHED.lock();
    match stretched.get_mut(&(event as usize)) {
        Some(it) if it.references > 1 => it.references -= 1,
        _ => drop(stretched.remove(&(event as usize))),
    }
}

/// Has the program's callback run where the layer knows that it is one.
pub fn set_callback(
    event: cl_event,
    (callback, data): (Callback, *mut c_void),
    real: impl FnOnce(Callback, *mut c_void) -> cl_int,
) -> cl_int {
    struct Wrapped(Callback, *mut c_void, bool);
    unsafe extern "C" fn run(event: cl_event, status: cl_int, wrapped: *mut c_void) {
        // SAFETY: it is the box that was made below, and a callback runs once.
        let Wrapped(callback, data, is_stretched) = *unsafe { Box::from_raw(wrapped.cast()) };
        let _guard = reentry::enter_callback();
        // SAFETY: the program's function gets what the runtime would have given it.
        callback.inspect(|callback| unsafe { callback(event, status, data) });
        if is_stretched {
            release(event);
        }
    }
    if callback.is_none() {
        return real(callback, data);
    }
    HAS_CALLBACKS.store(true, SeqCst);
    let wrapped = Box::into_raw(Box::new(Wrapped(callback, data, retain(event))));
    let status = real(Some(run), wrapped.cast());
    // SAFETY: a callback that was refused never runs, so the box is still ours.
    if status != CL_SUCCESS && unsafe { Box::from_raw(wrapped) }.2 {
        release(event);
    }
    status
}
