//! What `boost` gained, and what it left alone.

use crate::profile::findings::WORTHWHILE_SHARE;
use crate::profile::observed::{CallKind, Observed};
use crate::units::nanoseconds;

/// The first sentence of a boosted program's report.
pub fn answer(observed: &Observed) -> Option<String> {
    let run_ns = observed
        .program
        .as_ref()
        .filter(|_| observed.is_boosted && observed.fault.is_none())?
        .wall_ns;
    let boosted = observed.sites.iter().filter(|it| it.is_mostly_boosted());
    let has_boosted =
        boosted.clone().next().is_some() || observed.total(&CallKind::ALL, |it| it.boosted) > 0;
    Some(match observed.saved_ns() {
        Some(saved_ns) if saved_ns as f64 >= WORTHWHILE_SHARE / 5.0 * run_ns as f64 => {
            let taken_ns: f64 = boosted.filter(|it| it.saved_ns.is_some()).map(|it| it.busy_ns() as f64).sum();
            format!(
                "socmem saved about {}: the calls that it took ran {:.1} times as fast.",
                nanoseconds(saved_ns as f64),
                1.0 + saved_ns as f64 / taken_ns.max(1.0)
            )
        }
        None if has_boosted => "socmem took some calls, but did not time them the program's own way, so the gain is not known.".to_owned(),
        _ => "socmem made no call faster.".to_owned(),
    })
}

/// A sentence for each kind of call that was left alone, if it took a notable share of the run.
pub fn passed_on(observed: &Observed) -> Vec<String> {
    let notable = observed
        .passed_on()
        .into_iter()
        .filter(|it| observed.share_of_run(it.wall_ns) >= WORTHWHILE_SHARE);
    let sentence = |it: crate::profile::observed::PassedOn| {
        let calls = if it.count == 1 { "call" } else { "calls" };
        format!(
            "It left {} {calls} of {} alone ({}). {}",
            it.count,
            it.name,
            nanoseconds(it.wall_ns as f64),
            it.reason
        )
    };
    notable.take(3).map(sentence).collect()
}
