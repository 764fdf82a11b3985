//! Keeps other threads' commands behind a boosted transfer, which the queue itself does not know of.

use std::ptr::null_mut;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use opencl_sys::{CL_COMPLETE, CL_SUCCESS, cl_context};

use super::object::Object;
use crate::preload::reentry::{self, Place};

pub struct Turns {
    queue: Object,
    /// The queue's context, if a marker in the queue can wait for a user event.
    holdable: Option<usize>,
    state: Mutex<State>,
    transfer_ended: Condvar,
}

#[derive(Default)]
struct State {
    calls_inside: usize,
    /// The thread whose transfer is under way.
    boosting: Option<usize>,
    /// The user event that holds the queue until then. Only a second thread makes one necessary.
    hold: Option<Object>,
}

pub struct Turn<'a>(&'a Turns);
pub struct Transfer<'a>(&'a Turns);

impl Turns {
    pub fn new(queue: Object, context: cl_context, has_version_1_2: bool) -> Self {
        let cl = queue.cl;
        let can_hold = has_version_1_2
            && cl.clCreateUserEvent.is_some()
            && cl.clEnqueueMarkerWithWaitList.is_some();
        let holdable = can_hold.then_some(context as usize);
        Self { queue, holdable, state: Mutex::default(), transfer_ended: Condvar::new() }
    }

    pub fn can_hold(&self) -> bool {
        self.holdable.is_some()
    }

    /// For any call that adds to the queue, or waits for it.
    pub fn take(&self) -> Turn<'_> {
        let mut state = self.state();
        while state.boosting.is_some_and(|it| it != reentry::thread_id()) && state.hold.is_none() {
            state.hold = self.hold_queue();
            if state.hold.is_none() {
                state = self.transfer_ended.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        }
        state.calls_inside += 1;
        Turn(self)
    }

    /// Calls `enqueue`, which must not wait, unless another thread is using the queue.
    pub fn begin_transfer<T>(
        &self,
        enqueue: impl FnOnce() -> Option<T>,
    ) -> Option<(Transfer<'_>, T)> {
        let mut state = self.state();
        if state.calls_inside > 0 || state.boosting.is_some() {
            return None;
        }
        let _locked = reentry::enter(Place::Locked);
        let first = enqueue()?;
        state.boosting = Some(reentry::thread_id());
        Some((Transfer(self), first))
    }

    fn hold_queue(&self) -> Option<Object> {
        let _locked = reentry::enter(Place::Locked);
        let (marker, hold) = (
            self.queue.cl.clEnqueueMarkerWithWaitList?,
            self.queue.new_user_event(self.holdable?)?,
        );
        // SAFETY: the program's call keeps the queue alive, and the event is new.
        if unsafe { marker(self.queue.raw(), 1, &hold.raw(), null_mut()) } != CL_SUCCESS {
            hold.release_event();
            return None;
        }
        Some(hold)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.state().calls_inside -= 1;
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state();
        let hold = state.hold.take();
        state.boosting = None;
        drop(state);
        self.0.transfer_ended.notify_all();
        if let Some(hold) = hold {
            hold.set_status(CL_COMPLETE);
            hold.release_event();
        }
    }
}
