//! Copies to and from a bare pointer, which says nothing of its mapping.
//!
//! They are made as for the strictest type, on one thread. What they teach holds for the mapping that
//! the pointer lies in, so a small table keeps the bounds of the mappings that were met last.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::copier::{LEAST_LEARNED, Learners, MappedCopy};
use super::learner::{self, Task};
use super::own_mappings::{self, OwnMapping};
use super::{Direction, MappingType, Routine, arch, clock};
use crate::per_process::Remembered;

const STRICTEST: MappingType = MappingType::StronglyOrdered;
const MOST_MAPPINGS: usize = 16;
/// Once the table is full, this many times the cost of a look at /proc passes before the next.
const REST: u64 = 1000;
/// Without /proc, memory is taken to be alike over this much.
const GUESSED_BYTES: usize = 2 << 20;

/// Threads may mix two entries' fields. A copy then learns in the wrong place, and is right all the same.
struct Entry {
    start: AtomicUsize,
    len: AtomicUsize,
    inode: AtomicU64,
}

static ENTRIES: [Entry; MOST_MAPPINGS] = [const {
    Entry { start: AtomicUsize::new(0), len: AtomicUsize::new(0), inode: AtomicU64::new(0) }
}; MOST_MAPPINGS];
/// For each entry, and last for all the mappings that have none.
static LEARNERS: [Learners; MOST_MAPPINGS + 1] = [const { Learners::new() }; MOST_MAPPINGS + 1];
/// How many entries have ever been filled.
static FILLED: AtomicUsize = AtomicUsize::new(0);
static NEXT_LOOK_NS: AtomicU64 = AtomicU64::new(0);

/// Gives the name of the routine that it took.
///
/// # Safety
/// `src` must be readable and `dst` writable for `len` bytes, and the two must not overlap.
#[inline(always)]
pub unsafe fn copy_bare(
    direction: Direction,
    dst: *mut u8,
    src: *const u8,
    len: usize,
) -> &'static str {
    // SAFETY: the caller's duties are the same.
    let copy = unsafe { MappedCopy::new((STRICTEST, 1), direction, dst, src, len) };
    let settled = |copy: &MappedCopy| match len {
        ..LEAST_LEARNED => Some(short_routine(direction)),
        _ => LEARNERS[place_of(copy.device_address())?].settled_routine(copy),
    };
    copy.make(settled, |copy| copy_otherwise(&copy)).name
}

#[inline(always)]
fn short_routine(direction: Direction) -> &'static Routine {
    static PLACES: [Remembered; 2] = [const { Remembered::new() }; 2];
    #[cold]
    fn find(direction: Direction) -> usize {
        let guess = arch::first_guess(STRICTEST, direction, 0);
        arch::ROUTINES.iter().position(|&routine| std::ptr::eq(routine, guess)).unwrap_or(0)
    }
    arch::ROUTINES[PLACES[direction as usize].get_or(|| find(direction))]
}

#[inline(always)]
fn place_of(address: usize) -> Option<usize> {
    ENTRIES
        .iter()
        .position(|it| address.wrapping_sub(it.start.load(Relaxed)) < it.len.load(Relaxed))
}

#[inline(never)]
fn copy_otherwise(copy: &MappedCopy) -> &'static Routine {
    let address = copy.device_address();
    let has_room = FILLED.load(Relaxed) < MOST_MAPPINGS;
    let may_look = || has_room || !learner::goes_unwatched(copy.len()) && has_rested();
    let Some(place) = place_of(address).or_else(|| may_look().then(|| look_up(address))) else {
        let others = &LEARNERS[MOST_MAPPINGS];
        return copy.make(|copy| others.settled_routine(copy), |copy| others.copy(&copy).0);
    };
    let (routine, has_memory_changed) = LEARNERS[place].copy(copy);
    if has_memory_changed && has_rested() {
        look_up(address);
    }
    routine
}

fn has_rested() -> bool {
    clock::now_ns() >= NEXT_LOOK_NS.load(Relaxed)
}

/// Gives the mapping at `address` an entry, and ends those of the mappings that it has replaced.
fn look_up(address: usize) -> usize {
    let before_ns = clock::now_ns();
    let guess = || OwnMapping {
        start: address - address % GUESSED_BYTES,
        len: GUESSED_BYTES,
        ..OwnMapping::default()
    };
    let mapping = own_mappings::at(address).unwrap_or_else(guess);
    let after_ns = clock::now_ns();
    let cost_ns = after_ns.saturating_sub(before_ns).max(clock::grain_ns() as u64);
    NEXT_LOOK_NS.store(after_ns + REST * cost_ns, Relaxed);

    let mut same = None;
    for (place, entry) in ENTRIES.iter().enumerate() {
        let (start, len) = (entry.start.load(Relaxed), entry.len.load(Relaxed));
        if start.wrapping_sub(mapping.start) < mapping.len
            || mapping.start.wrapping_sub(start) < len
        {
            // Ordinary memory grows and shrinks, and stays what it was.
            same =
                same.or((len > 0 && entry.inode.load(Relaxed) == mapping.inode).then_some(place));
            entry.len.store(0, Relaxed);
        }
    }
    let place = same.unwrap_or_else(|| {
        let place = FILLED.fetch_add(1, Relaxed) % MOST_MAPPINGS;
        LEARNERS[place].forget();
        place
    });
    let entry = &ENTRIES[place];
    entry.start.store(mapping.start, Relaxed);
    entry.inode.store(mapping.inode, Relaxed);
    entry.len.store(mapping.len, Relaxed);
    place
}
