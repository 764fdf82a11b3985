//! Gives a worker its orders. If it dies or hangs, that case fails and a new worker goes on.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::Budget;
use super::loss::{Cause, Loss, OUT_OF_TIME};
use super::message::{Order, Report, Setup};
use super::process::{Heard, TICK, WorkerProcess};
use super::transcript::Transcript;
use crate::bench::measure::{Fault, Step};
use crate::bench::plan::Batch;
use crate::bench::record::{CaseKey, CaseResult, Memory, Status};
use crate::bench::suites::Group;
use crate::bench::suites::probe::Question;
use crate::config::Config;
use crate::memory::region::CacheSweep;
use crate::opencl::Settings;
use crate::units;

/// A probe is a few passes over 256 KiB, which take this long at 4 MB/s a byte at a time.
const PROBE_S: f64 = 0.1;
/// Each hang costs a whole deadline, so a case is not tried at every size.
const MOST_HANGS: u32 = 2;
/// For a worker that is asked to stop to reach its next turn.
const GRACE_TICKS: u32 = 3;
/// For a worker that has no device work left to release its context.
const FAREWELL: Duration = Duration::from_secs(1);

const DEVICE_LOST: &str = "a worker was lost while it used the FPGA, which may still be running and \
                           writing to memory; reboot before you use it again";

pub struct Supervisor<'a> {
    pub budget: Budget,
    /// Killing the worker would not stop the device.
    pub device_is_fpga: bool,
    pub device_checks: bool,
    setup: Setup,
    stop: &'a AtomicBool,
    worker: Option<WorkerProcess>,
    transcript: Transcript,
    hangs: HashMap<[String; 3], u32>,
    device_lost: bool,
}

type Answer = Result<serde_json::Value, Fault>;

impl<'a> Supervisor<'a> {
    pub fn new(config: Config, settings: Settings, budget: Budget, stop: &'a AtomicBool) -> Self {
        Self {
            budget,
            device_is_fpga: false,
            device_checks: false,
            setup: Setup { config, settings, read_only: false },
            stop,
            worker: None,
            transcript: Transcript::default(),
            hangs: HashMap::new(),
            device_lost: false,
        }
    }

