//! What a routine is, and which routines suit a type of mapping.

use super::{MappingType, arch};

/// Which way a copy goes, as the CPU sees the buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From ordinary memory into the buffer.
    Write,
    /// Out of the buffer into ordinary memory.
    Read,
}

/// Takes `memcpy`'s arguments, and puts its duties on the caller.
pub(super) type CopyFn = unsafe fn(dst: *mut u8, src: *const u8, len: usize);

#[derive(Debug)]
pub struct Routine {
    pub name: &'static str,
    /// Aligns its stores.
    pub(super) write: CopyFn,
    /// Aligns its loads.
    pub(super) read: CopyFn,
    pub(super) accesses: Accesses,
    pub(super) runs_here: fn() -> bool,
    /// Whether it can be the fastest on this CPU. The others run only if they are named.
    pub(super) is_contender: fn() -> bool,
    /// All that is special about it lies in its loads.
    pub(super) is_for_reads: bool,
}

/// How a routine touches the device's side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Accesses {
    /// Each byte once, aligned, from the lowest address up. Even a FIFO takes that.
    Ascending,
    /// Each byte once and aligned, in another order.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    Scattered,
    /// They may overlap, and may be misaligned.
    Any,
}

impl Routine {
    pub(super) const fn new(name: &'static str, write: CopyFn, read: CopyFn) -> Self {
        let accesses = Accesses::Ascending;
        Self {
            name,
            write,
            read,
            accesses,
            runs_here: || true,
            is_contender: || true,
            is_for_reads: false,
        }
    }

    pub(super) const fn with(self, accesses: Accesses) -> Self {
        Self { accesses, ..self }
    }

    #[cfg_attr(not(any(target_arch = "arm", target_arch = "x86_64")), allow(dead_code))]
    pub(super) const fn needs(self, runs_here: fn() -> bool) -> Self {
        Self { runs_here, ..self }
    }

    pub(super) const fn contends_if(self, is_contender: fn() -> bool) -> Self {
        Self { is_contender, ..self }
    }

    /// The routines that a user may name for such a mapping.
    pub(super) fn allowed(mapping: MappingType) -> impl Iterator<Item = &'static Self> {
        let is_safe =
            move |it: &&Self| it.accesses != Accesses::Any || mapping == MappingType::Cached;
        arch::ROUTINES.iter().copied().filter(|it| (it.runs_here)()).filter(is_safe)
    }

    /// Whether timing may pick it. Memory of the strictest type may be a FIFO, for all that we know.
    pub(super) fn is_raced(&self, mapping: MappingType, direction: Direction) -> bool {
        let is_safe = match self.accesses {
            Accesses::Ascending => true,
            Accesses::Scattered => mapping != MappingType::StronglyOrdered,
            Accesses::Any => mapping == MappingType::Cached,
        };
        let suits = direction == Direction::Read || !self.is_for_reads;
        is_safe && suits && (self.runs_here)() && (self.is_contender)()
    }

    /// Cached memory takes any load, and aligned stores are the faster choice there.
    #[inline(always)]
    pub(super) fn function(&self, mapping: MappingType, direction: Direction) -> CopyFn {
        match direction {
            Direction::Read if mapping != MappingType::Cached || self.is_for_reads => self.read,
            _ => self.write,
        }
    }
}
