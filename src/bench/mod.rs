//! The benchmark: from a request to a record, and from that to findings and reports.

pub mod compare;
pub mod findings;
pub mod job;
pub mod measure;
pub mod plan;
pub mod record;
pub mod report;
pub mod stored;
pub mod suites;
pub mod worker;
