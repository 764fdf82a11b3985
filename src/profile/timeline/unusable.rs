//! `events-unusable`: the runtime's events last 0 ns, or end before they start.

use crate::profile::timeline::Event;
use crate::report::{Finding, Id, Severity};

pub fn from_table<'a>(events: impl Iterator<Item = &'a Event> + Clone) -> Option<Finding> {
    fault_in(events).map(finding)
}

pub fn fault_in<'a>(events: impl Iterator<Item = &'a Event> + Clone) -> Option<String> {
    let backwards = events.clone().filter(|event| event.end_ns < event.start_ns).count();
    let empty = events.clone().filter(|event| event.end_ns == event.start_ns).count();
    match events.count() {
        all if backwards > 0 => Some(format!("{backwards} of {all} events end before they start")),
        all if 2 * empty > all => Some(format!("{empty} of {all} events last 0 ns")),
        _ => None,
    }
}

pub fn finding(evidence: String) -> Finding {
    Finding {
        id: Id::EventsUnusable,
        severity: Severity::Warning,
        summary: "the event times cannot be true, so whether commands overlap is unknown".into(),
        evidence: evidence + ".",
        remedy: "Time your commands by the wall clock, around the call and clFinish. Every rate \
                 that socmem measures is taken that way, and still holds."
            .into(),
    }
}