    /// Its workers map every region so that a write is impossible.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.setup.read_only = read_only;
        self
    }

    pub fn may_reprogram(&self) -> bool {
        self.device_is_fpga && self.setup.settings.reprogram
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Why `memory` must be left alone from now on, if it must.
    pub fn barred(&self, memory: &Memory) -> Option<Fault> {
        let is_device = memory.kind.is_opencl() || memory.bridge.is_some();
        (self.device_lost && is_device).then(|| Fault::Skip(DEVICE_LOST.to_owned()))
    }

    pub fn ask<T: DeserializeOwned>(&mut self, question: Question) -> Result<T, Fault> {
        let answer = self
            .exchange(&Order::Ask(question), PROBE_S, |_| PROBE_S)
            .map_err(|loss| loss.fault())?;
        serde_json::from_value(answer?)
            .map_err(|error| Fault::Fail(format!("the probe gave no answer: {error}")))
    }

    /// A result for each case of the batch, in order. After a stop, only those that were finished.
    pub fn measure(&mut self, batch: &Batch, allowance: Duration) -> Vec<CaseResult> {
        let mut results: Vec<_> =
            batch.cases.iter().map(|case| self.given_up_on(&case.key)).collect();
        let (end, left) = (Instant::now() + allowance, self.budget.left());
        let mut obstacle = (batch.least_s() > left.as_secs_f64()).then(|| too_long(batch, left));
        while results.contains(&None) && !self.is_stopped() {
            match obstacle.take().or(self.barred(&batch.memory)) {
                Some(fault) => {
                    for (result, case) in results.iter_mut().zip(&batch.cases) {
                        result.get_or_insert_with(|| fault.result(case.key.clone()));
                    }
                }
                None => {
                    obstacle = self
                        .attempt(batch, end.saturating_duration_since(Instant::now()), &mut results)
                        .err()
                }
            }
        }
        let mark = |mut result: CaseResult| {
            result.in_cache = batch.in_cache && result.status == Status::Ok;
            result.metric = Some(batch.suite.metric);
            CaseResult { bytes_per_s: result.rate().map(f64::round), ..result }
        };
        results.into_iter().flatten().map(mark).collect()
    }

    /// Ends the worker, and returns the notes for the record.
    pub fn finish(mut self) -> Vec<String> {
        if let Some(mut worker) = self.worker.take() {
            let start = Instant::now();
            worker.ask_to_stop();
            while start.elapsed() < FAREWELL && !matches!(worker.listen(), Heard::End) {}
            self.device_lost |= worker.end().is_none();
        }
        let printed = self
            .transcript
            .distinct()
            .into_iter()
            .map(|line| format!("The runtime printed: {line}"));
        printed.chain(self.device_lost.then(|| format!("Warning: {DEVICE_LOST}."))).collect()
    }

    /// Has one worker try the cases that have no result. An error holds for all that still have none.
    fn attempt(
        &mut self,
        batch: &Batch,
        allowance: Duration,
        results: &mut [Option<CaseResult>],
    ) -> Result<(), Fault> {
        let open: Vec<_> = (0..results.len()).filter(|&index| results[index].is_none()).collect();
        let group = Group {
            suite: batch.suite.names.suite.to_owned(),
            memory: batch.memory.clone(),
            bytes: batch.bytes,
            keys: open.iter().map(|&index| batch.cases[index].key.clone()).collect(),
            device_checks: self.device_checks,
        };
        let mut turn = None;
        let outcome =
            self.exchange(&Order::Measure { group, allowance }, batch.turn_s(None), |report| {
                match report {
                    Report::Turn(index, step) => turn = Some((open[index], step)),
                    Report::Result(index, result) => results[open[index]] = Some(*result),
                    Report::Done(_) => {}
                }
                batch.turn_s(turn.map(|(index, _)| index))
            });
        let loss = match outcome {
            Ok(answer) => return answer.map(drop),
            Err(loss) => loss,
        };
        let culprit = turn.filter(|&(index, _)| results[index].is_none());
        let (Some((index, step)), Cause::Died | Cause::Silent(_)) = (culprit, loss.cause) else {
            return Err(loss.fault());
        };
        let key = &batch.cases[index].key;
        let refusal = loss.refused_memcpy(key, &batch.memory).filter(|_| step == Step::Timed);
        results[index] = Some(refusal.unwrap_or_else(|| loss.fault()).result(key.clone()));
        *self.hangs.entry(kin(key)).or_default() += u32::from(loss.cause != Cause::Died);
        Ok(())
    }

    fn given_up_on(&self, key: &CaseKey) -> Option<CaseResult> {
        let reason = format!("this method has hung {MOST_HANGS} times; see the cases that failed");
        (self.hangs.get(&kin(key)) >= Some(&MOST_HANGS))
            .then(|| CaseResult::skipped(key.clone(), reason))
    }

    /// Sends an order and waits for its end. `on_report` gives the estimate for the next silence.
    fn exchange(
        &mut self,
        order: &Order,
        first_s: f64,
        mut on_report: impl FnMut(Report) -> f64,
    ) -> Result<Answer, Loss> {
        if self.is_stopped() || self.budget.left().is_zero() {
            return Ok(Err(Fault::Skip(OUT_OF_TIME.to_owned())));
        }
        let mut worker = match self
            .worker
            .take()
            .map_or_else(|| WorkerProcess::start(&self.setup, &self.transcript), Ok)
        {
            Ok(worker) => worker,
            Err(error) => {
                return Ok(Err(Fault::Fail(format!(
                    "cannot start the worker, /proc/self/exe: {error}"
                ))));
            }
        };
        self.transcript.take_last();
        worker.order(order);
        // Silence is counted in ticks, so a machine that was suspended has not hung.
        let (mut allowed, mut silence) = (self.budget.for_turn(first_s), Duration::ZERO);
        let (mut estimate_s, mut grace_used) = (first_s, 0);
        let cause = loop {
            let heard = worker.listen();
            let heard_nothing = matches!(heard, Heard::Nothing);
            match heard {
                Heard::Report(Report::Done(answer)) => {
                    self.worker = Some(worker);
                    return Ok(answer);
                }
                Heard::Report(report) => {
                    estimate_s = on_report(report);
                    (allowed, silence) = (self.budget.for_turn(estimate_s), Duration::ZERO);
                }
                Heard::Nothing
                    if worker.activity().compiling && self.budget.excuse_compiling(TICK) => {}
                Heard::Nothing => silence += TICK,
                Heard::End => break if self.is_stopped() { Cause::Stopped } else { Cause::Died },
            }
            if silence >= allowed {
                break Cause::Silent(silence);
            }
            if self.is_stopped() || self.budget.left().is_zero() {
                worker.ask_to_stop();
                grace_used += u32::from(heard_nothing);
                // Work on an FPGA is left to drain until its deadline.
                let is_draining = self.device_is_fpga && worker.activity().call.is_some();
                if grace_used >= GRACE_TICKS && !is_draining {
                    let is_overdue =
                        silence > Budget::slack(estimate_s) && !worker.activity().compiling;
                    break match self.is_stopped() {
                        true => Cause::Stopped,
                        false if is_overdue => Cause::Silent(silence),
                        false => Cause::OutOfTime(silence),
                    };
                }
            }
        };
        Err(self.bury(worker, cause))
    }

    fn bury(&mut self, worker: WorkerProcess, cause: Cause) -> Loss {
        let activity = worker.activity();
        let status = worker.end();
        // It may have had a region mapped cached, and has not emptied the caches as a close does.
        if !self.setup.config.regions.is_empty() {
            drop(CacheSweep::prepare());
        }
        self.device_lost |= status.is_none() || (self.device_is_fpga && activity.kernel_running);
        if let Cause::Silent(_) = cause {
            self.budget.lose_patience();
        }
        Loss { cause, activity, status, last_words: self.transcript.take_last() }
    }
}

/// Cases that differ only in memory, size and parameters hang alike.
fn kin(key: &CaseKey) -> [String; 3] {
    [&key.suite, &key.case, &key.method].map(String::clone)
}

fn too_long(batch: &Batch, left: Duration) -> Fault {
    if left < TICK {
        return Fault::Skip(OUT_OF_TIME.to_owned());
    }
    let [needed, left] = [batch.least_s(), left.as_secs_f64()].map(|s| units::nanoseconds(s * 1e9));
    Fault::Skip(format!(
        "{} needs about {needed}, and the run has {left} left; --time allows more",
        units::size(batch.bytes)
    ))
}
