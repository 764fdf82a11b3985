//! Faster mappings of a program's uncached buffers, through which only `boost`'s own copies go.
//!
//! They are made from the program's descriptor, inside its `mmap`: closing one of the layer's own would
//! drop the program's POSIX locks. One ends with the last copy that is using it, so nothing waits.

use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use nix::libc;

use super::lock;
use super::settings::SETTINGS;
use crate::copy::{self, Copier, Direction, clock};
use crate::memory::{SecondMappings, UserSync};

/// A smaller mapping is seldom one for data.
pub const LEAST_BYTES: u64 = 16 << 10;
/// A 32-bit program needs its addresses for itself.
const MOST_BYTES: usize = if usize::BITS == 32 { 512 << 20 } else { usize::MAX };
/// After this many, a program that keeps mapping and unmapping spends a hundredth of its time on more.
const FREE_OF_CHARGE: u32 = 16;
const IS_LIVE: u32 = 1 << 31;

static SLOTS: [Slot; 64] = [const { Slot::new() }; 64];
/// No slot from here on has ever been used.
static USED_SLOTS: AtomicUsize = AtomicUsize::new(0);
static MAPPED_BYTES: AtomicUsize = AtomicUsize::new(0);
/// While the driver's mode is switched, the program's other threads must not map the device.
static IS_SWITCHING: AtomicBool = AtomicBool::new(false);
static THREADS_IN_MMAP: AtomicU32 = AtomicU32::new(0);

struct Slot {
    /// How many use it. `IS_LIVE` lets more come, and counts as one.
    state: AtomicU32,
    len: AtomicUsize,
    /// The program's mapping, the write-combined one and the cached one. 0 is none.
    starts: [AtomicUsize; 3],
    reads_write_combined: AtomicBool,
}

/// A part of a second mapping, which stays until this is dropped.
pub struct Borrowed {
    slot: &'static Slot,
    start: *mut u8,
    direction: Direction,
    is_cached: bool,
}

impl Slot {
    const fn new() -> Self {
        let starts = [const { AtomicUsize::new(0) }; 3];
        Self {
            state: AtomicU32::new(0),
            len: AtomicUsize::new(0),
            starts,
            reads_write_combined: AtomicBool::new(false),
        }
    }

    fn ranges(&self) -> [Range<usize>; 3] {
        let len = self.len.load(Relaxed);
        self.starts
            .each_ref()
            .map(|it| it.load(Relaxed))
            .map(|start| start..if start == 0 { 0 } else { start.wrapping_add(len) })
    }

    /// Counts one more user, if it is live and its mappings pass `test`.
    fn enter(&self, test: impl Fn([Range<usize>; 3]) -> bool) -> bool {
        let one_more = |state| (state & IS_LIVE != 0).then_some(state + 1);
        if !test(self.ranges()) || self.state.fetch_update(SeqCst, SeqCst, one_more).is_err() {
            return false;
        }
        // It may have been given to another mapping in between.
        let is_same = test(self.ranges());
        if !is_same {
            self.leave();
        }
        is_same
    }

    fn leave(&self) {
        let [_, ours @ ..] = self.ranges();
        if self.state.fetch_sub(1, SeqCst) == 1 {
            for range in ours.into_iter().filter(|it| !it.is_empty()) {
                // SAFETY: it is the layer's own mapping, and its last user has gone.
                unsafe { libc::syscall(libc::SYS_munmap, range.start, range.len()) };
                MAPPED_BYTES.fetch_sub(range.len(), Relaxed);
            }
        }
    }
}

fn slots() -> impl Iterator<Item = &'static Slot> {
    SLOTS.iter().take(USED_SLOTS.load(Relaxed))
}

/// For the program's own `mmap` of a device.
pub fn while_not_switching<T>(map: impl FnOnce() -> T) -> T {
    THREADS_IN_MMAP.fetch_add(1, SeqCst);
    while IS_SWITCHING.load(SeqCst) {
        THREADS_IN_MMAP.fetch_sub(1, SeqCst);
        lock::pause();
        THREADS_IN_MMAP.fetch_add(1, SeqCst);
    }
    let outcome = map();
    THREADS_IN_MMAP.fetch_sub(1, SeqCst);
    outcome
}

/// The child of `fork` has none of the threads that were at work here.
pub fn start_afresh() {
    IS_SWITCHING.store(false, SeqCst);
    THREADS_IN_MMAP.store(0, SeqCst);
}

/// Calls `make`, unless the program maps so often that this would slow it down.
pub fn if_affordable(make: impl FnOnce()) {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    static NEXT_NS: AtomicU64 = AtomicU64::new(0);
    let start_ns = clock::now_ns();
    if COUNT.load(Relaxed) < FREE_OF_CHARGE
        || start_ns >= NEXT_NS.load(Relaxed)
        || SETTINGS.boost_from.is_some()
    {
        COUNT.fetch_add(1, Relaxed);
        make();
        NEXT_NS.store(start_ns + 100 * clock::now_ns().saturating_sub(start_ns), Relaxed);
    }
}

