//! The x86-64 routines, picked by CPU feature.
//!
//! A name gives the instruction set and the bytes moved in one turn of the loop. `stream` routines
//! store past the caches, which saves reading the destination first, and load with MOVNTDQA, the
//! one fast way to read write-combined memory. `ntload` routines load so, and store as usual.

mod lines;
mod loops;
mod shifted;

use std::arch::x86_64::{__cpuid_count, _mm_lfence, _mm_mfence, _mm_sfence, CpuidResult};
use std::ops::Range;

use loops::*;
use shifted::avx512_stream_read;

use super::frame::framed_routine;
use super::portable::{LIBC, U8, U32, WORDS};
use super::routine::Accesses;
use super::{Direction, MappingType, Routine};
use crate::per_process::Remembered;

/// A routine that reads by MOVNTDQA, which only a full barrier keeps in order.
macro_rules! streaming_routine {
    ($name:literal, $runs_here:expr, $write:expr, $read:expr) => {
        framed_routine!($name, 64, $write, |dst, src, len| {
            barrier();
            $read(dst, src, len);
            barrier();
        })
        .needs($runs_here)
    };
}

/// The least share of a copy that is first thought to pay for waking a thread.
pub const BYTES_PER_THREAD: usize = 512 << 10;

static REP_MOVSQ: Routine = framed_routine!("rep-movsq", 64, rep_movsq, rep_movsq);

static SSE2: Routine =
    framed_routine!("sse2-64", 64, sse2_write, sse2_read).contends_if(|| !has_avx2());
static SSE2_STREAM: Routine =
    framed_routine!("sse2-stream-64", 64, sse2_stream::<0>, sse2_read).contends_if(|| !has_avx2());
static SSE4_LOADS: Routine = Routine {
    is_for_reads: true,
    ..streaming_routine!("sse4-ntload-64", has_sse4, sse2_write, sse4_stream_loads)
        .contends_if(|| !has_avx2())
};

static AVX2: Routine = framed_routine!("avx2-128", 64, avx2_write, avx2_read).needs(has_avx2);
static AVX2_STREAM: Routine =
    streaming_routine!("avx2-stream-128", has_avx2, avx2_stream::<0>, avx2_stream_read::<0>);
static AVX2_LOADS: Routine = Routine {
    is_for_reads: true,
    ..streaming_routine!("avx2-ntload-128", has_avx2, avx2_write, avx2_stream_loads)
};
/// Two routines that win on Intel's Xeons. On AMD's EPYC the second is slow.
static CLAIMING: Routine =
    framed_routine!("avx2-128-pfw512", 64, avx2_claiming_write, avx2_claiming_read).needs(has_avx2);
static ACROSS_PAGES: Routine = streaming_routine!(
    "avx2-stream-128-pages",
    has_avx2,
    avx2_stream_pages,
    avx2_stream_pages_read
)
.with(Accesses::Scattered);

static AVX512: Routine =
    framed_routine!("avx512-256", 64, avx512_write, avx512_read).needs(has_avx512);
static AVX512_STREAM: Routine = streaming_routine!(
    "avx512-stream-256",
    has_avx512,
    avx512_stream::<0>,
    avx512_stream_read::<0>
);
static AVX512_LOADS: Routine = Routine {
    is_for_reads: true,
    ..streaming_routine!("avx512-ntload-256", has_avx512, avx512_write, avx512_stream_loads)
};

pub static ROUTINES: [&Routine; 21] = [
    &AVX512_LOADS,
    &AVX2_LOADS,
    &SSE4_LOADS,
    &AVX512,
    &AVX2,
    &SSE2,
    &CLAIMING,
    &REP_MOVSQ,
    &Routine::new("rep-movsb", rep_movsb, rep_movsb).with(Accesses::Any),
    &LIBC,
    &AVX512_STREAM,
    &streaming_routine!(
        "avx512-stream-256-pf2048",
        has_avx512,
        avx512_stream::<2048>,
        avx512_stream_read::<2048>
    ),
    &AVX2_STREAM,
    &streaming_routine!(
        "avx2-stream-128-pf4096",
        has_avx2,
        avx2_stream::<4096>,
        avx2_stream_read::<4096>
    ),
    &streaming_routine!("avx2-stream-128-x2", has_avx2, avx2_stream_halves, avx2_stream_read::<0>)
        .with(Accesses::Scattered),
    &streaming_routine!("avx2-stream-128-bounce", has_avx2, avx2_stream::<0>, avx2_bounce),
    &ACROSS_PAGES,
    &SSE2_STREAM,
    &WORDS,
    &U32,
    &U8,
];

