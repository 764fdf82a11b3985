//! The learning, against a scripted clock.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use proptest::prelude::*;

use crate::copy::learner::{Learner, Task};
use crate::copy::race::{Field, Way};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// As many as any CPU races.
const ROUTINES: usize = 15;

/// Bytes per second of the fastest routine and of the others, and what a look at the clock costs.
#[derive(Clone, Copy, Debug)]
struct Memory {
    best: f64,
    others: f64,
    clock_ns: u64,
}

/// A graphics card's own memory, read by streaming loads and by plain ones.
const CARD: Memory = Memory { best: 970e6, others: 62e6, clock_ns: 25 };
const MEMORIES: [Memory; 5] = [
    CARD,
    // Published for a DE10-Nano (gmcnaught/mamester): write-combined and strongly ordered writes by
    // memcpy and by narrower or NEON stores. Its clock is a system call.
    Memory { best: 858.5e6, others: 566e6, clock_ns: 1000 },
    Memory { best: 89.5e6, others: 47.8e6, clock_ns: 1000 },
    Memory { best: 89.5e6, others: 79.4e6, clock_ns: 1000 },
    // Published for a Cortex-A9 (ssvb/xf86-video-fbturbo): VLDM and NEON in write-combined memory.
    Memory { best: 370e6, others: 222e6, clock_ns: 1000 },
];

struct Script {
    memory: Cell<Memory>,
    fastest: Cell<u8>,
    len: usize,
    most_threads: u8,
    /// How many threads the memory can serve at once.
    useful_threads: u8,
    /// Each timed copy is as many times as long as the next of these says.
    delays: RefCell<Box<dyn Iterator<Item = f64>>>,
    /// The clock shows only multiples of this, and with 0 it stands still.
    tick_ns: u64,
    now_ns: Cell<f64>,
    /// What the copies have taken, but for the delays.
    copying_ns: Cell<f64>,
    /// Where the next piece has to start, while a copy is under way.
    next_byte: Cell<Option<usize>>,
}

impl Script {
    fn new(memory: Memory, fastest: u8, len: usize) -> Self {
        Self {
            memory: memory.into(),
            fastest: fastest.into(),
            len,
            most_threads: 1,
            useful_threads: 1,
            delays: RefCell::new(Box::new(std::iter::repeat(1.0))),
            tick_ns: 10,
            now_ns: Cell::new(0.0),
            copying_ns: Cell::new(0.0),
            next_byte: Cell::new(None),
        }
    }

    /// How many times as long as the best way these copies take.
    fn slowness(&self, learner: &Learner, copies: usize) -> f64 {
        let before_ns = self.copying_ns.get();
        for _ in 0..copies {
            self.next_byte.set(Some(0));
            match learner.settled_routine(self.len) {
                Some(routine) => self.copy(Way { routine, threads: 1 }, 0..self.len),
                None => _ = learner.copy(self),
            }
            assert_eq!(self.next_byte.take(), Some(self.len));
        }
        let best_ns = copies as f64 * self.len as f64 / self.memory.get().best * 1e9;
        (self.copying_ns.get() - before_ns) / best_ns
    }
}

impl Task for Script {
    fn len(&self) -> usize {
        self.len
    }

    fn device_address(&self) -> usize {
        0x1003
    }

    fn field(&self) -> Field {
        Field {
            routines: (1 << ROUTINES) - 1,
            first_guess: Way { routine: 3, threads: 1 },
            most_threads: self.most_threads,
            grain_ns: self.tick_ns.max(10) as f32,
            clock_cost_ns: 2.0 * self.memory.get().clock_ns as f32,
        }
    }

    fn now_ns(&self) -> u64 {
        self.now_ns.set(self.now_ns.get() + self.memory.get().clock_ns as f64);
        (self.now_ns.get() as u64).checked_div(self.tick_ns).unwrap_or(0) * self.tick_ns
    }

    fn copy(&self, way: Way, piece: Range<usize>) {
        if let Some(next) = self.next_byte.get() {
            assert!(piece.start == next && !piece.is_empty());
            assert!(piece.end == self.len || (self.device_address() + piece.end) % 128 == 0);
            self.next_byte.set(Some(piece.end));
        }
        let Memory { best, others, .. } = self.memory.get();
        let rate = if way.routine == self.fastest.get() { best } else { others };
        let rate = rate * f64::from(way.threads.min(self.useful_threads));
        let ns = piece.len() as f64 / rate * 1e9 + 5e3 * f64::from(way.threads - 1);
        self.copying_ns.set(self.copying_ns.get() + ns);
        self.now_ns.set(self.now_ns.get() + ns * self.delays.borrow_mut().next().unwrap());
    }
}

