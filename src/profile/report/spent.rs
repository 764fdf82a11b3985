//! Where a traced program's time went, in words and rows that the table and the page share.

use std::cmp::Reverse;

use nix::sys::signal::Signal;

use super::sites;
use crate::profile::observed::{CallKind, CallTotal, Observed};
use crate::report::grid::Grid;
use crate::units::{self, rate, size};

/// The answer leaves smaller shares to the rows.
const NOTABLE_SHARE: f64 = 0.1;

fn time(ns: u64) -> String {
    units::nanoseconds(ns as f64)
}

/// Calls on several threads can add up to more than the run.
fn share(ns: u64, observed: &Observed) -> Option<f64> {
    let in_calls_ns = observed.total(&CallKind::ALL, |call| call.wall_ns);
    Some(ns as f64 / observed.program.as_ref()?.wall_ns.max(in_calls_ns).max(1) as f64)
}

/// The report's first sentences. Another tool's trace does not show the program's time.
pub fn answer(observed: &Observed) -> Option<String> {
    let program = observed.program.as_ref()?;
    let ran = format!("{} ran for {}", program.name, time(program.wall_ns));
    if let Some(fault) = &observed.fault {
        return Some(format!("{ran}, and got a SIGBUS in {}.", fault.site.location()));
    }
    let on_mappings = sites::answer(observed);
    if observed.calls.is_empty() {
        return Some(match on_mappings {
            Some(spent) => format!("{ran}, and {spent}."),
            None if observed.mappings.is_empty() => {
                format!("{ran}, and used no device that socmem saw.")
            }
            None => format!(
                "{ran}. It mapped device memory, and spent no time on it that socmem could see."
            ),
        });
    }
    let (transferring_ns, waiting_ns) = observed.transferring_and_waiting_ns();
    let inside = |kind| observed.total(&[kind], |call| call.wall_ns);
    let mut parts = [
        (transferring_ns, "inside transfers"),
        (inside(CallKind::Kernel), "launching kernels"),
        (waiting_ns, "waiting for the device"),
        (inside(CallKind::Build), "building kernels"),
        (inside(CallKind::Other), "in other OpenCL calls"),
        (observed.own_ns()?, "in its own code"),
    ];
    parts.sort_by_key(|&(ns, _)| Reverse(ns));
    let shares = parts.iter().filter_map(|&(ns, words)| Some((share(ns, observed)?, words)));
    let notable =
        shares.enumerate().filter(|&(rank, (share, _))| rank == 0 || share >= NOTABLE_SHARE);
    let phrases = notable.map(|(_, (share, words))| format!("{:.0}% {words}", 100.0 * share));
    let mut answer = format!("{ran}: {}.", Vec::from_iter(phrases).join(", "));
    let kernel_ns = observed.total(&[CallKind::Kernel], |call| call.device_ns);
    let transfer_ns = observed.work_ns(CallTotal::is_transfer);
    if kernel_ns > transfer_ns && share(kernel_ns, observed)? >= NOTABLE_SHARE {
        answer += &format!(
            " Its kernels took {}, and its transfers only {}.",
            time(kernel_ns),
            time(transfer_ns)
        );
    }
    Some(answer + &on_mappings.map_or(String::new(), |spent| format!(" It {spent}.")))
}

/// What changes how the figures are to be read.
pub fn notices(observed: &Observed) -> Vec<String> {
    let mut notices = Vec::new();
    match observed.program.as_ref().map(|program| (program.signal, program.exit)) {
        Some((Some(_), _)) if observed.fault.is_some() => {
            notices.push("It died of that.".to_owned())
        }
        Some((Some(signal), _)) => {
            let name =
                Signal::try_from(signal).map_or(format!("signal {signal}"), |it| it.to_string());
            notices.push(format!("It died of {name}; this is its work so far."))
        }
        Some((None, exit)) if exit != 0 => notices.push(format!("It exited with status {exit}.")),
        _ => {}
    }
    if observed.machine.is_emulated() {
        notices.push("It ran under an emulator, so no time here is a board's.".to_owned());
    }
    if observed.is_boosted && !observed.calls.is_empty() {
        let boosted = observed.total(&CallKind::ALL, |call| call.boosted);
        let transfers = observed.total(&CallKind::TRANSFERS, CallTotal::succeeded);
        notices.push(format!("{boosted} of its {transfers} transfer calls went through socmem."));
    }
    notices
}

pub fn footnotes(observed: &Observed) -> Vec<String> {
    let mut notes = observed.notes.clone();
    let in_calls_ns = observed.total(&CallKind::ALL, |call| call.wall_ns);
    if observed.program.as_ref().is_some_and(|program| in_calls_ns > program.wall_ns) {
        notes.push(
            "Calls ran on several threads at once, so they add up to more than the run.".into(),
        );
    }
    if observed.commands_left_out > 0 {
        let left_out = observed.commands_left_out;
        notes.push(format!(
            "The timeline lacks the last {left_out} commands; the totals have them."
        ));
    }
    notes
}

