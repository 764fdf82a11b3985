//! The default report, for an 80-column console: the answer, the causes, then the figures.

use super::matrix::Matrices;
use super::{outline, terms};
use crate::bench::record::Record;
use crate::profile::timeline::{Timeline, lanes};
use crate::report::text::{details, finding_text, heading, paragraph, wrap};
use crate::report::{Finding, Id, Severity, sentence};
use crate::units;

/// As mere information, these take one line: they are about the measuring, not about the memory.
const ASIDES: [Id; 2] = [Id::ColdFirstTransfer, Id::TooShort];

const MORE: &str = "Other sizes: --size SIZE. Every case: --format csv. Plots: --format html.\n";

pub fn record(record: &Record) -> String {
    let matrices = Matrices::of(record);
    let (answers, findings) = outline::answers_and_rest(record, &matrices);
    let (needs, answers): (Vec<_>, _) =
        answers.into_iter().partition(|it| matches!(it.id, Id::NeedMet | Id::NeedUnmet));
    let (asides, findings): (Vec<_>, _) = findings
        .into_iter()
        .partition(|it| it.severity == Severity::Info && ASIDES.contains(&it.id));

    let mut blocks = vec![head(record)];
    blocks.extend(needs.into_iter().map(|need| {
        paragraph(&format!("{} [{}]", sentence(&need.summary), need.id)) + &details(need)
    }));
    blocks.extend(answer(&answers));
    blocks.extend(findings.into_iter().map(finding_text));
    blocks.extend(figures(&matrices));
    let terms = terms::used_in(&matrices).into_iter();
    blocks.push(terms.map(|(word, meaning)| format!("{word:<17}{meaning}\n")).collect());
    let notes = [matrices.footnotes(), setting(record), outline::footnotes(record)].concat();
    let mut foot: String = notes.iter().map(|note| paragraph(note)).collect();
    foot.extend(asides.into_iter().map(heading));
    blocks.push(foot + MORE);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn head(record: &Record) -> String {
    let title = format!("{}: {}", outline::title(record), outline::tally(record));
    let lines = [vec![title, outline::date_and_label(record)], outline::notices(record)].concat();
    lines.iter().filter(|line| !line.is_empty()).map(|line| paragraph(line)).collect()
}

fn setting(record: &Record) -> Vec<String> {
    let device = record.device.iter().filter(|device| !device.name.is_empty());
    let mut lines = Vec::from_iter(device.map(|it| format!("The device is {}.", it.name)));
    let ceilings = [
        ("memory", record.ceilings.memory_bytes_per_s),
        ("link to the device", record.ceilings.link_bytes_per_s),
    ];
    lines.extend(ceilings.iter().filter_map(|&(of, rate)| {
        Some(format!("The {of} can carry at most {}.", units::rate(rate?)))
    }));
    lines
}

/// The answer and what to do, then how it changes with size. The matrices hold the evidence.
fn answer(answers: &[&Finding]) -> Option<String> {
    let (first, others) = answers.split_first()?;
    let mut text = paragraph(&sentence(&first.summary));
    text += &wrap("  ", "  ", &sentence(&first.remedy));
    text.extend(others.iter().map(|other| paragraph(&sentence(&other.summary))));
    Some(text)
}

fn figures(matrices: &Matrices) -> Vec<String> {
    let mut blocks = Vec::new();
    for matrix in &matrices.all {
        let tables = matrices.tables(matrix);
        blocks.extend(tables.iter().map(|(title, grid)| paragraph(title) + &grid.text()));
        let drawn = Vec::from_iter(matrix.results.iter().filter(|it| !it.events.is_empty()));
        for (index, result) in drawn.iter().enumerate() {
            let sums = Timeline::of(&result.events);
            let summary = lanes::summary(&sums, sums.ideal_saving_ns());
            blocks.push(
                paragraph(&format!("With {}, {summary}", result.key.method_name()))
                    + &lanes::text(result.events.iter(), &sums)
                    + if index + 1 == drawn.len() { lanes::MARKS } else { "" },
            );
        }
    }
    blocks
}