#[test]
fn whichever_routine_is_fastest_serves_copies_101_to_200_despite_outliers() {
    // One copy in seven takes 50 times as long; or three in a row of every 40 take 10 times.
    let outliers: [fn(usize) -> f64; 3] =
        [|_| 1.0, |n| if n % 7 == 0 { 50.0 } else { 1.0 }, |n| if n % 40 < 3 { 10.0 } else { 1.0 }];
    for (memory, len) in
        MEMORIES.into_iter().flat_map(|it| [256, 2 * KIB, MIB].map(|len| (it, len)))
    {
        for (fastest, delay) in (0..ROUTINES as u8).flat_map(|it| outliers.map(|delay| (it, delay)))
        {
            let (script, learner) = (Script::new(memory, fastest, len), Learner::new());
            *script.delays.borrow_mut() = Box::new((0..).map(delay));
            script.slowness(&learner, 100);
            let slowness = script.slowness(&learner, 100);
            assert!(slowness <= 1.1, "{slowness} with routine {fastest} at {len} in {memory:?}");
        }
    }
}

#[test]
fn a_large_first_copy_already_gains() {
    for fastest in 0..ROUTINES as u8 {
        let slowness = Script::new(CARD, fastest, 8 * MIB).slowness(&Learner::new(), 1);
        assert!(CARD.best / CARD.others / slowness >= 10.0, "{slowness}");
    }
}

#[test]
fn a_routine_that_is_far_behind_is_given_no_whole_large_copy() {
    for (fastest, len) in (0..ROUTINES as u8).flat_map(|it| [MIB, 16 * MIB].map(|len| (it, len))) {
        let (script, learner) = (Script::new(CARD, fastest, len), Learner::new());
        script.slowness(&learner, 2);
        assert!(script.slowness(&learner, 10) < 1.05, "routine {fastest} at {len}");
    }
}

#[test]
fn racing_again_costs_under_one_percent_in_the_long_run() {
    for len in [256, 16 * KIB, MIB] {
        let (script, learner) = (Script::new(CARD, 7, len), Learner::new());
        script.slowness(&learner, 1000);
        assert!(script.slowness(&learner, 4096 * (MIB / len.max(4 * KIB))) < 1.01);
    }
}

#[test]
fn an_address_that_is_mapped_anew_is_learned_anew() {
    for len in [256, 64 * KIB, 8 * MIB] {
        let cached = Memory { best: 20e9, others: 15e9, clock_ns: 25 };
        let (script, learner) = (Script::new(cached, 1, len), Learner::new());
        script.slowness(&learner, 200);
        script.memory.set(CARD);
        script.fastest.set(9);
        script.slowness(&learner, 200 + 12 * MIB / len);
        assert!(script.slowness(&learner, 100) < 1.1, "{len}");
    }
}

#[test]
fn a_clock_that_is_coarse_or_stands_still_leaves_the_first_guess_and_ends_the_race() {
    for (tick_ns, len) in
        [0, 10_000_000].into_iter().flat_map(|it| [256, 64 * KIB].map(|len| (it, len)))
    {
        let (script, learner) = (Script { tick_ns, ..Script::new(CARD, 3, len) }, Learner::new());
        script.slowness(&learner, 100);
        assert!(script.slowness(&learner, 1000) < 1.1, "{tick_ns} {len}");
    }
}

#[test]
fn threads_are_used_as_far_as_they_help() {
    for (useful_threads, len, expected) in
        [(16, 16 * MIB, 16), (8, 2 * MIB, 8), (1, 2 * MIB, 1), (16, 16 * KIB, 1)]
    {
        let script = Script { most_threads: 16, useful_threads, ..Script::new(CARD, 5, len) };
        let learner = Learner::new();
        script.slowness(&learner, 100);
        assert_eq!(learner.choice(), Some(Way { routine: 5, threads: expected }), "{len}");
    }
}

#[test]
fn practice_finds_the_fastest_on_slow_memory_and_on_fast() {
    for (others, len, budget_ms) in
        [(30e6, MIB, 50), (100e6, MIB, 10), (20e9, 256 * MIB, 20), (5e9, KIB, 5)]
    {
        let script = Script::new(Memory { best: 2.0 * others, others, clock_ns: 25 }, 8, len);
        let learner = Learner::new();
        learner.practise(&script, len, budget_ms * 1_000_000);
        assert_eq!(learner.choice().unwrap().routine, 8, "{others} B/s, {len} bytes");
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(300))]

    #[test]
    fn practice_ends_within_its_budget(
        power in 7..31u32,
        budget_ms in 5..100u64,
        others in proptest::sample::select(&[8e6, 30e6, 1e9, 40e9][..]),
        gain in 1.0..4.0,
    ) {
        let script = Script::new(Memory { best: gain * others, others, clock_ns: 25 }, 8, 1 << power);
        Learner::new().practise(&script, script.len, budget_ms * 1_000_000);
        prop_assert!(script.now_ns.get() <= budget_ms as f64 * 1.11e6, "{:?}", script.now_ns);
    }

    #[test]
    fn noise_does_not_unseat_a_faster_first_guess(
        delays in proptest::collection::vec(prop_oneof![9 => 1.0..1.08, 1 => 1.0..4.0], 200),
    ) {
        let script = Script::new(Memory { best: 10e9, others: 9e9, clock_ns: 25 }, 3, MIB);
        *script.delays.borrow_mut() = Box::new(delays.into_iter().cycle());
        let learner = Learner::new();
        script.slowness(&learner, 100);
        prop_assert_eq!(learner.choice().unwrap().routine, 3);
    }
}
