//! Takes a group of cases through one round: a cold pass, and then samples in turns with the control.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::tally::{self, Sample};
use super::{Bench, Clock, Fault, Watch};
use crate::bench::measure::pattern::Pattern;
use crate::bench::record::{CaseKey, CaseResult, Verifier};

/// The fewest samples that have a median which one outlier cannot move.
pub const SAMPLES_A_ROUND: u32 = 3;
const GRAINS_PER_SAMPLE: u32 = 20;
/// Stops the growth of a batch whose operation takes no time, as when a runtime drops it.
const LARGEST_BATCH: u64 = 1 << 20;
/// An operation this short runs from the caches, where the last case left other data.
const WARM_UP_BELOW: Duration = Duration::from_millis(2);
/// Enough for a few turns of every routine.
const TUNING_OPERATIONS: u32 = 60;
const LEAST_TUNING: Duration = Duration::from_millis(3);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// Set-up, filling, tuning or checking.
    Untimed,
    Timed,
}

pub struct Stopped;

pub trait Observer {
    /// The case with this index is about to act. No device work is under way.
    fn turn(&mut self, index: usize, step: Step) -> Result<(), Stopped>;
    fn result(&mut self, index: usize, result: CaseResult);
}

pub struct Runner<'a> {
    clock: &'a dyn Clock,
    observer: &'a mut dyn Observer,
    keys: &'a [CaseKey],
    control: &'a mut dyn FnMut(),
    /// The most that one case may spend on tuning.
    tuning_share: Duration,
    pattern: Pattern,
}

struct RunningCase<Case> {
    index: usize,
    case: Case,
    first_ns: u64,
    batch: u64,
    samples: Vec<Sample>,
    control_ns: Vec<u64>,
}

