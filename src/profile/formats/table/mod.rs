//! A table of commands: a CSV, or a paste from a terminal or a forum with prose around it.
//!
//! Prose is skipped. A line that looks like a row is read or refused, or else left out with a
//! warning.

pub mod cells;
mod heading;
mod prose;
mod row_format;
mod summary;

use heading::Header;
use row_format::{Row, RowFormat};

use super::collector::Collector;
use super::error::{Excerpt, Problem, TraceError};
use super::number::{Mark, Marks, marks_of};
use super::{Command, Hints, Observed, Queues, push};

#[derive(Default)]
pub struct Reader {
    hints: Hints,
    /// Its MB is 1024 KB.
    is_nvprof: bool,
    header: Option<Header>,
    /// Settled by the first row under a header.
    row_format: Option<RowFormat>,
    /// Kept as written until the end, since any row may settle what `1.234` means.
    rows: Vec<Row>,
    collector: Collector,
    /// The first row under each later header.
    later_tables: Vec<usize>,
    queues: Queues,
    marks: MarksSeen,
    /// The last row called `Total` or the like.
    total_line: u32,
    /// A heading that has a start for each of several commands.
    wide_heading_line: Option<u64>,
    has_bad_size: bool,
    splitter: cells::Splitter,
}

#[derive(Default)]
struct MarksSeen {
    /// Whether a time, and whether any other number, showed each `Mark` to be the decimal one.
    in_times: [bool; 2],
    elsewhere: [bool; 2],
    first_doubt: Option<(u64, Excerpt)>,
}

impl Reader {
    pub fn new(hints: Hints, is_nvprof: bool) -> Self {
        Self { hints, is_nvprof, ..Self::default() }
    }

    pub fn take(&mut self, number: u64, line: &str) -> Result<(), Problem> {
        let line = prose::without_tags(line);
        if let Some(header) = &mut self.header {
            let cells = self.splitter.split(line, header.separator).ok_or(Problem::OpenQuote)?;
            if prose::is_row(header, &cells) {
                let row_format = match &mut self.row_format {
                    Some(row_format) => row_format,
                    none => {
                        self.later_tables
                            .extend((!self.rows.is_empty()).then_some(self.rows.len()));
                        none.insert(RowFormat::fit(header, &cells, self.hints.unit)?)
                    }
                };
                let mut row = match row_format.read(&cells) {
                    Err(_) if header.separator.is_none() && prose::is_sentence(&cells) => {
                        warn_of_prose(number);
                        return Ok(());
                    }
                    row => row?,
                };
                row.queue = row_format.queue(&cells).map(|name| self.queues.number(name));
                self.marks.note(number, &row, &cells);
                row.line = number as u32;
                row.call = self.collector.number(row.named, row_format.name(&cells));
                if row.bytes == 0 && !self.has_bad_size {
                    if let Some(text) = row_format.bad_size(&cells).map(Excerpt::from) {
                        log::warn!(
                            "line {number}: {text} is no number of bytes; such sizes are left out"
                        );
                        self.has_bad_size = true;
                    }
                }
                return push(&mut self.rows, row);
            }
            if prose::is_total_row(&cells) {
                self.total_line = number as u32;
            }
            if self.row_format.is_none() && header.take_units(&cells, self.is_nvprof) {
                return Ok(());
            }
        }
        if let Some(header) = Header::parse(number, line) {
            (self.header, self.row_format) = (Some(header), None);
        } else if self.header.is_none() && number < 100 && heading::lists_several_commands(line) {
            self.wide_heading_line.get_or_insert(number);
        }
        Ok(())
    }

