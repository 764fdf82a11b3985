//! The findings on a user's own program, traced live or read from a file.

mod failed_calls;
mod fault;
mod hazards;
mod host_idle;
mod mappings;
mod no_overlap;
mod saving;
mod slow_transfer;
mod small_transfers;
#[cfg(test)]
mod tests;
mod transfer_fix;

use std::cmp::Reverse;

pub use saving::WORTHWHILE_SHARE;

use super::timeline::unusable;
use crate::profile::observed::Observed;
use crate::profile::timeline::Timeline;
use crate::report::Finding;

/// Warnings come first. A slow transfer leads them, since overlap could only hide it.
pub fn findings(observed: &Observed) -> Vec<Finding> {
    let timeline = Timeline::of(observed.events());
    let mut findings = Vec::from_iter(fault::finding(observed));
    findings.extend(hazards::findings(observed));
    findings.extend(failed_calls::finding(observed));
    // Advice on speed is of no use to a program that has died.
    if observed.fault.is_some() {
        return findings;
    }
    findings.extend(fault::slow_mending(observed));
    findings.extend(slow_transfer::finding(observed, &timeline));
    findings.extend(small_transfers::findings(observed, &timeline));
    findings.extend(mappings::findings(observed, &timeline));
    match unusable::from_table(observed.events()) {
        Some(unusable) => findings.push(unusable),
        None => {
            findings.extend(host_idle::finding(observed, &timeline));
            findings.extend(no_overlap::finding(observed, &timeline));
        }
    }
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings
}
