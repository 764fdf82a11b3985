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
    /// The layer, holding a lock that a callback's calls could need.
    Locked,
}

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(Place::Program) };
}

/// Goes back to where the thread was when it is dropped.
pub struct ReentryGuard {
    pub from: Place,
}

pub fn enter(place: Place) -> ReentryGuard {
    ReentryGuard { from: PLACE.replace(place) }
}

/// `None` unless the call is the program's.
pub fn enter_layer() -> Option<ReentryGuard> {
    matches!(PLACE.get(), Place::Program | Place::Callback).then(|| enter(Place::Layer))
}

pub fn enter_callback() -> Option<ReentryGuard> {
    (PLACE.get() != Place::Locked).then(|| enter(Place::Callback))
}

/// The same for as long as the thread lives, and no other's meanwhile.
pub fn thread_id() -> usize {
    PLACE.with(|place| place.as_ptr().addr())
}

impl Drop for ReentryGuard {
    fn drop(&mut self) {
        PLACE.set(self.from);
    }
}
