//! Bursts for 64-bit ARM. Every such CPU that runs Linux has these instructions.
//!
//! A name gives the instruction on the device side, the bytes moved in one turn of the loop, and
//! how far ahead the source is preloaded. The heap side takes any alignment.

use std::arch::asm;

use super::frame::{bounce, framed_routine};
use super::portable::{LIBC, U8, U32, WORDS, memcpy};
use super::{Direction, Routine};
use crate::copy::MappingType;

/// The least share of a copy that pays for waking a thread.
pub const BYTES_PER_THREAD: usize = 128 << 10;

static LDP: Routine = framed_routine!("ldp-64", 64, ldp_64::<0>, ldp_64::<0>);
static LDP_AHEAD: Routine = framed_routine!("ldp-64-pld256", 64, ldp_64::<256>, ldp_64::<256>);
static LDP_LONG: Routine = framed_routine!("ldp-128", 128, ldp_128::<0>, ldp_128::<0>);

pub static ROUTINES: [&Routine; 12] = [
    &LDP_AHEAD,
    &LDP_LONG,
    &LDP,
    &framed_routine!("ldp-128-pld512", 128, ldp_128::<512>, ldp_128::<512>),
    &framed_routine!("ldp-128-bounce", 128, bounce_write, bounce_read),
    &framed_routine!("ldnp-64", 64, ldnp_64::<0>, ldnp_64::<0>),
    &framed_routine!("ldnp-64-pld256", 64, ldnp_64::<256>, ldnp_64::<256>),
    &framed_routine!("ld1-64", 64, ld1_64::<0>, ld1_64::<0>),
    &LIBC,
    &WORDS,
    &U32,
    &U8,
];

/// Plain loads and stores of the widest registers.
pub fn vector() -> &'static Routine {
    &LDP
}

/// The routine before any has been timed. It is reasoned, not measured: an uncached load waits for the bus, so
/// reads take the longest burst; and a write's source is cached, so a preload can help it.
pub fn first_guess(mapping: MappingType, direction: Direction, _len: usize) -> &'static Routine {
    match (mapping, direction) {
        (MappingType::Cached, _) => &LIBC,
        (_, Direction::Read) => &LDP_LONG,
        (_, Direction::Write) => &LDP_AHEAD,
    }
}

/// Waits until earlier accesses are complete for the whole system. Rust's own fence orders only
/// what other cores see.
#[inline]
pub fn barrier() {
    // SAFETY: a barrier changes no register and no memory.
    unsafe { asm!("dsb sy", options(nostack, preserves_flags)) }
}

pub use barrier as read_barrier;
pub use barrier as write_barrier;

/// Defines an inner loop that runs the lines on each block, with `dst` in x0 and `src` in x1. They
/// may use v0 to v7. `AHEAD` is the preload distance, or 0.
macro_rules! inner_loop {
    ($name:ident, $block:literal, [$($line:literal),+ $(,)?]) => {
        #[inline]
        unsafe fn $name<const AHEAD: usize>(dst: *mut u8, src: *const u8, len: usize) {
            // SAFETY: the frame passes whole blocks, aligned on the device side. A preload cannot
            // fault, and Device memory ignores it.
            unsafe {
                asm!(
                    "2:",
                    // One preload for each 64-byte cache line.
                    ".irp line, 0, 64",
                    ".if {ahead} && \\line < {block}",
                    "prfm pldl1strm, [x1, #({ahead} + \\line)]",
                    ".endif",
                    ".endr",
                    $($line,)+
                    "add x0, x0, #{block}",
                    "add x1, x1, #{block}",
                    "subs x2, x2, #{block}",
                    "b.ne 2b",
                    ahead = const AHEAD,
                    block = const $block,
                    inout("x0") dst => _,
                    inout("x1") src => _,
                    inout("x2") len => _,
                    out("v0") _, out("v1") _, out("v2") _, out("v3") _,
                    out("v4") _, out("v5") _, out("v6") _, out("v7") _,
                    options(nostack),
                );
            }
        }
    };
}

inner_loop!(
    ldp_64,
    64,
    ["ldp q0, q1, [x1]", "ldp q2, q3, [x1, #32]", "stp q0, q1, [x0]", "stp q2, q3, [x0, #32]"]
);

inner_loop!(
    ldp_128,
    128,
    [
        "ldp q0, q1, [x1]",
        "ldp q2, q3, [x1, #32]",
        "ldp q4, q5, [x1, #64]",
        "ldp q6, q7, [x1, #96]",
        "stp q0, q1, [x0]",
        "stp q2, q3, [x0, #32]",
        "stp q4, q5, [x0, #64]",
        "stp q6, q7, [x0, #96]",
    ]
);

// Non-temporal pairs, which tell the caches not to keep the data.
inner_loop!(
    ldnp_64,
    64,
    ["ldnp q0, q1, [x1]", "ldnp q2, q3, [x1, #32]", "stnp q0, q1, [x0]", "stnp q2, q3, [x0, #32]"]
);

inner_loop!(ld1_64, 64, ["ld1 {{v0.2d-v3.2d}}, [x1]", "st1 {{v0.2d-v3.2d}}, [x0]"]);

unsafe fn bounce_write(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: each piece of the frame's span is whole blocks, aligned on the device side.
    unsafe { bounce(dst, src, len, memcpy, ldp_128::<0>) }
}

unsafe fn bounce_read(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: each piece of the frame's span is whole blocks, aligned on the device side.
    unsafe { bounce(dst, src, len, ldp_128::<0>, memcpy) }
}
