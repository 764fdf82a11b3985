//! The calls on signals and processes that have no safe wrapper.
//!
//! Signals are plain numbers here, since nix's `Signal` leaves out the real-time ones.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ops::RangeInclusive;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::panic::{self, AssertUnwindSafe};
use std::process::Command;
use std::sync::OnceLock;
use std::{io, mem, ptr};

use nix::errno::Errno;
use nix::libc::{self, SIG_DFL, SIG_IGN};
use nix::sys::signal::SigSet;
use nix::unistd::{self, ForkResult, Pid};

pub const SIGNALS: RangeInclusive<c_int> = 1..=64;

/// What socmem was started with, and the program would have been started with alone.
struct Inherited {
    ignored: Vec<c_int>,
    mask: SigSet,
    closed: Vec<RawFd>,
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();

/// Runs before Rust's runtime, which ignores SIGPIPE and opens /dev/null on closed descriptors.
#[used]
// SAFETY: the section holds pointers to C functions, which may ignore their arguments.
#[unsafe(link_section = ".init_array")]
static RECORD_INHERITED: extern "C" fn() = record_inherited;

extern "C" fn record_inherited() {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only reads.
    let is_ignored = |&signal: &c_int| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == SIG_IGN
    };
    // SAFETY: F_GETFD changes nothing, and takes any number.
    let is_closed = |&descriptor: &RawFd| unsafe { libc::fcntl(descriptor, libc::F_GETFD) < 0 };
    INHERITED.get_or_init(|| Inherited {
        ignored: SIGNALS.filter(is_ignored).collect(),
        mask: SigSet::thread_get_mask().unwrap_or(SigSet::empty()),
        closed: (0..3).filter(is_closed).collect(),
    });
}

/// Has the child run `first`, and then take on the state that socmem inherited.
pub fn prepare_child(
    command: &mut Command,
    first: impl Fn() -> io::Result<()> + Send + Sync + 'static,
) {
    let inherited = INHERITED.get().expect("it is recorded before main");
    let prepare = move || {
        first()?;
        SIGNALS.for_each(|signal| set_ignored(signal, inherited.ignored.contains(&signal)));
        inherited.closed.iter().copied().for_each(close_unowned);
        Ok(inherited.mask.thread_set_mask()?)
    };
    // SAFETY: the launcher has one thread, so the child inherits no lock that is held.
    unsafe { command.pre_exec(prepare) };
}

/// Runs `work` in a copy of this process, which must have one thread.
pub fn fork(work: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: the launcher has one thread, so the child inherits no lock that is held.
    match unsafe { unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child),
        ForkResult::Child => {
            // Unwinding further would run the parent's code a second time.
            let _ = panic::catch_unwind(AssertUnwindSafe(work));
            // SAFETY: it ends only this thread, and the process with its last one. The stack
            // stays mapped, so nothing that another thread borrows goes away.
            unsafe { libc::syscall(libc::SYS_exit, 0) };
            unreachable!("the thread has ended")
        }
    }
}

/// For a descriptor that no `File` will use or close afterwards.
pub fn close_unowned(descriptor: RawFd) {
    // SAFETY: it touches no memory, and the callers pass no descriptor that is still in use.
    unsafe { libc::close(descriptor) };
}

/// Rust opens every descriptor with close-on-exec, so one without that flag came from the parent.
pub fn is_inherited(descriptor: RawFd) -> bool {
    // SAFETY: F_GETFD changes nothing, and takes any number.
    unsafe { libc::fcntl(descriptor, libc::F_GETFD) == 0 }
}

/// A signal that was taken off this process's queue.
#[derive(Clone, Copy)]
pub struct Received {
    pub signal: c_int,
    /// `si_code`, which says how it was sent.
    pub code: c_int,
    /// 0 for the kernel.
    pub sender: Pid,
    value: libc::sigval,
}

impl Received {
    /// Sends it on, with its value if it came from `sigqueue`. A negative id is a group.
    pub fn forward(self, to: Pid) {
        unsafe extern "C" {
            fn sigqueue(pid: libc::pid_t, signal: c_int, value: libc::sigval) -> c_int;
        }
        // SAFETY: both calls take their arguments by value, and touch no memory.
        unsafe {
            match self.code {
                libc::SI_QUEUE => sigqueue(to.as_raw(), self.signal, self.value),
                _ => libc::kill(to.as_raw(), self.signal),
            }
        };
    }
}

/// Waits for any signal. All must be blocked.
pub fn wait_for_signal() -> Received {
    loop {
        if let Some(received) = receive(&SigSet::all(), None) {
            return received;
        }
    }
}

/// Takes this blocked signal, if it is pending.
pub fn take_pending(signal: c_int) -> Option<Received> {
    // SAFETY: zeros are a valid `timespec`.
    receive(&only(signal), Some(&unsafe { mem::zeroed() }))
}

fn receive(signals: &SigSet, timeout: Option<&libc::timespec>) -> Option<Received> {
    let timeout = timeout.map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the pointers are valid or null, as the call allows. `info` starts as zeros, and any
    // bits are a valid sender and value.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        let signal = libc::sigtimedwait(signals.as_ref(), &mut info, timeout);
        let (sender, value) = (Pid::from_raw(info.si_pid()), info.si_value());
        (signal > 0).then_some(Received { signal, code: info.si_code, sender, value })
    }
}

pub fn is_pending(signal: c_int) -> bool {
    let mut pending = *SigSet::empty().as_ref();
    // SAFETY: both get a set that is initialised.
    unsafe { libc::sigpending(&mut pending) == 0 && libc::sigismember(&pending, signal) == 1 }
}

/// Lets a signal end or stop this process. After a stop, it returns once the process continues.
pub fn raise_with_default_action(signal: c_int) {
    set_ignored(signal, false);
    // SAFETY: it touches no memory. glibc's `raise` would refuse signals 32 and 33.
    unsafe { libc::kill(libc::getpid(), signal) };
    let _ = only(signal).thread_unblock();
    let _ = only(signal).thread_block();
}

/// The wait status of a child that has ended or stopped since the last call.
pub fn poll_child(child: Pid) -> io::Result<Option<c_int>> {
    let (mut status, flags) = (0, libc::WNOHANG | libc::WUNTRACED);
    // SAFETY: `status` outlives the call.
    let changed = Errno::result(unsafe { libc::waitpid(child.as_raw(), &mut status, flags) })?;
    Ok((changed != 0).then_some(status))
}

fn set_ignored(signal: c_int, is_ignored: bool) {
    // SAFETY: neither action runs any code. The call refuses a signal that cannot be changed.
    unsafe { libc::signal(signal, if is_ignored { SIG_IGN } else { SIG_DFL }) };
}

fn only(signal: c_int) -> SigSet {
    let mut set = *SigSet::empty().as_ref();
    // SAFETY: the set is initialised, and `sigaddset` refuses a number that is out of range.
    unsafe {
        libc::sigaddset(&mut set, signal);
        SigSet::from_sigset_t_unchecked(set)
    }
}
