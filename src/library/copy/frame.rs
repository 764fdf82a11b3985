//! The aligned head and tail around a routine's inner loop.

use super::routine::CopyFn;

/// The widest access that needs no test of the CPU.
#[cfg(target_arch = "x86_64")]
pub type Wide = std::arch::x86_64::__m128i;
#[cfg(not(target_arch = "x86_64"))]
pub type Wide = u64;

/// No access gains from an alignment beyond this.
const LINE: usize = 64;

/// What is left of a copy. The device side is `dst` if `WRITE`, and `src` if not.
///
/// Every method needs both pointers valid for `len` bytes.
pub struct Cursor<const WRITE: bool> {
    pub dst: *mut u8,
    pub src: *const u8,
    pub len: usize,
}

impl<const WRITE: bool> Cursor<WRITE> {
    #[inline(always)]
    fn device_address(&self) -> usize {
        if WRITE { self.dst.addr() } else { self.src.addr() }
    }

    #[inline(always)]
    fn advance(&mut self, bytes: usize) {
        self.dst = self.dst.wrapping_add(bytes);
        self.src = self.src.wrapping_add(bytes);
        self.len -= bytes;
    }

    /// Moves `count` values, each by one access to the device side, which must be aligned for `T`.
    #[inline(always)]
    pub unsafe fn step<T>(&mut self, count: usize) {
        for _ in 0..count {
            let (dst, src) = (self.dst.cast::<T>(), self.src.cast::<T>());
            // SAFETY: in bounds and aligned by the caller. Volatile keeps the compiler from
            // merging, splitting or repeating the device's access.
            unsafe {
                if WRITE {
                    dst.write_volatile(src.read_unaligned());
                } else {
                    dst.write_unaligned(src.read_volatile());
                }
            }
            self.advance(size_of::<T>());
        }
    }

    /// Moves `bytes`, a power of two to which the device side must be aligned.
    #[inline(always)]
    unsafe fn rung(&mut self, bytes: usize) {
        // SAFETY: each arm moves `bytes`, by accesses no wider than that.
        unsafe {
            match bytes {
                1 => self.step::<u8>(1),
                2 => self.step::<u16>(1),
                4 => self.step::<u32>(1),
                8 => self.step::<u64>(1),
                _ => self.step::<Wide>(bytes / size_of::<Wide>()),
            }
        }
    }

    /// Climbs to `alignment`. If the bytes run out first, the rest is shorter than the alignment
    /// reached, so `tail` can take it.
    #[inline(always)]
    unsafe fn head(&mut self, alignment: usize) {
        if self.device_address() % alignment == 0 {
            return;
        }
        macro_rules! climb {
            ($($bytes:literal)*) => {$(
                if $bytes < alignment && self.device_address() & $bytes != 0 {
                    if self.len < $bytes {
                        return;
                    }
                    // SAFETY: in bounds by the test, and the rungs below cleared the lower bits.
                    unsafe { self.rung($bytes) };
                }
            )*};
        }
        climb!(1 2 4 8 16 32);
    }

    /// Moves the rest, which is under `block` bytes, widest access first.
    #[inline(always)]
    unsafe fn tail(&mut self, block: usize) {
        let len = self.len;
        if len == 0 {
            return;
        }
        macro_rules! descend {
            ($($bytes:literal)*) => {$(
                if $bytes < block && len & $bytes != 0 {
                    // SAFETY: the rungs sum to `len`, and each leaves the next one aligned.
                    unsafe { self.rung($bytes) };
                }
            )*};
        }
        descend!(64 32 16 8 4 2 1);
    }
}

/// Copies any span by way of `inner`, which gets one or more whole blocks whose device side is
/// aligned to `BLOCK` or to 64, whichever is less.
///
/// # Safety
/// As for `memcpy`; and this CPU must have the instructions of `inner`.
#[inline(always)]
pub unsafe fn framed<const WRITE: bool, const BLOCK: usize>(
    dst: *mut u8,
    src: *const u8,
    len: usize,
    inner: CopyFn,
) {
    const { assert!(BLOCK.is_power_of_two() && BLOCK <= 128) };
    let mut cursor = Cursor::<WRITE> { dst, src, len };
    // SAFETY: the three parts divide the caller's span, and each leaves the next one aligned.
    unsafe {
        cursor.head(BLOCK.min(LINE));
        let blocks = cursor.len - cursor.len % BLOCK;
        if blocks != 0 {
            inner(cursor.dst, cursor.src, blocks);
            cursor.advance(blocks);
        }
        cursor.tail(BLOCK);
    }
}

/// A routine from its name, its block size and its two inner loops.
macro_rules! framed_routine {
    ($name:literal, $block:literal, $write:expr, $read:expr) => {
        $crate::copy::Routine::new(
            $name,
            // SAFETY: a `CopyFn` has `framed`'s duties, and only routines that the CPU can run
            // are handed out.
            |dst, src, len| unsafe {
                $crate::copy::frame::framed::<true, $block>(dst, src, len, $write)
            },
            // SAFETY: as above.
            |dst, src, len| unsafe {
                $crate::copy::frame::framed::<false, $block>(dst, src, len, $read)
            },
        )
    };
}
pub(super) use framed_routine;

/// An inner loop that goes through a buffer in the L1 cache, so that DRAM sees long runs of loads
/// and of stores, not the two in turn.
///
/// # Safety
/// `fill` and `drain` must accept the span in pieces of 4 KiB, with their other side aligned.
#[cfg(any(target_arch = "arm", target_arch = "aarch64", target_arch = "x86_64"))]
#[inline(always)]
pub unsafe fn bounce(dst: *mut u8, src: *const u8, len: usize, fill: CopyFn, drain: CopyFn) {
    #[repr(align(64))]
    struct Page(std::mem::MaybeUninit<[u8; 4096]>);

    let mut page = Page(std::mem::MaybeUninit::uninit());
    let buffer = page.0.as_mut_ptr().cast::<u8>();
    for offset in (0..len).step_by(size_of::<Page>()) {
        let bytes = size_of::<Page>().min(len - offset);
        // SAFETY: `bytes` fits both the page and the span, and is whole blocks since `len` is.
        unsafe {
            fill(buffer, src.add(offset), bytes);
            drain(dst.add(offset), buffer, bytes);
        }
    }
}
