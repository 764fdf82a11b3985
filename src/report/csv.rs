//! CSV for a spreadsheet: fixed columns, plain numbers, and no cell that starts a formula.

use super::text::{printable, severity_name};
use crate::report::Finding;

/// A column's heading, and its cell in one row.
pub type Cell = (String, String);

pub fn findings(findings: &[Finding]) -> String {
    let rows = findings.iter().map(|finding| {
        let Finding { id, severity, summary, evidence, remedy } = finding;
        [id.name(), severity_name(*severity), summary, evidence, remedy].map(inert).to_vec()
    });
    write(["id", "severity", "summary", "evidence", "remedy"].map(String::from).to_vec(), rows)
}

/// One row an item. The headings come from `blank`, so an empty sheet has them too.
pub fn sheet<T>(items: &[T], blank: &T, cells: impl Fn(&T) -> Vec<Cell>) -> String {
    let headings = cells(blank).into_iter().map(|(heading, _)| heading).collect();
    let rows = items.iter().map(|item| cells(item).into_iter().map(|(_, cell)| cell).collect());
    write(headings, rows)
}

fn write(headings: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in std::iter::once(headings).chain(rows) {
        writer.write_record(row).expect("rows are equally long, and go to memory");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("rows go to memory")).into_owned()
}

pub fn text(heading: &str, value: &str) -> Cell {
    (heading.to_owned(), inert(value))
}

pub fn number(heading: &str, value: Option<impl ToString>) -> Cell {
    (heading.to_owned(), value.map(|value| value.to_string()).unwrap_or_default())
}

/// An apostrophe keeps a cell from being run as a formula. Where the list separator is `;`, a
/// spreadsheet starts a cell there too.
fn inert(value: &str) -> String {
    let guard = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    let lines = value.lines().map(printable).collect::<Vec<_>>().join(" ");
    lines.split(';').map(guard).collect::<Vec<_>>().join(";")
}
