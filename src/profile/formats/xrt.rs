//! Xilinx XRT's timeline_trace.csv (to 2020), and its later files with sections:
//! opencl_trace.csv, native_trace.csv, lop_trace.csv and hal_host_trace.csv.
//!
//! All have a row for a command's start and another for its end, in milliseconds.

use std::collections::{HashMap, VecDeque};

use super::collector::Collector;
use super::error::{Problem, TraceError};
use super::limits::MOST_COMMANDS;
use super::number::{Mark, Time, Unit, parse_size};
use super::source::Source;
use super::table::cells;
use super::{Observed, command, kind};
use crate::profile::timeline::EventKind;

const SIZES_ARE_BOUNDS: &str = "XRT logs a buffer's whole size, whatever part of it moved, so the \
                                bytes and rates here are upper bounds.";
const RUNS_ARE_BOUNDS: &str = "XRT's native trace has only the host's calls. A kernel is taken to \
    run from its start to the end of the wait for it, so its time is an upper bound.";
const RUNS_ARE_UNPAIRED: &str = "Some runs were started and never waited for. The trace does not \
    say which, so the waits are paired with the starts in order, and may not belong to them.";

/// The native calls that start a kernel, in C++ and in C.
const RUN_STARTS: [&str; 3] = ["xrt::run::start", "xrtRunStart", "xrtKernelRun"];

#[derive(Clone, Copy)]
pub struct Layout {
    /// It calls itself a VTF file.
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
    if trace.collector.commands.is_empty() {
        return Err(TraceError::XrtWithoutCommands);
    }
    let observed = trace.collector.finish();
    let notes = [
        (observed.commands.iter().any(|command| command.bytes > 0), SIZES_ARE_BOUNDS),
        (trace.latest_run.is_some(), RUNS_ARE_BOUNDS),
        (!trace.running.is_empty(), RUNS_ARE_UNPAIRED),
    ];
    let notes = notes.iter().filter(|note| note.0).map(|note| note.1.to_owned()).collect();
    Ok(Observed { notes, ..observed })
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
    /// When each native run started that has had no wait yet, oldest first.
    running: VecDeque<u64>,
    /// The place of the latest one among the commands.
    latest_run: Option<usize>,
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
            ("EVENTS", &[id, start_id, time, row, kind_name, ref rest @ ..]) => {
                let detail = rest.first().copied().unwrap_or_default();
                let mapped = self.names.get(detail).map_or("kernel", String::as_str).to_owned();
                let (kind, name) = match kind_name.to_uppercase().trim_start_matches("LOP_") {
                    "KERNEL_ENQUEUE" => (Some(EventKind::Kernel), mapped.as_str()),
                    other if other.ends_with("API_CALL") => (native_sync(&mapped), mapped.as_str()),
                    other if transfer(other).is_some() => (transfer(other), kind_name),
                    _ => return Ok(()),
                };
                // A native sync has no size, and repeats its call's id on a row of its own.
                let is_sync = kind.is_some() && kind == native_sync(name);
                let (row, size) = if is_sync { (row, "") } else { ("", detail) };
                return match start_id {
                    "0" => self.start(format!("{id},{row}"), kind, name, time, size),
                    _ => self.end(&format!("{start_id},{row}"), kind, time),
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
            None => self.take_host_call(&name, start_ns, end_ns)?,
        }
        Ok(())
    }

    fn take_host_call(&mut self, name: &str, start_ns: u64, end_ns: u64) -> Result<(), Problem> {
        self.collector.add_host_call(name, end_ns.saturating_sub(start_ns));
        let is_native_wait = kind::of_host_call(name).is_some_and(|call| call.0.starts_with("xrt"));
        if RUN_STARTS.iter().any(|start| start.eq_ignore_ascii_case(name)) {
            if self.running.len() == MOST_COMMANDS {
                return Err(Problem::TooManyCommands);
            }
            self.running.push_back(start_ns);
        } else if is_native_wait {
            let commands = &mut self.collector.commands;
            if let Some(run_start_ns) = self.running.pop_front() {
                self.latest_run = Some(commands.len());
                self.collector.add(
                    "xrt::run",
                    command(EventKind::Kernel, run_start_ns, end_ns)?,
                    0,
                )?;
            } else if let Some([run]) = self.latest_run.map(|place| &mut commands[place..]) {
                // A wait that timed out is followed by another.
                run.event = command(EventKind::Kernel, run.event.start_ns, end_ns)?;
            }
        }
        Ok(())
    }
}

fn native_sync(name: &str) -> Option<EventKind> {
    let directions = [("WRITE", EventKind::Write), ("READ", EventKind::Read)];
    directions.into_iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1)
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
