//! A run as Prometheus' metrics.

use std::time::UNIX_EPOCH;

use super::csv::status_name;
use crate::bench::record::{CaseKey, CaseResult, Param, Record, Status};
use crate::config::Mapping;
use crate::report::prometheus::{findings, gauge, labels, single};

pub fn record(record: &Record) -> String {
    let per_case = |name, help, value: &dyn Fn(&CaseResult) -> Option<f64>| {
        let series = |result: &CaseResult| Some((case_labels(&result.key), value(result)?));
        gauge(name, help, record.results.iter().filter_map(series))
    };
    let statuses = [Status::Ok, Status::Skipped, Status::Failed]
        .map(|status| (labels(&[("status", status_name(status))]), record.count(status) as f64));
    let ceilings = [
        ("memory", record.ceilings.memory_bytes_per_s),
        ("link", record.ceilings.link_bytes_per_s),
    ]
    .into_iter()
    .filter_map(|(of, rate)| Some((labels(&[("of", of)]), rate?)));
    [
        run(record),
        gauge("cases", "Cases of the run, by status.", statuses),
        findings(&record.findings),
        gauge("ceiling_bytes_per_second", "The limit of the memory or the link.", ceilings),
        per_case("bytes_per_second", "Payload over median wall time.", &CaseResult::rate),
        per_case("operation_seconds", "Median wall time of one operation.", &|result| {
            Some(result.median_ns()? / 1e9)
        }),
        per_case("flops", "Floating-point operations a second.", &|result| result.flops_per_s),
        per_case("operation_p50_seconds", "Half of single operations end within this.", &|it| {
            Some(it.p50_ns? / 1e9)
        }),
        per_case("operation_p99_seconds", "99% of single operations end within this.", &|it| {
            Some(it.p99_ns? / 1e9)
        }),
        per_case("operation_max_seconds", "The longest single operation.", &|it| {
            Some(it.max_ns? / 1e9)
        }),
        per_case("clock_read_seconds", "What reading the clock costs.", &|it| {
            Some(it.clock_ns? / 1e9)
        }),
    ]
    .concat()
}

fn run(record: &Record) -> String {
    let Record { host, device, .. } = record;
    let machine = labels(&[
        ("version", &record.version),
        ("board", host.board.as_deref().unwrap_or_default()),
        ("cpu", &host.cpu),
        ("kernel", &host.kernel),
        ("libc", &host.libc),
        ("device", device.as_ref().map_or("", |device| &device.name)),
        ("platform", device.as_ref().map_or("", |device| &device.platform)),
        ("emulated", &host.emulated.to_string()),
    ]);
    let names = labels(&[
        ("host", host.name.as_deref().unwrap_or_default()),
        ("label", record.label.as_deref().unwrap_or_default()),
    ]);
    let names = (names != "{}").then_some((names, 1.0));
    let started = humantime::parse_rfc3339_weak(&record.started)
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
        .map(|since| since.as_secs_f64());
    let succeeded = f64::from(u8::from(record.succeeded()));
    [
        gauge("info", "What was measured on.", [(machine, 1.0)]),
        gauge("run_info", "The host's name, and the run's label.", names),
        single("run_success", "1 if the run ended with nothing failed.", Some(succeeded)),
        single("run_id", "The daemon's number for the run.", record.id.map(|id| id as f64)),
        single("run_start_time_seconds", "When the run began, in Unix time.", started),
        single("run_duration_seconds", "How long it took.", Some(record.elapsed_ns as f64 / 1e9)),
    ]
    .concat()
}

pub fn case_labels(key: &CaseKey) -> String {
    let bytes = key.bytes.to_string();
    let params = Param::ALL.map(|it| (it.name(), key.param(it).map(|value| value.to_string())));
    let mut pairs = vec![
        ("suite", key.suite.as_str()),
        ("case", &key.case),
        ("memory", &key.memory),
        ("mapping", key.mapping.map_or("", Mapping::name)),
        ("method", &key.method),
        ("bytes", &bytes),
    ];
    pairs.extend(params.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))));
    labels(&pairs)
}
