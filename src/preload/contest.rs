//! Decides between the program's own call and socmem's ways, by timing the calls that it makes anyway.
//!
//! One way holds the title. The others get a trial now and then, as often as what their trials lose
//! stays a small share of the time. It never waits or allocates, so a signal handler may use it.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

/// Trials may lose this share of the time that the calls take.
const TRIAL_SHARE: f32 = 1.0 / 50.0;
/// Calls run for this many times what it costs to time one, before the next is timed.
const REST: f32 = 300.0;
/// By how much one of socmem's ways must beat the program's own.
const MARGIN: f32 = 1.1;
/// A short call that is timed runs alone, and so gets no help from overlapping the next, as it does in a loop.
const SHORT_NS: f32 = 5000.0;
const SHORT_MARGIN: f32 = 1.5;
/// One timing is enough to show that a way is this many times as slow as another.
const HOPELESS: f32 = 3.0;
/// Other work only ever adds time, so a way's cost is the least of its last few.
const REMEMBERED: usize = 4;
/// A program that makes fewer slow calls than this never pays for a trial of its own way.
const CALLS_BEFORE_COSTLY_TRIAL: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Own,
    /// socmem's routines, on the program's mapping.
    Direct,
    /// The same on a second mapping of that memory.
    WriteCombined,
    Cached,
}

pub const WAYS: [Way; 4] = [Way::Own, Way::Direct, Way::WriteCombined, Way::Cached];

/// What may be done with one call.
#[derive(Clone, Copy)]
pub struct Choices {
    /// By the order of `Way`.
    pub is_allowed: [bool; WAYS.len()],
    /// The program's own way is likely to be slow, and has to be tried on a whole long call.
    pub is_own_costly: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turn {
    pub way: Way,
    /// A trial of this way is likely to lose much, so a piece of a long call should serve.
    pub is_long_shot: bool,
}

/// For one kind and size of call. A new one is all zeros.
pub struct Contest {
    holder: AtomicU8,
    /// Threads may overwrite each other's counts, which only delays a timing.
    untimed_bytes: AtomicU32,
    /// The bits of the program's own cost, or 0.
    own_cost: AtomicU32,
    scores: Mutex<Scores>,
}

/// A cost is in nanoseconds a byte.
struct Scores {
    costs: [[f32; REMEMBERED]; WAYS.len()],
    timings: [u32; WAYS.len()],
    /// What trials may still lose.
    credit_ns: f32,
    granted_bytes: f32,
    last_challenger: usize,
    is_short: bool,
}

impl Contest {
    pub const fn new() -> Self {
        let scores = Scores {
            costs: [[0.0; REMEMBERED]; WAYS.len()],
            timings: [0; WAYS.len()],
            credit_ns: 0.0,
            granted_bytes: 0.0,
            last_challenger: 0,
            is_short: false,
        };
        Self {
            holder: AtomicU8::new(0),
            untimed_bytes: AtomicU32::new(0),
            own_cost: AtomicU32::new(0),
            scores: Mutex::new(scores),
        }
    }

    /// The way for a call that need not be timed.
    #[inline(always)]
    pub fn settled(&self, len: usize) -> Option<Way> {
        let left = (self.untimed_bytes.load(Relaxed) as usize).checked_sub(len)?;
        self.untimed_bytes.store(left as u32, Relaxed);
        Some(WAYS[usize::from(self.holder.load(Relaxed)) % WAYS.len()])
    }

    #[inline(always)]
    pub fn is_held_by_program(&self) -> bool {
        self.holder.load(Relaxed) == Way::Own as u8
    }

    /// In nanoseconds a byte, or 0 if the program's own way has not been timed.
    pub fn own_cost(&self) -> f32 {
        f32::from_bits(self.own_cost.load(Relaxed))
    }

