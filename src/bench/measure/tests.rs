//! The rules of measurement, against a scripted clock.

use std::cell::Cell;
use std::time::Duration;

use super::*;
use crate::bench::record::Status;

const MS: Duration = Duration::from_millis(1);

#[derive(Default)]
struct ScriptedClock {
    now: Cell<Duration>,
    grain: Duration,
}

impl Clock for ScriptedClock {
    fn wall(&self) -> Duration {
        self.now.get()
    }

    fn cpu(&self) -> Duration {
        self.now.get() / 2
    }

    fn grain(&self) -> Duration {
        self.grain.max(Duration::from_nanos(1))
    }
}

/// An operation takes `bytes` ns, and a cold one ten times that. Filling and checking take 7 ms.
/// The method `forgetful` moves data only in its cold pass.
struct ScriptedBench<'a> {
    clock: &'a ScriptedClock,
    input: Option<Pattern>,
    output: Option<Pattern>,
}

impl ScriptedBench<'_> {
    fn spend(&self, time: Duration) {
        self.clock.now.set(self.clock.now.get() + time);
    }
}

impl Bench for ScriptedBench<'_> {
    type Case = (CaseKey, bool);

    fn case(&mut self, key: &CaseKey) -> Result<Self::Case, Fault> {
        Ok((key.clone(), true))
    }

    fn prepare(&mut self, _: &Self::Case, pattern: Pattern) -> Result<(), Fault> {
        self.spend(7 * MS);
        self.input = Some(pattern);
        Ok(())
    }

    fn run(
        &mut self,
        (key, cold): &mut Self::Case,
        count: u64,
        watch: &mut Watch,
    ) -> Result<(), Fault> {
        watch.repeat(count, |watch| {
            let time = Duration::from_nanos(key.bytes * if *cold { 10 } else { 1 });
            watch.call(|| self.spend(time / 4));
            watch.end_stage("enqueue");
            self.spend(time * 3 / 4);
            watch.end_stage("wait");
            if std::mem::take(cold) || key.method != "forgetful" {
                self.output = self.input;
            }
            Ok(())
        })
    }

    fn check(&mut self, _: &mut Self::Case, pattern: Pattern) -> Result<Verifier, Fault> {
        self.spend(7 * MS);
        (self.output == Some(pattern)).then_some(Verifier::Host).ok_or(Fault::Fail("stale".into()))
    }
}

#[derive(Default)]
struct Log {
    timed_turns: Vec<usize>,
    stop_after: Option<usize>,
    results: Vec<CaseResult>,
}

impl Observer for Log {
    fn turn(&mut self, index: usize, step: Step) -> Result<(), Stopped> {
        self.timed_turns.extend((step == Step::Timed).then_some(index));
        if Some(self.timed_turns.len()) == self.stop_after { Err(Stopped) } else { Ok(()) }
    }

    fn result(&mut self, _: usize, result: CaseResult) {
        self.results.push(result);
    }
}

fn measure(cases: &[(&str, u64)], allowance: Duration, clock: &ScriptedClock, mut log: Log) -> Log {
    let key = |&(method, bytes): &(&str, u64)| CaseKey {
        method: method.into(),
        bytes,
        ..Default::default()
    };
    let keys: Vec<_> = cases.iter().map(key).collect();
    let bench = ScriptedBench { clock, input: None, output: None };
    let mut control = || clock.now.set(clock.now.get() + MS);
    Runner::new(clock, &mut log, &keys, &mut control, allowance).measure(bench);
    log
}

fn results(cases: &[(&str, u64)], allowance: Duration) -> Vec<CaseResult> {
    measure(cases, allowance, &ScriptedClock::default(), Log::default()).results
}

#[test]
fn set_up_checks_and_the_cold_pass_stay_out_of_the_rate() {
    let result = &results(&[("plain", 4_000_000)], 1000 * MS)[0];
    assert_eq!(result.samples_ns, [4_000_000; 3]);
    assert_eq!(result.control_ns, [1_000_000; 3]);
    assert_eq!(result.rate(), Some(1e9));
    assert_eq!(result.first_ns, Some(40_000_000));
    assert_eq!((result.cpu_ns, result.call_ns), (Some(2_000_000), Some(1_000_000)));
    assert_eq!(
        result.stages_ns,
        [("enqueue".into(), 1_000_000), ("wait".into(), 3_000_000)].into()
    );
}

#[test]
fn short_operations_are_batched_well_above_the_grain() {
    let result = &results(&[("plain", 100)], 1000 * MS)[0];
    assert_eq!(
        (result.batch, result.median_ns(), result.call_ns),
        (Some(2500), Some(100.0), Some(25))
    );

    let coarse = ScriptedClock { grain: 10 * MS, ..Default::default() };
    let log = measure(&[("plain", 1_000_000)], MS, &coarse, Log::default());
    assert!(log.results[0].batch >= Some(200) && log.results[0].control_ns.is_empty());
}

#[test]
fn methods_take_turns() {
    let cases = [("a", 4_000_000), ("b", 4_000_000)];
    let log = measure(&cases, MS, &ScriptedClock::default(), Log::default());
    assert_eq!(log.timed_turns, [0, 1, 0, 1, 1, 0, 0, 1]);
    assert_eq!(log.results[0].samples_ns.len(), 3);
}

#[test]
fn joined_rounds_keep_every_sample_and_the_first_cold_pass() {
    let round = |ns, max_ns| {
        let mut result = results(&[("plain", ns)], MS).remove(0);
        (result.key.bytes, result.max_ns) = (4_000_000, Some(max_ns));
        result
    };
    let rounds = [round(8_000_000, 1.0), round(2_000_000, 9.0), round(4_000_000, 2.0)];
    let joined = join_rounds(&rounds).unwrap();
    assert_eq!((joined.samples_ns.len(), joined.control_ns.len()), (9, 9));
    assert_eq!((joined.bytes_per_s, joined.max_ns), (Some(1e9), Some(9.0)));
    assert_eq!((joined.first_ns, joined.cpu_ns), (Some(80_000_000), Some(2_000_000)));
}

#[test]
fn output_left_by_an_earlier_pass_fails_that_case_alone() {
    let results = results(&[("plain", 1000), ("forgetful", 1000)], 1000 * MS);
    assert_eq!((results[0].status, results[1].status), (Status::Ok, Status::Failed));
    assert_eq!((results[1].bytes_per_s, results[1].reason.as_deref()), (None, Some("stale")));
}

#[test]
fn a_stopped_case_has_no_result() {
    let log = Log { stop_after: Some(3), ..Default::default() };
    let log = measure(&[("plain", 1000)], 1000 * MS, &ScriptedClock::default(), log);
    assert_eq!((log.timed_turns.len(), log.results.len()), (3, 0));
}
