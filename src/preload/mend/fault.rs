//! Decides whether a SIGBUS may be mended, and mends it.

use std::ffi::c_void;

use nix::errno::Errno;
use nix::libc::{self, siginfo_t, ucontext_t};

use super::decode::{Instruction, LAST_REGISTER, Layout, decode, is_indivisible};
use super::execute::MOST_BYTES;
use super::frame::{Frame, Records};
use super::pieces::{self, InPieces};
use super::tally;
use crate::copy::{Direction, clock};
use crate::preload::capture::Mending;
use crate::preload::devices::{self, Device};
use crate::preload::settings::SETTINGS;

/// The CPU ignores a pointer's top byte.
const ADDRESS_BITS: usize = usize::MAX >> 8;
const SMALLEST_PAGE: usize = 4096;

/// Gives whether the thread can go on.
///
/// # Safety
/// The arguments are those of the handler that is running, in which SIGBUS is not blocked.
#[inline(never)]
pub unsafe fn mend(info: &siginfo_t, context: *mut c_void) -> bool {
    // SAFETY: the caller guarantees the context. The access is the one that the program has asked for.
    unsafe {
        let frame = frame_of(context);
        if let Some(way_out) = pieces::way_out((*frame).next_instruction) {
            (*frame).next_instruction = way_out;
            return true;
        }
        let started = SETTINGS.recorder.map(|recorder| (recorder, clock::now_ns()));
        let (Ok((instruction, device)), Some(mut records)) =
            (examine(info, &*frame), Records::after(frame))
        else {
            return false;
        };
        let place = started.and_then(|it| tally::place(it.0, context, device, instruction.is_load));
        let general = &mut (*frame).general;
        if instruction.execute(general, records.vectors(), &mut InPieces::new()).is_none() {
            return false;
        }
        instruction.loaded_vectors().for_each(|number| records.widen(number));
        (*frame).skip_instruction();
        if let Some((place, (recorder, start_ns))) = place.zip(started) {
            tally::add(recorder, place, clock::now_ns().saturating_sub(start_ns));
        }
        true
    }
}

/// Whether `mend` would try.
///
/// # Safety
/// The arguments are those of the handler that is running.
pub unsafe fn prospect(info: &siginfo_t, context: *mut c_void) -> Mending {
    // SAFETY: the caller guarantees it.
    unsafe { examine(info, &*frame_of(context)) }.err().unwrap_or(Mending::Possible)
}

unsafe fn frame_of(context: *mut c_void) -> *mut Frame {
    // SAFETY: it is a handler's context.
    unsafe { (&raw mut (*context.cast::<ucontext_t>()).uc_mcontext).cast() }
}

unsafe fn examine(info: &siginfo_t, frame: &Frame) -> Result<(Instruction, Device), Mending> {
    let device_at = |address: usize| devices::at(address).map(|it| it.0);
    // SAFETY: a fault has an address.
    let faulted = unsafe { info.si_addr() }.addr() & ADDRESS_BITS;
    // The access may start in ordinary memory, just below a mapping.
    let is_near = device_at(faulted).or(device_at(faulted + MOST_BYTES - 1)).is_some();
    if info.si_code != libc::BUS_ADRALN || !is_near || frame.next_instruction % 4 != 0 {
        return Err(Mending::Unavailable);
    }
    // SAFETY: the thread has just fetched it.
    let word = unsafe { (frame.next_instruction as *const u32).read() };
    if is_indivisible(word) {
        return Err(Mending::Indivisible);
    }
    // A misaligned stack pointer faults on any memory.
    let has_bad_stack = |it: &Instruction| {
        it.layout != Layout::Zeros && it.base == LAST_REGISTER && frame.general[it.base] % 16 != 0
    };
    let instruction = decode(word).filter(|it| !has_bad_stack(it)).ok_or(Mending::Unavailable)?;
    let first = instruction.address(&frame.general) & ADDRESS_BITS;
    let direction = if instruction.is_load { Direction::Read } else { Direction::Write };
    let mut found = None;
    for end in [first, first + instruction.bytes() - 1] {
        match device_at(end) {
            Some(device) if device.is_registers() => return Err(Mending::Registers),
            Some(device) if !device.allows(direction) => return Err(Mending::Forbidden),
            None if !is_open(end, instruction.is_load) => return Err(Mending::PastTheEnd),
            device => found = found.or(device),
        }
    }
    Ok((instruction, found.ok_or(Mending::Unavailable)?))
}

/// Whether ordinary memory lies there, and takes the access. The kernel tries it on a word of that
/// page: it compares the word, or adds 0 to it atomically.
fn is_open(address: usize, is_load: bool) -> bool {
    let (word, spare) =
        ((address / SMALLEST_PAGE * SMALLEST_PAGE) as *const u32, &0u32 as *const u32);
    let (operation, first, second, detail) = match is_load {
        true => (libc::FUTEX_CMP_REQUEUE, word, spare, 0),
        false => (libc::FUTEX_WAKE_OP, spare, word, libc::FUTEX_OP_ADD << 28),
    };
    let operation = operation | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: neither changes memory, and a futex may always be woken for no reason.
    let status =
        unsafe { libc::syscall(libc::SYS_futex, first, operation, 0, 0usize, second, detail) };
    status >= 0 || Errno::last() == Errno::EAGAIN
}
