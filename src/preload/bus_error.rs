//! Sees each SIGBUS before the program does, mends what it can, and records the rest on device mappings.
//!
//! The layer's handler takes the place of the program's, with the same mask and flags. So the kernel
//! does all that it would have done, and only the handler's address is kept here. While faults
//! are mended, SIGBUS is never really blocked, so the layer does that part of the kernel's work too.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};

use nix::libc::{
    self, SA_NODEFER, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_BLOCK, SIG_DFL, SIG_IGN,
    SIG_SETMASK, SIGBUS, siginfo_t, ucontext_t,
};

use super::capture::{Fault, Mending, Pointed};
use super::context::Context;
use super::lock::locked;
use super::masks::{self, BUS};
#[cfg(target_arch = "aarch64")]
use super::mend;
use super::reentry::STATE;
use super::settings::SETTINGS;
use super::signals::{Action, Handler, change_mask, keeping_errno};
use super::{code, devices};

/// The flags that may differ between the layer's action and the program's.
const REPLACED_FLAGS: c_int = SA_SIGINFO | SA_RESETHAND | SA_RESTART | SA_NODEFER;

static IS_WATCHING: AtomicBool = AtomicBool::new(false);
/// The child of `vfork` shares these variables, but has actions of its own.
static OWNER: AtomicI32 = AtomicI32::new(0);
static PROGRAMS_HANDLER: AtomicUsize = AtomicUsize::new(SIG_DFL);
static PROGRAMS_FLAGS: AtomicUsize = AtomicUsize::new(0);

/// The program has a new device mapping.
pub fn watch_mappings() {
    if SETTINGS.recorder.is_some() || masks::is_on() {
        watch();
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(recorder) = SETTINGS.recorder.filter(|_| masks::is_on()) {
        if is_in_place() {
            mend::time_a_fault(recorder);
        }
    }
}

fn is_in_place() -> bool {
    Action::of(SIGBUS).handler == on_signal as Handler as usize
}

pub fn watch() {
    if !IS_WATCHING.swap(true, Relaxed) {
        take_ownership();
        locked(step_in);
    }
}

pub fn take_ownership() {
    OWNER.store(nix::unistd::getpid().as_raw(), Relaxed);
}

fn is_owner() -> bool {
    OWNER.load(Relaxed) == nix::unistd::getpid().as_raw()
}

pub fn has_programs_handler() -> bool {
    (if is_in_place() { PROGRAMS_HANDLER.load(Relaxed) } else { Action::of(SIGBUS).handler })
        > SIG_IGN
}

/// `change` is the program's own call that sets or asks for the action. With its outcome come the
/// handler and the flags that the program had set before, if the layer had taken their place.
pub fn around<T>(
    signal: c_int,
    change: impl FnOnce() -> T,
) -> (T, Option<(usize, impl Fn(c_int) -> c_int)>) {
    if signal != SIGBUS || !IS_WATCHING.load(Relaxed) {
        return (change(), None);
    }
    locked(|| {
        let (handler, flags) =
            (PROGRAMS_HANDLER.load(Relaxed), PROGRAMS_FLAGS.load(Relaxed) as c_int);
        let was_ours = is_in_place();
        let outcome = change();
        keeping_errno(step_in);
        let restore = move |found| found & !REPLACED_FLAGS | flags & REPLACED_FLAGS;
        (outcome, was_ours.then_some((handler, restore)))
    })
}

fn step_in() {
    let (mut action, own) = (Action::of(SIGBUS), on_signal as Handler as usize);
    if action.handler != own && is_owner() {
        action.flags = take_over(action.handler, action.flags as c_int) as u32 as usize;
        action.handler = own;
        if masks::is_on() && action.mask[0] as u64 & BUS != 0 {
            action.mask[0] = masks::for_handler(SIGBUS, action.mask[0] as u64) as usize;
        }
        // SAFETY: the handler takes the three arguments of SA_SIGINFO.
        unsafe { action.set(SIGBUS) };
    }
}

/// Keeps the program's action, and gives the flags for the layer's.
fn take_over(handler: usize, flags: c_int) -> c_int {
    PROGRAMS_HANDLER.store(handler, Relaxed);
    PROGRAMS_FLAGS.store(flags as usize, Relaxed);
    let restart = if handler <= SIG_IGN { SA_RESTART } else { 0 };
    flags & !SA_RESETHAND | SA_SIGINFO | restart | if masks::is_on() { SA_NODEFER } else { 0 }
}

/// For the `change` of `around`: the action to set in place of the program's. Other threads may be
/// faulting all the time, so the program's must not be the real one even for a moment.
pub fn in_place_of(signal: c_int, mut action: libc::sigaction) -> libc::sigaction {
    let own = on_signal as Handler as usize;
    if signal == SIGBUS && IS_WATCHING.load(Relaxed) && action.sa_sigaction != own && is_owner() {
        action.sa_flags = take_over(action.sa_sigaction, action.sa_flags);
        action.sa_sigaction = own;
    }
    action
}

unsafe extern "C-unwind" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: these are the kernel's arguments, which the program's handler gets as it would have.
    unsafe {
        let is_fault = (*info).si_code > 0;
        #[cfg(target_arch = "aarch64")]
        if is_fault && masks::is_on() && keeping_errno(|| mend::mend(&*info, context)) {
            return;
        }
        let mask = &raw mut (*context.cast::<ucontext_t>()).uc_sigmask;
        let is_blocked = masks::is_on() && masks::shown(masks::bits(mask)) & BUS != 0;
        if is_blocked && (!is_fault || (*info).si_code >= libc::BUS_MCEERR_AO) {
            masks::set_bits(mask, masks::bits(mask) | BUS);
            return keeping_errno(|| leave_pending(&*info));
        }
        // The kernel gives no handler a fault while its signal is blocked.
        let handler = if is_blocked { SIG_DFL } else { PROGRAMS_HANDLER.load(Relaxed) };
        if is_fault {
            keeping_errno(|| record(&*info, handler <= SIG_IGN, context));
        }
        match handler {
            SIG_IGN if !is_fault => {}
            SIG_DFL | SIG_IGN => {
                // A fault comes again when the handler returns, and then ends the program.
                Action::default().set(SIGBUS);
                if !is_fault || (*info).si_code >= libc::BUS_MCEERR_AO {
                    libc::raise(SIGBUS);
                }
            }
            _ => {
                let flags = PROGRAMS_FLAGS.load(Relaxed) as c_int;
                if flags & SA_RESETHAND != 0 {
                    PROGRAMS_HANDLER.store(SIG_DFL, Relaxed);
                }
                if masks::is_on() && flags & SA_NODEFER == 0 {
                    change_mask(SIG_SETMASK, masks::changed(SIG_BLOCK, BUS).1);
                }
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
        }
    }
}

/// Someone has sent the signal to a thread that has it blocked. It is sent again, and can wait only
/// if this thread really blocks it until its next change of mask.
fn leave_pending(info: &siginfo_t) {
    change_mask(SIG_BLOCK, BUS);
    let (process, thread) = (nix::unistd::getpid().as_raw(), nix::unistd::gettid().as_raw());
    // SAFETY: the kernel only reads `info`. It lets no thread but the first pass on that of a `kill`.
    unsafe {
        if info.si_code == libc::SI_TKILL {
            libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, thread, SIGBUS, info);
        } else if libc::syscall(libc::SYS_rt_sigqueueinfo, process, SIGBUS, info) != 0 {
            libc::kill(process, SIGBUS);
        }
    }
}

