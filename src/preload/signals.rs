//! Signals by system call, since libc keeps two of them to itself, and the layer hooks the rest.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

use nix::errno::Errno;
use nix::libc;

pub type Handler = unsafe extern "C-unwind" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The kernel's own `struct sigaction`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Action {
    pub handler: usize,
    pub flags: usize,
    restorer: usize,
    pub mask: [usize; 8 / size_of::<usize>()],
}

impl Action {
    pub fn of(signal: c_int) -> Self {
        let mut action = Self::default();
        // SAFETY: the kernel fills in a structure of this layout.
        unsafe {
            libc::syscall(libc::SYS_rt_sigaction, signal, null::<Self>(), &raw mut action, 8usize)
        };
        action
    }

    /// # Safety
    /// Its handler is one that suits its flags.
    pub unsafe fn set(mut self, signal: c_int) {
        // On ARM the kernel has its own way back from a handler.
        #[cfg(target_arch = "x86_64")]
        {
            const SA_RESTORER: usize = 0x0400_0000;
            unsafe extern "C" {
                fn socmem_restore();
            }
            if self.flags & SA_RESTORER == 0 {
                self.flags |= SA_RESTORER;
                self.restorer = socmem_restore as *const () as usize;
            }
        }
        // SAFETY: the kernel reads a structure of this layout.
        unsafe {
            libc::syscall(libc::SYS_rt_sigaction, signal, &raw mut self, null_mut::<Self>(), 8usize)
        };
    }
}

// Debuggers and unwinders know a signal's frame by these very instructions.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".pushsection .text",
    "nop",
    ".hidden socmem_restore",
    ".globl socmem_restore",
    "socmem_restore:",
    ".byte 0x48, 0xc7, 0xc0, 15, 0, 0, 0",
    "syscall",
    ".popsection",
);

/// Changes this thread's mask as `sigprocmask` would, and gives the old one.
pub fn change_mask(how: c_int, signals: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: both sets have the size that is given.
    unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, how, &raw const signals, &raw mut old, 8usize)
    };
    old
}

/// No handler runs on this thread meanwhile.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    let old = change_mask(libc::SIG_SETMASK, u64::MAX);
    let outcome = work();
    change_mask(libc::SIG_SETMASK, old);
    outcome
}

pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let errno = Errno::last_raw();
    let outcome = work();
    Errno::set_raw(errno);
    outcome
}