enum Halt {
    Stopped,
    Fault(Fault),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl<'a> Runner<'a> {
    pub fn new(
        clock: &'a dyn Clock,
        observer: &'a mut dyn Observer,
        keys: &'a [CaseKey],
        control: &'a mut dyn FnMut(),
        allowance: Duration,
    ) -> Self {
        let tuning_share = allowance / (2 * keys.len().max(1) as u32);
        Self { clock, observer, keys, control, tuning_share, pattern: Pattern::random() }
    }

    /// Gives the observer one result for each case, unless it says to stop.
    pub fn measure<B: Bench>(&mut self, mut bench: B) {
        let images: BTreeSet<_> = self.keys.iter().map(B::image).collect();
        let _ = images.iter().try_for_each(|image| self.take_turns(&mut bench, image));
    }

    fn take_turns<B: Bench>(&mut self, bench: &mut B, image: &str) -> Result<(), Stopped> {
        let mut in_turns = Vec::new();
        let keys = self.keys;
        for index in (0..keys.len()).filter(|&index| B::image(&keys[index]) == image) {
            let started = self.start(bench, index);
            in_turns.extend(self.unless_faulty(index, started)?);
        }
        for sample in 1..=SAMPLES_A_ROUND {
            let control_ns = self.time_control();
            for mut running in std::mem::take(&mut in_turns) {
                let index = running.index;
                running.control_ns.extend(control_ns);
                let turn = match sample == SAMPLES_A_ROUND {
                    true => self.finish(bench, running).map(|()| None),
                    false => self.sample_warm(bench, &mut running).map(|()| Some(running)),
                };
                in_turns.extend(self.unless_faulty(index, turn)?.flatten());
            }
            // No case always follows the same other one.
            in_turns.reverse();
        }
        Ok(())
    }

    /// `None` if the clock is too coarse for it.
    fn time_control(&mut self) -> Option<u64> {
        let start = self.clock.wall();
        (self.control)();
        let time = self.clock.wall() - start;
        (time >= self.clock.grain() * GRAINS_PER_SAMPLE).then_some(time.as_nanos() as u64)
    }

    fn unless_faulty<T>(
        &mut self,
        index: usize,
        turn: Result<T, Halt>,
    ) -> Result<Option<T>, Stopped> {
        match turn {
            Ok(value) => Ok(Some(value)),
            Err(Halt::Stopped) => Err(Stopped),
            Err(Halt::Fault(fault)) => {
                self.observer.result(index, fault.result(self.keys[index].clone()));
                Ok(None)
            }
        }
    }

    /// Set-up, the cold pass with its check, and tuning.
    fn start<B: Bench>(
        &mut self,
        bench: &mut B,
        index: usize,
    ) -> Result<RunningCase<B::Case>, Halt> {
        self.announce(index, Step::Untimed)?;
        let mut case = bench.case(&self.keys[index])?;
        let (first, _) = self
            .checked(bench, index, &mut case, |runner, bench, case| runner.time(bench, case, 1))?;
        bench.tune(
            &mut case,
            (first.wall * TUNING_OPERATIONS).min(self.tuning_share).max(LEAST_TUNING),
        )?;
        Ok(RunningCase {
            index,
            case,
            first_ns: first.wall_ns(),
            control_ns: Vec::new(),
            batch: 1,
            samples: Vec::new(),
        })
    }

    fn sample_warm<B: Bench>(
        &mut self,
        bench: &mut B,
        running: &mut RunningCase<B::Case>,
    ) -> Result<(), Halt> {
        self.announce(running.index, Step::Timed)?;
        let last_ns = running.samples.last().map_or(running.first_ns, Sample::wall_ns);
        if Duration::from_nanos(last_ns) < WARM_UP_BELOW {
            self.time(bench, &mut running.case, 1)?;
        }
        let sample = self.sample(bench, &mut running.case, &mut running.batch)?;
        running.samples.push(sample);
        Ok(())
    }

    /// The last sample, which is checked. It has no warm-up, whose output could pass for its own.
    fn finish<B: Bench>(
        &mut self,
        bench: &mut B,
        running: RunningCase<B::Case>,
    ) -> Result<(), Halt> {
        let RunningCase { index, mut case, first_ns, mut batch, mut samples, control_ns } = running;
        self.announce(index, Step::Untimed)?;
        let (last, verifier) = self.checked(bench, index, &mut case, |runner, bench, case| {
            runner.sample(bench, case, &mut batch)
        })?;
        samples.push(last);
        let mut result = tally::sum_up(self.keys[index].clone(), first_ns, &samples, verifier);
        result.control_ns = control_ns;
        bench.describe(&case, &mut result);
        self.observer.result(index, result);
        Ok(())
    }

    fn checked<B: Bench>(
        &mut self,
        bench: &mut B,
        index: usize,
        case: &mut B::Case,
        pass: impl FnOnce(&Self, &mut B, &mut B::Case) -> Result<Sample, Fault>,
    ) -> Result<(Sample, Verifier), Halt> {
        self.pattern = self.pattern.next();
        bench.prepare(case, self.pattern)?;
        self.announce(index, Step::Timed)?;
        let sample = pass(self, bench, case)?;
        self.announce(index, Step::Untimed)?;
        Ok((sample, bench.check(case, self.pattern)?))
    }

    /// Grows `batch` until it takes long enough to be a sample.
    fn sample<B: Bench>(
        &self,
        bench: &mut B,
        case: &mut B::Case,
        batch: &mut u64,
    ) -> Result<Sample, Fault> {
        let least = B::LEAST_SAMPLE.max(self.clock.grain() * GRAINS_PER_SAMPLE);
        loop {
            let sample = self.time(bench, case, *batch)?;
            if sample.wall >= least || *batch == LARGEST_BATCH {
                return Ok(sample);
            }
            // A quarter more than enough, so that the next sample need not be taken twice.
            let growth = 1.25 * least.div_duration_f64(sample.wall.max(self.clock.grain()));
            *batch = ((*batch as f64 * growth).ceil() as u64).min(LARGEST_BATCH);
        }
    }

    fn time<B: Bench>(
        &self,
        bench: &mut B,
        case: &mut B::Case,
        count: u64,
    ) -> Result<Sample, Fault> {
        let mut watch = Watch::new(self.clock);
        let (cpu, wall) = (self.clock.cpu(), self.clock.wall());
        bench.run(case, count, &mut watch)?;
        let (wall, cpu) = (self.clock.wall() - wall, self.clock.cpu() - cpu);
        Ok(Sample { count, wall: watch.timed_part.unwrap_or(wall), cpu, details: watch.details() })
    }

    fn announce(&mut self, index: usize, step: Step) -> Result<(), Halt> {
        self.observer.turn(index, step).map_err(|Stopped| Halt::Stopped)
    }
}
