//! The routines that every architecture has.

use super::frame::{Cursor, framed_routine};
use super::routine::{Accesses, Routine};

/// The baseline. It makes unaligned and overlapping accesses, so a device mapping may refuse it.
pub static LIBC: Routine = Routine::new("libc", memcpy, memcpy).with(Accesses::Any);

/// A byte at a time.
pub static U8: Routine =
    framed_routine!("u8", 1, each::<true, u8>, each::<false, u8>).contends_if(|| false);

/// Four bytes at a time.
pub static U32: Routine =
    framed_routine!("u32", 4, each::<true, u32>, each::<false, u32>).contends_if(|| false);

/// Eight bytes at a time. An x86-64 or a 64-bit ARM always has something wider.
pub(super) static WORDS: Routine = framed_routine!("u64-32", 32, words::<true>, words::<false>)
    .contends_if(|| !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")));

pub(super) unsafe fn memcpy(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: a `CopyFn` has `memcpy`'s duties. With `len` unknown, this compiles to that call.
    unsafe { std::ptr::copy_nonoverlapping(src, dst, len) }
}

unsafe fn each<const WRITE: bool, T>(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: the frame passes whole, aligned values.
    unsafe { Cursor::<WRITE> { dst, src, len }.step::<T>(len / size_of::<T>()) }
}

unsafe fn words<const WRITE: bool>(dst: *mut u8, src: *const u8, len: usize) {
    let mut cursor = Cursor::<WRITE> { dst, src, len };
    while cursor.len != 0 {
        // SAFETY: the frame passes whole, aligned blocks of four words.
        unsafe { cursor.step::<u64>(4) };
    }
}
