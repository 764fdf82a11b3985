//! The OpenCL calls and commands of a capture.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use crate::preload::capture::{Capture, Row, RowCounters, Timed};
use crate::profile::observed::{CallKind, CallTotal, Command, Gain, Observed};
use crate::profile::timeline::{Event, EventKind};

pub fn add(capture: &Capture, observed: &mut Observed) {
    let total = |(number, row, counters): (u32, &Row, &RowCounters)| {
        let name = row.name.text();
        let total = CallTotal {
            kind: CallKind::ALL.get(row.kind as usize).copied().unwrap_or_default(),
            name: if name.is_empty() { "(all the rest)".to_owned() } else { name },
            count: counters.count.load(Relaxed),
            bytes: counters.bytes.load(Relaxed),
            wall_ns: counters.wall_ns.load(Relaxed),
            device_ns: counters.device_ns.load(Relaxed),
            boosted: counters.boosted.load(Relaxed),
            boosted_bytes: counters.boosted_bytes.load(Relaxed),
            boostable_bytes: Some(counters.boostable_bytes.load(Relaxed)),
            failed: counters.failed.load(Relaxed),
        };
        (number, total)
    };
    let mut rows = Vec::from_iter(capture.rows.entries().map(total));
    rows.sort_by_key(|(_, call)| (call.kind as u8, call.name.clone()));
    let places: HashMap<u32, u32> = rows.iter().map(|row| row.0).zip(0..).collect();
    observed.calls = rows.into_iter().map(|(_, total)| total).collect();

    let command = |Timed { row, queue, bytes, call_ns, start_ns, end_ns, .. }| {
        let call = *places.get(&row)?;
        let kind = match observed.calls[call as usize].kind {
            CallKind::Write => EventKind::Write,
            CallKind::Read => EventKind::Read,
            CallKind::Kernel => EventKind::Kernel,
            _ => EventKind::Other,
        };
        let event = Event { kind, queue: Some(queue), start_ns, end_ns, call_ns: Some(call_ns) };
        Some(Command { event, call, bytes })
    };
    let commands = Vec::from_iter(capture.commands.kept().filter_map(command));
    observed.commands_left_out = capture.commands.seen().saturating_sub(commands.len() as u64);
    observed.commands = commands;
    observed.device_clock_lag_ns =
        Some(capture.device_clock_lag_ns.load(Relaxed)).filter(|&it| it != 0);
}

/// Altera's runtime copies inside whichever call comes next. So the bytes that went a faster way are
/// shared out among its writes and its reads.
pub fn add_gain(capture: &Capture, observed: &mut Observed) {
    let [alone_ns, taken_ns] =
        [&capture.opencl_alone_ns, &capture.opencl_taken_ns].map(|it| it.load(Relaxed));
    observed.opencl_gain =
        (alone_ns > 0).then_some(Gain { saved_ns: alone_ns.saturating_sub(taken_ns), taken_ns });
    for (kind, boosted) in
        [CallKind::Write, CallKind::Read].into_iter().zip(&capture.runtimes_boosted_bytes)
    {
        let share = (boosted.load(Relaxed) as f64
            / observed.total(&[kind], |it| it.bytes).max(1) as f64)
            .min(1.0);
        let part = |whole: u64| (whole as f64 * share).round() as u64;
        for call in observed.calls.iter_mut().filter(|it| it.kind == kind && share > 0.0) {
            (call.boosted, call.boosted_bytes) = (part(call.succeeded()), part(call.bytes));
            for site in observed
                .sites
                .iter_mut()
                .filter(|it| it.mapping.is_none() && it.access == call.name)
            {
                site.boosted = part(site.count.unwrap_or(0).saturating_sub(site.failed));
            }
        }
    }
}
