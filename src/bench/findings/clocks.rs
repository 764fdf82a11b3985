//! Which times to believe: `clocks-disagree`, `cold-first-transfer`, `too-short` and `noisy`.

use super::series::Run;
use super::timed::Timed;
use super::{finding, percent, times};
use crate::bench::findings::events::is_one_command;
use crate::bench::record::{CaseResult, median};
use crate::bench::suites::{self, Work, kernel, paths, transfer};
use crate::report::{Finding, Id};
use crate::units::{self, nanoseconds};

/// Two times this many times apart did not time the same work.
const FAR_APART: f64 = 3.0;

/// A busy machine's scheduler can add a slice or two between an event's end and the wall clock's.
const SCHEDULING_NS: f64 = 8e6;

/// Faster than any link, for a record that has no link ceiling.
const FASTEST_LINK: f64 = 128e9;

/// A gap below this is the cost of a call, or too small to mislead anyone.
const NOTICEABLE_NS: f64 = 1e6;

/// A kernel must run for this many launches before its rate is the memory's.
const LAUNCHES: f64 = 10.0;

/// What a launch is taken to cost where none was timed.
const USUAL_LAUNCH_NS: f64 = 100e3;

/// A case is noisy if the middle half of its samples spans more than this share of the median.
const NOISY_SPREAD: f64 = 0.2;

/// Some case is noisy in any run. With this share of them, the machine is.
const NOISY_MACHINE: f64 = 0.25;

pub fn findings(run: &Run) -> Vec<Finding> {
    [clocks_disagree, cold_first, too_short].into_iter().filter_map(|rule| rule(run)).collect()
}

fn most<'a>(cases: impl Iterator<Item = (Timed<'a>, f64)>) -> Option<(Timed<'a>, f64)> {
    cases.max_by(|a, b| a.1.total_cmp(&b.1))
}

/// An event of 0 ns is `events-unusable`'s.
fn clocks_disagree(run: &Run) -> Option<Finding> {
    let link = run.record.ceilings.link_bytes_per_s;
    let event_rate = |case: &Timed, event_ns: f64| case.key.bytes as f64 * 1e9 / event_ns;
    let whole = run.suite(&transfer::NAMES).filter(|case| is_one_command(case.result));
    let gaps = whole.filter_map(|case| {
        let event_ns = case.result.event_ns.filter(|&ns| ns > 0)? as f64;
        let slowest_ns = *case.result.samples_ns.iter().max()? as f64;
        let is_impossible = event_rate(&case, event_ns) > link.unwrap_or(FASTEST_LINK);
        let least_gap_ns = if is_impossible { NOTICEABLE_NS } else { SCHEDULING_NS };
        let too_low = case.fastest_ns > (FAR_APART * event_ns).max(event_ns + least_gap_ns);
        let too_high = event_ns > (FAR_APART * slowest_ns).max(NOTICEABLE_NS);
        let apart = (case.median_ns / event_ns).max(event_ns / case.median_ns);
        (too_low || too_high).then_some((case, apart))
    });
    let (case, apart) = most(gaps)?;
    let event_ns = case.result.event_ns? as f64;
    let mut evidence = format!(
        "For the {}, the wall clock says {} ({}), but the event says {} ({}).",
        case.key.in_words(),
        nanoseconds(case.median_ns),
        units::rate(case.rate),
        nanoseconds(event_ns),
        units::rate(event_rate(&case, event_ns)),
    );
    if let Some(link) = link {
        evidence += &format!(
            " Even at its peak, the link needs {}.",
            nanoseconds(case.key.bytes as f64 * 1e9 / link)
        );
    }
    let summary = format!("OpenCL's event times and the wall clock differ by {}", times(apart));
    let remedy = "The event did not time this work. Read the wall clock before the call and after \
        clFinish, as socmem does for every rate.";
    Some(finding(Id::ClocksDisagree, true, summary, evidence, remedy.to_owned()))
}

fn cold_first(run: &Run) -> Option<Finding> {
    let cold = run.suite(&transfer::NAMES).filter_map(|case| {
        let first_ns = case.result.first_ns? as f64;
        let is_cold = first_ns > (FAR_APART * case.median_ns).max(case.median_ns + NOTICEABLE_NS);
        is_cold.then_some((case, first_ns / case.median_ns))
    });
    let (case, ratio) = most(cold)?;
    let [first, later] = [ratio * case.median_ns, case.median_ns].map(nanoseconds);
    let summary = format!("a first transfer takes {} as long as later ones", times(ratio));
    let evidence =
        format!("The {} takes {first} the first time, and then {later}.", case.key.in_words());
    let remedy = "The first one probably pays for allocation and page faults. Reuse your buffers, \
        and leave the first transfer out when you time them.";
    Some(finding(Id::ColdFirstTransfer, false, summary, evidence, remedy.to_owned()))
}

fn too_short(run: &Run) -> Option<Finding> {
    let launches = run.record.results.iter().filter(|result| result.key.is(kernel::Case::Launch));
    let launch_ns = median(launches.filter_map(CaseResult::median_ns));
    let least_ns = LAUNCHES * launch_ns.unwrap_or(USUAL_LAUNCH_NS);
    let short = run.largest.iter().filter(|case| {
        let on_device = suites::work_of(case.key) != Work::Cpu && !case.key.is_in(&paths::NAMES);
        case.result.samples_ns.len() == 1 || on_device && case.median_ns < least_ns
    });
    let case = short.min_by(|a, b| a.median_ns.total_cmp(&b.median_ns))?;
    let mut evidence = format!("The {} takes {}", case.key.in_words(), nanoseconds(case.median_ns));
    if case.result.samples_ns.len() == 1 {
        evidence += ", and was timed once";
    }
    evidence.push('.');
    evidence.extend(
        launch_ns.map(|ns| format!(" Launching an empty kernel takes {}.", nanoseconds(ns))),
    );
    let summary = "some cases end too soon to show their full rate".to_owned();
    let remedy = "Give a larger --size and more --time. In your own code, time work that lasts \
        hundreds of milliseconds.";
    Some(finding(Id::TooShort, false, summary, evidence, remedy.to_owned()))
}

/// The span of the middle half of the samples, as a share of the median.
pub fn spread(result: &CaseResult) -> Option<f64> {
    let (low, high) = result.middle_half_ns()?;
    Some((high - low) / result.median_ns()?)
}

pub fn is_noisy(result: &CaseResult) -> bool {
    spread(result).is_some_and(|spread| spread > NOISY_SPREAD)
}

pub fn noisy(run: &Run) -> Option<Finding> {
    let noisy = run.cases.iter().filter(|case| is_noisy(case.result));
    let count = noisy.clone().count();
    let (worst, spread) = most(noisy.filter_map(|case| Some((*case, spread(case.result)?))))?;
    let warns = count as f64 >= NOISY_MACHINE * run.cases.len() as f64;
    let summary = format!(
        "{count} of {} rates vary by more than {} from sample to sample",
        run.cases.len(),
        percent(NOISY_SPREAD)
    );
    let evidence = format!("The {} varies most, by {}.", worst.key.in_words(), percent(spread));
    let mut remedy = "Stop other work on this machine, and measure again.".to_owned();
    if run.record.host.governor.as_ref().is_some_and(|governor| governor != "performance") {
        remedy += " Hold the CPU's clock steady too; `socmem doctor` shows how.";
    }
    Some(finding(Id::Noisy, warns, summary, evidence, remedy))
}
