//! Containers in shared memory, which any thread of any process may add to without a lock.
//!
//! All zeros is an empty one. What they hold is made of integers, for which any bits are a value.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

const NUMBER_BITS: u64 = 0xffff;

/// A table's last eighth is kept for the catch-all entries that take what has found no room.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    Usual,
    Reserve,
}

/// Entries that are found by a hash. Each has a key that never changes, and counters that do.
#[repr(C)]
pub struct Table<Key, Counters, const MOST: usize> {
    taken: AtomicU32,
    was_full: AtomicU32,
    /// The high bits of a hash, and one more than its entry's number.
    index: [[AtomicU64; 2]; MOST],
    entries: [(UnsafeCell<Key>, Counters); MOST],
}

// SAFETY: a key is written by the one thread that took its entry, before any other can find it.
unsafe impl<Key, Counters: Sync, const MOST: usize> Sync for Table<Key, Counters, MOST> {}

impl<Key: Copy, Counters, const MOST: usize> Table<Key, Counters, MOST> {
    /// The number of the entry with that hash. `key` is called only if there is none yet.
    pub fn claim(&self, hash: u64, room: Room, key: impl Fn() -> Key) -> Option<u32> {
        let (cells, mark) = (self.index.as_flattened(), hash & !NUMBER_BITS);
        let (before, after) = cells.split_at((hash >> 20) as usize % cells.len());
        let mut own = None;
        for cell in after.iter().chain(before) {
            let mut found = cell.load(Acquire);
            if found == 0 {
                let number = *own.insert(own.or_else(|| self.add(room, key()))?);
                let entry = mark | u64::from(number + 1);
                found = cell.compare_exchange(0, entry, AcqRel, Acquire).err().unwrap_or(entry);
            }
            if found & !NUMBER_BITS == mark {
                return ((found & NUMBER_BITS) as u32).checked_sub(1);
            }
        }
        None
    }

    fn add(&self, room: Room, key: Key) -> Option<u32> {
        let most = if room == Room::Usual { MOST - MOST / 8 } else { MOST } as u32;
        let taken = self.taken.fetch_update(Relaxed, Relaxed, |it| (it < most).then_some(it + 1));
        let number = taken.inspect_err(|_| self.was_full.store(1, Relaxed)).ok()?;
        // SAFETY: this thread has just taken the entry.
        unsafe { self.entries[number as usize].0.get().write(key) };
        Some(number)
    }

    pub fn key(&self, number: u32) -> &Key {
        // SAFETY: a number is known only once its key has been written.
        unsafe { &*self.entries[number as usize % MOST].0.get() }
    }

    #[inline(always)]
    pub fn counters(&self, number: u32) -> &Counters {
        &self.entries[number as usize % MOST].1
    }

    /// In the order in which they were made.
    pub fn entries(&self) -> impl Iterator<Item = (u32, &Key, &Counters)> {
        let cells = self.index.as_flattened().iter().map(|cell| cell.load(Acquire) & NUMBER_BITS);
        let mut numbers = Vec::from_iter(cells.filter_map(|it| (it as u32).checked_sub(1)));
        numbers.sort_unstable();
        numbers.into_iter().map(|number| (number, self.key(number), self.counters(number)))
    }

    pub fn was_full(&self) -> bool {
        self.was_full.load(Relaxed) != 0
    }
}

/// Keeps the first entries that it is given, and counts the rest.
#[repr(C)]
pub struct Log<Entry, const MOST: usize> {
    seen: AtomicU64,
    /// Each with a flag that is set once it is whole.
    entries: [(UnsafeCell<Entry>, AtomicU32); MOST],
}

// SAFETY: an entry is written by the one thread that took it, and is read only after its flag.
unsafe impl<Entry, const MOST: usize> Sync for Log<Entry, MOST> {}

impl<Entry: Copy, const MOST: usize> Log<Entry, MOST> {
    pub fn add(&self, entry: Entry) {
        let place = self.seen.fetch_add(1, Relaxed).min(MOST as u64);
        if let Some((cell, is_whole)) = self.entries.get(place as usize) {
            // SAFETY: this thread has just taken the place.
            unsafe { cell.get().write(entry) };
            is_whole.store(1, Release);
        }
    }

    pub fn seen(&self) -> u64 {
        self.seen.load(Relaxed)
    }

    pub fn kept(&self) -> impl Iterator<Item = Entry> {
        let taken = self.entries.iter().take(self.seen().min(MOST as u64) as usize);
        // SAFETY: it is whole, and is never written again.
        taken.filter(|it| it.1.load(Acquire) != 0).map(|it| unsafe { it.0.get().read() })
    }
}

/// Text that is cut off at a fixed length.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Text<const BYTES: usize> {
    len: u32,
    bytes: [u8; BYTES],
}

impl<const BYTES: usize> Text<BYTES> {
    pub fn new(text: &[u8]) -> Self {
        let (len, mut bytes) = (text.len().min(BYTES), [0; BYTES]);
        bytes[..len].copy_from_slice(&text[..len]);
        Self { len: len as u32, bytes }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..BYTES.min(self.len as usize)]
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }
}

/// Every process must get the same number, so this has no random seed.
pub fn hash(text: &[u8], numbers: &[u64]) -> u64 {
    let words = text.iter().map(|&byte| u64::from(byte)).chain(numbers.iter().copied());
    words.fold(0x243f_6a88_85a3_08d3, |hash, word| {
        let mixed = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mixed ^ mixed >> 29
    })
}
