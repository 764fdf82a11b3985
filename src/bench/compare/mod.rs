//! Two runs side by side: each case's ratio, its verdict, and what else differs.

mod formats;
mod interval;
mod sentences;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use interval::{Interval, WIDEST_NOISE};
use serde::Serialize;

use super::report::outline;
use crate::bench::record::{CaseKey, CaseResult, Record, State, Status, median};
use crate::report::Severity;

/// Runs differ by this factor even where all else agrees, so less is never called a change.
const LEAST_CHANGE: f64 = 1.1;
/// With no `--fail-below` under 100, a case is the same if it is shown to keep this share.
const USUAL_BAR: f64 = 0.8;

#[derive(Debug, thiserror::Error)]
#[error("A and B have no measured case in common; make B with --like A")]
pub struct NothingInCommon;

/// The gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Slower,
    Undecided,
    Faster,
    Same,
}

/// The fields that serialize are `compare`'s JSON.
#[derive(Serialize)]
pub struct Comparison<'a> {
    #[serde(skip)]
    runs: [&'a Record; 2],
    fail_below: Option<f64>,
    strict: bool,
    pub passed: bool,
    verdict: Verdict,
    /// B's rate over A's for the fixed work that takes turns with the cases, over the whole run.
    control_ratio: Option<f64>,
    machine_changed: bool,
    differences: Vec<Difference>,
    /// The slowest first.
    cases: Vec<Change<'a>>,
    /// Failed in B, or measured in A and asked of B in vain.
    failed_in_b: Vec<&'a CaseKey>,
    only_in_a: Vec<&'a CaseKey>,
    /// Those of `only_in_a` that B's request did not leave out.
    missing_in_b: Vec<&'a CaseKey>,
    only_in_b: Vec<&'a CaseKey>,
}

#[derive(Serialize)]
struct Difference {
    name: String,
    a: String,
    b: String,
}

#[derive(Clone, Serialize)]
struct Change<'a> {
    #[serde(flatten)]
    key: &'a CaseKey,
    a_ns: f64,
    b_ns: f64,
    /// B's rate over A's.
    ratio: f64,
    ratio_low: f64,
    ratio_high: f64,
    verdict: Verdict,
    #[serde(skip)]
    has_rate: bool,
    /// The factor by which noise alone could have moved this case.
    noise: f64,
    beyond_noise: bool,
    /// Under `--fail-below`, beyond noise.
    fails: bool,
}

impl<'a> Comparison<'a> {
    pub fn of(
        a: &'a Record,
        b: &'a Record,
        fail_below: Option<f64>,
        strict: bool,
    ) -> Result<Self, NothingInCommon> {
        let fail_below = fail_below.or(strict.then_some(100.0 * USUAL_BAR));
        let (in_a, in_b) = (measured(a), measured(b));
        let pairs: Vec<[&CaseResult; 2]> =
            in_a.iter().filter_map(|(key, &before)| Some([before, *in_b.get(key)?])).collect();
        let control_ratio = median(pairs.iter().filter_map(control_ratio_beside));
        let judge = |pair @ [a, b]: &[&'a CaseResult; 2]| {
            // Where the control moved only beside this case, so may the case have, for that cause.
            let moved = control_ratio_beside(pair).zip(control_ratio).map(|(here, all)| here / all);
            let interval = |cases| {
                Interval::of(&a.samples_ns, &b.samples_ns, cases).allowing_for(moved.unwrap_or(1.0))
            };
            Change::of(*pair, [1, pairs.len()].map(interval), fail_below.unwrap_or(0.0) / 100.0)
        };
        let mut cases: Vec<Change> = pairs.iter().filter_map(judge).collect();
        cases.sort_by(|a, b| a.ratio.total_cmp(&b.ratio));

        let lost = in_a.keys().copied().filter(|key| !in_b.contains_key(key));
        let (asked, was_tried) = (b.request.clone().unwrap_or_default(), was_tried(b));
        let (mut failed_in_b, only_in_a): (Vec<_>, Vec<_>) =
            lost.partition(|key| asked.covers(key) && was_tried(key));
        let failures = b.results.iter().filter(|it| it.status == Status::Failed).map(|it| &it.key);
        failed_in_b.extend(failures.filter(|key| !in_a.contains_key(key)));
        let missing_in_b = Vec::from_iter(only_in_a.iter().copied().filter(|it| asked.covers(it)));
        let has_lost = !failed_in_b.is_empty() || !missing_in_b.is_empty();
        if cases.is_empty() && !has_lost {
            return Err(NothingInCommon);
        }
        let verdicts =
            || cases.iter().map(|it| it.verdict).chain(has_lost.then_some(Verdict::Undecided));
        let is_worse = has_lost || cases.iter().any(|case| case.fails);
        let is_unsure = verdicts().any(|verdict| verdict == Verdict::Undecided);
        Ok(Self {
            runs: [a, b],
            fail_below,
            strict,
            passed: !(fail_below.is_some() && is_worse || strict && is_unsure),
            verdict: verdicts().min().unwrap_or(Verdict::Undecided),
            control_ratio,
            machine_changed: control_ratio.is_some_and(|it| it.max(it.recip()) > LEAST_CHANGE),
            differences: differences(a, b),
            cases,
            failed_in_b,
            only_in_a,
            missing_in_b,
            only_in_b: in_b.into_keys().filter(|key| !in_a.contains_key(key)).collect(),
        })
    }
}

