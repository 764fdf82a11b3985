//! Sums a case's samples up into its result.

use std::time::Duration;

use super::watch::{Details, nanoseconds};
use crate::bench::record::{CaseKey, CaseResult, Verifier, median};

/// One timed batch.
pub struct Sample {
    pub count: u64,
    pub wall: Duration,
    pub cpu: Duration,
    pub details: Details,
}

impl Sample {
    pub fn wall_ns(&self) -> u64 {
        self.each(self.wall).max(1)
    }

    fn each(&self, total: Duration) -> u64 {
        (nanoseconds(total) + self.count / 2) / self.count
    }
}

pub fn sum_up(key: CaseKey, first_ns: u64, samples: &[Sample], verifier: Verifier) -> CaseResult {
    let middle = |value: &dyn Fn(&Sample) -> Option<u64>| {
        median(samples.iter().filter_map(value).map(|ns| ns as f64)).map(|ns| ns.round() as u64)
    };
    let median_ns = middle(&|sample| Some(sample.wall_ns())).unwrap_or(0);
    let typical = samples.iter().min_by_key(|sample| sample.wall_ns().abs_diff(median_ns));
    let stages = typical.iter().flat_map(|sample| &sample.details.stages_ns).enumerate();
    let stages_ns = stages.filter_map(|(n, (name, _))| {
        Some((name.to_string(), middle(&|sample| Some(sample.details.stages_ns.get(n)?.1))?))
    });
    CaseResult {
        key,
        verified_by: Some(verifier),
        samples_ns: samples.iter().map(Sample::wall_ns).collect(),
        batch: samples.last().map(|sample| sample.count),
        first_ns: Some(first_ns),
        cpu_ns: middle(&|sample| Some(sample.each(sample.cpu))),
        event_ns: middle(&|sample| sample.details.event_ns),
        call_ns: middle(&|sample| sample.details.call_ns),
        stages_ns: stages_ns.collect(),
        events: typical.map(|sample| sample.details.events.clone()).unwrap_or_default(),
        ..CaseResult::default()
    }
}

/// One result from all of a case's rounds. What a suite adds to a result cannot be averaged, so
/// that is the most typical round's.
pub fn join_rounds(rounds: &[CaseResult]) -> Option<CaseResult> {
    let all =
        |times: fn(&CaseResult) -> &Vec<u64>| rounds.iter().flat_map(times).copied().collect();
    let samples_ns: Vec<u64> = all(|round| &round.samples_ns);
    let median_ns = median(samples_ns.iter().map(|&ns| ns as f64))?;
    let distance = |round: &&CaseResult| (round.median_ns().unwrap_or(0.0) - median_ns).abs();
    let typical = rounds.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    let scale = typical.median_ns()? / median_ns;
    let joined = CaseResult {
        samples_ns,
        control_ns: all(|round| &round.control_ns),
        first_ns: rounds[0].first_ns,
        cpu_ns: typical.cpu_ns.map(|ns| (ns as f64 / scale).round() as u64),
        flops_per_s: typical.flops_per_s.map(|flops| flops * scale),
        p50_ns: median(rounds.iter().filter_map(|round| round.p50_ns)),
        p99_ns: median(rounds.iter().filter_map(|round| round.p99_ns)),
        max_ns: rounds.iter().filter_map(|round| round.max_ns).reduce(f64::max),
        ..typical.clone()
    };
    Some(CaseResult { bytes_per_s: joined.rate().map(f64::round), ..joined })
}
