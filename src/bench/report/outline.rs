//! The sentences around a report's figures: what ran where, what went wrong, what was left out.

use std::collections::{BTreeMap, BTreeSet};

use super::matrix::Matrices;
use super::noise;
use crate::bench::record::words::memory_in_words;
use crate::bench::record::{CaseResult, MemoryKind, Record, State, Status, Verifier};
use crate::report::{Finding, Id};
use crate::units;

/// Further reasons to fail or skip are counted, and left to the CSV report.
const MOST_REASONS: usize = 5;

/// The findings that a report opens with, in their order.
const ANSWERS: [Id; 4] = [Id::NeedUnmet, Id::NeedMet, Id::ZeroCopy, Id::BestPath];

pub fn answers_and_rest<'a>(
    record: &'a Record,
    matrices: &Matrices,
) -> (Vec<&'a Finding>, Vec<&'a Finding>) {
    let place = |finding: &&Finding| ANSWERS.iter().position(|id| *id == finding.id);
    let shown =
        record.findings.iter().filter(|it| it.id != noise::FINDING || matrices.noise_matters);
    let (mut answers, rest): (Vec<_>, _) = shown.partition(|it| place(it).is_some());
    answers.sort_by_key(place);
    (answers, rest)
}

/// Like `socmem run 7 on lab-3 (Socrates II)`.
pub fn title(record: &Record) -> String {
    let run = record.id.map(|id| format!(" run {id}")).unwrap_or_default();
    let name = record.host.name.as_deref().unwrap_or_default();
    match (name, record.host.board.as_deref().unwrap_or(&record.host.cpu)) {
        ("", "") => format!("socmem{run}"),
        ("", only) | (only, "") => format!("socmem{run} on {only}"),
        (name, machine) => format!("socmem{run} on {name} ({machine})"),
    }
}

/// Like `Started 2026-01-01 09:00:00 UTC. Label: nightly`, or as much of that as is known.
pub fn date_and_label(record: &Record) -> String {
    let date = match record.started.strip_suffix('Z').and_then(|it| it.split_once('T')) {
        Some((day, time)) => format!("{day} {} UTC", time.split('.').next().unwrap_or(time)),
        None => record.started.clone(),
    };
    let mut parts = Vec::from_iter((!date.is_empty()).then(|| format!("Started {date}.")));
    parts.extend(record.label.iter().map(|label| format!("Label: {label}")));
    parts.join(" ")
}

/// Like `164 cases verified, 0 failed, 28.0 s`.
pub fn tally(record: &Record) -> String {
    let (ok, failed) = (record.count(Status::Ok), record.count(Status::Failed));
    // A sync has no output, and a region that is only read holds unknown data.
    let verified = record
        .results
        .iter()
        .filter(|it| it.status == Status::Ok && it.verified_by.is_some())
        .count();
    let mut tally = match verified == ok {
        true => format!("{} verified, {failed} failed", cases(ok)),
        false => format!("{} measured, {verified} of them verified, {failed} failed", cases(ok)),
    };
    if record.elapsed_ns > 0 {
        tally += &format!(", {}", units::nanoseconds(record.elapsed_ns as f64));
    }
    tally
}

pub fn cases(count: usize) -> String {
    format!("{count} case{}", if count == 1 { "" } else { "s" })
}

/// What was measured on, as names and values. `compare` lists those that differ.
pub fn system(record: &Record) -> Vec<(&'static str, String)> {
    let Record { host, ceilings, .. } = record;
    let device = record.device.clone().unwrap_or_default();
    let rate = |rate: Option<f64>| rate.map(units::rate).unwrap_or_default();
    let yes = |flag| if flag { "yes" } else { "" }.to_owned();
    vec![
        ("board", host.board.clone().unwrap_or_default()),
        ("chip", host.soc.clone().unwrap_or_default()),
        ("cpu", host.cpu.clone()),
        ("cores", if host.cores > 0 { host.cores.to_string() } else { String::new() }),
        ("governor", host.governor.clone().unwrap_or_default()),
        ("kernel", host.kernel.clone()),
        ("libc", host.libc.clone()),
        ("emulated", yes(host.emulated || device.emulated)),
        ("device", device.name),
        ("platform", device.platform),
        ("OpenCL version", device.version),
        ("driver", device.driver_version),
        ("memory ceiling", rate(ceilings.memory_bytes_per_s)),
        ("link ceiling", rate(ceilings.link_bytes_per_s)),
        ("socmem", record.version.clone()),
    ]
}

