//! Bursts for the Cortex-A9. All but the `ldm` ones need NEON, which some ARMv7 chips lack.
//!
//! A name gives the instruction on the device side, the bytes moved in one turn of the loop, and
//! how far ahead the source is preloaded. The heap side takes any alignment.

use std::arch::asm;

use nix::libc;

use super::frame::{bounce, framed_routine};
use super::portable::{LIBC, U8, U32, WORDS, memcpy};
use super::{Direction, Routine};
use crate::copy::MappingType;
use crate::per_process::Remembered;

/// The least share of a copy that pays for waking a thread.
pub const BYTES_PER_THREAD: usize = 64 << 10;

macro_rules! neon_routine {
    ($($parts:tt)+) => { framed_routine!($($parts)+).needs(has_neon) };
}

static NEON: Routine = neon_routine!("neon-64", 64, neon_write::<0>, neon_read::<0>);
static LDM: Routine = framed_routine!("ldm-32-pld192", 32, ldm_write::<192>, ldm_read::<192>);
static VLDM: Routine = neon_routine!("vldm-64", 64, vldm_64_write::<0>, vldm_64_read::<0>);
static VLDR: Routine = neon_routine!("vldr-64-pld256", 64, vldr_write::<256>, vldr_read::<256>);

pub static ROUTINES: [&Routine; 17] = [
    &LDM,
    &VLDM,
    &VLDR,
    &NEON,
    &neon_routine!("neon-64-pld192", 64, neon_write::<192>, neon_read::<192>),
    &neon_routine!("neon-64-pld320", 64, neon_write::<320>, neon_read::<320>),
    &neon_routine!("neon-64-pld512", 64, neon_write::<512>, neon_read::<512>),
    &neon_routine!("vldm-64-pld256", 64, vldm_64_write::<256>, vldm_64_read::<256>),
    &neon_routine!("vldm-128", 128, vldm_128_write::<0>, vldm_128_read::<0>),
    &neon_routine!("vldm-128-pld256", 128, vldm_128_write::<256>, vldm_128_read::<256>),
    &neon_routine!("vldm-128-bounce", 128, bounce_write, bounce_read),
    &framed_routine!("ldm-32", 32, ldm_write::<0>, ldm_read::<0>),
    &framed_routine!("ldm-32-pld384", 32, ldm_write::<384>, ldm_read::<384>),
    &LIBC,
    &WORDS,
    &U32,
    &U8,
];

fn has_neon() -> bool {
    const HWCAP_NEON: usize = 1 << 12;
    static HWCAP: Remembered = Remembered::new();
    // SAFETY: it only reads what the kernel gave the process at its start.
    HWCAP.get_or(|| unsafe { libc::getauxval(libc::AT_HWCAP) } as usize) & HWCAP_NEON != 0
}

/// Plain loads and stores of the widest registers.
pub fn vector() -> &'static Routine {
    if has_neon() { &NEON } else { &LDM }
}

/// The routine before any has been timed. It is reasoned, not measured: an uncached load waits for the bus, so
/// reads take a long burst; and published writes with plain NEON stores lose to `memcpy`, so writes
/// use the stores that C libraries do.
pub fn first_guess(mapping: MappingType, direction: Direction, _len: usize) -> &'static Routine {
    match (mapping, direction) {
        (MappingType::Cached, _) => &LIBC,
        _ if !has_neon() => &LDM,
        (_, Direction::Read) => &VLDM,
        (MappingType::WriteCombined, Direction::Write) => &VLDR,
        (MappingType::StronglyOrdered, Direction::Write) => &LDM,
    }
}

/// Waits until earlier accesses are complete, and so drains the core's write buffer. The L2 of a
/// Cortex-A9 has one of its own, which this leaves as it is.
#[inline]
pub fn barrier() {
    // SAFETY: a barrier changes no register and no memory.
    unsafe { asm!("dsb sy", options(nostack, preserves_flags)) }
}

pub use barrier as read_barrier;
pub use barrier as write_barrier;

/// Defines an inner loop that runs the lines on each block, with `dst` in r0 and `src` in r1,
/// which they advance. They may use r3 to r10 and d16 to d31. `AHEAD` is the preload distance, or 0.
macro_rules! inner_loop {
    ($name:ident, $block:literal, $(saving $saved:literal,)? [$($line:expr),+ $(,)?]) => {
        #[inline]
        unsafe fn $name<const AHEAD: usize>(dst: *mut u8, src: *const u8, len: usize) {
            // SAFETY: the frame passes whole blocks, aligned on the device side. A preload cannot
            // fault. Registers that a C function must keep are saved.
            unsafe {
                asm!(
                    ".fpu neon",
                    $(concat!("push ", $saved),)?
                    "2:",
                    // One preload for each of the Cortex-A9's 32-byte cache lines.
                    ".irp line, 0, 32, 64, 96",
                    ".if {ahead} && \\line < {block}",
                    "pld [r1, #({ahead} + \\line)]",
                    ".endif",
                    ".endr",
                    $($line,)+
                    "subs r2, r2, #{block}",
                    "bne 2b",
                    $(concat!("pop ", $saved),)?
                    ahead = const AHEAD,
                    block = const $block,
                    inout("r0") dst => _,
                    inout("r1") src => _,
                    inout("r2") len => _,
                    clobber_abi("C"),
                );
            }
        }
    };
}

