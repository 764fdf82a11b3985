//! Measures each batch once, and then again while there is time. So a case's samples are spread
//! over the run, on new buffers each time, and vary about as much as two runs do.

use std::time::{Duration, Instant};

use crate::bench::measure::join_rounds;
use crate::bench::plan::{Batch, Plan};
use crate::bench::record::{CaseResult, Record, Status};
use crate::bench::worker::Supervisor;

const MOST_ROUNDS: usize = 3;
/// The second round leaves this share of the time to the third, which suffices for small sizes.
const KEPT_FOR_NEXT: f64 = 0.15;
/// Enough to tune a batch of small cases, which cost next to nothing.
const LEAST_ALLOWANCE: Duration = Duration::from_millis(15);

/// Reported only between batches, while nothing is timed. `record.results` only ever grows, though
/// a later round adds to the results that are there.
pub struct Progress<'a> {
    pub record: &'a Record,
    pub done: usize,
    pub total: usize,
}

struct Measured {
    /// With only the cases that have had no fault.
    batch: Batch,
    took_s: f64,
    /// Every case's rounds so far.
    rounds: Vec<CaseResult>,
}

struct Rounds<'a, 'b> {
    supervisor: &'a mut Supervisor<'b>,
    record: &'a mut Record,
    observe: &'a mut dyn FnMut(Progress),
    run_start: Instant,
    total: usize,
    /// One for each case in each round.
    steps: usize,
}

pub fn carry_out(
    plan: Plan,
    run_start: Instant,
    supervisor: &mut Supervisor,
    record: &mut Record,
    observe: &mut dyn FnMut(Progress),
) {
    let Plan { batches, settled, notes, aim } = plan;
    let total = settled.len() + batches.iter().map(|batch| batch.cases.len()).sum::<usize>();
    record.notes.extend(notes);
    if !supervisor.is_stopped() {
        record.results = settled;
    }
    let steps = MOST_ROUNDS * record.results.len();
    let mut rounds = Rounds { supervisor, record, observe, run_start, total, steps };
    // A mapping that can leave dirty lines behind comes after every round of the others.
    let (last, first): (Vec<_>, _) = batches.into_iter().partition(|it| it.memory.stale_for_device);
    // The further suites have images of their own, and each round would reprogram the FPGA.
    let may_reprogram = rounds.supervisor.may_reprogram();
    let (once, first): (Vec<_>, _) =
        first.into_iter().partition(|it| may_reprogram && !it.suite.is_default);
    let (end, kept_s) = (Instant::now() + aim, once.iter().chain(&last).map(Batch::least_s).sum());
    rounds.measure(first, end, kept_s);
    for batch in once {
        rounds.first_round(batch);
    }
    rounds.measure(last, end, 0.0);
    rounds.steps = MOST_ROUNDS * rounds.record.results.len();
    rounds.pause();
}

impl Rounds<'_, '_> {
    fn measure(&mut self, batches: Vec<Batch>, end: Instant, kept_s: f64) {
        let mut all = Vec::from_iter(batches.into_iter().map(|batch| self.first_round(batch)));
        for round in 2..=MOST_ROUNDS {
            let left = end.saturating_duration_since(Instant::now());
            let share = if round < MOST_ROUNDS { 1.0 - KEPT_FOR_NEXT } else { 1.0 };
            let longest_s = longest_that_fits(&all, share * (left.as_secs_f64() - kept_s));
            for measured in all.iter_mut().filter(|it| it.took_s <= longest_s) {
                if !measured.batch.cases.is_empty() && Instant::now() < end {
                    self.further_round(measured);
                }
            }
        }
    }

    fn first_round(&mut self, mut batch: Batch) -> Measured {
        let (results, took_s) = self.round(&batch);
        batch
            .cases
            .retain(|case| results.iter().any(|it| it.key == case.key && it.status == Status::Ok));
        self.record.results.extend(results.clone());
        Measured { batch, took_s, rounds: results }
    }

    /// Wrong data fails a case whenever it comes. A lack of time or of room only ends its rounds.
    fn further_round(&mut self, Measured { batch, took_s, rounds }: &mut Measured) {
        let results;
        (results, *took_s) = self.round(batch);
        for result in results {
            let (key, status) = (result.key.clone(), result.status);
            batch.cases.retain(|case| case.key != key || status == Status::Ok);
            let latest = match status {
                Status::Ok => {
                    rounds.push(result);
                    join_rounds(&Vec::from_iter(rounds.iter().filter(|it| it.key == key).cloned()))
                }
                Status::Failed => Some(result),
                Status::Skipped => None,
            };
            if let Some((latest, stored)) =
                latest.zip(self.record.results.iter_mut().find(|it| it.key == key))
            {
                *stored = latest;
            }
        }
    }

    fn round(&mut self, batch: &Batch) -> (Vec<CaseResult>, f64) {
        self.pause();
        let allowance = Duration::from_secs_f64(batch.least_s()).max(LEAST_ALLOWANCE);
        let start = Instant::now();
        let results = self.supervisor.measure(batch, allowance);
        let (Batch { suite, memory, bytes, .. }, took_s) = (batch, start.elapsed().as_secs_f64());
        let (suite, memory, estimate_s) = (suite.names.suite, &memory.name, batch.least_s());
        log::debug!(
            "{suite} on {memory}, {bytes} bytes: estimated {estimate_s:.3} s, took {took_s:.3} s"
        );
        self.steps += results.len();
        (results, took_s)
    }

    fn pause(&mut self) {
        self.record.elapsed_ns = self.run_start.elapsed().as_nanos() as u64;
        let (record, done, total) = (&*self.record, self.steps / MOST_ROUNDS, self.total);
        (self.observe)(Progress { record, done, total });
    }
}

/// The quickest batches get another round first. This is the time of the slowest that does.
fn longest_that_fits(all: &[Measured], mut left_s: f64) -> f64 {
    let mut times =
        Vec::from_iter(all.iter().filter(|it| !it.batch.cases.is_empty()).map(|it| it.took_s));
    times.sort_by(f64::total_cmp);
    let fits = |time: &f64| {
        left_s -= time;
        left_s >= 0.0
    };
    times.into_iter().take_while(fits).last().unwrap_or(0.0)
}
