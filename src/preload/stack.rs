//! Stacks of the layer's own, since a program's thread may have only 16 KiB.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use nix::libc::{self, MAP_ANONYMOUS, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};

use super::signals::{keeping_errno, without_signals};

/// Only the pages that are used take memory. The lowest are a guard.
pub const BYTES: usize = 256 << 10;
const GUARD_BYTES: usize = 4096;

/// Gives its lowest address.
pub fn allocate() -> Option<*mut c_void> {
    // SAFETY: it maps new memory, and protects only that.
    unsafe {
        let start = libc::mmap(
            null_mut(),
            BYTES,
            PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS,
            -1,
            0,
        );
        (start != libc::MAP_FAILED && libc::mprotect(start, GUARD_BYTES, PROT_NONE) == 0)
            .then_some(start)
    }
}

/// For work that is rare and deep, such as reading the device tree. `None` if it panics, or if there
/// is no memory. No handler runs meanwhile, since a garbage collector's would take this for the
/// thread's own stack.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> Option<T> {
    extern "C" fn call(work: &mut &mut dyn FnMut()) {
        let _ = catch_unwind(AssertUnwindSafe(work));
    }
    let (mut work, mut outcome) = (Some(work), None);
    let mut once: &mut dyn FnMut() = &mut || outcome = work.take().map(|work| work());
    keeping_errno(|| {
        let stack = allocate()?;
        // SAFETY: the stack is new and aligned, `call` does not unwind, and nothing uses it afterwards.
        unsafe {
            without_signals(|| switch(stack.byte_add(BYTES), call, &mut once));
            Some(libc::munmap(stack, BYTES))
        }
    });
    outcome
}

unsafe fn switch(
    top: *mut c_void,
    call: extern "C" fn(&mut &mut dyn FnMut()),
    work: &mut &mut dyn FnMut(),
) {
    // SAFETY: the old stack pointer waits in a register that a call preserves.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov r12, rsp", "mov rsp, rsi", "call rdx", "mov rsp, r12",
            in("rdi") work, in("rsi") top, in("rdx") call, out("r12") _, clobber_abi("C"));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov x20, sp", "mov sp, x1", "blr x2", "mov sp, x20",
            in("x0") work, in("x1") top, in("x2") call, out("x20") _, clobber_abi("C"));
        #[cfg(target_arch = "arm")]
        std::arch::asm!("mov r4, sp", "mov sp, r1", "blx r2", "mov sp, r4",
            in("r0") work, in("r1") top, in("r2") call, out("r4") _, clobber_abi("C"));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm")))]
        (top, call(work));
    }
}
