//! The lock under which the layer's tables change. Its holder allocates nothing and takes no signal,
//! so a signal handler may wait for it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use nix::libc;

use super::signals::without_signals;

static HOLDER: AtomicUsize = AtomicUsize::new(0);

/// A thread that has it already may take it again.
pub fn locked<T>(work: impl FnOnce() -> T) -> T {
    without_signals(|| {
        let is_new = take();
        let outcome = work();
        if is_new {
            release();
        }
        outcome
    })
}

/// `fork` holds it, so that its child gets whole tables.
pub fn take() -> bool {
    // SAFETY: it has no requirements.
    let own = unsafe { libc::pthread_self() } as usize;
    loop {
        match HOLDER.compare_exchange(0, own, Acquire, Relaxed) {
            Ok(_) => return true,
            Err(holder) if holder == own => return false,
            Err(_) => pause(),
        }
    }
}

pub fn release() {
    HOLDER.store(0, Release);
}

/// Only a sleep lets a thread of lower real-time priority get on.
#[cold]
pub fn pause() {
    let time = libc::timespec { tv_sec: 0, tv_nsec: 1000 };
    // SAFETY: it only reads the time. Unlike libc's call, it is no point of cancellation.
    super::signals::keeping_errno(|| unsafe {
        libc::syscall(libc::SYS_nanosleep, &raw const time, 0usize)
    });
}
