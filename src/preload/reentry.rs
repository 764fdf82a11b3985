//! Whose calls this thread is making.
//!
//! While the layer handles a call, any other that reaches it is its own, the loader's or the
//! runtime's, and goes straight on. So no call is counted twice.

use std::cell::Cell;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Program,
    /// The program again, but a runtime has called it.
    Callback,
    Layer,
    /// The layer's own work, perhaps under a lock that a callback's calls could need.
    Locked,
}

pub struct State {
    pub place: Cell<Place>,
    /// Where on the stack a hooked call on a device mapping is under way, or 0.
    pub call_stack: Cell<usize>,
    /// One more than the number of that call's site.
    pub call_site: Cell<u32>,
}

thread_local! {
    pub static STATE: State = const {
        State { place: Cell::new(Place::Program), call_stack: Cell::new(0), call_site: Cell::new(0) }
    };
}

impl State {
    /// Whether code at that depth of the stack belongs to a hooked call. An exception that leaves one
    /// leaves its mark behind, and the depth tells that it is stale.
    #[inline(always)]
    pub fn is_inside_call(&self, stack: usize) -> bool {
        stack < self.call_stack.get()
    }

    /// One more than the number of the site whose call that code belongs to, or 0.
    pub fn site_at(&self, stack: usize) -> u32 {
        if self.is_inside_call(stack) { self.call_site.get() } else { 0 }
    }

    #[inline(always)]
    pub fn is_in_opencl(&self) -> bool {
        matches!(self.place.get(), Place::Layer | Place::Locked)
    }
}

pub fn place() -> Place {
    STATE.with(|state| state.place.get())
}

/// Goes back to where the thread was when it is dropped.
pub struct ReentryGuard {
    pub from: Place,
}

pub fn enter(place: Place) -> ReentryGuard {
    ReentryGuard { from: STATE.with(|state| state.place.replace(place)) }
}

/// Does the layer's own work, which no hook follows.
pub fn locked<T>(work: impl FnOnce() -> T) -> T {
    let _guard = enter(Place::Locked);
    work()
}

/// `None` unless the call is the program's.
pub fn enter_layer() -> Option<ReentryGuard> {
    matches!(place(), Place::Program | Place::Callback).then(|| enter(Place::Layer))
}

pub fn enter_callback() -> Option<ReentryGuard> {
    (place() != Place::Locked).then(|| enter(Place::Callback))
}

/// The same for as long as the thread lives, and no other's meanwhile.
pub fn thread_id() -> usize {
    STATE.with(|state| state.place.as_ptr().addr())
}

impl Drop for ReentryGuard {
    fn drop(&mut self) {
        STATE.with(|state| state.place.set(self.from));
    }
}
