//! Finds the fastest way to make one kind of copy, from the times of copies that had to be made anyway.
//!
//! A race has three stages. Each routine first copies one small piece, which shows how much it can be
//! given without wasting time. In the heats each then takes two turns. The few that beat the present
//! choice meet it in a final of whole copies, since the best of many noisy times is mostly luck.
//! Other work only ever adds time, so a turn is judged by its faster copies.
//!
//! A race is over within 100 copies. The next starts when its cost has become negligible, so a wrong
//! choice is mended, and so is one for memory that has since been mapped anew.

/// A set of routines has one bit for each.
const MOST_ROUTINES: usize = u32::BITS as usize;
/// Long enough to tell a slow routine from a fast one. At 30 MB/s it takes 0.14 ms.
const SMALL_PIECE: usize = 4 << 10;
/// A piece in the heats lasts this long, or that share of a longer copy.
const PIECE_NS: f32 = 50e3;
const PIECES_A_COPY: f32 = 64.0;
/// A routine that is this many times as slow as the best gets as little as will show it.
const HOPELESS: f32 = 3.0;
const HEATS: u8 = 2;
const FINAL_ROUNDS: usize = 3;
const CHALLENGERS: usize = 3;
/// The present choice, the challengers, and what the heats or the threads add to them.
const MOST_FINALISTS: usize = CHALLENGERS + 3;
/// The first copy of a turn pays for what the routine before it left in the caches.
const TURN: usize = 2;
/// After the first race, copies this short take long turns, which see past the clock's grain.
const SHORT_COPY_NS: f32 = 2e3;
const LONG_TURN: usize = 16;
/// A copy this long that is far behind is not made a second time in its turn.
const LONG_COPY_NS: f32 = 1e6;
/// By how much a challenger must win a round of the final.
const MARGIN: f32 = 1.03;
/// A lead in the heats that is acted on at once, so that a first large copy gains.
const CLEAR_LEAD: f32 = 1.5;
/// About what waking a thread costs, and so the least work that one is given.
const SHARE_NS: f32 = 60e3;
/// Copies run for this many times what a race has cost, before the next one.
const REST: f32 = 200.0;
/// Caches and page faults change a copy's time by less than this.
const SURPRISE: f32 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Way {
    pub routine: u8,
    pub threads: u8,
}

/// What is raced, and by which clock.
#[derive(Clone, Copy)]
pub struct Field {
    /// The routines that are safe here.
    pub routines: u32,
    pub first_guess: Way,
    pub most_threads: u8,
    /// The least difference that the clock shows.
    pub grain_ns: f32,
    /// What timing a copy adds to it.
    pub clock_cost_ns: f32,
}

/// A copy, or a piece of one, that is to be timed.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub way: Way,
    pub bytes: usize,
    /// 0 if nothing is known yet.
    pub expected_ns: f32,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    NotStarted,
    Sizing,
    Heats,
    Final,
    Over,
}

#[derive(Clone, Copy)]
struct Finalist {
    way: Way,
    costs: [f32; FINAL_ROUNDS],
    losses: u8,
}

/// A cost is in nanoseconds a byte. A new race is all zeros, so unused static ones take up no memory.
pub struct Race {
    stage: Stage,
    choice: Way,
    choice_cost: f32,
    round: u8,
    /// Whose turn it is: a routine, or in the final a finalist.
    place: u8,
    turn: [f32; LONG_TURN],
    turn_len: usize,
    costs: [f32; MOST_ROUTINES],
    /// The routines that have a cost so far.
    timed: u32,
    /// The first is the choice that the others challenge.
    finalists: [Finalist; MOST_FINALISTS],
    finalist_count: usize,
    has_run_before: bool,
    trial_bytes: f32,
    trial_ns: f32,
    /// How much longer copies are to run before the next race.
    rest_ns: f32,
    /// What the clock may add to a time, or hide of it.
    doubt_ns: f32,
    was_surprised: bool,
}

impl Race {
    pub const fn new() -> Self {
        let way = Way { routine: 0, threads: 0 };
        Self {
            stage: Stage::NotStarted,
            choice: way,
            choice_cost: 0.0,
            round: 0,
            place: 0,
            turn: [0.0; LONG_TURN],
            turn_len: 0,
            costs: [0.0; MOST_ROUTINES],
            timed: 0,
            finalists: [Finalist { way, costs: [0.0; FINAL_ROUNDS], losses: 0 }; MOST_FINALISTS],
            finalist_count: 0,
            has_run_before: false,
            trial_bytes: 0.0,
            trial_ns: 0.0,
            rest_ns: 0.0,
            doubt_ns: 0.0,
            was_surprised: false,
        }
    }

    /// The best way that is known so far.
    pub fn choice(&self) -> Option<Way> {
        (self.stage != Stage::NotStarted).then_some(self.choice)
    }

