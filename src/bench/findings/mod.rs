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
mod driver;
mod events;
mod fixes;
mod in_cache;
mod kernels;
mod mapping;
mod need;
mod overlap;
mod series;
mod setup;
mod timed;
mod transfer;
mod two_banks;
mod ways;

use std::cmp::Reverse;

pub use ceiling::{above_ceiling, rate_ceilings};
pub use clocks::is_noisy;
pub use in_cache::InCache;
pub use kernels::gflops;
use series::Run;
pub use setup::of_setup;

use crate::bench::record::Record;
use crate::report::{Finding, Id, Severity, list};

/// Replaces the record's run findings, keeps all others, and ranks them.
pub fn refresh(record: &mut Record) {
    let fresh = from_record(record);
    record.findings.retain(|finding| !finding.id.is_from_results());
    record.findings.extend(fresh);
    let place = |id: Id| if id.is_from_results() { id } else { Id::MemoryLayout };
    record.findings.sort_by_key(|finding| (Reverse(finding.severity), place(finding.id)));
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
        let fixes =
            |slow: &[&mapping::Inferred]| fixes::for_mappings(&run, slow, &mappings, &races);
        findings.extend(mapping::findings(&run, &mappings, fixes));
        findings.extend(ceiling::finding(&run));
    }
    if !run.is_emulated() {
        findings.extend(transfer::findings(&run, &mappings, &races));
        findings.extend(clocks::findings(&run));
        findings.extend(clocks::noisy(&run));
    }
    findings
}

fn finding(id: Id, warns: bool, summary: String, evidence: String, remedy: String) -> Finding {
    let severity = if warns { Severity::Warning } else { Severity::Info };
    Finding { id, severity, summary, evidence, remedy }
}

/// `4.0x`, `50x`.
fn times(ratio: f64) -> String {
    format!("{ratio:.*}x", usize::from(ratio < 9.95))
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
