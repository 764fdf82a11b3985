//! A table's header: its separator, and what each column holds in which unit.

use super::cells;
use crate::profile::formats::number::{Unit, bytes_in};
use crate::profile::formats::words;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Start,
    End,
    Duration,
    Queue,
    Size,
    /// Says `write`, `kernel` or `read`.
    Kind,
    /// May say that too, or give a kernel's own name.
    Name,
    Unknown,
}

const ROLES: [(Role, &[&str]); 6] = [
    (Role::Start, &["start", "started", "begin", "ts"]),
    (Role::End, &["end", "ended", "stop", "finish", "finished"]),
    (Role::Duration, &["duration", "dur", "elapsed"]),
    (Role::Queue, &["queue", "stream"]),
    (Role::Kind, &["kind", "type"]),
    (Role::Name, &["command", "cmd", "name", "event", "label", "op", "operation", "stage"]),
];

/// Words that may stand around a role's word without changing it.
const BEFORE: [&str; 8] = ["t", "time", "cl", "profiling", "command", "event", "device", "gpu"];
const AFTER: [&str; 9] = ["time", "stamp", "timestamp", "in", "at", "id", "name", "type", "no"];

/// Counts of a clock whose rate we do not know.
const FOREIGN_UNITS: [&str; 2] = ["cycles", "ticks"];

/// A line that has one of these is a sentence about starts and ends.
const PROSE: [&str; 9] = ["the", "and", "to", "of", "is", "are", "from", "minus", "="];

const MOST_COLUMNS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub role: Role,
    pub unit: Option<Unit>,
    /// For a size, the bytes in its unit.
    pub size_unit: u32,
    /// The heading gives a unit that is none of ours, so no other column's may stand in.
    pub foreign_unit: bool,
    /// In a header of spaces, this word may be the rest of the heading before it.
    pub may_continue: bool,
}

pub struct Header {
    pub line: u64,
    /// `None` for spaces.
    pub separator: Option<char>,
    pub columns: Vec<Column>,
}

impl Header {
    pub fn parse(number: u64, line: &str) -> Option<Self> {
        let lower_case = line.to_ascii_lowercase();
        // Most lines of a log end here, at little cost.
        if !ROLES[0].1.iter().any(|word| lower_case.contains(word)) {
            return None;
        }
        let header = |separator, columns| Self { line: number, separator, columns };
        let delimited = |separator| {
            let mut splitter = cells::Splitter::default();
            let headings = splitter.split(line, Some(separator))?;
            let columns = headings.iter().take(MOST_COLUMNS).map(|text| Column::of(text));
            Some(header(Some(separator), columns.collect())).filter(Self::has_times)
        };
        // Tabs that line columns up are spaces. Only a spreadsheet's mark each cell.
        let tabs_mark_cells = |header: &Self| header.has_label() && !line.trim().contains("\t\t");
        let is_prose = lower_case.split_whitespace().any(|word| PROSE.contains(&word));
        delimited('\t')
            .filter(tabs_mark_cells)
            .or_else(|| ['|', '\u{2502}', ';', ','].into_iter().find_map(delimited))
            .or_else(|| (!is_prose).then(|| header(None, spaced(line))).filter(Self::has_times))
    }

    fn has(&self, role: Role) -> bool {
        self.columns.iter().any(|column| column.role == role)
    }

    fn has_times(&self) -> bool {
        self.has(Role::Start) && (self.has(Role::End) || self.has(Role::Duration))
    }

    pub fn has_label(&self) -> bool {
        self.has(Role::Kind) || self.has(Role::Name)
    }

    /// Takes a row of units under the headings, if that is what the cells are.
    pub fn take_units(&mut self, cells: &[&str], is_nvprof: bool) -> bool {
        let words = cells.iter().flat_map(|cell| words(cell));
        let units: Vec<_> = words.filter_map(|word| Unit::named(&word)).collect();
        let times: Vec<_> = self.columns.iter_mut().filter(|column| column.is_time()).collect();
        let fits = units.len() == times.len() && times.iter().all(|column| column.unit.is_none());
        if fits {
            times.into_iter().zip(units).for_each(|(column, unit)| column.unit = Some(unit));
            let sizes = self.columns.iter_mut().zip(cells).filter(|it| it.0.role == Role::Size);
            for (column, cell) in sizes {
                let unit = bytes_in(cell.trim_matches(['[', ']', '(', ')']), is_nvprof);
                column.size_unit = unit.unwrap_or(column.size_unit);
            }
        }
        fits
    }
}

impl Column {
    pub const UNKNOWN: Self = Self {
        role: Role::Unknown,
        unit: None,
        size_unit: 1,
        foreign_unit: false,
        may_continue: false,
    };

