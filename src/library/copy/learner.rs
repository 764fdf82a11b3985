//! Makes one kind of copy by the best way known, and times some of them to find a better one.
//!
//! It never waits, allocates or holds its lock during a copy. So it may be used by many threads, in
//! a signal handler, and in a child of `fork`; at worst it then learns nothing from that copy.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::race::{Field, Race, Way};

/// Once the race is over, a thread times one copy in about this many bytes.
const WATCH_EVERY: usize = 4 << 20;
/// Pieces meet on whole blocks of every routine, so that cutting a copy adds no narrow access.
const BLOCK: usize = 128;
const IS_RACING: u32 = 1 << 16;

thread_local! {
    /// Each thread has its own, so that copies write to nothing that other threads read.
    static UNWATCHED_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// One copy, which can be made in several ways, and in pieces.
pub trait Task {
    fn len(&self) -> usize;
    /// Where the device's side starts.
    fn device_address(&self) -> usize;
    fn field(&self) -> Field;
    fn now_ns(&self) -> u64;
    fn copy(&self, way: Way, piece: Range<usize>);

    /// The time that it took.
    fn time(&self, way: Way, piece: Range<usize>) -> f32 {
        let start = self.now_ns();
        self.copy(way, piece);
        self.now_ns().saturating_sub(start) as f32
    }
}

pub struct Copied {
    /// Of the last piece.
    pub way: Way,
    /// The copies have become far slower or faster, as when the address has been mapped anew.
    pub has_memory_changed: bool,
}

pub struct Learner {
    /// The race's choice, for copies that need nothing else: the routine, the threads, `IS_RACING`.
    /// It is 0 before the first copy.
    choice: AtomicU32,
    race: Mutex<Race>,
}

/// Counts `len` bytes, unless it is time to look at the clock.
#[inline(always)]
pub fn goes_unwatched(len: usize) -> bool {
    let bytes = UNWATCHED_BYTES.get().wrapping_add(len);
    UNWATCHED_BYTES.set(bytes);
    bytes < WATCH_EVERY
}

/// The bytes that this thread has copied since it last asked.
fn take_unwatched_bytes(noise: u64) -> usize {
    // A start that varies keeps a program's own rhythm from always showing the same copy.
    UNWATCHED_BYTES.replace((noise as usize).wrapping_mul(0x9e37_79b1) % (WATCH_EVERY / 4))
}

impl Learner {
    pub const fn new() -> Self {
        Self { choice: AtomicU32::new(0), race: Mutex::new(Race::new()) }
    }

    /// The routine, if this copy is to be made by it on one thread and not timed. Otherwise call `copy`.
    #[inline(always)]
    pub fn settled_routine(&self, len: usize) -> Option<u8> {
        let choice = self.choice.load(Relaxed);
        (goes_unwatched(len) && choice >> 8 == 1).then_some(choice as u8)
    }

    pub fn choice(&self) -> Option<Way> {
        let choice = self.choice.load(Relaxed);
        (choice != 0).then_some(Way { routine: choice as u8, threads: (choice >> 8) as u8 })
    }

    pub fn forget(&self) {
        if let (Some(_), Ok(mut race)) = (self.choice(), self.race.try_lock()) {
            *race = Race::new();
            self.choice.store(0, Relaxed);
        }
    }

    pub fn copy(&self, task: &impl Task) -> Copied {
        let len = task.len();
        if let Some(way) = self.choice().filter(|_| self.choice.load(Relaxed) & IS_RACING == 0) {
            let ns = task.time(way, 0..len);
            let bytes = take_unwatched_bytes(ns as u64).max(len);
            let has_changed = self.with_race(|race| {
                let has_changed = race.watch(ns, len, bytes);
                if race.has_rested() {
                    race.start(&task.field(), len);
                }
                has_changed
            });
            return Copied { way, has_memory_changed: has_changed == Some(true) };
        }
        let field = task.field();
        let (mut done, mut way) = (0, field.first_guess);
        while let Some(trial) = self.with_race(|race| race.next_trial(&field, len)).flatten() {
            if trial.bytes > len - done {
                break;
            }
            let end = piece_end(task, done + trial.bytes);
            self.run_trial(task, &field, trial.way, done..end);
            (done, way) = (end, trial.way);
        }
        if done < len {
            way = self.choice().unwrap_or(field.first_guess);
            task.copy(way, done..len);
        }
        Copied { way, has_memory_changed: false }
    }

    /// Runs a new race on the first `reach` bytes alone, which it copies over and over, until the
    /// next trial would end after `deadline_ns`. Later copies go on from there.
    pub fn practise(&self, task: &impl Task, reach: usize, deadline_ns: u64) {
        let (field, len, mut start) = (task.field(), task.len(), 0);
        self.with_race(|race| race.start(&field, len));
        while let Some(trial) = self.with_race(|race| race.next_trial(&field, len)).flatten() {
            if trial.bytes > reach || task.now_ns() + trial.expected_ns as u64 >= deadline_ns {
                return;
            }
            // Pieces move on, so that each finds the caches as cold as a long copy would.
            start = if trial.bytes > reach - start { 0 } else { start };
            let end = piece_end(task, start + trial.bytes);
            self.run_trial(task, &field, trial.way, start..end);
            start = end;
        }
    }

    fn run_trial(&self, task: &impl Task, field: &Field, way: Way, piece: Range<usize>) {
        let (bytes, ns) = (piece.len(), task.time(way, piece));
        self.with_race(|race| race.record(field, (way, bytes), ns, task.len()));
    }

    /// `None` if another thread has it.
    fn with_race<T>(&self, work: impl FnOnce(&mut Race) -> T) -> Option<T> {
        let mut race = self.race.try_lock().ok()?;
        let outcome = work(&mut race);
        let Some(Way { routine, threads }) = race.choice() else { return Some(outcome) };
        let choice = u32::from(routine)
            | u32::from(threads) << 8
            | if race.is_over() { 0 } else { IS_RACING };
        if self.choice.load(Relaxed) != choice {
            self.choice.store(choice, Relaxed);
        }
        Some(outcome)
    }
}

fn piece_end(task: &impl Task, end: usize) -> usize {
    if end == task.len() { end } else { end - (task.device_address() + end) % BLOCK }
}
