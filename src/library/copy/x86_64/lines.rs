//! The assembly that the inner loops are made from.

/// Runs `$line` on every 64-byte line, `$stride` bytes to a turn while that many are left.
/// In `$line`, the line lies at `rsi + \at` and goes to `rdi + \at`.
/// The source is prefetched `$ahead` bytes ahead, unless that is 0.
macro_rules! each_line {
    ($dst:expr, $src:expr, $len:expr, $stride:literal, $ahead:expr,
     [$($before:expr),*], [$($line:expr),+], [$($after:expr),*] $(, $($operand:tt)+)?) => {
        std::arch::asm!(
            $($before,)*
            "sub rdx, {stride}",
            "jb 3f",
            ".p2align 5",
            "2:",
            ".irp at, 0, 64, 128, 192",
            ".if \\at < {stride}",
            ".if {ahead}",
            "prefetcht0 [rsi + \\at + {ahead}]",
            ".endif",
            $($line,)+
            ".endif",
            ".endr",
            "add rsi, {stride}",
            "add rdi, {stride}",
            "sub rdx, {stride}",
            "jae 2b",
            "3:",
            "add rdx, {stride}",
            "jz 5f",
            "4:",
            ".irp at, 0",
            $($line,)+
            ".endr",
            "add rsi, 64",
            "add rdi, 64",
            "sub rdx, 64",
            "jnz 4b",
            "5:",
            $($after,)*
            stride = const $stride,
            ahead = const $ahead,
            $($($operand)+,)?
            inout("rdi") $dst => _,
            inout("rsi") $src => _,
            inout("rdx") $len => _,
            // VZEROUPPER changes all of the first sixteen.
            out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _,
            out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _,
            out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
            out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
            out("zmm16") _, out("zmm17") _, out("zmm18") _, out("zmm19") _,
            options(nostack),
        )
    };
}
pub(super) use each_line;

/// One line through the registers, each given with its offset.
macro_rules! through {
    ($load:literal, $store:literal, $($register:literal at $offset:literal),+) => {
        concat!(
            $($load, " ", $register, ", [rsi + \\at + ", $offset, "]\n",)+
            $($store, " [rdi + \\at + ", $offset, "], ", $register, "\n",)+
        )
    };
}
pub(super) use through;
