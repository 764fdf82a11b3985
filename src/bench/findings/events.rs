//! `events-unusable` in a run.

use crate::bench::record::{CaseResult, Record};
use crate::bench::suites::{kernel, local, transfer};
use crate::profile::timeline::unusable::{fault_in, finding};
use crate::report::Finding;
use crate::units::nanoseconds;

/// A coarse clock may give 0 ns to a command that is shorter than this.
const LONGEST_TICK_NS: f64 = 1e6;

pub fn from_record(record: &Record) -> Option<Finding> {
    let timed = || record.results.iter().filter_map(|it| Some((it, it.median_ns()?)));
    let in_table = || {
        let (longest, _) = longest(timed().filter(|(it, _)| !it.events.is_empty()))?;
        Some(format!("In the {}, {}", longest.key.in_words(), fault_in(longest.events.iter())?))
    };
    let in_case = || {
        let with_event = timed().filter(|(it, _)| it.event_ns.is_some() && is_one_command(it));
        let most_ns = longest(with_event.clone())?.1;
        let (case, ns) = longest(with_event.filter(|(it, _)| it.event_ns == Some(0)))?;
        let evidence = format!(
            "The {} takes {}, yet its event does not end after it starts",
            case.key.in_words(),
            nanoseconds(ns)
        );
        (ns >= most_ns.min(LONGEST_TICK_NS)).then_some(evidence)
    };
    in_table().or_else(in_case).map(finding)
}

/// Whether one event spans all of a case's work. `mapped` and `staged` also copy on the host.
pub fn is_one_command(result: &CaseResult) -> bool {
    use transfer::Method::{Mapped, Staged};
    let key = &result.key;
    key.is_in(&transfer::NAMES) && !key.is(Mapped) && !key.is(Staged)
        || key.is_in(&kernel::NAMES) && !key.is(kernel::Case::ReadWrite)
        || key.is_in(&local::NAMES)
}

fn longest<'a>(
    cases: impl Iterator<Item = (&'a CaseResult, f64)>,
) -> Option<(&'a CaseResult, f64)> {
    cases.max_by(|a, b| a.1.total_cmp(&b.1))
}
