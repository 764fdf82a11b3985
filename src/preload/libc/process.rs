//! Threads, signals and libraries: what the sampler must know, and what the program must not see.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

use nix::libc::{
    self, SA_NODEFER, SA_RESETHAND, SA_RESTART, SIG_ERR, SS_DISABLE, pthread_attr_t, pthread_t,
    stack_t,
};

use super::hook::hooks;
use crate::preload::caller::caller;
use crate::preload::reentry::{self, Place, STATE};
use crate::preload::signals::keeping_errno;
use crate::preload::{boost, bus_error, code, forks, masks, sampler};

type Argument = *mut c_void;
type Routine = unsafe extern "C-unwind" fn(Argument) -> Argument;

macro_rules! like_signal {
    ($($function:ident: $flags:expr),*) => {hooks! {$(
        fn $function(number: c_int, handler: usize) -> usize => |next| {
            if masks::is_on() && number == libc::SIGBUS && handler != SIG_ERR {
                return by_sigaction(number, handler, $flags);
            }
            match bus_error::around(number, || noting_action(number, || next(number, handler))) {
                (old, Some((programs, _))) if old != SIG_ERR => programs,
                (old, _) => old,
            }
        };
    )*}};
}

/// A jump may leave a hooked call, which then never removes its mark.
macro_rules! like_longjmp {
    ($($function:ident),*) => {hooks! {$(
        fn $function(place: Argument, value: c_int) -> () => |next| {
            STATE.with(|state| state.call_stack.set(0));
            next(place, value)
        };
    )*}};
}

like_longjmp!(longjmp, _longjmp, siglongjmp, __longjmp_chk);

const SYSTEM_V: c_int = SA_RESETHAND | SA_NODEFER;
like_signal!(signal: SA_RESTART, bsd_signal: SA_RESTART, sysv_signal: SYSTEM_V, __sysv_signal: SYSTEM_V);

/// libc's `signal` would not go through the hook.
unsafe fn by_sigaction(number: c_int, handler: usize, flags: c_int) -> usize {
    // SAFETY: zeros are an action, and the handler is the program's.
    unsafe {
        let [mut new, mut old]: [libc::sigaction; 2] = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (handler, flags);
        if flags & SA_NODEFER == 0 {
            libc::sigaddset(&mut new.sa_mask, number);
        }
        if libc::sigaction(number, &new, &mut old) == 0 { old.sa_sigaction } else { SIG_ERR }
    }
}

hooks! {
    fn sigaction(number: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int => |next| {
        let meant = masks::meant_for_handler(number);
        let unblocking = masks::is_on().then(|| new.as_ref().copied()).flatten().map(|mut action| {
            let mask = &raw mut action.sa_mask;
            masks::set_bits(mask, masks::for_handler(number, masks::bits(mask)));
            action
        });
        let change = move || match unblocking {
            Some(action) => next(number, &bus_error::in_place_of(number, action), old),
            None => next(number, new, old),
        };
        let (status, before) = bus_error::around(number, || noting_action(number, change));
        if status == 0 && !old.is_null() && meant != 0 {
            let mask = &raw mut (*old).sa_mask;
            masks::set_bits(mask, masks::shown_as(masks::bits(mask), meant));
        }
        if let (0, Some(old), Some((handler, restore_flags))) = (status, old.as_mut(), before) {
            (old.sa_sigaction, old.sa_flags) = (handler, restore_flags(old.sa_flags));
        }
        status
    };

    fn sigaltstack(new: *const stack_t, old: *mut stack_t) -> c_int => |next| {
        let status = next(new, old);
        if let Some(old) = old.as_mut().filter(|old| status == 0 && sampler::is_lent(old)) {
            *old = stack_t { ss_sp: std::ptr::null_mut(), ss_flags: SS_DISABLE, ss_size: 0 };
        }
        keeping_errno(sampler::lend_stack);
        status
    };

    fn pthread_create(thread: *mut pthread_t, attributes: *const pthread_attr_t, routine: Routine, argument: Argument)
        -> c_int => |next| {
        let is_layers = reentry::place() == Place::Locked || {
            let stack = caller!().stack;
            STATE.with(|it| it.is_inside_call(stack))
        };
        let may_set_mask = masks::is_on() && !attributes.is_null();
        if is_layers || sampler::recorder().is_none() && !may_set_mask {
            let status = next(thread, attributes, routine, argument);
            sampler::keep_handler();
            return status;
        }
        let start = Box::into_raw(Box::new((routine, argument)));
        let status = next(thread, attributes, run_sampled, start.cast());
        if status != 0 {
            drop(Box::from_raw(start));
        }
        sampler::keep_handler();
        status
    };

    // A process's first thread runs no destructors when it ends by this call.
    fn pthread_exit(outcome: Argument) -> () => |next| {
        crate::copy::end_helpers();
        next(outcome)
    };

    // This is what `pthread_atfork` calls.
    fn __register_atfork(before: usize, in_parent: usize, in_child: usize, library: usize) -> c_int => |next| {
        forks::follow();
        next(before, in_parent, in_child, library)
    };

    // libseccomp asks for no new privileges first, and then makes the system call itself.
    fn prctl(option: c_int, second: usize, third: usize, fourth: usize, fifth: usize) -> c_int => |next| {
        if [libc::PR_SET_SECCOMP, libc::PR_SET_NO_NEW_PRIVS].contains(&option) {
            boost::threads::forbid();
        }
        next(option, second, third, fourth, fifth)
    };

    fn dlclose(library: *mut c_void) -> c_int => |next| {
        let status = next(library);
        if reentry::place() != Place::Layer {
            keeping_errno(code::forget);
        }
        status
    };
}

fn noting_action<T>(signal: c_int, change: impl FnOnce() -> T) -> T {
    let outcome = change();
    if boost::is_on() {
        keeping_errno(|| boost::threads::note_action(signal));
    }
    outcome
}

/// It keeps nothing to drop, since `pthread_exit` and cancellation unwind through it.
unsafe extern "C-unwind" fn run_sampled(start: Argument) -> Argument {
    extern "C" fn at_exit(_: Argument) {
        sampler::remove_this_thread();
    }
    static EXIT_KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: the layer is never unloaded, so the function stays.
        (unsafe { libc::pthread_key_create(&mut key, Some(at_exit)) } == 0).then_some(key)
    });
    // SAFETY: it is the box that the hook made for this thread, and the routine gets its own argument.
    unsafe {
        let (routine, argument) = *Box::from_raw(start.cast::<(Routine, Argument)>());
        if EXIT_KEY.is_some_and(|key| libc::pthread_setspecific(key, std::ptr::dangling()) == 0) {
            sampler::add_this_thread();
        }
        masks::adopt();
        routine(argument)
    }
}
