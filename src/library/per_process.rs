//! State that a child of `fork` starts afresh.
//!
//! A child inherits a mutex as it was, but not the thread that held it, so it could wait for ever.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many forks lie between the first process and this one. Asking for its id is a system call.
static FORKS: AtomicUsize = AtomicUsize::new(0);

pub struct PerProcess<T> {
    /// With the `FORKS` of its process. Never freed, since a thread may still be looking at it.
    current: AtomicPtr<(usize, Mutex<T>)>,
    shared: PhantomData<Mutex<T>>,
}

impl<T: Default> PerProcess<T> {
    pub const fn new() -> Self {
        Self { current: AtomicPtr::new(null_mut()), shared: PhantomData }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        let forks = FORKS.load(Ordering::Relaxed);
        loop {
            let seen = self.current.load(Ordering::Acquire);
            // SAFETY: it is null, or a box that is never freed.
            if let Some((_, state)) = unsafe { seen.as_ref() }.filter(|it| it.0 == forks) {
                return state.lock().unwrap_or_else(PoisonError::into_inner);
            }
            count_forks();
            let fresh = Box::into_raw(Box::new((forks, Mutex::default())));
            let _ = self.current.compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Relaxed);
        }
    }
}

/// Two threads may both register, which counts each fork twice and does no harm.
fn count_forks() {
    static IS_COUNTING: AtomicBool = AtomicBool::new(false);
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    if !IS_COUNTING.load(Ordering::Acquire) {
        // SAFETY: the handler only adds to an atomic, which a child may do.
        unsafe { nix::libc::pthread_atfork(None, None, Some(in_child)) };
        IS_COUNTING.store(true, Ordering::Release);
    }
}

/// A number that is worked out at its first use. Unlike a `LazyLock` it never waits for another
/// thread, which in a child of `fork` or in a signal handler could be for ever.
pub struct Remembered(AtomicUsize);

impl Remembered {
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    /// `find` may be called more than once.
    #[inline]
    pub fn get_or(&self, find: impl FnOnce() -> usize) -> usize {
        self.0.load(Ordering::Relaxed).checked_sub(1).unwrap_or_else(|| {
            let number = find();
            self.0.store(number.wrapping_add(1), Ordering::Relaxed);
            number
        })
    }
}