    /// Whether copies have run long enough to pay for another race.
    pub fn has_rested(&self) -> bool {
        self.is_over() && self.rest_ns < 0.0
    }

    pub fn is_over(&self) -> bool {
        self.stage == Stage::Over
    }

    pub fn start(&mut self, field: &Field, len: usize) {
        *self = Self {
            stage: if len > 2 * SMALL_PIECE { Stage::Sizing } else { Stage::Heats },
            choice: self.choice().unwrap_or(field.first_guess),
            place: field.routines.trailing_zeros() as u8,
            has_run_before: self.stage != Stage::NotStarted,
            choice_cost: self.choice_cost,
            ..Self::new()
        };
    }

    /// What to time next, in a copy of `len` bytes. `None` once the race is over.
    pub fn next_trial(&mut self, field: &Field, len: usize) -> Option<Trial> {
        if self.stage == Stage::NotStarted {
            self.start(field, len);
        }
        let way = self.whose_turn()?;
        let cost = self.costs[usize::from(way.routine)];
        let bytes = match self.stage {
            Stage::Final => len,
            Stage::Sizing => SMALL_PIECE,
            _ if cost > HOPELESS * self.least_cost() => SMALL_PIECE,
            _ => {
                let piece_ns = PIECE_NS.max(self.least_cost() * len as f32 / PIECES_A_COPY);
                // A clock that shows no time at all must not hand a slow routine a whole copy.
                let least_cost = field.grain_ns / SMALL_PIECE as f32;
                SMALL_PIECE.max((piece_ns / cost.max(least_cost)) as usize)
            }
        };
        let bytes = if bytes.saturating_mul(2) >= len { len } else { bytes };
        Some(Trial { way, bytes, expected_ns: cost * bytes as f32 })
    }

    /// Several threads may have been given the same trial, so one that comes too late is dropped.
    pub fn record(&mut self, field: &Field, (way, bytes): (Way, usize), ns: f32, len: usize) {
        if self.whose_turn() != Some(way) {
            return;
        }
        self.trial_bytes += bytes as f32;
        self.trial_ns += ns + field.clock_cost_ns;
        let cost = ns / bytes as f32;
        self.turn[self.turn_len] = cost;
        self.turn_len += 1;
        let turn = &mut self.turn[..self.turn_len];
        turn.sort_unstable_by(f32::total_cmp);
        let faster = &turn[..(turn.len() * 3 / 4).max(1)];
        let cost = faster.iter().sum::<f32>() / faster.len() as f32;
        let is_hopeless = self.turn_len >= TURN && cost > HOPELESS * self.least_cost();
        let is_far_behind = self.stage == Stage::Final
            && self.place > 0
            && ns > LONG_COPY_NS
            && cost > HOPELESS * self.finalists[0].costs[usize::from(self.round)];
        if self.turn_len < self.turn_length(len) && !is_hopeless && !is_far_behind {
            return;
        }
        self.turn_len = 0;
        match self.stage {
            Stage::Final => self.end_final_turn(field, cost, len),
            _ => self.end_heat_turn(field, cost, len),
        }
    }

    /// Takes the time of a copy by the choice, which stands for `stands_for` bytes that were not timed.
    /// Gives true if this is no longer the memory that was raced on.
    pub fn watch(&mut self, ns: f32, len: usize, stands_for: usize) -> bool {
        let expected_ns = self.choice_cost * len as f32;
        let is_far_off = ns.max(expected_ns) > SURPRISE * (ns.min(expected_ns) + self.doubt_ns);
        let was_surprised = std::mem::replace(&mut self.was_surprised, is_far_off);
        // A single long time is an interruption, and says nothing of the copies around it.
        let usual_ns = if is_far_off && !was_surprised { ns.min(expected_ns) } else { ns };
        self.rest_ns -= usual_ns / len as f32 * stands_for as f32;
        is_far_off && was_surprised
    }

    fn whose_turn(&self) -> Option<Way> {
        match self.stage {
            Stage::Sizing | Stage::Heats => Some(Way { routine: self.place, threads: 1 }),
            Stage::Final => Some(self.finalists[usize::from(self.place)].way),
            Stage::NotStarted | Stage::Over => None,
        }
    }

    fn turn_length(&self, len: usize) -> usize {
        match self.stage {
            Stage::Sizing => 1,
            _ if self.has_run_before && self.choice_cost * (len as f32) < SHORT_COPY_NS => {
                LONG_TURN
            }
            _ => TURN,
        }
    }

    fn timed_routines(&self) -> impl Iterator<Item = usize> {
        (0..MOST_ROUTINES).filter(|routine| self.timed & 1 << routine != 0)
    }

