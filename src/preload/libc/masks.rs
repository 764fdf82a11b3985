//! The calls that block signals, for good or while they wait.

use std::ffi::{c_int, c_void};
use std::ptr::null;

use nix::libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK, SIGBUS, nfds_t, sigset_t};

use super::hook::hooks;
use crate::preload::masks::{self, BUS, bits, set_bits};
use crate::preload::signals::change_mask;

type Any = *mut c_void;
type Mask = *const sigset_t;

hooks! {
    fn sigprocmask(how: c_int, new: Mask, old: *mut sigset_t) -> c_int => |next| change(how, new, old, next);
    fn pthread_sigmask(how: c_int, new: Mask, old: *mut sigset_t) -> c_int => |next| change(how, new, old, next);

    fn sighold(number: c_int) -> c_int => |next|
        if masks::is_on() && number == SIGBUS { change_by_bits(SIG_BLOCK, BUS); 0 } else { next(number) };
    fn sigrelse(number: c_int) -> c_int => |next|
        if masks::is_on() && number == SIGBUS { change_by_bits(SIG_UNBLOCK, BUS); 0 } else { next(number) };
    fn sigblock(mask: c_int) -> c_int => |next|
        if masks::is_on() { change_by_bits(SIG_BLOCK, mask as u64 & OLD_SIGNALS) } else { next(mask) };
    fn sigsetmask(mask: c_int) -> c_int => |next|
        if masks::is_on() { change_by_bits(SIG_SETMASK, mask as u64 & OLD_SIGNALS) } else { next(mask) };

    fn sigsuspend(mask: Mask) -> c_int => |next| with_real(mask, |mask| next(mask));
    fn ppoll(files: Any, count: nfds_t, time: Any, mask: Mask) -> c_int => |next|
        with_real(mask, |mask| next(files, count, time, mask));
    fn __ppoll_chk(files: Any, count: nfds_t, time: Any, mask: Mask, room: usize) -> c_int => |next|
        with_real(mask, |mask| next(files, count, time, mask, room));
    fn pselect(count: c_int, reads: Any, writes: Any, errors: Any, time: Any, mask: Mask) -> c_int => |next|
        with_real(mask, |mask| next(count, reads, writes, errors, time, mask));
    fn epoll_pwait(file: c_int, events: Any, most: c_int, ms: c_int, mask: Mask) -> c_int => |next|
        with_real(mask, |mask| next(file, events, most, ms, mask));
}

/// Those that BSD's calls can name.
const OLD_SIGNALS: u64 = (1 << 31) - 1;

fn change_by_bits(how: c_int, signals: u64) -> c_int {
    let (old, new) = masks::changed(how, signals);
    change_mask(SIG_SETMASK, new);
    old as c_int
}

fn set_of(signals: u64) -> sigset_t {
    // SAFETY: zeros are an empty set.
    unsafe {
        let mut set = std::mem::zeroed();
        set_bits(&mut set, signals);
        set
    }
}

/// # Safety
/// As for `next`, which is `sigprocmask` or `pthread_sigmask`.
unsafe fn change(
    how: c_int,
    new: Mask,
    old: *mut sigset_t,
    next: unsafe extern "C-unwind" fn(c_int, Mask, *mut sigset_t) -> c_int,
) -> c_int {
    // SAFETY: the caller guarantees both sets.
    unsafe {
        if !masks::is_on() || !new.is_null() && !(SIG_BLOCK..=SIG_SETMASK).contains(&how) {
            return next(how, new, old);
        }
        let (before, status) = if new.is_null() {
            (masks::shown(change_mask(SIG_BLOCK, 0)), next(how, null(), old))
        } else {
            let (before, real) = masks::changed(how, bits(new));
            (before, next(SIG_SETMASK, &set_of(real), old))
        };
        if status == 0 && !old.is_null() {
            set_bits(old, before);
        }
        status
    }
}

/// A handler that ends the wait runs under its mask.
///
/// # Safety
/// `mask` is a set of signals, or null.
unsafe fn with_real(mask: Mask, wait: impl FnOnce(Mask) -> c_int) -> c_int {
    if !masks::is_on() || mask.is_null() {
        return wait(mask);
    }
    // SAFETY: the caller guarantees it.
    wait(&set_of(masks::real(unsafe { bits(mask) })))
}
