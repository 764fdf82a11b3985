//! Threads that copy one long transfer piece by piece, as its steps are opened to them.
//!
//! They are woken once for the whole transfer. Waking them for each step would cost as much as
//! the step does on a fast link.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, thread};

use super::pool;

/// On a fast link the next step opens within this time, which is less than a sleep would cost.
const PATIENCE: Duration = Duration::from_micros(200);

/// In a loop of frames, the next transfer starts within this time.
const LINGER: Duration = Duration::from_micros(400);

#[derive(Clone, Copy)]
pub struct Threads {
    pub count: usize,
    /// There are cores to spare, so the helpers may stay awake for a moment afterwards.
    pub linger: bool,
}

pub struct CopyThreads<'a> {
    pieces: usize,
    pieces_per_step: usize,
    copy: &'a (dyn Fn(usize) + Sync),
    work: Mutex<WorkList>,
    /// Counts changes to the work list, so that a thread can watch for one without taking its lock.
    changes: AtomicUsize,
    opened: Condvar,
}

#[derive(Default)]
struct WorkList {
    /// Pieces below this may be copied.
    open: usize,
    taken: usize,
    /// Pieces that are taken and not yet copied.
    in_hand: Vec<usize>,
    asleep: usize,
    dismissed: bool,
}

impl<'a> CopyThreads<'a> {
    /// Calls `lead` on this thread, while the other threads call `copy` for each open piece.
    pub fn run<T>(
        threads: Threads,
        (pieces, pieces_per_step): (usize, usize),
        copy: &'a (dyn Fn(usize) + Sync),
        lead: impl FnOnce(&Self) -> T,
    ) -> T {
        /// Helpers must not wait for ever on a leader that has failed.
        struct Dismissal<'a>(&'a CopyThreads<'a>);
        impl Drop for Dismissal<'_> {
            fn drop(&mut self) {
                self.0.announce(|work| work.dismissed = true);
            }
        }
        let (work, changes, opened) = Default::default();
        let copiers = Self { pieces, pieces_per_step, copy, work, changes, opened };
        let awake = if threads.linger { LINGER } else { pool::SPIN };
        pool::with_helpers((threads.count - 1, awake), &|_| copiers.help(), |_| {
            let _dismissal = Dismissal(&copiers);
            lead(&copiers)
        })
    }

    /// Lets the helpers copy up to the end of `step`.
    pub fn open(&self, step: usize) {
        self.announce(|work| work.open = self.end_of(step));
    }

    /// Lends a hand until everything up to the end of `step`, which is open, has been copied.
    pub fn finish(&self, step: usize) {
        let (end, mut work) = (self.end_of(step), self.work());
        while work.taken < end {
            work = self.copy_next(work);
        }
        while work.in_hand.iter().any(|&piece| piece < end) {
            if !self.changes_soon(work) {
                thread::yield_now();
            }
            work = self.work();
        }
    }

    fn help(&self) {
        let mut work = self.work();
        while !work.dismissed && work.taken < self.pieces {
            if work.taken < work.open {
                work = self.copy_next(work);
                continue;
            }
            let is_busy = self.changes_soon(work);
            work = self.work();
            if !is_busy && work.taken == work.open && !work.dismissed {
                work.asleep += 1;
                work = self.opened.wait(work).unwrap_or_else(PoisonError::into_inner);
                work.asleep -= 1;
            }
        }
    }

    fn announce(&self, change: impl FnOnce(&mut WorkList)) {
        let mut work = self.work();
        change(&mut work);
        self.changes.fetch_add(1, Ordering::Relaxed);
        if work.asleep > 0 {
            self.opened.notify_all();
        }
    }

    fn changes_soon(&self, work: MutexGuard<WorkList>) -> bool {
        let (seen, start) = (self.changes.load(Ordering::Relaxed), Instant::now());
        drop(work);
        while self.changes.load(Ordering::Relaxed) == seen {
            if start.elapsed() > PATIENCE {
                return false;
            }
            hint::spin_loop();
        }
        true
    }

    fn copy_next<'b>(&'b self, mut work: MutexGuard<'b, WorkList>) -> MutexGuard<'b, WorkList> {
        let piece = work.taken;
        work.taken += 1;
        work.in_hand.push(piece);
        drop(work);
        (self.copy)(piece);
        let mut work = self.work();
        work.in_hand.retain(|&other| other != piece);
        self.changes.fetch_add(1, Ordering::Relaxed);
        work
    }

    fn end_of(&self, step: usize) -> usize {
        self.pieces.min((step + 1) * self.pieces_per_step)
    }

    fn work(&self) -> MutexGuard<'_, WorkList> {
        self.work.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_each_piece_once_and_only_when_its_step_is_open() {
        for threads in [1, 2, 5] {
            let copied = Mutex::new(Vec::new());
            CopyThreads::run(
                Threads { count: threads, linger: false },
                (22, 4),
                &|piece| copied.lock().unwrap().push(piece),
                |copiers| {
                    for step in 0..6 {
                        copiers.open(step);
                        copiers.finish(step);
                        let mut so_far = copied.lock().unwrap().clone();
                        so_far.sort_unstable();
                        assert_eq!(so_far, Vec::from_iter(0..22.min(4 * step + 4)));
                    }
                },
            );
        }
    }

    #[test]
    fn helpers_leave_when_the_leader_gives_up() {
        let refuse = |piece| panic!("piece {piece} was never opened");
        assert_eq!(
            CopyThreads::run(Threads { count: 3, linger: true }, (8, 2), &refuse, |_| "gave up"),
            "gave up"
        );
    }
}
