//! Trace files: socmem's own, and those of other tools.
//!
//! A trace is read once, through a window of fixed size. Only its commands are kept.

mod chrome;
mod collector;
mod error;
mod foreign;
mod kind;
mod limits;
mod log_lines;
mod number;
mod profile_mon;
mod saved;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod xrt;

use std::collections::HashMap;

use error::Problem;
pub use error::TraceError;
use limits::{LONGEST_COMMAND_DAYS, MOST_COMMANDS};
pub use number::{Mark, Unit};
pub use saved::to_chrome;
pub use source::Source;

use crate::profile::observed::{CallKind, CallTotal, Command, Observed};
use crate::profile::timeline::{Event, EventKind};

/// What the user says of a table that does not say it itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    pub unit: Option<Unit>,
    pub decimal_mark: Option<Mark>,
}

/// Whether this is one JSON object that is no trace. A log may start with a program's JSON.
pub fn is_record(source: &Source) -> bool {
    let text = source.opening();
    text.trim_ascii_start().starts_with(b"{")
        && chrome::Start::find(text).is_none()
        && memchr::memmem::find(text, log_lines::MARKER).is_none()
        && foreign::refusal(text).is_none()
}

/// The commands keep the file's order. Only socmem's own trace may have none.
pub fn read(mut source: Source, hints: Hints) -> Result<Observed, TraceError> {
    let has = |mark: &[u8]| memchr::memmem::find(source.opening(), mark).is_some();
    // A saved trace holds names of the user's choosing, and a log holds the program's own output.
    // Either may look like any format's marks.
    let is_saved = has(format!("\"{}\"", saved::HEAD).as_bytes());
    let refusal =
        foreign::refusal(source.opening()).filter(|_| !is_saved && !has(log_lines::MARKER));
    let opening = source.window()?;
    if let Some(refusal) = refusal {
        Err(refusal)
    } else if let Some(start) = chrome::Start::find(opening) {
        chrome::read(source, start)
    } else if memchr::memmem::find(opening, log_lines::MARKER).is_some() {
        read_lines(source, hints)
    } else if let Some(layout) = xrt::Layout::find(opening) {
        xrt::read(source, layout)
    } else if let Some(separator) = profile_mon::find(opening) {
        profile_mon::read(source, separator)
    } else {
        read_lines(source, hints)
    }
}

/// A log holds the program's own output too, so one log line outweighs any table.
fn read_lines(mut source: Source, hints: Hints) -> Result<Observed, TraceError> {
    let without_commands = foreign::without_commands(source.window()?);
    let mut log = log_lines::Reader::default();
    let mut table = Ok(table::Reader::new(hints, foreign::is_nvprof(source.window()?)));
    while let Some((number, line)) = source.next_line()? {
        log.take(&line).map_err(|problem| problem.at(number))?;
        if let (Ok(reader), true) = (&mut table, log.is_empty()) {
            if let Err(problem) = reader.take(number, &line) {
                table = Err(problem.at(number));
            }
        }
    }
    if log.is_empty() {
        if let Some(observed) = table?.finish()? {
            return Ok(observed);
        }
    }
    log.finish()?.ok_or(without_commands)
}

/// The one place where times become a command, so every format refuses the same ones.
fn command(kind: EventKind, start_ns: u64, end_ns: u64) -> Result<Event, Problem> {
    match end_ns.checked_sub(start_ns) {
        None => Err(Problem::EndsBeforeStart { start_ns, end_ns }),
        Some(ns) if ns > LONGEST_COMMAND_DAYS * 86_400 * 1_000_000_000 => {
            Err(Problem::TooLong { start_ns, end_ns })
        }
        Some(_) => Ok(Event { kind, queue: None, start_ns, end_ns, call_ns: None }),
    }
}

fn push<T>(commands: &mut Vec<T>, command: T) -> Result<(), Problem> {
    if commands.len() == MOST_COMMANDS {
        return Err(Problem::TooManyCommands);
    }
    commands.push(command);
    Ok(())
}

/// `StartTime_NS` is `start`, `time` and `ns`.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in text.chars() {
        // One letter before a capital is a prefix, as in `nS`.
        let lower_case_before = spaced.chars().rev().take(2).filter(|c| c.is_lowercase()).count();
        if c.is_uppercase() && lower_case_before == 2 {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() || "\u{fffd}/".contains(c) { c } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Numbers the queues, whose names may be words or addresses.
#[derive(Default)]
struct Queues(HashMap<String, u32>);

impl Queues {
    fn number(&mut self, name: &str) -> u32 {
        let next = self.0.len() as u32;
        self.0.get(name).copied().unwrap_or_else(|| *self.0.entry(name.to_owned()).or_insert(next))
    }
}
