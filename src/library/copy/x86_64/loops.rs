//! The inner loops. Each takes one or more whole 64-byte lines, aligned on the device side, and
//! needs a CPU with its instructions. They are assembly since Rust 1.85 has no AVX-512 intrinsics,
//! and so that no compiler changes an access.

use std::arch::asm;

use super::lines::{each_line, through};
use super::shifted::{avx2_stream_read_shifted, avx512_read_shifted};
use crate::copy::frame::{bounce, framed};
use crate::copy::routine::CopyFn;

/// Defines an inner loop from its instruction set, its load and its store, and what follows them.
macro_rules! inner_loop {
    ($name:ident $(<$ahead:ident>)?, sse2, $load:literal, $store:literal $(, $after:literal)?) => {
        inner_loop!(@ $name $(<$ahead>)?, 64, [$($after)?],
            through!($load, $store, "xmm0" at 0, "xmm1" at 16, "xmm2" at 32, "xmm3" at 48));
    };
    ($name:ident $(<$ahead:ident>)?, avx2, $load:literal, $store:literal $(, $after:literal)?) => {
        inner_loop!(@ $name $(<$ahead>)?, 128, ["vzeroupper" $(, $after)?],
            through!($load, $store, "ymm0" at 0, "ymm1" at 32));
    };
    ($name:ident $(<$ahead:ident>)?, avx512, $load:literal, $store:literal $(, $after:literal)?) => {
        inner_loop!(@ $name $(<$ahead>)?, 256, [$($after)?], through!($load, $store, "zmm16" at 0));
    };
    (@ $name:ident $(<$ahead:ident>)?, $stride:literal, [$($after:literal),*], $line:expr) => {
        #[inline(always)]
        pub unsafe fn $name $(<const $ahead: usize>)? (dst: *mut u8, src: *const u8, len: usize) {
            // SAFETY: whole lines are passed, aligned as the load and store need. A prefetch
            // cannot fault.
            unsafe { each_line!(dst, src, len, $stride, 0 $(+ $ahead)?, [], [$line], [$($after),*]) }
        }
    };
}

inner_loop!(sse2_write, sse2, "movdqu", "movdqa");
inner_loop!(sse2_read, sse2, "movdqa", "movdqu");
inner_loop!(sse2_stream<AHEAD>, sse2, "movdqu", "movntdq", "sfence");
inner_loop!(sse4_stream_loads, sse2, "movntdqa", "movdqu");

inner_loop!(avx2_write, avx2, "vmovdqu", "vmovdqa");
inner_loop!(avx2_read, avx2, "vmovdqa", "vmovdqu");
inner_loop!(avx2_stream<AHEAD>, avx2, "vmovdqu", "vmovntdq", "sfence");
inner_loop!(avx2_stream_both<AHEAD>, avx2, "vmovntdqa", "vmovntdq", "sfence");
inner_loop!(avx2_stream_loads, avx2, "vmovntdqa", "vmovdqu");
inner_loop!(avx2_stream_unfenced, avx2, "vmovdqu", "vmovntdq");
inner_loop!(avx2_stream_both_unfenced, avx2, "vmovntdqa", "vmovntdq");

inner_loop!(avx512_write, avx512, "vmovdqu64", "vmovdqa64");
inner_loop!(avx512_read_unshifted, avx512, "vmovdqa64", "vmovdqu64");
inner_loop!(avx512_stream_loads, avx512, "vmovntdqa", "vmovdqu64");
inner_loop!(avx512_stream<AHEAD>, avx512, "vmovdqu64", "vmovntdq", "sfence");

/// Defines a loop that asks for each line of the destination early, as a string copy does.
macro_rules! claiming_loop {
    ($name:ident, $load:literal, $store:literal) => {
        inner_loop!(@ $name, 128, ["vzeroupper"], concat!(
            "prefetchw [rdi + \\at + 512]\n",
            through!($load, $store, "ymm0" at 0, "ymm1" at 32)
        ));
    };
}

