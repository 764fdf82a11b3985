//! profile.mon, which Intel's FPGA runtime writes for an image built with `-profile`.
//!
//! It has no heading. A row is a device, a queue, a name, a start and an end in nanoseconds, and
//! for a kernel its counters.

use std::collections::HashMap;

use super::collector::Collector;
use super::error::{Problem, TraceError};
use super::number::{Mark, Time, Unit};
use super::source::Source;
use super::table::cells;
use super::{Observed, Queues, command};
use crate::profile::timeline::{Event, EventKind};

/// The separator, if one of the first lines is such a row, and no heading is above it.
pub fn find(opening: &[u8]) -> Option<char> {
    let text = String::from_utf8_lossy(&opening[..opening.len().min(4096)]).to_lowercase();
    let is_heading =
        |line: &str| ["start", "begin", "end", "dur"].iter().any(|it| line.contains(it));
    for line in text.lines().take(8) {
        let separator = [',', ';', '\t'].into_iter().find(|&it| is_sure_row(line, it));
        if separator.is_some() || is_heading(line) {
            return separator;
        }
    }
    None
}

fn is_sure_row(line: &str, separator: char) -> bool {
    let mut splitter = cells::Splitter::default();
    let cells = splitter.split(line, Some(separator)).unwrap_or_default();
    let [_, _, name, start, end, ref counters @ ..] = cells[..] else { return false };
    cells[..2].iter().all(|it| is_whole(it))
        && !cells::is_numeric(name)
        && [start, end].into_iter().all(cells::is_numeric)
        && (name.starts_with('.') || counters.first().is_some_and(|it| is_whole(it)))
}

fn is_row(cells: &[&str]) -> bool {
    let are_numbers = |first| {
        cells.get(first..first + 2).is_some_and(|two| two.iter().all(|it| cells::is_numeric(it)))
    };
    cells.len() > 2 && (are_numbers(0) || are_numbers(3))
}

fn is_whole(cell: &str) -> bool {
    cell.parse::<i64>().is_ok()
}

pub fn read(mut source: Source, separator: char) -> Result<Observed, TraceError> {
    let (mut profile, mut splitter) = (Profile::default(), cells::Splitter::default());
    while let Some((number, line)) = source.next_line()? {
        let cells = splitter.split(&line, Some(separator)).ok_or(Problem::OpenQuote.at(number))?;
        if is_row(&cells) {
            profile.take(&cells).map_err(|problem| problem.at(number))?;
        }
    }
    match profile.collector.commands.is_empty() {
        true => Err(TraceError::NoCommands),
        false => Ok(profile.collector.finish()),
    }
}

#[derive(Default)]
struct Profile {
    collector: Collector,
    queues: Queues,
    /// The place of the latest command, by its queue and its name.
    latest: HashMap<(u32, String), usize>,
}

impl Profile {
    fn take(&mut self, cells: &[&str]) -> Result<(), Problem> {
        let time = |index: usize, name| {
            Time::parse(cells.get(index).ok_or(Problem::Missing(name))?, Some(Unit::Ns))
        };
        let (name, start, end) = (cells[2], time(3, "start")?, time(4, "end")?);
        // A program may ask for the counters of a kernel that has not ended.
        if end.ns(Mark::Point) == 0 {
            return Ok(());
        }
        let kind = match name.to_lowercase().as_str() {
            ".mem_transfer_write" => EventKind::Write,
            ".mem_transfer_read" => EventKind::Read,
            other if other.starts_with('.') => EventKind::Other,
            _ => EventKind::Kernel,
        };
        let event = command(kind, start.ns(Mark::Point), end.ns(Mark::Point))?;
        end.check_digits(event.end_ns - event.start_ns)?;
        let queue = self.queues.number(&cells[..2].join(","));

        // The runtime may sample a running kernel, and repeats its start with each sample.
        let commands = &mut self.collector.commands;
        let latest = self.latest.entry((queue, name.to_owned())).or_insert(commands.len());
        match commands.get_mut(*latest).filter(|it| it.event.start_ns == event.start_ns) {
            Some(sampled) => sampled.event.end_ns = sampled.event.end_ns.max(event.end_ns),
            None => {
                *latest = commands.len();
                self.collector.add(name, Event { queue: Some(queue), ..event }, 0)?;
            }
        }
        Ok(())
    }
}