    fn least_cost(&self) -> f32 {
        self.timed_routines().map(|routine| self.costs[routine]).fold(f32::INFINITY, f32::min)
    }

    fn end_heat_turn(&mut self, field: &Field, cost: f32, len: usize) {
        let best = &mut self.costs[usize::from(self.place)];
        // A small piece only sized the real ones.
        *best = if self.round == 0 { cost } else { best.min(cost) };
        self.timed |= 1 << self.place;
        let later = field.routines & u32::MAX << self.place << 1;
        if later != 0 {
            self.place = later.trailing_zeros() as u8;
            return;
        }
        self.place = field.routines.trailing_zeros() as u8;
        match self.stage {
            Stage::Sizing => self.stage = Stage::Heats,
            _ if self.round + 1 < HEATS => self.round += 1,
            _ => self.pick_finalists(field, len),
        }
    }

    fn pick_finalists(&mut self, field: &Field, len: usize) {
        let (former, costs) = (self.choice, self.costs);
        let cost_of = |routine: u8| costs[usize::from(routine)];
        let mut ranking = [0; MOST_ROUTINES];
        let count = self.timed_routines().zip(&mut ranking).map(|(it, to)| *to = it as u8).count();
        ranking[..count].sort_unstable_by(|&a, &b| cost_of(a).total_cmp(&cost_of(b)));
        let bar = cost_of(former.routine).min(HOPELESS * self.least_cost());
        let faster = ranking[..count].iter().filter(|&&it| cost_of(it) < bar);
        let best = faster.clone().next().copied().unwrap_or(former.routine);

        let shares = cost_of(best) * len as f32 / SHARE_NS;
        let threads = (shares as u8).clamp(1, field.most_threads);
        if cost_of(best) * CLEAR_LEAD < cost_of(former.routine) {
            self.choice = Way { routine: best, threads };
        }
        self.choice_cost = cost_of(self.choice.routine);
        let by_threads =
            [threads, threads.div_ceil(2), 1].map(|threads| Way { routine: best, threads });
        let by_routine = faster.take(CHALLENGERS).map(|&routine| Way { routine, threads });
        // Pieces can make a routine for long copies look slow, but not this slow.
        let former =
            Some(former).filter(|it| cost_of(it.routine) <= 2.0 * HOPELESS * cost_of(best));
        for way in [self.choice].into_iter().chain(former).chain(by_threads).chain(by_routine) {
            let is_new = self.finalists[..self.finalist_count].iter().all(|it| it.way != way);
            if is_new && self.finalist_count < MOST_FINALISTS {
                self.finalists[self.finalist_count].way = way;
                self.finalist_count += 1;
            }
        }
        (self.stage, self.round, self.place) = (Stage::Final, 0, 0);
        if self.finalist_count == 1 {
            self.finish(field);
        }
    }

    fn end_final_turn(&mut self, field: &Field, cost: f32, len: usize) {
        let (round, holder) = (usize::from(self.round), self.finalists[0]);
        let doubt = 2.0 * field.grain_ns / (self.turn_length(len) * len) as f32;
        let finalist = &mut self.finalists[usize::from(self.place)];
        finalist.costs[round] = cost;
        if self.place > 0 && cost * MARGIN + doubt >= holder.costs[round] {
            // Too few threads take too long to be given a second chance.
            let is_outrun = finalist.way.threads < holder.way.threads
                && cost > CLEAR_LEAD * holder.costs[round];
            finalist.losses += 1 + u8::from(is_outrun);
        }
        let is_in = |place: &usize| self.finalists[*place].losses < 2;
        match (usize::from(self.place) + 1..self.finalist_count).find(is_in) {
            Some(next) => self.place = next as u8,
            None if round + 1 < FINAL_ROUNDS && (1..self.finalist_count).any(|it| is_in(&it)) => {
                (self.round, self.place) = (self.round + 1, 0);
            }
            None => {
                let median = |finalist: &Finalist| {
                    let mut costs = finalist.costs;
                    costs[..=round].sort_unstable_by(f32::total_cmp);
                    costs[round / 2]
                };
                let left =
                    (1..self.finalist_count).filter(is_in).map(|place| &self.finalists[place]);
                let winner =
                    *left.min_by(|a, b| median(a).total_cmp(&median(b))).unwrap_or(&holder);
                (self.choice, self.choice_cost) = (winner.way, median(&winner));
                self.finish(field);
            }
        }
    }

    fn finish(&mut self, field: &Field) {
        // A clock too coarse to show what was lost still shows that the race was long.
        let lost_ns = self.trial_ns - self.choice_cost * self.trial_bytes;
        self.rest_ns = REST * lost_ns.max(self.trial_ns / 16.0).max(field.grain_ns);
        self.doubt_ns = field.grain_ns + field.clock_cost_ns;
        self.stage = Stage::Over;
    }
}
