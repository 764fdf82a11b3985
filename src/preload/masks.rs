//! Keeps SIGBUS unblocked while faults are mended, since the kernel ends a thread that faults with it blocked.
//!
//! Where the program blocks SIGBUS, the layer blocks SIGSTKFLT, which Linux never sends. So the kernel
//! and libc still carry that wish through handlers, `siglongjmp`, new threads, `fork` and `exec`.

// Only 64-bit ARM has the hooks.
#![cfg_attr(not(target_arch = "aarch64"), allow(dead_code))]

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use nix::libc::{self, SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK, sigset_t};

use super::settings::SETTINGS;
use super::signals::change_mask;

pub const BUS: u64 = 1 << (libc::SIGBUS - 1);
const STAND_IN: u64 = 1 << (libc::SIGSTKFLT - 1);
const BOTH: u64 = BUS | STAND_IN;

static IS_ON: AtomicBool = AtomicBool::new(false);
/// Puts the layer's handler for SIGBUS in place.
static WATCH: OnceLock<fn()> = OnceLock::new();
/// The program may block the stand-in too. These say which of the two it has meant: in each handler's
/// mask, in its latest mask of any kind, and in this thread's.
static MEANT_FOR_HANDLERS: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];
static LAST_MEANT: AtomicU32 = AtomicU32::new(BUS as u32);
thread_local! {
    static MEANT: Cell<u64> = const { Cell::new(0) };
}

pub fn start(watch: fn()) {
    if cfg!(target_arch = "aarch64") && SETTINGS.boosts {
        WATCH.get_or_init(|| watch);
        IS_ON.store(true, Relaxed);
        // A boosted parent that has blocked both has most likely blocked all signals.
        let inherited = change_mask(SIG_BLOCK, 0);
        if inherited & BUS != 0 || inherited.count_ones() > 48 {
            LAST_MEANT.store(BOTH as u32, Relaxed);
        }
        adopt();
    }
}

/// Whether faults are mended in this process.
#[inline]
pub fn is_on() -> bool {
    cfg!(target_arch = "aarch64") && IS_ON.load(Relaxed)
}

/// Takes over a mask that no hook has seen being set.
pub fn adopt() {
    if let Some(mask) = is_on().then(|| changed(SIG_BLOCK, 0).1) {
        change_mask(SIG_SETMASK, mask);
    }
}

/// The kernel's mask for one of the program's.
pub fn real(mask: u64) -> u64 {
    if mask & BOTH == 0 {
        return mask;
    }
    // Someone may now send a SIGBUS, which has to wait.
    WATCH.get().inspect(|watch| watch());
    LAST_MEANT.store((mask & BOTH) as u32, Relaxed);
    mask & !BUS | STAND_IN
}

/// The program's mask for one that this thread has, or has had.
pub fn shown(mask: u64) -> u64 {
    let meant = Some(MEANT.get()).filter(|&it| it != 0);
    shown_as(mask, meant.unwrap_or_else(|| LAST_MEANT.load(Relaxed).into()))
}

pub fn shown_as(mask: u64, meant: u64) -> u64 {
    if mask & STAND_IN == 0 { mask } else { mask & !STAND_IN | meant }
}

/// For a call of `sigprocmask`: the program's mask before it, and the real one that the caller must set.
pub fn changed(how: c_int, signals: u64) -> (u64, u64) {
    let old = shown(change_mask(SIG_BLOCK, 0));
    let new = match how {
        SIG_BLOCK => old | signals,
        SIG_UNBLOCK => old & !signals,
        _ => signals,
    };
    MEANT.set(new & BOTH);
    (old, real(new))
}

/// The real mask for the handler that the program is about to set.
pub fn for_handler(signal: c_int, mask: u64) -> u64 {
    if let Some(meant) = MEANT_FOR_HANDLERS.get(signal as usize) {
        meant.store((mask & BOTH) as u32, Relaxed);
    }
    real(mask)
}

pub fn meant_for_handler(signal: c_int) -> u64 {
    MEANT_FOR_HANDLERS.get(signal as usize).map_or(0, |it| it.load(Relaxed).into())
}

/// The kernel uses only the first 64 bits of libc's set, and a program may have no more.
///
/// # Safety
/// `set` is a set of signals.
pub unsafe fn bits(set: *const sigset_t) -> u64 {
    // SAFETY: the caller guarantees it.
    unsafe { set.cast::<u64>().read_unaligned() }
}

/// # Safety
/// `set` is a set of signals.
pub unsafe fn set_bits(set: *mut sigset_t, bits: u64) {
    // SAFETY: the caller guarantees it.
    unsafe { set.cast::<u64>().write_unaligned(bits) }
}
