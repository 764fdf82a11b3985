//! Events: waiting for a command, and its times by the device's clock.

use std::marker::PhantomData;
use std::ptr::null_mut;

use opencl3::event::{CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_START};
use opencl3::types::cl_event;

use super::activity::{self, Flag};
use super::runtime::{ClError, Handle, Runtime, call, info};

/// A command that may still use host memory borrowed for `'host`. Dropping it waits for that.
pub struct Event<'host> {
    handle: Handle,
    uses_host: bool,
    host: PhantomData<&'host ()>,
}

impl Event<'_> {
    pub(super) fn of(
        runtime: Runtime,
        uses_host: bool,
        enqueue: impl FnOnce(*mut cl_event) -> Result<(), ClError>,
    ) -> Result<Self, ClError> {
        let mut raw = null_mut();
        enqueue(&mut raw)?;
        let release = |runtime: Runtime, raw| call!(runtime, clReleaseEvent(raw));
        let handle = Handle { runtime, raw, release };
        Ok(Self { handle, uses_host, host: PhantomData })
    }

    pub(super) fn raw(&self) -> cl_event {
        self.handle.raw
    }

    /// Waits, and gives the host memory back.
    pub fn wait(mut self) -> Result<Event<'static>, ClError> {
        self.uses_host = false;
        call!(self.handle.runtime, clWaitForEvents(1, &self.handle.raw))?;
        activity::set(Flag::KernelRunning, false);
        // SAFETY: only the lifetime changes, and the command no longer uses what it borrowed.
        Ok(unsafe { std::mem::transmute::<Self, Event<'static>>(self) })
    }

    /// Start and end of a finished command, if the runtime timed it. They may be in any order.
    pub fn times_ns(&self) -> Option<(u64, u64)> {
        let time = |name| {
            info!(self.handle.runtime, clGetEventProfilingInfo(self.handle.raw, name) as u64).ok()
        };
        Some((time(CL_PROFILING_COMMAND_START)?, time(CL_PROFILING_COMMAND_END)?))
    }
}

impl Drop for Event<'_> {
    fn drop(&mut self) {
        if self.uses_host {
            // If the wait fails, so has the command, and it is done with the memory either way.
            let _ = call!(self.handle.runtime, clWaitForEvents(1, &self.handle.raw));
        }
    }
}