    /// The way for a call whose time then goes to `record`.
    pub fn turn(&self, Choices { is_allowed, is_own_costly }: Choices) -> Turn {
        let allowed = || (0..WAYS.len()).filter(|&way| is_allowed[way]);
        let holder = Some(usize::from(self.holder.load(Relaxed))).filter(|&it| is_allowed[it]);
        let holder = holder.or_else(|| allowed().next()).unwrap_or(0);
        let Ok(mut scores) = self.scores.try_lock() else {
            return Turn { way: WAYS[holder], is_long_shot: false };
        };
        let is_due = |way: usize| {
            way != 0 || !is_own_costly || scores.timings[1] >= CALLS_BEFORE_COSTLY_TRIAL
        };
        if let Some(untried) = allowed().find(|&way| scores.timings[way] == 0 && is_due(way)) {
            return Turn { way: WAYS[untried], is_long_shot: true };
        }
        let challengers = || allowed().filter(|&way| way != holder && scores.timings[way] > 0);
        // One that has done better than the holder gets the timings that would prove it.
        if let Some(way) = challengers().find(|&way| scores.score(way) < scores.score(holder)) {
            let way = if scores.timings[way] <= scores.timings[holder] { way } else { holder };
            return Turn { way: WAYS[way], is_long_shot: true };
        }
        if let Some(way) = challengers().find(|&way| scores.is_undecided(way, holder)) {
            return Turn { way: WAYS[way], is_long_shot: true };
        }
        let next = challengers()
            .find(|&way| way > scores.last_challenger)
            .or_else(|| challengers().next());
        match next.filter(|_| scores.credit_ns >= 0.0) {
            Some(way) => {
                scores.last_challenger = way;
                Turn {
                    way: WAYS[way],
                    is_long_shot: scores.cost(way) > HOPELESS * scores.cost(holder),
                }
            }
            None => Turn { way: WAYS[holder], is_long_shot: false },
        }
    }

    /// `timing_ns` is what it took to time the call.
    pub fn record(&self, way: Way, bytes: usize, ns: f32, timing_ns: f32) {
        let Ok(mut scores) = self.scores.try_lock() else { return };
        let (way, holder, bytes) =
            (way as usize, usize::from(self.holder.load(Relaxed)), bytes.max(1) as f32);
        let place = scores.timings[way] as usize % REMEMBERED;
        scores.costs[way][place] = ns.max(1.0) / bytes;
        scores.timings[way] = scores.timings[way].checked_add(1).unwrap_or(REMEMBERED as u32);

        scores.is_short = scores.cost(0) * bytes < SHORT_NS;
        let winner = scores.winner(holder);
        let least_ns = scores.cost(winner) * bytes;
        // Even a trial that is as fast disturbs the caches.
        let lost_ns = if way == winner { 0.0 } else { (ns - least_ns).max(ns / 4.0) + timing_ns };
        let untimed_bytes =
            (scores.granted_bytes - self.untimed_bytes.load(Relaxed) as f32).max(0.0);
        let earned_ns = TRIAL_SHARE * (least_ns + scores.cost(winner) * untimed_bytes);
        scores.credit_ns = (scores.credit_ns + earned_ns - lost_ns).min(0.0);
        let is_known =
            scores.timings[winner] >= REMEMBERED as u32 && !scores.is_undecided(way, winner);
        scores.granted_bytes = if is_known {
            (REST * timing_ns / scores.cost(winner)).min(8.0 * REST * bytes)
        } else {
            0.0
        };
        self.holder.store(winner as u8, Relaxed);
        self.own_cost
            .store(if scores.timings[0] > 0 { scores.cost(0).to_bits() } else { 0 }, Relaxed);
        self.untimed_bytes.store(scores.granted_bytes as u32, Relaxed);
    }
}

impl Scores {
    /// Infinite for a way that has not been timed.
    fn cost(&self, way: usize) -> f32 {
        self.costs[way].into_iter().take(self.timings[way] as usize).fold(f32::INFINITY, f32::min)
    }

    fn score(&self, way: usize) -> f32 {
        let margin = if self.is_short { SHORT_MARGIN } else { MARGIN };
        self.cost(way) * if way == 0 { 1.0 } else { margin }
    }

