//! Which cell of a row holds what. The first row settles it, since a label may have no heading.

use super::cells::{is_numeric, is_text};
use super::heading::{Column, Header, Role};
use crate::profile::formats::error::Problem;
use crate::profile::formats::kind::Named;
use crate::profile::formats::number::{Mark, Time, Unit, parse_size};
use crate::profile::formats::{command, kind};
use crate::profile::timeline::{Event, EventKind};

pub struct RowFormat {
    width: usize,
    /// The cells that may name the command, the most telling first.
    labels: Vec<usize>,
    start: TimeCell,
    end: Option<TimeCell>,
    duration: Option<TimeCell>,
    queue: Option<usize>,
    /// The cell with the command's own name, if that is not the first label.
    name: Option<usize>,
    /// The cell, and the bytes in its unit.
    size: Option<(usize, u32)>,
}

#[derive(Clone, Copy)]
struct TimeCell {
    index: usize,
    unit: Option<Unit>,
}

pub struct Row {
    pub line: u32,
    /// The name's number in the collector.
    pub call: u32,
    /// With a mark in doubt taken for a thousands mark. 0 if unknown.
    pub bytes: u64,
    pub size_doubt: Option<Mark>,
    /// `None` for a name that is taken for a kernel's.
    pub named: Option<Named>,
    pub queue: Option<u32>,
    start: Time,
    end: Option<Time>,
    duration: Option<Time>,
}

impl RowFormat {
    /// Of the ways to lay the header over the row, the plainest that gives a possible command.
    pub fn fit(header: &Header, cells: &[&str], unit: Option<Unit>) -> Result<Self, Problem> {
        let layouts =
            readings(header, cells).into_iter().map(|columns| Self::of(&columns, cells, unit));
        let mut layouts = layouts.collect::<Result<Vec<_>, _>>()?;
        let is_possible = |row_format: &Self| {
            let row = row_format.read(cells);
            row.is_ok_and(|row| row.event(Mark::Point).or(row.event(Mark::Comma)).is_ok())
        };
        if layouts.is_empty() {
            return Err(Problem::Misfit(cells.len()));
        }
        Ok(layouts.swap_remove(layouts.iter().position(is_possible).unwrap_or(0)))
    }

    fn of(columns: &[Column], cells: &[&str], given_unit: Option<Unit>) -> Result<Self, Problem> {
        let all = |role| (0..columns.len()).filter(move |&index| columns[index].role == role);
        let only = |role, name| match all(role).nth(1) {
            Some(_) => Err(Problem::TwoColumns(name)),
            None => Ok(all(role).next()),
        };
        let start = only(Role::Start, "start")?.ok_or(Problem::Missing("start"))?;
        let (end, duration) = (only(Role::End, "end")?, only(Role::Duration, "duration")?);
        // Start and end are read off one clock. A duration may well be in another unit.
        let clock_unit = columns[start].unit.or(end.and_then(|end| columns[end].unit));
        let time = |index: usize, shared: Option<Unit>| {
            let Column { unit, foreign_unit, .. } = columns[index];
            TimeCell { index, unit: unit.or(shared.filter(|_| !foreign_unit)).or(given_unit) }
        };
        let is_word = |&index: &usize| cells.get(index).is_some_and(|cell| is_text(cell));
        let unheaded = all(Role::Unknown).filter(is_word);
        let mut labels: Vec<_> = all(Role::Kind).chain(all(Role::Name)).collect();
        if !labels.iter().any(is_word) {
            labels.extend(unheaded);
        }
        Ok(Self {
            width: columns.len(),
            labels,
            start: time(start, clock_unit),
            end: end.map(|end| time(end, clock_unit)),
            duration: duration.map(|duration| time(duration, clock_unit.filter(|_| end.is_none()))),
            queue: all(Role::Queue).next(),
            name: all(Role::Name).find(is_word),
            size: all(Role::Size).next().map(|index| (index, columns[index].size_unit)),
        })
    }

    pub fn read(&self, cells: &[&str]) -> Result<Row, Problem> {
        if cells.iter().skip(self.width).any(|cell| is_numeric(cell)) {
            return Err(Problem::Misfit(cells.len()));
        }
        let cell = |index: usize| cells.get(index).copied().filter(|cell| !cell.is_empty());
        let time = |TimeCell { index, unit }, name| {
            Time::parse(cell(index).ok_or(Problem::Missing(name))?, unit)
        };
        let mut labels = self.labels.iter().filter_map(|&index| cell(index)).peekable();
        labels.peek().ok_or(Problem::Missing("name, such as write, kernel or read"))?;
        let start = time(self.start, "start")?;
        let end = self.end.map(|end| time(end, "end")).transpose()?;
        let duration = self.duration.map(|duration| time(duration, "duration"));
        let size = self.size.and_then(|(index, unit)| parse_size(cell(index)?, unit));
        let (bytes, size_doubt) = size.unwrap_or_default();
        Ok(Row {
            line: 0,
            call: 0,
            bytes,
            size_doubt,
            named: labels.find_map(kind::of_label),
            queue: None,
            start,
            end,
            // Beside an end, a duration is only a check.
            duration: if end.is_some() {
                duration.and_then(Result::ok)
            } else {
                duration.transpose()?
            },
        })
    }

