//! Gives the child of `fork` whole tables, and none of its parent's threads.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::signals::keeping_errno;
use super::{bus_error, lock, sampler, second_mappings, sites};

/// It must come before any other handlers are registered. Then the lock is taken after theirs have run,
/// which may wait for threads that need it.
pub fn follow() {
    extern "C" fn before_fork() {
        lock::take();
    }
    extern "C" fn in_parent() {
        lock::release();
    }
    extern "C" fn in_child() {
        sites::start_afresh();
        second_mappings::start_afresh();
        bus_error::take_ownership();
        keeping_errno(sampler::restart_in_child);
        lock::release();
    }
    static IS_FOLLOWING: AtomicBool = AtomicBool::new(false);
    if !IS_FOLLOWING.swap(true, Relaxed) {
        // SAFETY: the handlers allocate nothing, and the layer is never unloaded.
        unsafe { nix::libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    }
}
