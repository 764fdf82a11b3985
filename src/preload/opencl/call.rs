//! Times one call of the program's, and counts it.

use std::ffi::c_void;
use std::ptr::null_mut;

use opencl_sys::{CL_INVALID_OPERATION, CL_SUCCESS, cl_command_queue, cl_event, cl_int};

use super::object::Object;
use super::{queues, views};
use crate::copy::clock;
use crate::opencl::Runtime;
use crate::preload::caller::Caller;
use crate::preload::capture::{CallKind, Timed};
use crate::preload::reentry::{self, Place, ReentryGuard};
use crate::preload::settings::SETTINGS;
use crate::preload::sites::Access;

/// What an OpenCL function returns.
pub trait Outcome: Copy {
    /// For a function that the runtime lacks.
    const MISSING: Self;
    fn is_ok(self) -> bool;
}

impl Outcome for cl_int {
    const MISSING: Self = CL_INVALID_OPERATION;
    fn is_ok(self) -> bool {
        self == CL_SUCCESS
    }
}

impl Outcome for *mut c_void {
    const MISSING: Self = null_mut();
    fn is_ok(self) -> bool {
        !self.is_null()
    }
}

pub struct Call {
    pub cl: Runtime,
    name: &'static str,
    kernel: Option<Object>,
    caller: Caller,
    start_ns: u64,
    guard: ReentryGuard,
}

impl Call {
    /// `None` if the call is to go straight on.
    pub fn begin(cl: Runtime, name: &'static str, caller: Caller) -> Option<Self> {
        let guard = reentry::enter_layer()?;
        SETTINGS.is_on().then(|| Self {
            cl,
            name,
            kernel: None,
            caller,
            start_ns: clock::now_ns(),
            guard,
        })
    }

    /// # Safety
    /// `raw` is one of this call's arguments, or its result.
    pub unsafe fn object(&self, raw: *mut c_void) -> Object {
        // SAFETY: the program keeps it alive for the call.
        unsafe { Object::new(self.cl, raw) }
    }

    pub fn of_kernel(&mut self, kernel: Object) {
        self.kernel = Some(kernel);
    }

    pub fn is_in_callback(&self) -> bool {
        self.guard.from == Place::Callback
    }

    /// Ends a call that made no command.
    pub fn plain<R>(&self, kind: CallKind, outcome: R) -> R {
        self.count(kind, None, 0);
        outcome
    }

    /// Makes a call that takes its place in a queue, and whose time on the device is not of interest.
    pub fn in_turn<R>(
        &self,
        kind: CallKind,
        queue: cl_command_queue,
        real: impl FnOnce() -> R,
    ) -> R {
        let queue = queues::find(queue);
        let _turn = queue.as_ref().and_then(|queue| queue.take_turn());
        self.plain(kind, real())
    }

    /// Makes a call that enqueues a command. `real` gets the place for its event.
    ///
    /// # Safety
    /// `event` is the program's place for the event, or null.
    pub unsafe fn command<R: Outcome>(
        &self,
        (kind, blocks): (CallKind, bool),
        (queue, event): (cl_command_queue, *mut cl_event),
        real: impl FnOnce(*mut cl_event) -> R,
        bytes: impl FnOnce() -> usize,
    ) -> R {
        views::drain();
        let queue = queues::find(queue);
        let timed = queue.as_ref().filter(|queue| queue.is_timed);
        let mut own = null_mut();
        let place = if event.is_null() && timed.is_some() { &raw mut own } else { event };
        let turn = queue.as_ref().and_then(|queue| queue.take_turn());
        let outcome = real(place);
        drop(turn);
        if !outcome.is_ok() {
            return self.plain(kind, outcome);
        }
        if let (Some(command), Some(queue)) = (self.count(kind, self.kernel, bytes()), timed) {
            // SAFETY: the runtime has just put a new event there.
            let made = unsafe { self.object(*place) };
            if !event.is_null() {
                made.retain_event();
            }
            queue.watch(made, command, blocks);
        }
        outcome
    }

    pub fn count(&self, kind: CallKind, kernel: Option<Object>, bytes: usize) -> Option<Timed> {
        let (recorder, times) = (SETTINGS.recorder?, (self.start_ns, clock::now_ns()));
        if CallKind::TRANSFERS.contains(&kind) {
            let Self { name, caller, .. } = *self;
            Access { name, caller, read: None, written: None, len: bytes, may_wait: true }
                .count(recorder, times);
        }
        let name = kernel.and_then(Object::kernel_name);
        Some(recorder.call(
            kind,
            name.as_deref().unwrap_or(self.name.as_bytes()),
            bytes as u64,
            times,
        ))
    }

    pub fn count_as_boosted(&self, kind: CallKind, bytes: usize) {
        SETTINGS
            .recorder
            .inspect(|recorder| recorder.boosted(kind, self.name.as_bytes(), bytes as u64));
    }
}
