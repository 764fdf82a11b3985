//! The threads behind `on_threads`.

use std::collections::HashSet;
use std::panic::catch_unwind;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

use nix::libc;
use nix::sys::signal::{SigSet, Signal};
use nix::time::ClockId;

use crate::copy::pool::on_threads;

/// What `observe` gives on each thread, by index. All must run at once, or this hangs.
fn on_each<T: Send>(threads: usize, observe: impl Fn() -> T + Sync) -> Vec<T> {
    let (all_there, seen) = (Barrier::new(threads), Mutex::new(Vec::new()));
    on_threads(threads, &|index| {
        all_there.wait();
        let value = observe();
        seen.lock().unwrap().push((index, value));
    });
    let mut seen = seen.into_inner().unwrap();
    seen.sort_by_key(|(index, _)| *index);
    assert!(seen.iter().map(|(index, _)| *index).eq(0..threads));
    seen.into_iter().map(|(_, value)| value).collect()
}

#[test]
fn the_caller_is_thread_0_and_the_rest_are_kept() {
    let first = on_each(4, || thread::current().id());
    assert_eq!(first[0], thread::current().id());
    assert_eq!(HashSet::<_>::from_iter(&first).len(), 4);
    assert_eq!(on_each(3, || thread::current().id()), first[..3]);
}

#[test]
fn a_job_may_use_threads_itself() {
    assert_eq!(on_each(2, || on_each(3, || ()).len()), [3, 3]);
}

#[test]
fn a_panic_reaches_the_caller_once_the_others_are_done() {
    for failing in 0..2 {
        let done = AtomicUsize::new(0);
        let outcome = catch_unwind(|| {
            on_threads(3, &|index| {
                assert_ne!(index, failing);
                thread::sleep(Duration::from_millis(20));
                done.fetch_add(1, SeqCst);
            });
        });
        assert!(outcome.is_err());
        assert_eq!(done.into_inner(), 2);
    }
}

#[test]
fn helpers_take_their_own_faults_and_no_other_signal() {
    const VENDOR_INTERRUPT: i32 = 44;
    let blocked = on_each(2, || {
        let mask = SigSet::thread_get_mask().unwrap();
        [VENDOR_INTERRUPT, Signal::SIGINT as i32, Signal::SIGBUS as i32]
            // SAFETY: the set is initialised.
            .map(|signal| unsafe { libc::sigismember(mask.as_ref(), signal) } == 1)
    });
    assert_eq!(blocked, [[false; 3], [true, true, false]]);
}

#[test]
fn idle_helpers_sleep() {
    let cpu_time = || Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now().unwrap());
    let helper_time = || on_each(2, cpu_time)[1];
    let before = helper_time();
    thread::sleep(Duration::from_millis(500));
    assert!(helper_time() - before < Duration::from_millis(25));
}

#[test]
fn a_child_of_fork_gets_threads_of_its_own() {
    on_each(3, || ());
    // SAFETY: the child only runs the pool, under an alarm in case that hangs, and exits.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit(on_each(3, || ()).len() as i32);
        }
        let mut status = 0;
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        assert_eq!((libc::WIFEXITED(status), libc::WEXITSTATUS(status)), (true, 3));
    }
}
