//! The median, the 99th percentile and the longest time of an operation, less the clock's cost.
//!
//! The tail is of single operations. Reading the clock can cost more than one of them, so the
//! median of a short operation is taken from runs that are long beside the clock.

use std::time::Duration;

use crate::bench::measure::{Clock, Fault, SystemClock};
use crate::bench::record::CaseResult;
use crate::copy;

const FOR_SINGLES: Duration = Duration::from_millis(20);
const FOR_RUNS: Duration = Duration::from_millis(4);
/// What `observe` takes, unless the operation is slow.
pub const USUAL_TIME: Duration = FOR_SINGLES.saturating_add(FOR_RUNS);
/// A slow operation gets up to this long to reach `LEAST_TIMINGS`.
const PATIENCE: Duration = Duration::from_millis(250);
/// With fewer, the 99th percentile is the maximum.
const LEAST_TIMINGS: usize = 100;
const MOST_TIMINGS: usize = 100_000;
/// A run lasts this many readings of the clock, and many steps even of a 24 MHz counter.
const READINGS_PER_RUN: u64 = 50;
const SHORTEST_RUN_NS: u64 = 2000;
/// A kernel without high-resolution timers cannot time one operation.
const COARSEST_GRAIN: Duration = Duration::from_micros(1);

/// Does that many operations.
type Repeat<'a> = &'a mut dyn FnMut(u64) -> Result<(), Fault>;

/// Each list is sorted, and its times include one reading of the clock.
#[derive(Default)]
pub struct Tail {
    clock_ns: u64,
    singles_ns: Vec<u64>,
    run_length: u64,
    runs_ns: Vec<u64>,
}

impl Tail {
    /// Adds to what it has seen.
    pub fn observe(&mut self, repeat: Repeat) -> Result<(), Fault> {
        self.observe_by(&SystemClock, repeat)
    }

    fn observe_by(&mut self, clock: &dyn Clock, repeat: Repeat) -> Result<(), Fault> {
        if clock.grain() > COARSEST_GRAIN {
            return Ok(());
        }
        time(clock, FOR_SINGLES, &mut || repeat(1), &mut self.singles_ns)?;
        if self.run_length == 0 {
            let mut empty_ns = Vec::new();
            time(clock, Duration::ZERO, &mut || Ok(()), &mut empty_ns)?;
            self.clock_ns = percentile(&empty_ns, 50);
            let run_ns = SHORTEST_RUN_NS.max(READINGS_PER_RUN * self.clock_ns);
            self.run_length = run_ns.div_ceil(self.net_ns(&self.singles_ns, 50).max(1));
        }
        if self.run_length > 1 {
            time(clock, FOR_RUNS, &mut || repeat(self.run_length), &mut self.runs_ns)?;
        }
        Ok(())
    }

    pub fn describe(&self, result: &mut CaseResult) {
        if self.singles_ns.is_empty() {
            result.p50_ns = result.median_ns();
            return;
        }
        let runs_ns = if self.run_length > 1 { &self.runs_ns } else { &self.singles_ns };
        let p50_ns = (self.net_ns(runs_ns, 50) * 100 / self.run_length) as f64 / 100.0;
        // A very short operation can hide in the reading of the clock.
        let single_ns = |percent| p50_ns.max(self.net_ns(&self.singles_ns, percent) as f64);
        result.p50_ns = Some(p50_ns);
        result.p99_ns = Some(single_ns(99));
        result.max_ns = Some(single_ns(100));
        result.clock_ns = Some(self.clock_ns as f64);
    }

    fn net_ns(&self, sorted_ns: &[u64], percent: usize) -> u64 {
        percentile(sorted_ns, percent).saturating_sub(self.clock_ns)
    }
}

/// By nearest rank, so it is a time that was seen.
fn percentile(sorted: &[u64], percent: usize) -> u64 {
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

/// Times `work` again and again for about `span`, and adds the times to `sorted_ns`.
fn time(
    clock: &dyn Clock,
    span: Duration,
    work: &mut dyn FnMut() -> Result<(), Fault>,
    sorted_ns: &mut Vec<u64>,
) -> Result<(), Fault> {
    let first = clock.wall();
    for count in 1..=MOST_TIMINGS {
        // The barriers keep a load between the two readings.
        let start = clock.wall();
        copy::read_barrier();
        work()?;
        copy::read_barrier();
        let end = clock.wall();
        sorted_ns.push((end - start).as_nanos() as u64);
        if end - first >= if count < LEAST_TIMINGS { PATIENCE } else { span } {
            break;
        }
    }
    sorted_ns.sort_unstable();
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Each reading takes 1 us, as on a Cortex-A9.
    struct Scripted {
        now_ns: Cell<u64>,
        grain: Duration,
    }

    impl Clock for Scripted {
        fn wall(&self) -> Duration {
            Duration::from_nanos(self.now_ns.replace(self.now_ns.get() + 1000))
        }

        fn cpu(&self) -> Duration {
            Duration::ZERO
        }

        fn grain(&self) -> Duration {
            self.grain
        }
    }

    /// The p50, p99, maximum and clock's cost where operation `n` takes `cost_ns(n)`, and the
    /// time that it took to find them.
    fn figures(grain_ns: u64, cost_ns: fn(u64) -> u64) -> ([Option<f64>; 4], Duration) {
        let clock = Scripted { now_ns: Cell::new(0), grain: Duration::from_nanos(grain_ns) };
        let (mut tail, mut done) = (Tail::default(), 0);
        let mut repeat = |count| {
            clock.now_ns.set(clock.now_ns.get() + (done..done + count).map(cost_ns).sum::<u64>());
            done += count;
            Ok(())
        };
        tail.observe_by(&clock, &mut repeat).unwrap();
        let mut result = CaseResult { samples_ns: vec![7], ..CaseResult::default() };
        tail.describe(&mut result);
        ([result.p50_ns, result.p99_ns, result.max_ns, result.clock_ns], clock.wall())
    }

    #[test]
    fn the_tail_is_of_single_operations_and_no_figure_includes_the_clock() {
        let cost_ns = |n| match n {
            777 => 90_000,
            _ if n % 50 == 0 => 600,
            _ => 100,
        };
        // A run of 500 holds ten of the slower operations.
        assert_eq!(figures(1, cost_ns).0, [110.0, 600.0, 90_000.0, 1000.0].map(Some));
    }

    #[test]
    fn a_long_operation_has_the_median_of_single_ones() {
        let cost_ns = |n| if n % 10 == 0 { 900_000 } else { 100_000 };
        assert_eq!(figures(1, cost_ns).0, [100e3, 900e3, 900e3, 1000.0].map(Some));
    }

    #[test]
    fn a_very_slow_operation_is_timed_fewer_times() {
        let (figures, taken) = figures(1, |_| 100_000_000);
        assert_eq!((figures[0], taken.as_millis()), (Some(100e6), 300));
    }

    #[test]
    fn a_coarse_clock_gives_the_median_sample_and_no_tail() {
        assert_eq!(figures(10_000_000, |_| 100).0, [Some(7.0), None, None, None]);
    }
}
