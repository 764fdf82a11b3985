//! Finds the program's own loads and stores on device mappings, by stopping each thread now and then.
//!
//! Each thread has a timer on its own user time, so the signal never interrupts a system call. It is
//! the signal that glibc keeps for `setuid`, which a program can neither handle, block nor wait for.
//! The timers run only while a device mapping is alive.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicUsize};

use nix::libc::{self, SA_ONSTACK, SA_RESTART, SA_SIGINFO, SS_DISABLE, siginfo_t, stack_t};

use super::capture::hash;
use super::code::{self, Origin};
use super::context::Context;
use super::lock::locked;
use super::recorder::Recorder;
use super::reentry::{STATE, State};
use super::settings::SETTINGS;
use super::signals::{Action, Handler, keeping_errno};
use super::{devices, stack};

const SIGNAL: c_int = 33;
/// The kernel looks at the timers only at its ticks, and counts the intervals that it has missed.
const INTERVAL_NS: u32 = 2_000_000;
const MOST_THREADS: usize = 1024;

/// These change under the lock. A free entry keeps its stack for the next thread.
pub struct Thread {
    /// 0 if it is free.
    id: AtomicI32,
    /// One more than the kernel's number for it, or 0.
    timer: AtomicI32,
    /// What was left of the interval when the timer was last stopped.
    left_ns: AtomicUsize,
    /// Finding a thread-local variable may allocate, which the handler must not.
    state: AtomicPtr<State>,
    stack: AtomicPtr<c_void>,
}

static THREADS: [Thread; MOST_THREADS] = [const {
    Thread {
        id: AtomicI32::new(0),
        timer: AtomicI32::new(0),
        left_ns: AtomicUsize::new(0),
        state: AtomicPtr::new(null_mut()),
        stack: AtomicPtr::new(null_mut()),
    }
}; MOST_THREADS];
static IS_RUNNING: AtomicBool = AtomicBool::new(false);
static GLIBCS_HANDLER: AtomicUsize = AtomicUsize::new(0);

/// `None` unless this program is to be sampled.
pub fn recorder() -> Option<Recorder> {
    SETTINGS.recorder.filter(|it| it.0.samples_threads.load(Relaxed) != 0)
}

/// The entries that have ever been used.
fn threads() -> impl Iterator<Item = &'static Thread> {
    THREADS.iter().take_while(|it| !it.state.load(Relaxed).is_null())
}

fn this_thread() -> Option<&'static Thread> {
    let own = STATE.with(|it| &raw const *it);
    threads().find(|it| it.id.load(Relaxed) != 0 && it.state.load(Relaxed).cast_const() == own)
}

/// A thread can set up a stack for signals only by itself, so each does that as it starts.
pub fn add_this_thread() {
    let Some(recorder) = recorder() else { return };
    let add = || {
        let thread = THREADS.iter().find(|it| it.id.load(Relaxed) == 0)?;
        if thread.stack.load(Relaxed).is_null() {
            thread.stack.store(stack::allocate()?, Relaxed);
        }
        thread.state.store(STATE.with(|it| &raw const *it).cast_mut(), Relaxed);
        thread.begin();
        lend_stack();
        Some(())
    };
    if keeping_errno(|| locked(add)).is_none() {
        recorder.0.unsampled_threads.fetch_add(1, Relaxed);
    }
}

pub fn remove_this_thread() {
    locked(|| {
        let thread = this_thread()?;
        if is_lent(&signal_stack(None)) {
            signal_stack(Some(stack_t { ss_sp: null_mut(), ss_flags: SS_DISABLE, ss_size: 0 }));
        }
        if let Some(timer) = thread.timer() {
            // SAFETY: the timer is the layer's own.
            unsafe { libc::syscall(libc::SYS_timer_delete, timer) };
        }
        thread.id.store(0, Relaxed);
        Some(())
    });
}

/// The child of `fork` has one thread, and no timers.
pub fn restart_in_child() {
    let own = this_thread();
    threads().for_each(|thread| thread.id.store(0, Relaxed));
    own.inspect(|thread| thread.begin());
}

/// Gives this thread the layer's stack for signals, unless the program has given it one.
pub fn lend_stack() {
    if let Some(thread) = this_thread().filter(|_| signal_stack(None).ss_flags & SS_DISABLE != 0) {
        signal_stack(Some(stack_t {
            ss_sp: thread.stack.load(Relaxed),
            ss_flags: 0,
            ss_size: stack::BYTES,
        }));
    }
}

pub fn is_lent(stack: &stack_t) -> bool {
    this_thread().is_some_and(|thread| thread.stack.load(Relaxed) == stack.ss_sp)
}

/// Gives the one before.
fn signal_stack(new: Option<stack_t>) -> stack_t {
    let mut old = stack_t { ss_sp: null_mut(), ss_flags: 0, ss_size: 0 };
    let new = new.as_ref().map_or(std::ptr::null(), |it| it as *const stack_t);
    // SAFETY: a stack of the layer's is never unmapped.
    unsafe { libc::syscall(libc::SYS_sigaltstack, new, &raw mut old) };
    old
}

