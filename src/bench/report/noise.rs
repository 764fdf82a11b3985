//! Whether noise changes a run's answer. Only then do the table and the page speak of it.

use crate::bench::findings::is_noisy;
use crate::bench::record::{CaseResult, Record};
use crate::bench::suites::paths;
use crate::report::{Id, Severity};

pub const FINDING: Id = Id::Noisy;

/// Paths closer than this ratio tie anyway, so their order is no answer.
const TIE: f64 = 1.08;

/// `shown` holds the results of the report's tables.
pub fn changes_the_answer(record: &Record, shown: &[&CaseResult]) -> bool {
    let Some(finding) = record.findings.iter().find(|it| it.id == FINDING) else { return false };
    let jobs = Vec::from_iter(shown.iter().filter(|it| it.key.is_in(&paths::NAMES)));
    let has_needs = record.findings.iter().any(|it| matches!(it.id, Id::NeedMet | Id::NeedUnmet));
    // With no race to win, or with a need to meet, the rates themselves are the answer.
    let rates_are_in_doubt = finding.severity > Severity::Info && (jobs.len() < 2 || has_needs);
    rates_are_in_doubt || jobs.iter().any(|a| jobs.iter().any(|b| could_swap(a, b) == Some(true)))
}

/// Whether `winner` is called faster than `loser`, though the middle halves of their samples meet.
fn could_swap(winner: &CaseResult, loser: &CaseResult) -> Option<bool> {
    let (a, b) = (&winner.key, &loser.key);
    let are_rivals = (&a.case, &a.memory, &a.mapping) == (&b.case, &b.memory, &b.mapping);
    Some(
        are_rivals
            && (is_noisy(winner) || is_noisy(loser))
            && TIE * winner.median_ns()? < loser.median_ns()?
            && winner.middle_half_ns()?.1 >= loser.middle_half_ns()?.0,
    )
}