claiming_loop!(avx2_claiming_write, "vmovdqu", "vmovdqa");
claiming_loop!(avx2_claiming_read, "vmovdqa", "vmovdqu");

/// A streaming store must be aligned too.
pub unsafe fn avx2_stream_read<const AHEAD: usize>(dst: *mut u8, src: *const u8, len: usize) {
    let inner =
        if dst.addr() % 32 == 0 { avx2_stream_both::<AHEAD> } else { avx2_stream_read_shifted };
    // SAFETY: the frame's promise is passed on, with `dst` aligned where it must be.
    unsafe { inner(dst, src, len) }
}

/// Works through eight pages at once, since Intel's prefetcher follows each page apart.
#[inline(always)]
unsafe fn across_pages(dst: *mut u8, src: *const u8, len: usize, unfenced: CopyFn) {
    const PAGE: usize = 4096;
    const GROUP: usize = 8 * PAGE;
    const VISIT: usize = 128;
    let grouped = len - len % GROUP;
    // SAFETY: the visits divide the whole groups, and the rest is whole, aligned lines.
    unsafe {
        for group in (0..grouped).step_by(GROUP) {
            for start in (group..group + PAGE).step_by(VISIT) {
                for at in (start..start + GROUP).step_by(PAGE) {
                    unfenced(dst.add(at), src.add(at), VISIT);
                }
            }
        }
        unfenced(dst.add(grouped), src.add(grouped), len - grouped);
    }
    super::write_barrier();
}

pub unsafe fn avx2_stream_pages(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: the frame's promise is passed on.
    unsafe { across_pages(dst, src, len, avx2_stream_unfenced) }
}

pub unsafe fn avx2_stream_pages_read(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: the frame's promise is passed on, with `dst` aligned where it must be.
    unsafe {
        if dst.addr() % 64 == 0 {
            across_pages(dst, src, len, avx2_stream_both_unfenced);
        } else {
            avx2_stream_read::<0>(dst, src, len);
        }
    }
}

pub unsafe fn avx2_bounce(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: each piece of the source is whole, aligned lines, and `framed` takes any span.
    unsafe {
        bounce(dst, src, len, avx2_stream_loads, |dst, src, len| {
            framed::<true, 64>(dst, src, len, avx2_stream_unfenced)
        });
    }
}

/// Works through both halves at once, which keeps two hardware prefetchers busy.
pub unsafe fn avx2_stream_halves(dst: *mut u8, src: *const u8, len: usize) {
    let half = len / 128 * 64;
    // SAFETY: the two halves are whole, aligned lines; so is the last line, if the count is odd.
    unsafe {
        each_line!(dst, src, half, 128, 0, [], [
            through!("vmovdqu", "vmovntdq", "ymm0" at 0, "ymm1" at 32),
            through!("vmovdqu", "vmovntdq", "ymm2" at "rcx", "ymm3" at "rcx + 32")
        ], [], in("rcx") half);
        avx2_stream::<0>(dst.add(2 * half), src.add(2 * half), len - 2 * half);
    }
}

#[inline(always)]
pub unsafe fn avx512_read(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: the frame's promise is passed on.
    unsafe {
        if dst.addr() % 64 == 0 {
            avx512_read_unshifted(dst, src, len);
        } else {
            avx512_read_shifted::<0>(dst, src, len);
        }
    }
}

/// Takes any span.
pub unsafe fn rep_movsb(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: it moves the span's bytes upwards, since Rust keeps the direction flag clear.
    unsafe {
        asm!("rep movsb", inout("rdi") dst => _, inout("rsi") src => _, inout("rcx") len => _,
            options(nostack, preserves_flags));
    }
}

/// Whole cache lines at a time on cached memory, and aligned words on any other.
#[inline(always)]
pub unsafe fn rep_movsq(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: it moves the span's words upwards, since Rust keeps the direction flag clear.
    unsafe {
        asm!("rep movsq", inout("rdi") dst => _, inout("rsi") src => _, inout("rcx") len / 8 => _,
            options(nostack, preserves_flags));
    }
}
