//! Chrome traces: the Intercept Layer's clintercept_trace.json, socmem's own, and home-made ones.
//!
//! The list often lacks its `]`, so its objects are parsed one at a time.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::collector::Collector;
use super::error::{Problem, TraceError};
use super::limits::LONGEST_LINE;
use super::number::{Mark, Time, Unit};
use super::source::Source;
use super::{Command, Observed, Queues, command, foreign, kind, push, saved};
use crate::profile::timeline::{Event, EventKind};

const NO_TRANSFERS: &str = "No event is plainly named as a write or a read. Any name that socmem \
                            does not know counts as a kernel.";

/// Where the first object is.
pub struct Start {
    offset: usize,
    /// The list is a member of an object, as Chrome saves it.
    wrapped: bool,
}

impl Start {
    pub fn find(text: &[u8]) -> Option<Self> {
        let key = |name| foreign::find_key(text, name);
        if let Some(key) = key("traceEvents") {
            let offset = key + memchr::memchr(b'[', &text[key..])? + 1;
            return Some(Self { offset, wrapped: true });
        }
        let phase = ["ph", "PH", "Ph"].into_iter().find_map(key)?;
        Some(Self { offset: memchr::memchr(b'{', &text[..phase])?, wrapped: false })
    }
}

/// Numbers stay text: `14.10` is not `14.1` in a `tid`, and a float would round a late `ts`.
#[derive(Deserialize)]
#[serde(expecting = "an event")]
struct Entry<'a> {
    #[serde(borrow, alias = "PH", alias = "Ph")]
    ph: Cow<'a, str>,
    #[serde(borrow, default, alias = "NAME", alias = "Name")]
    name: Cow<'a, str>,
    #[serde(borrow, alias = "TID", alias = "Tid")]
    tid: Option<&'a RawValue>,
    #[serde(borrow, alias = "TS", alias = "Ts")]
    ts: Option<&'a RawValue>,
    #[serde(borrow, alias = "DUR", alias = "Dur")]
    dur: Option<&'a RawValue>,
    #[serde(borrow, alias = "ARGS", alias = "Args")]
    args: Option<Arguments<'a>>,
}

#[derive(Deserialize)]
struct Arguments<'a> {
    #[serde(borrow, alias = "ID", alias = "Id")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    bytes: Option<&'a RawValue>,
}

pub fn read(mut source: Source, start: Start) -> Result<Observed, TraceError> {
    let mut trace = Trace::default();
    source.advance(start.offset);
    loop {
        let line = source.line();
        let window = source.window()?;
        let gap = window.iter().take_while(|byte| b", \t\r\n".contains(byte)).count();
        let length = match window.first() {
            _ if gap > 0 => gap,
            None | Some(b'`') => break,
            Some(b']') if start.wrapped || !window.contains(&b'{') => break,
            Some(b'[' | b']') => return Err(Problem::SecondTrace.at(line)),
            Some(_) => trace.take_object(window, line)?,
        };
        source.advance(length);
    }
    match trace.saved {
        Some(saved) => saved.finish().map_err(|problem| problem.at(source.line())),
        None => trace.finish(),
    }
}

#[derive(Default)]
struct Trace {
    /// From the head of socmem's own trace on.
    saved: Option<saved::Reader>,
    device: Collector,
    /// What lies on threads and is no OpenCL call. In a home-made trace, these are the commands.
    on_threads: Collector,
    /// The first bad event on a thread. It matters only if the trace turns out home-made.
    fault_on_threads: Option<TraceError>,
    queues: Queues,
    saw_host_call: bool,
    saw_opencl_name: bool,
    /// The id of each transfer's host call, and that call's duration.
    calls: Vec<(u64, u64)>,
    /// The id of each transfer, and its place among the events.
    transfers: Vec<(u64, usize)>,
}

impl Trace {
    /// Returns the object's length.
    fn take_object(&mut self, window: &[u8], line: u64) -> Result<usize, TraceError> {
        let mut objects = serde_json::Deserializer::from_slice(window).into_iter::<Entry>();
        match objects.next() {
            Some(Ok(entry)) => {
                let text = &window[..objects.byte_offset()];
                self.take(&entry, text, line).map_err(|problem| problem.at(line))?;
                Ok(objects.byte_offset())
            }
            Some(Err(error)) if !error.is_eof() => {
                let line = line + error.line().saturating_sub(1) as u64;
                Err(Problem::json(error).at(line))
            }
            _ if window.len() == LONGEST_LINE => Err(Problem::LongLine.at(line)),
            // A program that crashes leaves half a line.
            _ => {
                log::warn!("the trace is cut short at line {line}; that event is left out");
                Ok(window.len())
            }
        }
    }

