//! Sees each SIGBUS before the program does, and records those on device mappings.
//!
//! The layer's handler takes the place of the program's, with the same mask and flags. So the kernel
//! does all that it would have done, and only the handler's address is kept here.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use nix::libc::{self, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN, SIGBUS, siginfo_t};

use super::capture::{Fault, Pointed};
use super::context::Context;
use super::lock::locked;
use super::reentry::STATE;
use super::settings::SETTINGS;
use super::signals::{Action, Handler, keeping_errno};
use super::{code, devices};

/// The flags that may differ between the layer's action and the program's.
const REPLACED_FLAGS: c_int = SA_SIGINFO | SA_RESETHAND | SA_RESTART;

static IS_WATCHING: AtomicBool = AtomicBool::new(false);
static PROGRAMS_HANDLER: AtomicUsize = AtomicUsize::new(SIG_DFL);
static PROGRAMS_FLAGS: AtomicUsize = AtomicUsize::new(0);

pub fn watch() {
    if !IS_WATCHING.swap(true, Relaxed) {
        locked(step_in);
    }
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
        let was_ours = Action::of(SIGBUS).handler == on_signal as Handler as usize;
        let outcome = change();
        keeping_errno(step_in);
        let restore = move |found| found & !REPLACED_FLAGS | flags & REPLACED_FLAGS;
        (outcome, was_ours.then_some((handler, restore)))
    })
}

fn step_in() {
    let (mut action, own) = (Action::of(SIGBUS), on_signal as Handler as usize);
    if action.handler != own {
        PROGRAMS_HANDLER.store(action.handler, Relaxed);
        PROGRAMS_FLAGS.store(action.flags, Relaxed);
        let restart = if action.handler == SIG_IGN { SA_RESTART } else { 0 };
        action.flags =
            action.flags & !(SA_RESETHAND as u32 as usize) | (SA_SIGINFO | restart) as usize;
        action.handler = own;
        // SAFETY: the handler takes the three arguments of SA_SIGINFO.
        unsafe { action.set(SIGBUS) };
    }
}

unsafe extern "C-unwind" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let handler = PROGRAMS_HANDLER.load(Relaxed);
    // SAFETY: these are the kernel's arguments, which the program's handler gets as it would have.
    unsafe {
        let is_fault = (*info).si_code > 0;
        if is_fault {
            let (address, is_unaligned) =
                ((*info).si_addr().addr(), (*info).si_code == libc::BUS_ADRALN);
            keeping_errno(|| record(address, is_unaligned, handler <= SIG_IGN, context));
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
                if PROGRAMS_FLAGS.load(Relaxed) as c_int & SA_RESETHAND != 0 {
                    PROGRAMS_HANDLER.store(SIG_DFL, Relaxed);
                }
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
        }
    }
}

/// # Safety
/// `context` is the running handler's.
#[inline(never)]
unsafe fn record(
    address: usize,
    is_unaligned: bool,
    is_fatal: bool,
    context: *mut c_void,
) -> Option<()> {
    /// A program that handles its faults may have any number of them.
    static HAS_RECORDED: AtomicBool = AtomicBool::new(false);
    let (recorder, (device, addresses)) = (SETTINGS.recorder?, devices::at(address)?);
    if HAS_RECORDED.swap(true, Relaxed) && !is_fatal {
        return None;
    }
    // SAFETY: the caller vouches for it.
    let context = unsafe { Context::of(context) };
    let site = STATE
        .with(|state| if state.is_inside_call(context.stack) { state.call_site.get() } else { 0 });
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
        Fault { snapshot, address: address as u64, mapping, site, is_unaligned, is_fatal }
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
