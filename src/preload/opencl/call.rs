//! Times one call of the program's, and counts it.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::{CL_INVALID_OPERATION, CL_SUCCESS, cl_command_queue, cl_event, cl_int};

use super::object::Object;
use super::queues;
use crate::copy::clock;
use crate::opencl::Runtime;
use crate::preload::altera;
use crate::preload::caller::Caller;
use crate::preload::capture::{CallKind, PassedOn, Timed};
use crate::preload::code;
use crate::preload::reentry::{self, Place, ReentryGuard};
use crate::preload::settings::SETTINGS;
use crate::preload::sites::Access;

/// What an OpenCL function returns.
pub trait Outcome: Copy {
    /// For a function that the runtime lacks.
    const MISSING: Self;
    /// `reported` gives what a function that returns a pointer has left in its last argument.
    fn error(self, reported: impl FnOnce() -> cl_int) -> Option<cl_int>;
}

impl Outcome for cl_int {
    const MISSING: Self = CL_INVALID_OPERATION;
    fn error(self, _: impl FnOnce() -> cl_int) -> Option<cl_int> {
        (self != CL_SUCCESS).then_some(self)
    }
}

impl Outcome for *mut c_void {
    const MISSING: Self = null_mut();
    fn error(self, reported: impl FnOnce() -> cl_int) -> Option<cl_int> {
        self.is_null().then(reported)
    }
}

pub struct Call {
    pub cl: Runtime,
    pub name: &'static str,
    kernel: Option<Object>,
    caller: Caller,
    start_ns: u64,
    guard: ReentryGuard,
    /// The program's place for the error code, or null if `own_error` takes it.
    programs_error: Cell<*mut cl_int>,
    own_error: Cell<cl_int>,
    /// Its site and its command, once it has been counted.
    counted: Cell<(Option<u32>, Option<Timed>)>,
}

/// A transfer that has been counted. What became of it may be known only later, and on another thread.
#[derive(Clone, Copy)]
pub struct Receipt {
    kind: CallKind,
    name: &'static str,
    bytes: u64,
    site: Option<u32>,
    pub command: Option<Timed>,
}

impl Receipt {
    /// For one that was staged, or else has the reason why not.
    pub fn raced(self, verdict: Result<(), PassedOn>) {
        let Some(recorder) = SETTINGS.recorder.filter(|_| verdict.is_ok()) else {
            return self.left_alone(verdict.err());
        };
        recorder.boosted(self.kind, self.name.as_bytes(), self.bytes);
        self.site.inspect(|&site| recorder.count_as_boosted(site, self.bytes, 0.0));
    }

    /// With no reason, it is one that `boost` takes.
    pub fn left_alone(self, why: Option<PassedOn>) {
        match (SETTINGS.recorder, why, self.site) {
            (Some(recorder), None, _) => {
                recorder.boostable(self.kind, self.name.as_bytes(), self.bytes)
            }
            (Some(recorder), Some(why), Some(site)) => {
                recorder.0.sites.counters(site).note_passed_on(why, self.bytes)
            }
            _ => {}
        }
    }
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
            programs_error: Cell::new(null_mut()),
            own_error: Cell::new(CL_SUCCESS),
            counted: Cell::default(),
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

    /// Where the runtime is to put the error code, even if the program does not want it.
    ///
    /// # Safety
    /// `programs` is null, or the program's place for the code.
    pub unsafe fn error_place(&self, programs: *mut cl_int) -> *mut cl_int {
        self.programs_error.set(programs);
        if programs.is_null() { self.own_error.as_ptr() } else { programs }
    }

    fn error_of(&self, outcome: impl Outcome) -> Option<cl_int> {
        // SAFETY: it is null, or the place that `error_place` was given for this call.
        let programs = || unsafe { self.programs_error.get().as_ref() }.copied();
        outcome.error(|| programs().unwrap_or(self.own_error.get()))
    }

    /// Ends a call that made no command.
    pub fn plain<R: Outcome>(&self, kind: CallKind, outcome: R) -> R {
        self.moving(kind, outcome, || 0)
    }

    /// The same, for one that has moved bytes unless it failed.
    pub fn moving<R: Outcome>(
        &self,
        kind: CallKind,
        outcome: R,
        bytes: impl FnOnce() -> usize,
    ) -> R {
        match self.error_of(outcome) {
            Some(error) => self.count_as_failed(kind, error),
            None => drop(self.count(kind, None, bytes())),
        }
        outcome
    }

    /// Makes a call that takes its place in a queue, and whose time on the device is not of interest.
    pub fn in_turn<R: Outcome>(
        &self,
        kind: CallKind,
        queue: cl_command_queue,
        real: impl FnOnce() -> R,
    ) -> R {
        let queue = queues::find(queue);
        let _turn = queue.as_ref().and_then(|queue| queue.take_turn());
        let outcome = real();
        if let Some(queue) = queue.as_ref().filter(|_| self.name != "clFlush") {
            queue.is_finished.store(self.name == "clFinish", Relaxed);
        }
        self.plain(kind, outcome)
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
        altera::drain();
        let queue = queues::find(queue);
        let timed = queue.as_ref().filter(|queue| queue.is_timed);
        let mut own = null_mut();
        let place = if event.is_null() && timed.is_some() { &raw mut own } else { event };
        let turn = queue.as_ref().and_then(|queue| queue.take_turn());
        let outcome = real(place);
        drop(turn);
        if self.error_of(outcome).is_some() {
            return self.plain(kind, outcome);
        }
        queue.as_ref().inspect(|queue| queue.note_command(blocks));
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
        let site = CallKind::TRANSFERS.contains(&kind).then(|| {
            let access = self.access(bytes);
            if self.returns_to_loader() {
                access.forget_place();
            }
            access.count(recorder, times)
        });
        let name = kernel.and_then(Object::kernel_name);
        let command = recorder.call(
            kind,
            name.as_deref().unwrap_or(self.name.as_bytes()),
            bytes as u64,
            times,
        );
        self.counted.set((site.flatten(), Some(command)));
        Some(command)
    }

    fn access(&self, len: usize) -> Access {
        let Self { name, caller, .. } = *self;
        Access { name, caller, read: None, written: None, len, may_wait: true }
    }

    /// Most loaders jump to a layer. One that calls it hides the program's line.
    fn returns_to_loader(&self) -> bool {
        let in_loader = self.cl.clFinish.map_or(0, |function| function as usize);
        code::already_known(self.caller.return_address)
            .is_some_and(|code| code.segment.contains(&in_loader))
    }

    #[cold]
    fn count_as_failed(&self, kind: CallKind, error: cl_int) {
        let Some(recorder) = SETTINGS.recorder else { return };
        let (access, times) = (self.access(0), (self.start_ns, clock::now_ns()));
        // A wrapper makes the same call for many lines, and here the line matters most.
        access.forget_place();
        let site = access.count(recorder, times);
        recorder.failed(&recorder.call(kind, self.name.as_bytes(), 0, times), site, error);
    }

    pub fn receipt(&self, kind: CallKind, bytes: usize) -> Receipt {
        let (site, command) = self.counted.get();
        Receipt { kind, name: self.name, bytes: bytes as u64, site, command }
    }
}
