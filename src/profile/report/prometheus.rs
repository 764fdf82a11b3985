//! A trace as Prometheus' metrics.

use std::collections::BTreeMap;

use crate::profile::observed::{CallTotal, DeviceMapping, Observed};
use crate::profile::timeline::Timeline;
use crate::report::prometheus::{gauge, labels, single};

pub fn trace(observed: &Observed, timeline: &Timeline) -> String {
    let per_call = |name, help, value: fn(&CallTotal) -> f64| {
        let series = |call: &CallTotal| {
            (labels(&[("kind", call.kind.name()), ("name", &call.name)]), value(call))
        };
        gauge(name, help, observed.calls.iter().map(series))
    };
    let per_device = |name, help, value: fn(&DeviceMapping) -> f64| {
        let mut sums = BTreeMap::<&str, f64>::new();
        observed.mappings.iter().for_each(|it| *sums.entry(&it.path).or_default() += value(it));
        gauge(name, help, sums.into_iter().map(|(path, sum)| (labels(&[("path", path)]), sum)))
    };
    let program = observed.program.as_ref();
    let emulated = f64::from(u8::from(observed.machine.is_emulated()));
    [
        trace_timeline(timeline),
        single(
            "trace_program_seconds",
            "The program's run.",
            program.map(|it| it.wall_ns as f64 / 1e9),
        ),
        single(
            "trace_program_exit_status",
            "128 + N after signal N.",
            program.map(|it| it.exit.into()),
        ),
        single(
            "trace_saved_seconds",
            "What boost saved, by its timings of both ways.",
            observed.gain().map(|it| it.saved_ns).map(|ns| ns as f64 / 1e9),
        ),
        single("trace_emulated", "1 if the times are an emulator's.", Some(emulated)),
        per_call("trace_calls", "Calls, by kind and name.", |it| it.count as f64),
        per_call("trace_boosted_calls", "Calls that took socmem's path.", |it| it.boosted as f64),
        per_call("trace_call_bytes", "What the calls moved or mapped.", |it| it.bytes as f64),
        per_call("trace_call_seconds", "Time inside the calls.", |it| it.wall_ns as f64 / 1e9),
        per_call("trace_device_seconds", "Time by the events.", |it| it.device_ns as f64 / 1e9),
        per_device("trace_mapping_seconds", "Time spent on a device's memory.", |it| {
            it.wall_ns as f64 / 1e9
        }),
        per_device("trace_mapping_read_bytes", "What calls read from it.", |it| {
            it.read_bytes as f64
        }),
        per_device("trace_mapping_written_bytes", "What calls wrote to it.", |it| {
            it.written_bytes as f64
        }),
    ]
    .concat()
}

fn trace_timeline(timeline: &Timeline) -> String {
    [
        ("trace_commands", "Commands in the trace.", timeline.commands as f64),
        ("trace_span_seconds", "First start to last end.", timeline.span_ns as f64 / 1e9),
        ("trace_overlap_ratio", "1 - time covered / sum of durations.", timeline.overlap_fraction),
        ("trace_ideal_seconds", "The span with full overlap.", timeline.ideal_ns as f64 / 1e9),
    ]
    .map(|(name, help, value)| single(name, help, Some(value)))
    .concat()
}
