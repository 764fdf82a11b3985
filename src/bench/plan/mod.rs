//! A request, and the pure function from it and the probe to cases.

mod batch;
mod like;
mod request;
mod selection;
mod sizes;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::time::Duration;

pub use batch::Batch;
pub use request::{LONGEST_RUN, Request, RequestError};
pub use selection::access_of;
use sizes::Reach;
pub use sizes::SMALLEST;
pub use survey::{Survey, Surveyed};

use crate::bench::record::CaseResult;
use crate::bench::suites::Suite;

/// The limit of a run that names no time, however slow its memory.
pub const DEFAULT_TIME: Duration = Duration::from_secs(50);
/// What the default suites aim for on a fast machine.
const DEFAULT_SUITES_S: f64 = 8.0;
/// What each further suite aims for.
const FURTHER_SUITE_S: f64 = 6.0;
/// The estimates are rough, so default sizes are planned into this share of the time.
const PLANNED_SHARE: f64 = 0.75;

#[derive(Default)]
pub struct Plan {
    /// In the order to run them.
    pub batches: Vec<Batch>,
    /// The cases that cannot run.
    pub settled: Vec<CaseResult>,
    pub notes: Vec<String>,
    /// How long the batches should take. What the first round leaves over buys more of them.
    pub aim: Duration,
}

/// `time_left` is what the probe has left of the run's limit.
pub fn plan(request: &Request, survey: &Survey, time_left: Duration) -> Plan {
    let mut plan = Plan::default();
    // A longer limit only lets a run finish that was asked for certain cases.
    let usable_s =
        PLANNED_SHARE * time_left.min(request.time.unwrap_or(DEFAULT_TIME)).as_secs_f64();
    plan.aim = Duration::from_secs_f64(usable_s);
    match &request.like {
        Some(earlier) => plan.batches = like::batches(earlier, survey),
        None => add_batches(&mut plan, request, survey, usable_s),
    }
    plan.settled = plan.batches.iter_mut().flat_map(Batch::settle).collect();
    let mut seen = HashSet::new();
    plan.settled.retain(|result| seen.insert(result.key.clone()));
    put_in_order(&mut plan.batches);
    let left_out = request.like.as_ref().map(|earlier| like::left_out(earlier, &plan));
    plan.settled.extend(left_out.into_iter().flatten());
    plan
}

fn add_batches(plan: &mut Plan, request: &Request, survey: &Survey, usable_s: f64) {
    let asked = &request.selection;
    // The default suites are compared with each other, so they share their sizes.
    let (defaults, others): (Vec<_>, Vec<_>) =
        asked.chosen_suites().partition(|suite| suite.is_default);
    let pools: Vec<_> = [&defaults[..]]
        .into_iter()
        .chain(others.chunks(1))
        .filter(|pool| !pool.is_empty())
        .collect();
    let (mut left_s, mut aim_s) = (usable_s, 0.0);
    for (done, suites) in pools.iter().enumerate() {
        // The default suites' sizes must not depend on what else runs, so they come first.
        let has_first_call = suites[0].is_default && request.time.is_none();
        let limit_s = if has_first_call { left_s } else { left_s / (pools.len() - done) as f64 };
        let usual_s = if suites[0].is_default { DEFAULT_SUITES_S } else { FURTHER_SUITE_S };
        let comfortable_s = if request.time.is_some() { limit_s } else { usual_s.min(limit_s) };
        let reach =
            if has_first_call { Reach::Repeatable(limit_s) } else { Reach::Within(comfortable_s) };
        let batches = match asked.named_sizes() {
            None => sizes::batches(survey, suites, reach, &mut plan.notes),
            Some(sizes) => named_sizes(survey, suites, sizes),
        };
        left_s -= least_s(&batches);
        aim_s += if asked.named_sizes().is_none() {
            comfortable_s.max(1.15 * least_s(&batches))
        } else {
            usable_s
        };
        plan.batches.extend(batches);
    }
    let for_needs = Vec::from_iter(asked.chosen_suites().filter(|it| selection::answers_needs(it)));
    plan.batches.extend(named_sizes(survey, &for_needs, &asked.need_sizes()));
    plan.aim = Duration::from_secs_f64(aim_s.min(usable_s));
}

fn least_s(batches: &[Batch]) -> f64 {
    batches.iter().map(Batch::least_s).sum()
}

fn named_sizes(survey: &Survey, suites: &[&'static Suite], sizes: &[u64]) -> Vec<Batch> {
    let mut batches = Vec::new();
    for &suite in suites {
        for memory in &survey.memories {
            let at = |&bytes: &u64| Batch::new(survey, suite, memory, (bytes, true));
            batches.extend(sizes.iter().map(at));
        }
    }
    batches
}

/// Small sizes go first, so that a run which is cut short loses only large ones. OpenCL goes after
/// the rest, so that a runtime which hangs cannot use up their time. A cached mapping that nothing
/// can sync goes last of all, so that a line which it leaves dirty lands on no other case.
fn put_in_order(batches: &mut Vec<Batch>) {
    batches.sort_by_key(|Batch { suite, memory, bytes, .. }| {
        (memory.stale_for_device, !suite.is_default, memory.kind.is_opencl(), *bytes)
    });
    // Of a case that is listed twice, the last stays: `cpu` with the paths that it races.
    let mut seen = HashSet::new();
    for batch in batches.iter_mut().rev() {
        batch.cases.retain(|case| seen.insert(case.key.clone()));
    }
    batches.retain(|batch| !batch.cases.is_empty());
}
