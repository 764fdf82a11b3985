//! Accesses that Device memory takes, and that survive a bus error.

use std::ops::Range;

use super::execute::Memory;

const WIDEST: usize = 16;

// A SIGBUS anywhere before `socmem_piece_failed` goes on from there.
std::arch::global_asm!(
    ".pushsection .text",
    ".p2align 2",
    ".irp name, socmem_move_piece, socmem_fault_once, socmem_piece_failed",
    ".globl \\name",
    ".hidden \\name",
    ".endr",
    "socmem_move_piece:",
    "tbz x2, #4, 8f; ldr q0, [x1]; str q0, [x0]; b 9f",
    "8: tbz x2, #3, 4f; ldr x3, [x1]; str x3, [x0]; b 9f",
    "4: tbz x2, #2, 2f; ldr w3, [x1]; str w3, [x0]; b 9f",
    "2: tbz x2, #1, 3f; ldrh w3, [x1]; strh w3, [x0]; b 9f",
    "3: ldrb w3, [x1]; strb w3, [x0]",
    "9: mov w0, #1; ret",
    "socmem_fault_once:",
    "add x0, sp, #15; ldxrh w0, [x0]; clrex",
    "socmem_piece_failed:",
    "mov w0, #0; ret",
    ".popsection",
);

unsafe extern "C" {
    fn socmem_move_piece(to: *mut u8, from: *const u8, bytes: usize) -> bool;
    safe fn socmem_fault_once();
    fn socmem_piece_failed();
}

/// Where to go on, if the instruction that has raised a SIGBUS is one of these.
pub fn way_out(instruction: usize) -> Option<usize> {
    let [first, failed] = [socmem_move_piece as *const (), socmem_piece_failed as *const ()];
    (first.addr()..failed.addr()).contains(&instruction).then_some(failed.addr())
}

/// Takes an alignment fault on the stack, and does nothing else.
pub fn fault_once() {
    socmem_fault_once();
}

/// The widest aligned pieces of `len` bytes at `address`, in ascending order, as offsets from there.
pub fn pieces(address: usize, len: usize) -> impl Iterator<Item = Range<usize>> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (start, fitting) = (done, (len - done).checked_ilog2()?);
        done += 1 << ((address + done) | WIDEST).trailing_zeros().min(fitting);
        Some(start..done)
    })
}

/// This process's memory.
pub struct InPieces(());

impl InPieces {
    /// # Safety
    /// It gets only accesses that the program itself was about to make.
    pub unsafe fn new() -> Self {
        Self(())
    }
}

impl Memory for InPieces {
    fn load(&mut self, address: usize, into: &mut [u8]) -> Option<()> {
        pieces(address, into.len()).try_for_each(|piece| {
            let (from, to) = ((address + piece.start) as *const u8, &mut into[piece]);
            // SAFETY: see `new`. The other end is a slice of that length.
            unsafe { socmem_move_piece(to.as_mut_ptr(), from, to.len()) }.then_some(())
        })
    }

    fn store(&mut self, address: usize, from: &[u8]) -> Option<()> {
        pieces(address, from.len()).try_for_each(|piece| {
            let (to, from) = ((address + piece.start) as *mut u8, &from[piece]);
            // SAFETY: see `new`. The other end is a slice of that length.
            unsafe { socmem_move_piece(to, from.as_ptr(), from.len()) }.then_some(())
        })
    }
}
