//! The report on a user's own program, in every format.

mod csv;
mod gain;
mod html;
mod prometheus;
mod sites;
mod spent;
mod timeline;

use serde::Serialize;

use super::timeline::lanes;
use crate::profile::observed::{
    CallTotal, DeviceMapping, Fault, Machine, Observed, PassedOn, Program, Site,
};
use crate::profile::timeline::Timeline;
use crate::report::text::{finding_text, heading, paragraph, prose, wrap};
use crate::report::{self, Finding, Format, json};

const SCREEN_LINES: usize = 24;

const LEFT_OUT: &str =
    "For every call and finding, and a timeline, add --format html --output FILE.\n";

#[derive(Serialize)]
struct Analysis<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<&'a Program>,
    calls: &'a [CallTotal],
    timeline: &'a Timeline,
    findings: &'a [Finding],
    machine: &'a Machine,
    mappings: &'a [DeviceMapping],
    sites: &'a [Site],
    fault: Option<&'a Fault>,
    #[serde(flatten)]
    boost: Option<Boost<'a>>,
    commands_left_out: u64,
    is_boosted: bool,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Boost<'a> {
    passed_on: Vec<PassedOn<'a>>,
    saved_ns: Option<u64>,
}

pub fn render(observed: &Observed, findings: &[Finding], format: Format) -> String {
    let sums = Timeline::of(observed.events());
    match format {
        Format::Html => html::trace(observed, &sums, findings),
        Format::Table => table(observed, &sums, findings),
        Format::Json => json::document(&Analysis {
            program: observed.program.as_ref(),
            calls: &observed.calls,
            timeline: &sums,
            findings,
            machine: &observed.machine,
            mappings: &observed.mappings,
            sites: &observed.sites,
            fault: observed.fault.as_ref(),
            boost: observed.is_boosted.then(|| Boost {
                passed_on: observed.passed_on(),
                saved_ns: observed.gain().map(|it| it.saved_ns),
            }),
            commands_left_out: observed.commands_left_out,
            is_boosted: observed.is_boosted,
            notes: &observed.notes,
        }),
        Format::Csv => csv::trace(observed, &sums, findings),
        Format::Prometheus => {
            prometheus::trace(observed, &sums) + &report::prometheus::findings(findings)
        }
    }
}

/// A program's report follows its own output, so it keeps to a screen: first the timeline goes,
/// then all of a later finding but its heading, and last the blank lines.
fn table(observed: &Observed, sums: &Timeline, findings: &[Finding]) -> String {
    let head = Vec::from_iter(
        gain::answer(observed)
            .into_iter()
            .chain(spent::answer(observed))
            .chain(spent::notices(observed)),
    );
    let head = if head.is_empty() { String::new() } else { wrap("", "", &head.join(" ")) };
    let has_more_than_lanes = observed.calls.iter().any(|call| call.bytes > 0 || call.wall_ns > 0);
    let calls = has_more_than_lanes.then(|| spent::by_kind(observed).text());
    let mappings = sites::mappings(observed).map(|grid| grid.text());
    let places = if observed.fault.is_some() { String::new() } else { sites::text(observed) };
    let lanes = (sums.commands > 0).then(|| {
        paragraph(&lanes::summary(sums, observed.overlap_saving_ns(sums)))
            + &lanes::text(observed.events(), sums)
            + lanes::MARKS
    });
    let notes = gain::passed_on(observed).into_iter().chain(spent::footnotes(observed));
    let notes: String = notes.map(|note| paragraph(&note)).collect();

    let layout = |in_full: usize, lanes: Option<String>, foot: &str| {
        let mut blocks = vec![head.clone(), places.clone()];
        blocks.extend(findings.iter().take(in_full).map(finding_text));
        blocks.push(findings.iter().skip(in_full).map(heading).collect());
        blocks.extend([calls.clone(), mappings.clone(), lanes].into_iter().flatten());
        blocks.extend(sites::how_to_measure(observed).map(|it| prose(&it)));
        blocks.push(notes.clone() + foot);
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n")
    };
    let mut text = layout(findings.len(), lanes, "");
    if observed.program.is_some() && !observed.calls.is_empty() {
        for in_full in (findings.len().min(1)..=findings.len()).rev() {
            if text.lines().count() > SCREEN_LINES {
                text = layout(in_full, None, LEFT_OUT);
            }
        }
        if text.lines().count() > SCREEN_LINES {
            text = text.replace("\n\n", "\n");
        }
    }
    text
}