fn has_sse4() -> bool {
    is_x86_feature_detected!("sse4.1")
}

fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
}

/// Reads need VBMI's byte permute. The CPUs that lack it also slow their clock for AVX-512.
fn has_avx512() -> bool {
    is_x86_feature_detected!("avx512vbmi")
}

fn widest(widest_first: [&'static Routine; 3]) -> &'static Routine {
    widest_first.into_iter().find(|routine| (routine.runs_here)()).unwrap_or(&SSE2)
}

/// Plain loads and stores of the widest registers.
pub fn vector() -> &'static Routine {
    widest([&AVX512, &AVX2, &SSE2])
}

/// The largest cache that this core reaches.
fn cache_bytes() -> usize {
    // In a virtual machine each CPUID traps, so ask once.
    static BYTES: Remembered = Remembered::new();
    let (intel, amd) = (4, 0x8000_001d);
    BYTES.get_or(|| largest_cache(intel).or_else(|| largest_cache(amd)).unwrap_or(8 << 20))
}

fn is_intel_with_avx2() -> bool {
    static IS_INTEL: Remembered = Remembered::new();
    IS_INTEL.get_or(|| usize::from(cpuid(0, 0).ebx.to_le_bytes() == *b"Genu")) == 1 && has_avx2()
}

#[allow(unused_unsafe, reason = "CPUID is unsafe in Rust 1.85 and safe in later versions")]
fn cpuid(leaf: u32, index: u32) -> CpuidResult {
    // SAFETY: every x86-64 has CPUID.
    unsafe { __cpuid_count(leaf, index) }
}

fn largest_cache(leaf: u32) -> Option<usize> {
    if cpuid(leaf & 0x8000_0000, 0).eax < leaf {
        return None;
    }
    let caches = (0..8).map(|index| cpuid(leaf, index));
    let sizes = caches.take_while(|cache| cache.eax & 0x1f != 0).map(|cache| {
        let (ways, partitions, line) =
            (cache.ebx >> 22, (cache.ebx >> 12) & 0x3ff, cache.ebx & 0xfff);
        [ways, partitions, line, cache.ecx].iter().map(|&less_one| less_one as usize + 1).product()
    });
    sizes.max()
}

/// The routine before any has been timed. A mapping called strongly ordered is often an unknown one
/// that is in fact cached or write-combined, so its guesses suit all three.
pub fn first_guess(mapping: MappingType, direction: Direction, len: usize) -> &'static Routine {
    const IN_L2: Range<usize> = 32 << 10..1 << 20;
    // Source and destination share the cache, and one core gets only a part of a very large one.
    let beyond_cache = len >= IN_L2.end && len >= (cache_bytes() / 2).min(32 << 20);
    let may_scatter = mapping != MappingType::StronglyOrdered;
    let streaming = || widest([&AVX512_STREAM, &AVX2_STREAM, &SSE2_STREAM]);
    let streaming_loads = || widest([&AVX512_LOADS, &AVX2_LOADS, &SSE4_LOADS]);
    match (mapping, direction) {
        _ if beyond_cache && may_scatter && is_intel_with_avx2() => &ACROSS_PAGES,
        _ if beyond_cache => streaming(),
        (MappingType::WriteCombined, Direction::Read) if len >= 128 => streaming_loads(),
        (MappingType::WriteCombined, _) if len >= 4096 => streaming(),
        // Within the L1, libc has switched to REP MOVSB, which is slow to start.
        (MappingType::Cached, _) if (4096..IN_L2.start).contains(&len) => vector(),
        (MappingType::Cached, _) => &LIBC,
        (_, Direction::Read) if len >= IN_L2.start => streaming_loads(),
        // Intel's string copy halves its rate where the source is not aligned too.
        _ if len >= IN_L2.start && is_intel_with_avx2() => &CLAIMING,
        // It replaces whole lines without fetching them, if the destination is the aligned side.
        (_, Direction::Write) if IN_L2.contains(&len) => &REP_MOVSQ,
        _ => vector(),
    }
}

/// Orders all accesses, streaming loads included.
#[inline]
pub fn barrier() {
    // SAFETY: every x86-64 has SSE2.
    unsafe { _mm_mfence() }
}

/// Orders plain loads, which can pass each other in write-combined memory.
#[inline]
pub fn read_barrier() {
    // SAFETY: every x86-64 has SSE2.
    unsafe { _mm_lfence() }
}

/// Drains the write-combining buffers.
#[inline]
pub fn write_barrier() {
    // SAFETY: every x86-64 has SSE.
    unsafe { _mm_sfence() }
}
