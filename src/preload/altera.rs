//! Puts a write-combined mapping of each buffer of Altera's driver where the runtime has just mapped it.
//!
//! The driver's own mapping keeps the pages, so it waits at another address, and comes back before the
//! runtime frees it. The driver still knows the buffer by its first address.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::OnceLock;

use nix::libc::{
    self, MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, MREMAP_FIXED, MREMAP_MAYMOVE, PROT_NONE,
};

use super::capture::Notice;
use super::mappings::{Live, Mappings};
use super::settings::{SETTINGS, notify};
use super::stack::on_large_stack;
use super::{lock, reentry};
use crate::copy::{self, Direction, clock};
use crate::memory::{Remapper, WhyUnavailable};

/// Enough to show the rate of the driver's mapping. At 30 MB/s it takes half a millisecond.
const TIMED_BYTES: usize = 16 << 10;

/// Each tag is the distance to the driver's mapping. The driver has room for 204 buffers.
static REMAPPED: Mappings<1024> = Mappings::new();
/// What `memcpy` costs on the driver's mapping, in nanoseconds a byte, by direction.
static DRIVERS_COSTS: OnceLock<[f32; 2]> = OnceLock::new();

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Remapped,
    Unchanged,
    /// Another thread has mapped something there meanwhile. The buffer is freed, and must be mapped anew.
    Lost,
}

/// # Safety
/// The runtime's `mmap` has just mapped those pages of /dev/acl0 for writing, and has not returned yet.
pub unsafe fn remap(addresses: Range<usize>) -> Outcome {
    let (start, len) = (addresses.start as *mut u8, addresses.len());
    let remap = || {
        // SAFETY: nothing uses the buffer yet, and every other mapping here is the layer's own.
        unsafe {
            let view = Remapper::of_this_machine()?.view(start, len)?;
            if SETTINGS.recorder.is_some() && len >= TIMED_BYTES {
                DRIVERS_COSTS.get_or_init(|| time_memcpy(start));
            }
            let outcome = swap(addresses, view.start().addr());
            if outcome == Outcome::Remapped {
                std::mem::forget(view);
            }
            Ok::<_, WhyUnavailable>(outcome)
        }
    };
    match reentry::locked(|| on_large_stack(remap)) {
        // A PCIe card has a device of that name too.
        None | Some(Err(WhyUnavailable::OtherChip | WhyUnavailable::OtherDriver)) => {
            Outcome::Unchanged
        }
        Some(Err(why)) => {
            notify(Notice::NoView { since: why.to_string() });
            Outcome::Unchanged
        }
        Some(Ok(outcome)) => outcome,
    }
}

unsafe fn swap(addresses: Range<usize>, faster: usize) -> Outcome {
    let (start, len) = (addresses.start, addresses.len());
    // SAFETY: it moves the new buffer's two mappings, and only onto ranges that it has reserved.
    unsafe {
        let Some(aside) = reserve(0, len) else { return Outcome::Unchanged };
        if !move_mapping(start, aside, len) {
            unmap(aside, len);
            return Outcome::Unchanged;
        }
        let place = reserve(start, len);
        if place != Some(start) {
            place.into_iter().chain([aside]).for_each(|it| unmap(it, len));
            return Outcome::Lost;
        }
        let is_listed =
            REMAPPED.insert(&Live { addresses: addresses.clone(), tag: aside.wrapping_sub(start) });
        if is_listed && move_mapping(faster, start, len) {
            return Outcome::Remapped;
        }
        REMAPPED.remove(&addresses, drop);
        [start, aside].into_iter().for_each(|it| unmap(it, len));
        Outcome::Lost
    }
}

/// Comes before a range is unmapped, moved or replaced. Unmapping is how the runtime frees a buffer.
pub fn put_back(addresses: &Range<usize>) {
    if REMAPPED.within(addresses).is_some() {
        drain();
        REMAPPED.remove(addresses, |Live { addresses, tag }| {
            // SAFETY: both map the same pages.
            unsafe {
                move_mapping(addresses.start.wrapping_add(tag), addresses.start, addresses.len())
            };
        });
    }
}

/// Gets the stores that this thread has made to any buffer into the DDR. On a Cortex-A9 only a strongly
/// ordered load drains the L2's store buffer.
pub fn drain() {
    if !REMAPPED.is_empty() {
        lock::locked(|| {
            let Live { addresses, tag } = REMAPPED.within(&(0..usize::MAX))?;
            copy::barrier();
            // SAFETY: the driver's mapping stays there while the lock is held.
            unsafe { (addresses.start.wrapping_add(tag) as *const u32).read_volatile() };
            copy::barrier();
            Some(())
        });
    }
}

/// In nanoseconds a byte, or 0 if it has not been timed.
pub fn drivers_cost(direction: Direction) -> f32 {
    DRIVERS_COSTS.get().map_or(0.0, |costs| costs[direction as usize])
}

/// It writes back what it has read.
unsafe fn time_memcpy(buffer: *mut u8) -> [f32; 2] {
    let (mut bytes, mut costs) = (vec![0u8; TIMED_BYTES], [f32::INFINITY; 2]);
    let own = bytes.as_mut_ptr();
    for (direction, to, from) in
        [(Direction::Read, own, buffer), (Direction::Write, buffer, own)].repeat(3)
    {
        let start_ns = clock::now_ns();
        // SAFETY: both have that many bytes, and nothing else uses them.
        unsafe { libc::memcpy(to.cast(), from.cast(), std::hint::black_box(TIMED_BYTES)) };
        let cost = clock::now_ns().saturating_sub(start_ns) as f32 / TIMED_BYTES as f32;
        costs[direction as usize] = cost.min(costs[direction as usize]);
    }
    costs
}

// These go round the layer's hooks.

fn reserve(wished: usize, len: usize) -> Option<usize> {
    #[cfg(target_pointer_width = "32")]
    let call = libc::SYS_mmap2;
    #[cfg(target_pointer_width = "64")]
    let call = libc::SYS_mmap;
    // SAFETY: without MAP_FIXED it takes only addresses that are free.
    let start = unsafe {
        libc::syscall(call, wished, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0usize)
    };
    Some(start as usize).filter(|&it| it as *mut c_void != MAP_FAILED)
}

unsafe fn move_mapping(from: usize, to: usize, len: usize) -> bool {
    // SAFETY: the caller may replace what lies at `to`.
    unsafe {
        libc::syscall(libc::SYS_mremap, from, len, len, MREMAP_MAYMOVE | MREMAP_FIXED, to) as usize
            == to
    }
}

unsafe fn unmap(start: usize, len: usize) {
    // SAFETY: the caller owns it.
    unsafe { libc::syscall(libc::SYS_munmap, start, len) };
}