impl<'a> Change<'a> {
    /// Any one case can raise a false alarm, so a change must show in the interval that allows for
    /// all. The whole is the same only if every case is, so there the case's own suffices.
    fn of([a, b]: [&'a CaseResult; 2], intervals: [Interval; 2], limit: f64) -> Option<Self> {
        let (a_ns, b_ns) = (a.median_ns()?, b.median_ns()?);
        let ratio = a_ns / b_ns;
        let [own, among_all] = intervals.map(|it| it.including(ratio));
        let is_beyond_any_noise = ratio.max(ratio.recip()) > WIDEST_NOISE;
        let Interval { low, high } = if is_beyond_any_noise { own } else { among_all };
        // A limit above 100% asks for a gain, which noise must not be able to hide.
        let fails = ratio < limit && high < limit.max(1.0);
        let bar = if limit > 0.0 && limit < 1.0 { limit } else { USUAL_BAR };
        let verdict = if high < 1.0 && (fails || ratio * LEAST_CHANGE < 1.0) {
            Verdict::Slower
        } else if low > 1.0 && ratio > LEAST_CHANGE {
            Verdict::Faster
        } else if own.low >= bar && own.high <= bar.min(USUAL_BAR).recip() {
            Verdict::Same
        } else {
            Verdict::Undecided
        };
        Some(Self {
            key: &a.key,
            a_ns,
            b_ns,
            ratio,
            ratio_low: own.low,
            ratio_high: own.high,
            verdict,
            has_rate: a.rate().is_some(),
            noise: if ratio < 1.0 { high / ratio } else { ratio / low }.max(LEAST_CHANGE),
            beyond_noise: matches!(verdict, Verdict::Slower | Verdict::Faster),
            fails,
        })
    }
}

fn control_ratio_beside(pair: &[&CaseResult; 2]) -> Option<f64> {
    let [a, b] = pair.map(|result| median(result.control_ns.iter().map(|&ns| ns.max(1) as f64)));
    Some(a? / b?)
}

/// Whether a case with no rate failed, was skipped with all of its suite on that memory, or is
/// missing from a run that was cut short.
fn was_tried(record: &Record) -> impl Fn(&&CaseKey) -> bool {
    let having = |status| record.results.iter().filter(move |it| it.status == status);
    let place = |key: &CaseKey| (key.suite.clone(), key.memory_label());
    let failed: HashSet<&CaseKey> = having(Status::Failed).map(|it| &it.key).collect();
    let [skipped, verified] = [Status::Skipped, Status::Ok]
        .map(|status| HashSet::<_>::from_iter(having(status).map(|it| place(&it.key))));
    move |key| {
        let is_gone = skipped.contains(&place(key)) && !verified.contains(&place(key));
        failed.contains(key) || is_gone || record.state != State::Done
    }
}

fn measured(record: &Record) -> BTreeMap<&CaseKey, &CaseResult> {
    let results = record.results.iter().filter(|result| result.median_ns().is_some());
    results.map(|result| (&result.key, result)).collect()
}

fn differences(a: &Record, b: &Record) -> Vec<Difference> {
    let mut facts: BTreeMap<(usize, String), [String; 2]> = BTreeMap::new();
    for (side, record) in [a, b].into_iter().enumerate() {
        let system = outline::system(record).into_iter().map(|(name, it)| (name.to_owned(), it));
        for (place, (name, value)) in (0..).zip(system).chain(setting(record)) {
            facts.entry((place, name)).or_default()[side] = value;
        }
    }
    let changed = facts.into_iter().filter(|(_, [a, b])| a != b);
    changed.map(|((_, name), [a, b])| Difference { name, a, b }).collect()
}

/// What a new device tree or driver changes: where the regions lie, and what is warned of.
fn setting(record: &Record) -> impl Iterator<Item = (usize, (String, String))> {
    let regions = record.memories.iter().filter_map(|memory| {
        let at = memory.physical_address.map(|at| format!(" at {at:#x}")).unwrap_or_default();
        Some((format!("region {}", memory.name), crate::units::size(memory.size_bytes?) + &at))
    });
    let warnings = record.findings.iter().filter(|finding| finding.severity > Severity::Info);
    let ids: BTreeSet<&str> = warnings.map(|finding| finding.id.name()).collect();
    let warnings = ("warnings".to_owned(), Vec::from_iter(ids).join(", "));
    regions.chain([warnings]).map(|fact| (usize::MAX, fact))
}
