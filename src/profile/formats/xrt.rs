//! Xilinx XRT's timeline_trace.csv (to 2020) and opencl_trace.csv (from 2021).
//!
//! Both have a row for a command's start and another for its end, in milliseconds.

use std::collections::{HashMap, VecDeque};

use super::collector::Collector;
use super::error::{Problem, TraceError};
use super::limits::MOST_COMMANDS;
use super::number::{Mark, Time, Unit, parse_size};
use super::source::Source;
use super::table::cells;
use super::{Observed, command};
use crate::profile::timeline::EventKind;

#[derive(Clone, Copy)]
pub struct Layout {
    /// opencl_trace.csv, which calls itself a VTF file.
    has_sections: bool,
    /// A spreadsheet may have saved it with another than the comma.
    separator: char,
}

impl Layout {
    pub fn find(opening: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(&opening[..opening.len().min(4096)]).to_lowercase();
        [("time_msec", "name", false), ("vtf file version", "", true)].into_iter().find_map(
            |(first, second, has_sections)| {
                let rest = text.split_once(first)?.1.trim_start_matches(['"', ' ']);
                let separator = rest.chars().next().filter(|&c| ",;\t".contains(c))?;
                let fits = rest[1..].trim_start_matches(['"', ' ']).starts_with(second);
                fits.then_some(Self { has_sections, separator })
            },
        )
    }
}

pub fn read(mut source: Source, layout: Layout) -> Result<Observed, TraceError> {
    let (mut trace, mut splitter) = (Trace::default(), cells::Splitter::default());
    while let Some((number, line)) = source.next_line()? {
        let cells =
            splitter.split(&line, Some(layout.separator)).ok_or(Problem::OpenQuote.at(number))?;
        let taken = match layout.has_sections {
            true => trace.take_section_row(&cells),
            false => trace.take_timeline_row(&cells),
        };
        taken.map_err(|problem| problem.at(number))?;
    }
    let unended = trace.started.values().flatten().filter(|it| it.kind.is_some()).count();
    if unended + trace.unstarted > 0 {
        log::warn!(
            "commands left out, for want of a start or an end: {}",
            unended + trace.unstarted
        );
    }
    match trace.collector.commands.is_empty() {
        true => Err(TraceError::XrtWithoutCommands),
        false => Ok(trace.collector.finish()),
    }
}

struct Started {
    /// `None` for a host call.
    kind: Option<EventKind>,
    name: String,
    start_ns: u64,
    bytes: u64,
}

#[derive(Default)]
struct Trace {
    collector: Collector,
    /// By what the row of its end will repeat, oldest first.
    started: HashMap<String, VecDeque<Started>>,
    unstarted: usize,
    section: String,
    /// The `MAPPING` section: names by their numbers.
    names: HashMap<String, String>,
}

impl Trace {
    /// Time, name, stage, address, size, six cells for the device's own ports, and an id.
    fn take_timeline_row(&mut self, cells: &[&str]) -> Result<(), Problem> {
        let cell = |index: usize| cells.get(index).copied().unwrap_or_default();
        let parts: Vec<&str> = cell(1).split('|').collect();
        let is = |text: &str, word: &str| text.eq_ignore_ascii_case(word);
        let (kind, name) = match parts[..] {
            // Each compute unit repeats its kernel, under a name of its own in place of `all`.
            [first, _, _, name, _, unit] if is(first, "KERNEL") && is(unit, "all") => {
                (Some(EventKind::Kernel), name)
            }
            [name, _] => (None, name),
            [name, ..] if transfer(name).is_some() => (transfer(name), name),
            _ => return Ok(()),
        };
        let key = || [cell(1), cell(3), cell(11)].join(",");
        if is(cell(2), "START") {
            self.start(key(), kind, name, cell(0), cell(4))
        } else if is(cell(2), "END") {
            self.end(&key(), kind, cell(0))
        } else {
            Ok(())
        }
    }

    /// An event is an id, its start's id or 0, a time, a row, a type, and a size or a name.
    fn take_section_row(&mut self, cells: &[&str]) -> Result<(), Problem> {
        match (self.section.as_str(), cells) {
            (_, [title]) if title.chars().all(char::is_alphabetic) => {
                self.section = title.to_uppercase();
            }
            ("MAPPING", &[number, name, ..]) => drop(self.names.insert(number.into(), name.into())),
            ("EVENTS", &[id, start_id, time, _, kind_name, ref rest @ ..]) => {
                let detail = rest.first().copied().unwrap_or_default();
                let mapped = self.names.get(detail).map_or("kernel", String::as_str).to_owned();
                let (kind, name) = match kind_name.to_uppercase().as_str() {
                    "KERNEL_ENQUEUE" => (Some(EventKind::Kernel), mapped.as_str()),
                    other if other.ends_with("API_CALL") => (None, mapped.as_str()),
                    other if transfer(other).is_some() => (transfer(other), kind_name),
                    _ => return Ok(()),
                };
                return match start_id {
                    "0" => self.start(id.into(), kind, name, time, detail),
                    _ => self.end(start_id, kind, time),
                };
            }
            _ => {}
        }
        Ok(())
    }

    fn start(
        &mut self,
        key: String,
        kind: Option<EventKind>,
        name: &str,
        time: &str,
        size: &str,
    ) -> Result<(), Problem> {
        if self.started.len() == MOST_COMMANDS {
            return Err(Problem::TooManyCommands);
        }
        let bytes = parse_size(size, 1).map_or(0, |(bytes, _)| bytes);
        let started = Started { kind, name: name.into(), start_ns: ns(time)?, bytes };
        self.started.entry(key).or_default().push_back(started);
        Ok(())
    }

    fn end(&mut self, key: &str, kind: Option<EventKind>, time: &str) -> Result<(), Problem> {
        let Some(started) = self.started.get_mut(key).and_then(VecDeque::pop_front) else {
            self.unstarted += usize::from(kind.is_some());
            return Ok(());
        };
        if self.started[key].is_empty() {
            self.started.remove(key);
        }
        let (Started { kind, name, start_ns, bytes }, end_ns) = (started, ns(time)?);
        match kind {
            Some(kind) => self.collector.add(&name, command(kind, start_ns, end_ns)?, bytes)?,
            None => self.collector.add_host_call(&name, end_ns.saturating_sub(start_ns)),
        }
        Ok(())
    }
}

fn transfer(name: &str) -> Option<EventKind> {
    match name.to_uppercase().trim_end_matches("_P2P") {
        "WRITE_BUFFER" => Some(EventKind::Write),
        "READ_BUFFER" => Some(EventKind::Read),
        "COPY_BUFFER" => Some(EventKind::Other),
        _ => None,
    }
}

/// XRT writes no thousands marks, so the last mark sets off decimals.
fn ns(text: &str) -> Result<u64, Problem> {
    let mark = if text.rfind(',') > text.rfind('.') { Mark::Comma } else { Mark::Point };
    Ok(Time::parse(text, Some(Unit::Ms))?.ns(mark))
}
