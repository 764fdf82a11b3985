//! Findings from a run, computed from its samples.
//!
//! A record may hold nothing but a few results, so every rule works with what is there. A rule
//! that calls something slow judges its fastest sample: other work only ever adds time.

mod alignment;
mod answer;
mod baseline;
mod best_path;
mod ceiling;
mod clocks;
mod contention;
mod cures;
mod driver;
mod in_cache;
mod kernels;
mod mapping;
mod need;
mod series;
mod timed;
mod transfer;
mod two_banks;
mod ways;

pub use ceiling::{above_ceiling, rate_ceilings};
pub use clocks::is_noisy;
pub use in_cache::InCache;
pub use kernels::gflops;

use std::cmp::Reverse;

use super::{events, overlap};
use crate::order::Order;
use crate::record::words::list;
use crate::record::{Finding, Record, Severity};
use series::Run;

/// Every finding that a run can give, causes before their effects.
pub(super) const RANKING: &[&str] = &[
    "need-unmet",
    "need-met",
    "zero-copy",
    "driver-version",
    "uncached-mapping",
    "write-combined-mapping",
    "memcpy-faults",
    "two-banks",
    "blocking-enqueue",
    "cpu-bound-transfer",
    "transfer-dominates",
    "events-unusable",
    "clocks-disagree",
    "above-ceiling",
    "best-path",
    "contention",
    "no-overlap",
    "local-memory",
    "channel-stall",
    "cold-first-transfer",
    "too-short",
    "noisy",
];

/// Replaces the record's run findings, keeps all others, and ranks them.
pub fn refresh(record: &mut Record) {
    let place = |finding: &Finding| RANKING.iter().position(|id| *id == finding.id);
    let fresh = from_record(record);
    record.findings.retain(|finding| place(finding).is_none());
    record.findings.extend(fresh);
    record
        .findings
        .order_by_key(|finding| (Reverse(finding.severity), place(finding).unwrap_or(usize::MAX)));
}

fn from_record(record: &Record) -> Vec<Finding> {
    let run = Run::of(record);
    let mappings = mapping::infer(&run);
    let races = ways::races(&run, &mappings);
    let mut findings = overlap::from_record(record);
    findings.extend(answer::finding(&run, &races, &mappings));
    findings.extend(need::findings(record, &InCache::of(record)));
    findings.extend(alignment::finding(record, &races));
    findings.extend(two_banks::finding(&run, &races));
    findings.extend(driver::version(record));
    findings.extend(events::from_record(record));
    findings.extend(best_path::finding(&run, &races, &mappings));
    findings.extend(kernels::findings(&run));
    findings.extend(contention::finding(&run));
    // An emulator's times are its own, so they name no cause.
    if !record.host.emulated {
        let cures =
            |slow: &[&mapping::Inferred]| cures::for_mappings(&run, slow, &mappings, &races);
        findings.extend(mapping::findings(&run, &mappings, cures));
        findings.extend(ceiling::finding(&run));
    }
    if !run.is_emulated() {
        findings.extend(transfer::findings(&run, &mappings, &races));
        findings.extend(clocks::findings(&run));
        findings.extend(clocks::noisy(&run));
    }
    findings
}

fn finding(id: &str, warns: bool, summary: String, evidence: String, remedy: String) -> Finding {
    let severity = if warns { Severity::Warning } else { Severity::Info };
    Finding { id: id.to_owned(), severity, summary, evidence, remedy }
}

/// `4.0x`, `50x`.
fn times(ratio: f64) -> String {
    format!("{ratio:.*}x", usize::from(ratio < 9.95))
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
