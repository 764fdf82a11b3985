//! A run as a sheet, with a row for each case.

use crate::bench::record::{CaseKey, CaseResult, Metric, Param, Record, Status, Verifier};
use crate::config::Mapping;
use crate::report::csv::{Cell, number, sheet, text};

pub const STAGES: [&str; 5] = ["produce", "to_device", "compute", "from_device", "consume"];

pub fn record(record: &Record) -> String {
    sheet(&record.results, &CaseResult::default(), |result| {
        let mut row = key_cells(&result.key);
        row.extend(result_cells(result));
        row.extend([
            number("run", record.id),
            text("started", &record.started),
            text("board", record.host.board.as_deref().unwrap_or_default()),
            text("cpu", &record.host.cpu),
            text("kernel", &record.host.kernel),
            text("device", record.device.as_ref().map_or("", |device| &device.name)),
            number("emulated", Some(record.host.emulated)),
        ]);
        // Later columns go last, so that a sheet which counts columns keeps working.
        row.extend([
            load_cell(&result.key),
            text("metric", metric_name(result.metric())),
            number("p50_ns", result.p50_ns),
            number("p99_ns", result.p99_ns),
            number("clock_ns", result.clock_ns),
            text("host", record.host.name.as_deref().unwrap_or_default()),
            text("label", record.label.as_deref().unwrap_or_default()),
        ]);
        row
    })
}

pub fn load_cell(key: &CaseKey) -> Cell {
    number(Param::Load.name(), key.param(Param::Load))
}

/// All but `load_cell`.
pub fn key_cells(key: &CaseKey) -> Vec<Cell> {
    let mut cells = vec![
        text("suite", &key.suite),
        text("case", &key.case),
        text("memory", &key.memory),
        text("mapping", key.mapping.map_or("", Mapping::name)),
        text("method", &key.method),
    ];
    let params = Param::ALL.into_iter().filter(|param| !matches!(param, Param::Load));
    cells.extend(params.map(|param| number(param.name(), key.param(param))));
    cells.push(number("bytes", Some(key.bytes)));
    cells
}

fn result_cells(result: &CaseResult) -> Vec<Cell> {
    let verifier = result.verified_by.map(|verifier| match verifier {
        Verifier::Host => "host",
        Verifier::Device => "device",
    });
    let mut cells = vec![
        text("status", status_name(result.status)),
        number("bytes_per_s", result.rate().map(f64::round)),
        number("flops_per_s", result.flops_per_s.map(f64::round)),
        number("median_ns", result.median_ns().map(f64::round)),
        number("min_ns", result.samples_ns.iter().min()),
        number("max_ns", result.max_ns.or(result.samples_ns.iter().max().map(|&ns| ns as f64))),
        number("samples", Some(result.samples_ns.len())),
        number("first_ns", result.first_ns),
        number("cpu_ns", result.cpu_ns),
        number("event_ns", result.event_ns),
        number("call_ns", result.call_ns),
    ];
    cells.extend(STAGES.map(|stage| number(&format!("{stage}_ns"), result.stages_ns.get(stage))));
    cells.extend([
        number("in_cache", Some(result.in_cache)),
        text("verified_by", verifier.unwrap_or_default()),
        text("routine", result.routine.as_deref().unwrap_or_default()),
        text("reason", result.reason.as_deref().unwrap_or_default()),
    ]);
    cells
}

fn metric_name(metric: Metric) -> &'static str {
    match metric {
        Metric::Rate => "rate",
        Metric::Time => "time",
        Metric::Flops => "flops",
        Metric::Unknown => "",
    }
}

pub fn status_name(status: Status) -> &'static str {
    match status {
        Status::Ok => "ok",
        Status::Skipped => "skipped",
        Status::Failed => "failed",
    }
}
