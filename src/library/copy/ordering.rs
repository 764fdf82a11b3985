//! The barriers around a copy.

use super::arch;
use super::routine::{Direction, Routine};
use crate::copy::MappingType;

impl Routine {
    /// Copies, in order with the caller's other accesses to such a mapping.
    ///
    /// # Safety
    /// `src` must be readable and `dst` writable for `len` bytes, and the two must not overlap.
    #[inline(always)]
    pub unsafe fn copy(
        &self,
        mapping: MappingType,
        direction: Direction,
        dst: *mut u8,
        src: *const u8,
        len: usize,
    ) {
        before(mapping, direction);
        // SAFETY: the caller's duties are the function's.
        unsafe { self.function(mapping, direction)(dst, src, len) };
        after(mapping, direction);
    }
}

/// An x86 keeps cached accesses in order, and its streaming routines have fences of their own.
#[inline(always)]
fn needs_barriers(mapping: MappingType) -> bool {
    !cfg!(target_arch = "x86_64") || mapping != MappingType::Cached
}

/// Without this a read could pass the load that said its data was ready.
#[inline(always)]
pub(super) fn before(mapping: MappingType, direction: Direction) {
    if direction == Direction::Read && needs_barriers(mapping) {
        arch::read_barrier();
    }
}

#[inline(always)]
pub(super) fn after(mapping: MappingType, direction: Direction) {
    match direction {
        Direction::Read if needs_barriers(mapping) => arch::read_barrier(),
        Direction::Write if needs_barriers(mapping) => arch::write_barrier(),
        _ => {}
    }
}
