//! Architectures with no routines of their own.

use super::portable::{LIBC, U8, U32, WORDS};
use super::{Direction, Routine};
use crate::copy::MappingType;

pub static ROUTINES: [&Routine; 4] = [&LIBC, &WORDS, &U32, &U8];

/// The least share of a copy that pays for waking a thread.
pub const BYTES_PER_THREAD: usize = 256 << 10;

pub fn vector() -> &'static Routine {
    &WORDS
}

pub fn first_guess(mapping: MappingType, _: Direction, _len: usize) -> &'static Routine {
    if mapping == MappingType::Cached { &LIBC } else { &WORDS }
}

/// Orders earlier accesses before later ones, as devices see them too.
#[inline]
pub fn barrier() {
    // There, Rust's own fence orders only what other cores see.
    #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
    // SAFETY: a barrier changes no register and no memory.
    unsafe {
        std::arch::asm!("fence iorw, iorw", options(nostack, preserves_flags));
    }
    #[cfg(not(any(target_arch = "riscv32", target_arch = "riscv64")))]
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
}

pub use barrier as read_barrier;
pub use barrier as write_barrier;