/// Maps again what the program has just mapped at `own`, from `offset` in `file`. Signals must be blocked.
pub fn add(
    allowed: &SecondMappings,
    own: Range<usize>,
    (file, offset): (c_int, u64),
    is_writable: bool,
) -> Result<(), String> {
    let is_free = |slot: &Slot| slot.state.compare_exchange(0, 1, SeqCst, SeqCst).is_ok();
    let has_room = own.len() <= MOST_BYTES.saturating_sub(MAPPED_BYTES.load(Relaxed));
    let number = has_room
        .then(|| SLOTS.iter().position(is_free))
        .flatten()
        .ok_or("the program maps too much at once")?;
    let slot = &SLOTS[number];
    USED_SLOTS.fetch_max(number + 1, Relaxed);
    let made = alone(|| allowed.map(file, (offset, own.len()), is_writable));
    let maps = made.inspect_err(|_| slot.state.store(0, SeqCst))?;
    let [write_combined, cached] = maps.map(|map| {
        map.map_or(0, |map| {
            MAPPED_BYTES.fetch_add(own.len(), Relaxed);
            std::mem::ManuallyDrop::new(map).as_ptr().addr()
        })
    });
    slot.starts
        .iter()
        .zip([own.start, write_combined, cached])
        .for_each(|(to, start)| to.store(start, Relaxed));
    slot.len.store(own.len(), Relaxed);
    slot.reads_write_combined.store(allowed.reads_write_combined, Relaxed);
    slot.state.store(IS_LIVE | 1, SeqCst);
    Ok(())
}

fn alone<T>(switch: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    while IS_SWITCHING.swap(true, SeqCst) {
        lock::pause();
    }
    let is_alone = (0..1000).any(|_| {
        THREADS_IN_MMAP.load(SeqCst) == 0 || {
            lock::pause();
            false
        }
    });
    let outcome =
        if is_alone { switch() } else { Err("another thread was mapping a device".into()) };
    IS_SWITCHING.store(false, SeqCst);
    outcome
}

/// Comes before the program unmaps, moves, protects or replaces whatever lies there.
pub fn end_within(addresses: Range<usize>) {
    let overlaps = |all: [Range<usize>; 3]| {
        all.iter().any(|it| it.start < addresses.end && addresses.start < it.end)
    };
    for slot in slots().filter(|slot| slot.enter(overlaps)) {
        if slot.state.fetch_and(!IS_LIVE, SeqCst) & IS_LIVE != 0 {
            slot.leave();
        }
        slot.leave();
    }
}

/// The bytes that the program has at `addresses`, if a second mapping of that type may carry them.
pub fn borrow(is_cached: bool, direction: Direction, addresses: Range<usize>) -> Option<Borrowed> {
    let which = 1 + usize::from(is_cached);
    let holds = |all: [Range<usize>; 3]| {
        all[0].start <= addresses.start && addresses.end <= all[0].end && !all[which].is_empty()
    };
    let slot = slots().find(|slot| slot.enter(holds))?;
    let all = slot.ranges();
    let start = (all[which].start + (addresses.start - all[0].start)) as *mut u8;
    let is_allowed = match direction {
        Direction::Write => !is_cached,
        Direction::Read => is_cached || slot.reads_write_combined.load(Relaxed),
    };
    Some(Borrowed { slot, start, direction, is_cached }).filter(|_| is_allowed)
}

impl Borrowed {
    /// It keeps its place among the program's accesses through its own mapping, and to registers.
    ///
    /// # Safety
    /// As for `memcpy`. The end that is on the device is the one that was borrowed.
    #[inline(never)]
    pub unsafe fn copy(self, copier: &Copier, to: *mut u8, from: *const u8, len: usize) {
        copy::barrier();
        // SAFETY: `len` bytes are mapped at `start` while this lives, and are the program's bytes.
        unsafe {
            if self.direction == Direction::Write {
                copier.copy(Direction::Write, self.start, from, len);
                copy::barrier();
                if cfg!(target_arch = "arm") {
                    // Only a strongly ordered load drains the store buffer of a Cortex-A9's L2.
                    to.map_addr(|address| address & !3).cast::<u32>().read_volatile();
                }
            } else {
                let sync = UserSync::at(self.start).filter(|_| self.is_cached);
                sync.inspect(|sync| sync.for_cpu(0..len));
                copier.copy(Direction::Read, to, self.start, len);
                sync.inspect(|sync| sync.for_cpu(0..len));
            }
        }
        copy::barrier();
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        self.slot.leave();
    }
}