/// Moves 32 bytes for each range of registers, to or from the heap at any alignment.
macro_rules! heap {
    (load $($range:literal)+) => { concat!($("vld1.8 {{", $range, "}}, [r1]!\n"),+) };
    (store $($range:literal)+) => { concat!($("vst1.8 {{", $range, "}}, [r0]!\n"),+) };
}

inner_loop!(
    neon_write,
    64,
    [
        heap!(load "d16-d19" "d20-d23"),
        "vst1.64 {{d16-d19}}, [r0:256]!",
        "vst1.64 {{d20-d23}}, [r0:256]!",
    ]
);
inner_loop!(
    neon_read,
    64,
    [
        "vld1.64 {{d16-d19}}, [r1:256]!",
        "vld1.64 {{d20-d23}}, [r1:256]!",
        heap!(store "d16-d19" "d20-d23"),
    ]
);

inner_loop!(vldm_64_write, 64, [heap!(load "d16-d19" "d20-d23"), "vstm r0!, {{d16-d23}}"]);
inner_loop!(vldm_64_read, 64, ["vldm r1!, {{d16-d23}}", heap!(store "d16-d19" "d20-d23")]);

inner_loop!(
    vldm_128_write,
    128,
    [heap!(load "d16-d19" "d20-d23" "d24-d27" "d28-d31"), "vstm r0!, {{d16-d31}}",]
);
inner_loop!(
    vldm_128_read,
    128,
    ["vldm r1!, {{d16-d31}}", heap!(store "d16-d19" "d20-d23" "d24-d27" "d28-d31"),]
);

inner_loop!(
    vldr_write,
    64,
    [
        heap!(load "d16-d19" "d20-d23"),
        ".irp n, 16, 17, 18, 19, 20, 21, 22, 23",
        "vstr d\\n, [r0, #(8 * (\\n - 16))]",
        ".endr",
        "add r0, r0, #64",
    ]
);
inner_loop!(
    vldr_read,
    64,
    [
        ".irp n, 16, 17, 18, 19, 20, 21, 22, 23",
        "vldr d\\n, [r1, #(8 * (\\n - 16))]",
        ".endr",
        "add r1, r1, #64",
        heap!(store "d16-d19" "d20-d23"),
    ]
);

inner_loop!(ldm_stm, 32, saving "{{r4-r11}}", ["ldm r1!, {{r3-r10}}", "stm r0!, {{r3-r10}}"]);
inner_loop!(ldr_stm, 32, saving "{{r4-r11}}", [
    ".irp n, 3, 4, 5, 6, 7, 8, 9, 10",
    "ldr r\\n, [r1], #4",
    ".endr",
    "stm r0!, {{r3-r10}}",
]);
inner_loop!(ldm_str, 32, saving "{{r4-r11}}", [
    "ldm r1!, {{r3-r10}}",
    ".irp n, 3, 4, 5, 6, 7, 8, 9, 10",
    "str r\\n, [r0], #4",
    ".endr",
]);

unsafe fn ldm_write<const AHEAD: usize>(dst: *mut u8, src: *const u8, len: usize) {
    let inner = if src.addr() % 4 == 0 { ldm_stm::<AHEAD> } else { ldr_stm::<AHEAD> };
    // SAFETY: the frame's promise is passed on. LDM needs whole words, which LDR does not.
    unsafe { inner(dst, src, len) }
}

unsafe fn ldm_read<const AHEAD: usize>(dst: *mut u8, src: *const u8, len: usize) {
    let inner = if dst.addr() % 4 == 0 { ldm_stm::<AHEAD> } else { ldm_str::<AHEAD> };
    // SAFETY: the frame's promise is passed on. STM needs whole words, which STR does not.
    unsafe { inner(dst, src, len) }
}

unsafe fn bounce_write(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: each piece of the frame's span is whole blocks, aligned on the device side.
    unsafe { bounce(dst, src, len, memcpy, vldm_128_write::<0>) }
}

unsafe fn bounce_read(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: each piece of the frame's span is whole blocks, aligned on the device side.
    unsafe { bounce(dst, src, len, vldm_128_read::<0>, memcpy) }
}