    fn take(&mut self, entry: &Entry, text: &[u8], line: u64) -> Result<(), Problem> {
        if entry.name == saved::HEAD && entry.ph == "M" {
            if self.saved.is_some() || !self.device.commands.is_empty() {
                return Err(Problem::SecondTrace);
            }
            self.saved = Some(saved::Reader::default());
        }
        match &mut self.saved {
            Some(saved) => saved.take(&entry.ph, &entry.name, text),
            None => self.take_foreign(entry, line),
        }
    }

    fn take_foreign(&mut self, entry: &Entry, line: u64) -> Result<(), Problem> {
        let name = entry.name.trim();
        let is_stage = |stage: &str| {
            let ending = name.as_bytes().get(name.len().wrapping_sub(stage.len())..);
            ending.is_some_and(|ending| ending.eq_ignore_ascii_case(stage.as_bytes()))
        };
        let is_complete = entry.ph.trim().eq_ignore_ascii_case("X");
        if !is_complete || is_stage("(Queued)") || is_stage("(Submitted)") {
            return Ok(());
        }
        // No kernel's name is a number, so quotes around one mean nothing.
        let tid = entry.tid.ok_or(Problem::Missing("tid"))?.get().trim_matches('"');
        let kind = kind::of_intercepted(name);
        let id = entry.args.as_ref().and_then(|args| args.id?.get().parse().ok());
        let transfer_id = id.filter(|_| matches!(kind, EventKind::Write | EventKind::Read));
        let (short_name, bytes) = kind::split_intercepted(name);
        let is_opencl = name.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("cl"))
            && name[2..].starts_with(char::is_uppercase);
        self.saw_opencl_name |= is_opencl;
        let queue = match tid.split_once('.') {
            _ if !tid.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => None,
            Some((_, queue)) if is_stage("(Execution)") => Some(queue),
            Some((queue, fraction)) if fraction != "0" => Some(queue),
            _ if tid.starts_with('-') => Some(tid),
            _ if self.saw_opencl_name => return self.take_host_call(entry, transfer_id),
            _ => {
                let added =
                    entry.event(kind).and_then(|it| add_labelled(&mut self.on_threads, entry, it));
                if let Err(problem) = added {
                    self.fault_on_threads.get_or_insert(problem.at(line));
                }
                return Ok(());
            }
        };

        let queue = queue.map(|name| self.queues.number(name));
        let event = Event { queue, ..entry.event(kind)? };
        self.transfers.extend(transfer_id.map(|id| (id, self.device.commands.len())));
        match queue.is_some() || is_opencl {
            true => self.device.add(short_name, event, bytes),
            false => add_labelled(&mut self.device, entry, event),
        }
    }

    fn take_host_call(&mut self, entry: &Entry, transfer_id: Option<u64>) -> Result<(), Problem> {
        self.saw_host_call = true;
        let (name, _) = kind::split_intercepted(entry.name.trim());
        if kind::of_host_call(name).is_some() {
            self.device.add_host_call(name, time(entry.dur, "dur").unwrap_or(0));
        }
        transfer_id.map_or(Ok(()), |id| push(&mut self.calls, (id, time(entry.dur, "dur")?)))
    }

    fn finish(mut self) -> Result<Observed, TraceError> {
        self.calls.sort_unstable();
        for (id, place) in self.transfers {
            let call = self.calls.binary_search_by_key(&id, |&(id, _)| id).ok();
            self.device.commands[place].event.call_ns = call.map(|index| self.calls[index].1);
        }
        if self.saw_opencl_name {
            self.device.keep_only_opencl_names();
        }
        if !self.device.commands.is_empty() {
            Ok(self.device.finish())
        } else if self.saw_host_call {
            Err(TraceError::OnlyHostCalls)
        } else if let Some(fault) = self.fault_on_threads {
            Err(fault)
        } else if self.on_threads.commands.is_empty() {
            Err(TraceError::NoCommands)
        } else {
            let notes =
                Vec::from_iter((!self.on_threads.has_transfers()).then(|| NO_TRANSFERS.into()));
            Ok(Observed { notes, ..self.on_threads.finish() })
        }
    }
}

impl Entry<'_> {
    fn event(&self, kind: EventKind) -> Result<Event, Problem> {
        let start_ns = time(self.ts, "ts")?;
        command(kind, start_ns, start_ns.saturating_add(time(self.dur, "dur")?))
    }
}

/// A home-made trace names its commands as a table does.
fn add_labelled(collector: &mut Collector, entry: &Entry, event: Event) -> Result<(), Problem> {
    let label = entry.name.trim();
    let call = collector.number(kind::of_label(label), kind::without_numbering(label));
    let bytes = entry.args.as_ref().and_then(|args| args.bytes?.get().parse().ok());
    push(&mut collector.commands, Command { event, call, bytes: bytes.unwrap_or(0) })
}

fn time(value: Option<&RawValue>, key: &'static str) -> Result<u64, Problem> {
    let text = value.ok_or(Problem::Missing(key))?.get().trim_matches('"');
    Ok(Time::parse(text, Some(Unit::Us))?.ns(Mark::Point))
}