    pub fn name<'a>(&self, cells: &[&'a str]) -> &'a str {
        let mut names = self.name.iter().chain(&self.labels).filter_map(|&index| cells.get(index));
        kind::without_numbering(names.find(|name| !name.is_empty()).copied().unwrap_or_default())
    }

    /// The size's cell, if it holds a number that is no size.
    pub fn bad_size<'a>(&self, cells: &[&'a str]) -> Option<&'a str> {
        let (index, unit) = self.size?;
        cells.get(index).copied().filter(|it| is_numeric(it) && parse_size(it, unit).is_none())
    }

    pub fn queue<'a>(&self, cells: &[&'a str]) -> Option<&'a str> {
        cells.get(self.queue?).copied().filter(|name| !name.is_empty())
    }
}

/// The header's columns as they may lie over this row, the likeliest first: headings of several
/// words or of one, and with or without columns for the label and for its chunk's number.
fn readings(header: &Header, cells: &[&str]) -> Vec<Vec<Column>> {
    let mut joined = header.columns.clone();
    joined.retain(|column| !column.may_continue);
    let Some(label) = cells.iter().position(|cell| is_text(cell)) else { return vec![joined] };
    let is_delimited = header.separator.is_some();
    let mut unheaded = vec![vec![], vec![label]];
    if let Some(chunk) = chunk_beside(label, cells, is_delimited) {
        unheaded.extend([vec![chunk], vec![label.min(chunk), label.max(chunk)]]);
    }

    let mut readings = Vec::new();
    for added in unheaded {
        for mut columns in [joined.clone(), header.columns.clone()] {
            added.iter().for_each(|&at| columns.insert(at.min(columns.len()), Column::UNKNOWN));
            readings.push(columns);
        }
    }
    readings.retain(|columns| {
        let label_fits = columns.get(label).is_some_and(|column| !column.is_time());
        (label_fits || (is_delimited && header.has_label()))
            && !cells.iter().skip(columns.len()).any(|cell| is_numeric(cell))
    });
    // A row may lack its last cells, but an exact fit is likelier.
    readings.sort_by_key(|columns| columns.len() != cells.len());
    if is_delimited {
        readings.truncate(1);
    }
    readings
}

/// The number in `1 write` or `write 1`.
fn chunk_beside(label: usize, cells: &[&str], is_delimited: bool) -> Option<usize> {
    let index = match label {
        1 => 0,
        _ if is_delimited || cells[label].ends_with(':') => return None,
        _ => label + 1,
    };
    cells.get(index)?.trim_end_matches('.').parse::<u16>().ok().map(|_| index)
}

impl Row {
    pub fn times(&self) -> impl Iterator<Item = Time> {
        [Some(self.start), self.end, self.duration].into_iter().flatten()
    }

    pub fn start_ns(&self, mark: Mark) -> u64 {
        self.start.ns(mark)
    }

    pub fn event(&self, mark: Mark) -> Result<Event, Problem> {
        let start_ns = self.start_ns(mark);
        let duration_ns = self.duration.map(|duration| duration.ns(mark));
        let by_duration = start_ns.saturating_add(duration_ns.unwrap_or(0));
        let end_ns = self.end.map_or(by_duration, |end| end.ns(mark));
        // The collector settles the kind.
        let event = command(EventKind::Kernel, start_ns, end_ns)?;
        self.times().try_for_each(|time| time.check_digits(end_ns - start_ns))?;
        // A duration that disagrees shows a wrong unit or a shifted column.
        let elapsed_ns = end_ns - start_ns;
        let slack_ns = self.times().map(|time| time.grain_ns(mark)).sum::<u64>() + elapsed_ns / 100;
        match duration_ns {
            Some(duration_ns) if duration_ns.abs_diff(elapsed_ns) > slack_ns => {
                Err(Problem::WrongDuration { duration_ns, elapsed_ns })
            }
            _ => Ok(Event { queue: self.queue, ..event }),
        }
    }
}