/// Starts or stops the timers, after a device mapping has come or gone.
pub fn follow_mappings() {
    if recorder().is_some() && IS_RUNNING.load(Relaxed) != devices::any() {
        locked(|| {
            let is_wanted = devices::any();
            if IS_RUNNING.swap(is_wanted, Relaxed) != is_wanted {
                keep_handler();
                threads().filter(|it| it.id.load(Relaxed) != 0).for_each(|it| it.run(is_wanted));
            }
        });
    } else if IS_RUNNING.load(Relaxed) {
        // A GPU's driver starts its threads behind the hook's back, and then maps more memory.
        keep_handler();
    }
}

/// For the end of the process, so that the report can say that samples are missing.
pub fn check_handler() {
    if IS_RUNNING.load(Relaxed) && Action::of(SIGNAL).handler != on_signal as Handler as usize {
        recorder().inspect(|it| _ = it.0.unsampled_threads.fetch_add(1, Relaxed));
    }
}

/// glibc sets its own handler when it starts its first thread. That one ignores the timers' signals.
pub fn keep_handler() {
    let (mut action, own) = (Action::of(SIGNAL), on_signal as Handler as usize);
    if IS_RUNNING.load(Relaxed) && action.handler != own {
        GLIBCS_HANDLER.store(action.handler, Relaxed);
        action.mask.fill(usize::MAX);
        action.flags |= (SA_SIGINFO | SA_RESTART | SA_ONSTACK) as usize;
        action.handler = own;
        // SAFETY: the handler takes the three arguments of SA_SIGINFO.
        unsafe { action.set(SIGNAL) };
    }
}

impl Thread {
    fn begin(&self) {
        self.id.store(nix::unistd::gettid().as_raw(), Relaxed);
        self.timer.store(0, Relaxed);
        // So that threads which are shorter than the interval get their share.
        self.left_ns
            .store((crate::copy::clock::now_ns() % u64::from(INTERVAL_NS)) as usize, Relaxed);
        if IS_RUNNING.load(Relaxed) {
            keep_handler();
            self.run(true);
        }
    }

    fn timer(&self) -> Option<c_int> {
        Some(self.timer.load(Relaxed) - 1).filter(|&it| it >= 0)
    }

    fn create_timer(&self) -> Option<c_int> {
        const USER_TIME_OF_THREAD: c_int = 5;
        let (id, mut timer): (_, c_int) = (self.id.load(Relaxed), 0);
        // SAFETY: zeros are a valid event, and the kernel writes one number.
        let status = unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            event.sigev_value.sival_ptr = (&raw const *self).cast_mut().cast();
            (event.sigev_signo, event.sigev_notify, event.sigev_notify_thread_id) =
                (SIGNAL, libc::SIGEV_THREAD_ID, id);
            libc::syscall(
                libc::SYS_timer_create,
                !id << 3 | USER_TIME_OF_THREAD,
                &raw mut event,
                &raw mut timer,
            )
        };
        if status != 0 {
            recorder()?.0.unsampled_threads.fetch_add(1, Relaxed);
            return None;
        }
        self.timer.store(timer + 1, Relaxed);
        Some(timer)
    }

    fn run(&self, is_on: bool) {
        let Some(timer) = self.timer().or_else(|| is_on.then(|| self.create_timer())?) else {
            return;
        };
        // Seconds and nanoseconds of the interval, and then of the time that is left.
        let new = if is_on {
            [0, INTERVAL_NS as usize, 0, self.left_ns.load(Relaxed).max(1)]
        } else {
            [0; 4]
        };
        let mut old = [0usize; 4];
        // SAFETY: both have the layout of the kernel's `itimerspec`.
        unsafe { libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const new, &raw mut old) };
        self.left_ns.store(old[3], Relaxed);
    }
}

unsafe extern "C-unwind" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: these are the kernel's arguments. A timer's signal carries the pointer that it was
    // given, and its count of missed intervals where another signal has the sender's user.
    unsafe {
        if (*info).si_code == libc::SI_TIMER {
            let (thread, missed) =
                (&*(*info).si_value().sival_ptr.cast::<Thread>(), (*info).si_uid());
            let ns = u64::from(INTERVAL_NS) * (1 + u64::from(missed));
            keeping_errno(|| sample(&*thread.state.load(Relaxed), &Context::of(context), ns));
        } else if let handler @ 2.. = GLIBCS_HANDLER.load(Relaxed) {
            std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
        }
    }
}

fn sample(state: &State, context: &Context, ns: u64) -> Option<()> {
    let recorder =
        recorder().filter(|_| !state.is_inside_call(context.stack) && !state.is_in_opencl())?;
    let (mut snapshot, pattern) = context.snapshot();
    let (pattern, code) = (pattern?, code::at(context.next_instruction, Some(recorder))?);
    context.add_code(&code, &mut snapshot);
    match code.origin {
        Origin::Own => {}
        Origin::Library => {
            snapshot.frames[1] = context.own_caller().map(|it| it.place).unwrap_or_default()
        }
        Origin::GpuDriver | Origin::Layer => return None,
    }
    recorder.sample(
        hash(b"", &[pattern, snapshot.frames[0].0, snapshot.frames[1].0]),
        &snapshot,
        ns,
    );
    Some(())
}