    fn of(heading: &str) -> Self {
        let (name, bracketed) = heading.split_once(['[', '(', '\u{ff08}']).unwrap_or((heading, ""));
        let mut name = words(name);
        if let Some(size_unit) = size_unit(heading) {
            return Self { role: Role::Size, size_unit, ..Self::UNKNOWN };
        }
        let is_unit =
            |word: &String| Unit::named(word).is_some() || FOREIGN_UNITS.contains(&&**word);
        let mut unit = words(bracketed);
        if name.len() > 1 && name.last().is_some_and(is_unit) {
            unit.extend(name.pop());
        }
        let known_unit = unit.iter().find_map(|word| Unit::named(word));
        let foreign_unit = known_unit.is_none() && !unit.is_empty();
        Self { role: role_of(&name), unit: known_unit, foreign_unit, ..Self::UNKNOWN }
    }

    pub fn is_time(&self) -> bool {
        matches!(self.role, Role::Start | Role::End | Role::Duration)
    }
}

/// For `bytes`, `Transfer size [KiB]` or `size_mb`; not for `Grid size` or `size [floats]`.
fn size_unit(heading: &str) -> Option<u32> {
    const AROUND: [&str; 9] =
        ["size", "transfer", "transferred", "data", "buffer", "payload", "num", "n", "in"];
    let heading = heading.to_lowercase().replace("nbytes", "bytes");
    let words = words(&heading);
    let unit = words.iter().find_map(|word| bytes_in(word, false));
    let is_size = words.iter().any(|word| word == "size" || word.len() > 1 && unit.is_some());
    let fits = |word: &String| AROUND.contains(&&**word) || bytes_in(word, false).is_some();
    (is_size && words.iter().all(fits)).then_some(unit.unwrap_or(1))
}

/// Like `iter,write_start,write_end,kernel_start,kernel_end`.
pub fn lists_several_commands(line: &str) -> bool {
    let words = words(line);
    let count = |role: usize| words.iter().filter(|word| ROLES[role].1.contains(&&***word)).count();
    count(0) > 1 && count(1) + count(2) > 1 && !words.iter().any(|word| PROSE.contains(&&**word))
}

fn role_of(words: &[String]) -> Role {
    let all_in = |words: &[String], list: &[&str]| words.iter().all(|word| list.contains(&&**word));
    let has = |names: &[&str]| {
        (0..words.len().min(5)).any(|at| {
            let word = words[at].strip_suffix("time").unwrap_or(&words[at]);
            names.contains(&word)
                && all_in(&words[..at], &BEFORE)
                && all_in(&words[at + 1..], &AFTER)
        })
    };
    ROLES.into_iter().find(|(_, names)| has(names)).map_or(Role::Unknown, |(role, _)| role)
}

/// A heading takes in its unit, and the words after it that cannot stand alone.
fn spaced(line: &str) -> Vec<Column> {
    let line = line.trim_start_matches(['#', '>', ' ']).replace('\t', "  ");
    let words = line.split("  ").flat_map(|phrase| phrase.split_whitespace().enumerate());
    let mut headings: Vec<(String, bool)> = Vec::new();
    for (place, word) in words.take(MOST_COLUMNS) {
        let in_phrase = place > 0;
        match headings.last_mut().filter(|(heading, _)| !heading.ends_with([']', ')'])) {
            Some((open, _)) if continues(open, word, in_phrase) => *open += &format!(" {word}"),
            open => {
                let is_unknown = |heading: &str| Column::of(heading).role == Role::Unknown;
                let follows_unknown = in_phrase && open.is_some_and(|(open, _)| is_unknown(open));
                headings.push((word.to_owned(), follows_unknown && is_unknown(word)));
            }
        }
    }
    let column = |(text, may_continue): (String, _)| Column { may_continue, ..Column::of(&text) };
    headings.into_iter().map(column).collect()
}

fn continues(heading: &str, word: &str, in_phrase: bool) -> bool {
    let first = words(word).into_iter().next().unwrap_or_default();
    let is_unit =
        word.starts_with(['[', '(']) || Unit::named(&first).is_some() || first.ends_with("/s");
    let column = Column::of(heading);
    let completes = match &*first {
        "time" | "stamp" | "timestamp" | "in" | "at" | "cycles" | "ticks" => column.unit.is_none(),
        "id" | "no" => column.role == Role::Queue,
        "name" | "type" => ["command", "event", "kernel"].contains(&&*heading.to_lowercase()),
        "rate" | "size" => ["transfer", "data", "buffer"].contains(&&*heading.to_lowercase()),
        _ => false,
    };
    heading.len() < 40 && (is_unit || (in_phrase && completes))
}
