//! Lists the instructions that touch a span, as the compiled code runs.
//!
//! The span's pages are closed. Each fault notes its address, opens them for that one instruction,
//! and closes them again.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use nix::libc::{self, siginfo_t, ucontext_t};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

const WATCHED_BYTES: usize = 40 << 10;

/// Signal handlers belong to the whole process.
pub static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
static WATCHED: AtomicPtr<u8> = AtomicPtr::new(std::ptr::null_mut());
static COUNT: AtomicUsize = AtomicUsize::new(0);
static LOG: [[AtomicUsize; 2]; WATCHED_BYTES] =
    [const { [AtomicUsize::new(0), AtomicUsize::new(0)] }; WATCHED_BYTES];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    /// From the start of the watched pages.
    pub offset: usize,
    /// The instruction's first four bytes.
    pub code: u32,
}

/// Runs `work` on 8 KiB of watched memory.
pub fn accesses(work: impl FnOnce(*mut u8)) -> Vec<Access> {
    let _turn = ONE_AT_A_TIME.lock().unwrap();
    let mut pages = memmap2::MmapMut::map_anon(WATCHED_BYTES).unwrap();
    WATCHED.store(pages.as_mut_ptr(), Relaxed);
    COUNT.store(0, Relaxed);
    let handlers = [(Signal::SIGSEGV, before as Handler), (step::DONE, after)];
    let former = handlers.map(|(signal, handler)| {
        let action =
            SigAction::new(SigHandler::SigAction(handler), SaFlags::empty(), SigSet::empty());
        // SAFETY: the handlers use only atomics and system calls.
        (signal, unsafe { sigaction(signal, &action) }.unwrap())
    });
    protect(libc::PROT_NONE);
    work(pages.as_mut_ptr());
    for (signal, action) in former {
        // SAFETY: puts back what was there.
        unsafe { sigaction(signal, &action) }.unwrap();
    }
    let entry = |[offset, code]: &[AtomicUsize; 2]| Access {
        offset: offset.load(Relaxed),
        code: code.load(Relaxed) as u32,
    };
    LOG[..COUNT.load(Relaxed)].iter().map(entry).collect()
}

fn protect(access: c_int) {
    // SAFETY: the pages are the test's own.
    assert_eq!(unsafe { libc::mprotect(WATCHED.load(Relaxed).cast(), WATCHED_BYTES, access) }, 0);
}

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

extern "C" fn before(_: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both, for this thread's own fault.
    let (address, context) = unsafe { ((*info).si_addr(), &mut *context.cast::<ucontext_t>()) };
    let offset = address.addr().wrapping_sub(WATCHED.load(Relaxed).addr());
    assert!(offset < WATCHED_BYTES, "a fault outside the watched pages");
    let entry = &LOG[COUNT.fetch_add(1, Relaxed)];
    entry[0].store(offset, Relaxed);
    entry[1].store(step::begin(context) as usize, Relaxed);
    protect(libc::PROT_READ | libc::PROT_WRITE);
}

extern "C" fn after(_: c_int, _: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes it, for this thread's own trap.
    step::end(unsafe { &mut *context.cast::<ucontext_t>() });
    protect(libc::PROT_NONE);
}

/// The trap flag stops the thread after one instruction.
#[cfg(target_arch = "x86_64")]
mod step {
    use super::*;

    pub const DONE: Signal = Signal::SIGTRAP;
    const TRAP_FLAG: i64 = 0x100;

    pub fn begin(context: &mut ucontext_t) -> u32 {
        let registers = &mut context.uc_mcontext.gregs;
        registers[libc::REG_EFL as usize] |= TRAP_FLAG;
        // SAFETY: code is readable, and at least a return follows the instruction.
        unsafe { (registers[libc::REG_RIP as usize] as *const u32).read_unaligned() }
    }

    pub fn end(context: &mut ucontext_t) {
        context.uc_mcontext.gregs[libc::REG_EFL as usize] &= !TRAP_FLAG;
    }
}

#[cfg(not(target_arch = "x86_64"))]
static RESUME_AT: AtomicUsize = AtomicUsize::new(0);
#[cfg(not(target_arch = "x86_64"))]
static SIDING: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
    let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new mapping, wherever there is room.
    unsafe { libc::mmap(std::ptr::null_mut(), 4096, access, flags, -1, 0) as usize }
});

/// ARM has no trap flag, so a copy of the instruction runs, with an undefined one behind it.
#[cfg(target_arch = "arm")]
mod step {
    use super::*;

    pub const DONE: Signal = Signal::SIGILL;
    const UNDEFINED: u32 = 0xe7f0_00f0;
    const SYS_CACHEFLUSH: libc::c_long = 0xf_0002;

    pub fn begin(context: &mut ucontext_t) -> u32 {
        let pc = &mut context.uc_mcontext.arm_pc;
        RESUME_AT.store(*pc as usize + 4, Relaxed);
        // SAFETY: our code is ARM, not Thumb, so an instruction is one readable word. The siding
        // is ours to write.
        unsafe {
            let code = *(*pc as *const u32);
            (*SIDING as *mut [u32; 2]).write([code, UNDEFINED]);
            libc::syscall(SYS_CACHEFLUSH, *SIDING, *SIDING + 8, 0);
            *pc = *SIDING as _;
            code
        }
    }

    pub fn end(context: &mut ucontext_t) {
        context.uc_mcontext.arm_pc = RESUME_AT.load(Relaxed) as _;
    }
}

/// As on 32-bit ARM.
#[cfg(target_arch = "aarch64")]
mod step {
    use super::*;

    pub const DONE: Signal = Signal::SIGILL;
    const UNDEFINED: u32 = 0;

    pub fn begin(context: &mut ucontext_t) -> u32 {
        let pc = &mut context.uc_mcontext.pc;
        RESUME_AT.store(*pc as usize + 4, Relaxed);
        // SAFETY: an instruction is one readable word. The siding is ours to write.
        unsafe {
            let code = *(*pc as *const u32);
            (*SIDING as *mut [u32; 2]).write([code, UNDEFINED]);
            std::arch::asm!("dc cvau, {0}", "dsb ish", "ic ivau, {0}", "dsb ish", "isb", in(reg) *SIDING);
            *pc = *SIDING as _;
            code
        }
    }

    pub fn end(context: &mut ucontext_t) {
        context.uc_mcontext.pc = RESUME_AT.load(Relaxed) as _;
    }
}