    /// A way's first calls find its threads asleep and its buffers cold, so one that is close gets some more.
    fn is_undecided(&self, way: usize, holder: usize) -> bool {
        way != 0
            && self.timings[way] < REMEMBERED as u32
            && self.cost(way) < HOPELESS * self.cost(holder)
    }

    fn winner(&self, holder: usize) -> usize {
        let score = |way: usize| self.score(way);
        // A first call pays for its page faults, so it decides only if it is far off.
        let is_proven = |&way: &usize| {
            way == 0
                || self.timings[way].min(self.timings[holder]) >= 2
                || HOPELESS * score(way) < score(holder)
        };
        (0..WAYS.len())
            .filter(is_proven)
            .fold(holder, |best, way| if score(way) < score(best) { way } else { best })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EITHER: Choices =
        Choices { is_allowed: [true, true, false, false], is_own_costly: false };

    /// Makes calls whose ways run at these rates, in MB/s. Gives each one's way, and all their time.
    fn run(
        contest: &Contest,
        choices: Choices,
        (calls, len): (usize, usize),
        rates: [f32; 3],
    ) -> (Vec<Way>, f32) {
        let (mut noise, mut all_ns) = (fastrand::Rng::with_seed(1), 0.0);
        let mut call = |_| {
            let settled = contest.settled(len);
            let way = settled.unwrap_or_else(|| contest.turn(choices).way);
            let ns = len as f32 * 1e3 / rates[way as usize];
            all_ns += ns;
            if settled.is_none() {
                contest.record(
                    way,
                    len,
                    ns * if noise.u8(..10) == 0 { 2.5 } else { 1.0 + noise.f32() / 20.0 },
                    50.0,
                );
                all_ns += 50.0;
            }
            way
        };
        (Vec::from_iter((0..calls).map(&mut call)), all_ns)
    }

    #[test]
    fn the_fastest_way_is_found_and_trials_cost_under_a_twentieth() {
        let all = Choices { is_allowed: [true, true, true, false], ..EITHER };
        for rates in
            [[60.0, 900.0, 800.0], [9000.0, 6000.0, 500.0], [90.0, 80.0, 850.0], [900.0; 3]]
        {
            for (calls, len) in [(50_000, 1920), (5000, 1 << 16)] {
                let least_ns = (calls * len) as f32 * 1e3 / rates.into_iter().fold(0.0, f32::max);
                let (_, ns) = run(&Contest::new(), all, (calls, len), rates);
                assert!(ns < 1.05 * least_ns, "{rates:?} at {len}: {}", ns / least_ns);
            }
        }
    }

    #[test]
    fn the_program_keeps_its_own_way_unless_another_is_clearly_faster() {
        let (ways, _) = run(&Contest::new(), EITHER, (5000, 1 << 20), [1000.0, 1030.0, 0.0]);
        assert!(ways.iter().filter(|&&it| it == Way::Own).count() > 4400);
    }

    #[test]
    fn the_choice_follows_a_change_in_the_memory() {
        let contest = Contest::new();
        run(&contest, EITHER, (500, 1 << 20), [60.0, 900.0, 0.0]);
        let (ways, _) = run(&contest, EITHER, (2000, 1 << 20), [9000.0, 900.0, 0.0]);
        assert!(ways[1000..].iter().filter(|&&it| it == Way::Own).count() > 990);
    }

    #[test]
    fn a_way_that_is_not_allowed_is_never_tried_and_a_costly_one_late() {
        let contest = Contest::new();
        let (ways, _) = run(
            &contest,
            Choices { is_allowed: [false, true, false, false], ..EITHER },
            (500, 4096),
            [9000.0, 90.0, 9000.0],
        );
        assert_eq!((ways, contest.own_cost()), (vec![Way::Direct; 500], 0.0));
        let (ways, _) = run(
            &Contest::new(),
            Choices { is_own_costly: true, ..EITHER },
            (6, 1 << 20),
            [60.0, 900.0, 0.0],
        );
        assert_eq!(ways.iter().position(|&it| it == Way::Own), Some(3));
    }
}