/// What a reader must know before any figure.
pub fn notices(record: &Record) -> Vec<String> {
    [caveats(record), by_reason(record, Status::Failed, "FAILED")].concat()
}

/// Why the run as a whole may not count.
pub fn caveats(record: &Record) -> Vec<String> {
    let mut notices = Vec::new();
    if record.host.emulated {
        notices.push("EMULATED: this ran under an emulator, so its times mean nothing.".to_owned());
    } else if record.device.as_ref().is_some_and(|device| device.emulated) {
        notices.push("EMULATED: the device is an emulator, so its times mean nothing.".to_owned());
    }
    let state = match record.state {
        State::Done => None,
        State::Running => Some("is still running"),
        State::Cancelled => Some("was cancelled"),
        State::Interrupted => Some("was interrupted"),
    };
    notices.extend(state.map(|state| format!("The run {state}; these are its results so far.")));
    notices.extend(record.error.iter().map(|error| format!("error: {}", error.message)));
    notices
}

/// What was skipped or not checked, and the run's own notes.
pub fn footnotes(record: &Record) -> Vec<String> {
    let mut notes = by_reason(record, Status::Skipped, "Skipped");
    let unchecked = unchecked(record);
    if !unchecked.is_empty() {
        notes.push(format!(
            "No device checked the data in {}. Only the CPU read it back, so a device might \
             still see old bytes.",
            unchecked.join(" or ")
        ));
    }
    notes.extend(record.notes.iter().cloned());
    notes
}

/// Memories meant for a device, in which only the CPU read back what it wrote.
fn unchecked(record: &Record) -> Vec<String> {
    let checked_by = |verifier| {
        let results = record.results.iter().filter(|it| it.verified_by == Some(verifier));
        results.map(|result| result.key.memory.as_str()).collect::<BTreeSet<_>>()
    };
    let (by_host, by_device) = (checked_by(Verifier::Host), checked_by(Verifier::Device));
    let memories = by_host.difference(&by_device).copied();
    let for_device = memories.filter(|memory| !MemoryKind::named(memory).is_host_only());
    for_device.map(|name| memory_in_words(name, None)).collect()
}

fn by_reason(record: &Record, status: Status, verb: &str) -> Vec<String> {
    let mut groups: BTreeMap<&str, Vec<&CaseResult>> = BTreeMap::new();
    for result in record.results.iter().filter(|result| result.status == status) {
        groups
            .entry(result.reason.as_deref().unwrap_or("no reason given"))
            .or_default()
            .push(result);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, results)| std::cmp::Reverse(results.len()));
    let rest = groups.split_off(groups.len().min(MOST_REASONS));
    let line = |(reason, results): &(&str, Vec<_>)| format!("{verb} {}: {reason}", which(results));
    let mut lines: Vec<String> = groups.iter().map(line).collect();
    let more: usize = rest.iter().map(|(_, results)| results.len()).sum();
    if more > 0 {
        lines.push(format!("{verb} {} more; --format csv gives each reason.", cases(more)));
    }
    lines
}

/// One case by its name, and several by their suites and memories.
fn which(results: &[&CaseResult]) -> String {
    let distinct = |name: fn(&CaseResult) -> String| {
        Vec::from_iter(results.iter().map(|it| name(it)).collect::<BTreeSet<_>>())
    };
    if let [only] = results {
        return format!("the {}", only.key.in_words());
    }
    let suites = distinct(|result| result.key.suite.clone());
    format!(
        "{} in {} (suite{} {})",
        cases(results.len()),
        distinct(|result| result.key.memory_in_words()).join(" and "),
        if suites.len() == 1 { "" } else { "s" },
        suites.join(", ")
    )
}