/// All calls of one kind, as one.
pub fn sum_of(observed: &Observed, kind: CallKind) -> CallTotal {
    let total = |field: fn(&CallTotal) -> u64| observed.total(&[kind], field);
    CallTotal {
        kind,
        name: kind.name().to_owned(),
        count: total(|call| call.count),
        bytes: total(|call| call.bytes),
        wall_ns: total(|call| call.wall_ns),
        device_ns: total(|call| call.device_ns),
        boosted: total(|call| call.boosted),
        boosted_bytes: total(|call| call.boosted_bytes),
        boostable_bytes: None,
        failed: total(|call| call.failed),
    }
}

pub fn longest_kernel(observed: &Observed) -> Option<&CallTotal> {
    kernels(observed).max_by_key(|call| (call.device_ns, call.wall_ns))
}

/// A launch that failed is counted under the call's name, which is no kernel's.
fn kernels(observed: &Observed) -> impl Iterator<Item = &CallTotal> {
    observed.calls.iter().filter(|call| call.kind == CallKind::Kernel && call.succeeded() > 0)
}

/// A row for each kind of call, so that it stays short. The longest kernel is named.
pub fn by_kind(observed: &Observed) -> Grid {
    let kernels = kernels(observed).count();
    let row = |kind| {
        let name = match (kind, longest_kernel(observed)) {
            (CallKind::Kernel, Some(longest)) => {
                let more = if kernels > 1 { format!(" +{}", kernels - 1) } else { String::new() };
                format!("kernel {}{more}", shortened(&longest.name))
            }
            (CallKind::Other, _) => "other calls".to_owned(),
            _ => format!("{}s", kind.name()),
        };
        CallTotal { name, ..sum_of(observed, kind) }
    };
    grid(observed, CallKind::ALL.map(row).iter().filter(|row| row.count > 0), true)
}

pub fn by_name(observed: &Observed) -> Grid {
    let mut calls = Vec::from_iter(&observed.calls);
    calls.sort_by_key(|call| Reverse(call.wall_ns.max(call.device_ns)));
    grid(observed, calls.into_iter(), false)
}

/// Leaves a terminal room for every column.
fn shortened(name: &str) -> String {
    const LONGEST: usize = 16;
    match name.chars().count() > LONGEST {
        true => name.chars().take(LONGEST - 2).chain("..".chars()).collect(),
        false => name.to_owned(),
    }
}

fn grid<'a>(
    observed: &Observed,
    calls: impl Iterator<Item = &'a CallTotal>,
    is_whole_kind: bool,
) -> Grid {
    let cell = |value: u64, shown: &dyn Fn(u64) -> String| {
        if value == 0 { "-".into() } else { shown(value) }
    };
    let percent = |ns| share(ns, observed).map_or("-".into(), |it| format!("{:.0}%", 100.0 * it));
    let row = |call: &CallTotal| {
        // A buffer that is created with its data has no event, so the call's time counts.
        let is_part =
            |it: &CallTotal| it.kind == call.kind && (is_whole_kind || it.name == call.name);
        let creating_ns = observed.sum(|it| it.is_creation() && is_part(it), |it| it.wall_ns);
        let moving_ns = call.device_ns.saturating_add(creating_ns);
        let is_timed = call.device_ns > 0 || creating_ns > 0 && creating_ns == call.wall_ns;
        let moves_bytes = matches!(call.kind, CallKind::Write | CallKind::Read) && is_timed;
        let rate = |bytes| rate(bytes as f64 * 1e9 / moving_ns as f64);
        [
            call.name.clone(),
            cell(call.count, &|count| count.to_string()),
            cell(call.wall_ns, &time),
            if call.wall_ns == 0 && call.device_ns == 0 {
                "-".into()
            } else {
                percent(call.wall_ns)
            },
            cell(call.device_ns, &time),
            cell(call.bytes, &size),
            cell(if moves_bytes { call.bytes } else { 0 }, &rate),
        ]
    };
    let failures = |call: &CallTotal| {
        let name = "  of which failed".to_owned();
        (call.failed > 0)
            .then(|| row(&CallTotal { name, count: call.failed, ..CallTotal::default() }))
    };
    let mut rows =
        Vec::from_iter(calls.flat_map(|call| [Some(row(call)), failures(call)]).flatten());
    if let Some(wall_ns) = observed.own_ns() {
        rows.push(row(&CallTotal { name: "its own code".into(), wall_ns, ..CallTotal::default() }));
    }
    let headings =
        ["Where the time went", "calls", "on host", "share", "on device", "bytes", "rate"];
    let is_used = |&column: &usize| column == 0 || rows.iter().any(|row| row[column] != "-");
    let used = Vec::from_iter((0..headings.len()).filter(is_used));
    let all = std::iter::once(headings.map(String::from)).chain(rows);
    Grid(all.map(|row| used.iter().map(|&column| row[column].clone()).collect()).collect())
}
