//! Reads that align their stores as well as their loads, by shifting bytes between registers.
//! The first and the last load are also stored whole, to cover the ends.

use super::lines::each_line;

/// Byte indices into a pair of registers.
static COUNTING: [u8; 128] = {
    let mut bytes = [0; 128];
    let mut index = 0;
    while index < bytes.len() {
        bytes[index] = index as u8;
        index += 1;
    }
    bytes
};

/// Defines an AVX-512 read, in which each line stored is cut from two lines loaded.
macro_rules! shifting_loop {
    ($name:ident, $load:literal, $store:literal $(, $after:literal)?) => {
        #[inline(always)]
        pub unsafe fn $name<const AHEAD: usize>(dst: *mut u8, src: *const u8, len: usize) {
            let shift = dst.addr().wrapping_neg() % 64;
            // SAFETY: the loads are the span's lines. The aligned stores start `shift` bytes in
            // and are one line fewer, so they end inside the span too.
            unsafe {
                each_line!(dst.add(shift), src.add(64), len - 64, 256, AHEAD, [
                    "vmovdqu64 zmm18, [{indices}]",
                    concat!($load, " zmm16, [rsi - 64]"),
                    "vmovdqu64 [{first}], zmm16"
                ], [
                    concat!($load, " zmm17, [rsi + \\at]"),
                    "vpermt2b zmm16, zmm18, zmm17",
                    concat!($store, " [rdi + \\at], zmm16"),
                    "vmovdqa64 zmm16, zmm17"
                ], ["vmovdqu64 [{last}], zmm16" $(, $after)?],
                    indices = in(reg) COUNTING[shift..].as_ptr(),
                    first = in(reg) dst,
                    last = in(reg) dst.add(len - 64)
                );
            }
        }
    };
}

shifting_loop!(avx512_read_shifted, "vmovdqa64", "vmovdqa64");
shifting_loop!(avx512_stream_read, "vmovntdqa", "vmovntdq", "sfence");

/// Shuffle masks: sixteen bytes from here pick the end of one 16-byte lane, or the start of one.
static LANE_WINDOW: [u8; 80] = {
    let mut bytes = [0x80; 80];
    let mut index = 0;
    while index < 16 {
        bytes[32 + index] = index as u8;
        index += 1;
    }
    bytes
};

/// AVX2 shuffles only within lanes, so each store is cut from three pairs of them.
pub unsafe fn avx2_stream_read_shifted(dst: *mut u8, src: *const u8, len: usize) {
    let shift = dst.addr().wrapping_neg() % 32;
    // SAFETY: the loads are the span's lines. The aligned stores start within its first line
    // and are one line fewer, so they end inside the span too.
    unsafe {
        each_line!(dst.add(32 + shift), src.add(64), len - 64, 128, 0, [
            "vbroadcasti128 ymm4, [{masks} + 32]",
            "vbroadcasti128 ymm5, [{masks} + 16]",
            "vbroadcasti128 ymm6, [{masks}]",
            "vmovntdqa ymm1, [rsi - 64]",
            "vmovntdqa ymm0, [rsi - 32]",
            "vmovdqu [{first}], ymm1",
            "vmovdqu [{first} + 32], ymm0"
        ], [
            ".irp half, 0, 32",
            "vmovntdqa ymm1, [rsi + \\at + \\half]",
            "vperm2i128 ymm2, ymm0, ymm1, 0x21",
            "vpshufb ymm0, ymm0, ymm4",
            "vpshufb ymm2, ymm2, ymm5",
            "vpshufb ymm3, ymm1, ymm6",
            "vpor ymm2, ymm2, ymm0",
            "vpor ymm2, ymm2, ymm3",
            "vmovntdq [rdi + \\at + \\half], ymm2",
            "vmovdqa ymm0, ymm1",
            ".endr"
        ], ["vmovdqu [{last}], ymm0", "vzeroupper", "sfence"],
            masks = in(reg) LANE_WINDOW[shift..].as_ptr(),
            first = in(reg) dst,
            last = in(reg) dst.add(len - 32)
        );
    }
}