/// # Safety
/// `info` and `context` are the running handler's, and are those of a fault.
#[inline(never)]
unsafe fn record(info: &siginfo_t, is_fatal: bool, context: *mut c_void) -> Option<()> {
    /// A program that handles its faults may have any number of them.
    static HAS_RECORDED: AtomicBool = AtomicBool::new(false);
    // SAFETY: the caller guarantees it.
    let address = unsafe { info.si_addr() }.addr();
    let (recorder, (device, addresses)) = (SETTINGS.recorder?, devices::at(address)?);
    if HAS_RECORDED.swap(true, Relaxed) && !is_fatal {
        return None;
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the caller guarantees both.
    let mending = unsafe { mend::prospect(info, context) };
    #[cfg(not(target_arch = "aarch64"))]
    let mending = Mending::Unavailable;
    // Mending that was tried has failed on a bus error, which is the deeper cause.
    let is_unaligned =
        info.si_code == libc::BUS_ADRALN && !(masks::is_on() && mending == Mending::Possible);
    // SAFETY: the caller guarantees it.
    let context = unsafe { Context::of(context) };
    let site = STATE.with(|state| state.site_at(context.stack));
    let record = || {
        let (mut snapshot, _) = context.snapshot();
        if let Some(code) = code::at(context.next_instruction, Some(recorder)) {
            context.add_code(&code, &mut snapshot);
            snapshot.frames[1] = context.own_caller().map(|it| it.place).unwrap_or_default();
        }
        let mapping = Pointed {
            start: addresses.start as u64,
            end: addresses.end as u64,
            mapping: device.number(),
        };
        let (is_unaligned, is_fatal) = (is_unaligned.into(), is_fatal.into());
        let (address, mending) = (address as u64, mending as u32);
        Fault { snapshot, address, mapping, site, is_unaligned, is_fatal, mending }
    };
    // The program's stack for signals may be tiny, so only a program that is dying is unwound.
    let mut fault = super::stack::on_large_stack(record)?;
    if is_fatal {
        let unwound = code::frames(fault.snapshot.frames[0], recorder);
        if unwound[1].parts().is_some() {
            fault.snapshot.frames = unwound;
        }
    }
    recorder.0.faults.add(fault);
    Some(())
}
