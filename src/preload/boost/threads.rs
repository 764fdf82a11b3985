//! When a program's copy may be shared among threads of the layer's.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nix::libc::{SA_NODEFER, SIG_BLOCK, SIG_IGN, SIGSEGV};

use crate::preload::bus_error;
use crate::preload::signals::{Action, change_mask};

static IS_FORBIDDEN: AtomicBool = AtomicBool::new(false);

/// For a program that has filtered its system calls, where starting a thread could end it.
pub fn forbid() {
    IS_FORBIDDEN.store(true, Relaxed);
}

/// Comes after the program has set a signal's action. A handler that leaves its signal open cannot be
/// told from the code that it has interrupted.
pub fn note_action(signal: i32) {
    let action = Action::of(signal);
    if action.handler > SIG_IGN && action.flags & SA_NODEFER as usize != 0 {
        forbid();
    }
}

/// Starting or waking a thread may allocate, which a signal handler must not. And a program's handler
/// for faults expects them on the thread that made the call.
pub fn are_allowed() -> bool {
    let has_handler = |signal: i32| Action::of(signal).handler > SIG_IGN;
    let may_be_in_handler = || {
        let blocked = change_mask(SIG_BLOCK, 0);
        (1..=64).any(|signal| blocked >> (signal - 1) & 1 != 0 && has_handler(signal))
    };
    !IS_FORBIDDEN.load(Relaxed)
        && !has_handler(SIGSEGV)
        && !bus_error::has_programs_handler()
        && !may_be_in_handler()
}