    /// `None` if there was no table.
    pub fn finish(mut self) -> Result<Option<Observed>, TraceError> {
        let Some(header) = &self.header else {
            let refusal = |line| Err(Problem::SeveralCommandsInRow.at(line));
            return self.wide_heading_line.map_or(Ok(None), refusal);
        };
        if self.rows.is_empty() {
            return Err(Problem::NoRows.at(header.line));
        }
        let known_mark = self.decimal_mark(header);
        let mark = match (known_mark, self.marks.first_doubt.take()) {
            (None, Some((line, text))) => return Err(Problem::AmbiguousMark(text).at(line)),
            _ => known_mark.unwrap_or(Mark::Point),
        };
        summary::drop_rows(&mut self.rows, &self.collector, self.total_line, mark);
        if header.separator.is_none() {
            drop_postscript(&mut self.rows, mark);
        }
        // A header may just be repeated. A clock that starts again is another experiment.
        let mut first_rows = self.later_tables.iter().filter_map(|&row| self.rows.get(row));
        if let Some(row) = first_rows.find(|row| row.start_ns(mark) <= self.rows[0].start_ns(mark))
        {
            return Err(Problem::SecondTrace.at(row.line.into()));
        }
        if let Some(Row { line, .. }) = self.rows.iter().find(|row| row.named.is_none()) {
            log::info!("names other than write and read count as kernels, as on line {line}");
        }
        let size_in_doubt = |row: &&Row| known_mark.is_none() && row.size_doubt.is_some();
        if let Some(Row { line, .. }) = self.rows.iter().find(size_in_doubt) {
            log::warn!(
                "line {line}: the size's mark is ambiguous, so such sizes are left out; give --decimal-mark"
            );
        }
        let command = |row: Row| {
            let event = row.event(mark).map_err(|problem| problem.at(row.line.into()))?;
            let bytes = match (row.size_doubt, known_mark) {
                (Some(_), None) => 0,
                (Some(doubt), Some(mark)) if doubt == mark => row.bytes / 1000,
                _ => row.bytes,
            };
            Ok(Command { event, call: row.call, bytes })
        };
        // Taking the rows by value lets the commands reuse their memory.
        self.collector.commands =
            self.rows.into_iter().map(command).collect::<Result<_, TraceError>>()?;
        Ok(Some(self.collector.finish()))
    }

    fn decimal_mark(&self, header: &Header) -> Option<Mark> {
        let only = |seen: [bool; 2]| match seen {
            [true, false] => Some(Mark::Point),
            [false, true] => Some(Mark::Comma),
            _ => None,
        };
        // Where the comma marks decimals, spreadsheets separate with semicolons.
        let by_separator = (header.separator == Some(',')).then_some(Mark::Point);
        let by_numbers = only(self.marks.in_times).or(only(self.marks.elsewhere));
        self.hints.decimal_mark.or(by_numbers).or(by_separator)
    }
}

fn warn_of_prose(line: u64) {
    log::warn!("line {line} is taken for prose, and left out");
}

/// `Quartus 16.0 211` under a table has the shape of a row. But a kernel that is listed after all
/// the transfers does not start before the first of them ends.
fn drop_postscript(rows: &mut Vec<Row>, mark: Mark) {
    let Some(last_named) = rows.iter().rposition(|row| row.named.is_some()) else { return };
    let rest = rows.split_off(last_named + 1);
    let first_end_ns = rows.iter().filter_map(|row| Some(row.event(mark).ok()?.end_ns)).min();
    for row in rest {
        match Some(row.start_ns(mark)) < first_end_ns {
            true => warn_of_prose(row.line.into()),
            false => rows.push(row),
        }
    }
}

impl MarksSeen {
    fn note(&mut self, line: u64, row: &Row, cells: &[&str]) {
        for time in row.times() {
            match time.marks {
                Marks::Decimal(mark) => self.in_times[mark as usize] = true,
                Marks::InDoubt(_) if self.first_doubt.is_none() => {
                    let in_doubt = |cell: &&&str| matches!(bare_marks(cell), Marks::InDoubt(_));
                    let text = cells.iter().find(in_doubt).copied().unwrap_or_default();
                    self.first_doubt = Some((line, text.into()));
                }
                _ => {}
            }
        }
        if self.in_times == [false; 2] {
            for cell in cells.iter().filter(|cell| cell.contains(['.', ','])) {
                if let Marks::Decimal(mark) = bare_marks(cell) {
                    self.elsewhere[mark as usize] = true;
                }
            }
        }
    }
}

/// Without the number's unit.
fn bare_marks(cell: &str) -> Marks {
    marks_of(cell.trim_end_matches(|c: char| !c.is_ascii_digit()))
}
