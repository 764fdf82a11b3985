//! socmem's own Chrome trace, which holds all of an `Observed`.
//!
//! What viewers have no place for goes into metadata events, which they skip. A long one is cut
//! into parts, so the file is read through the same window as any other trace.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::error::Problem;
use super::limits::{LONGEST_JOINED_EVENT, LONGEST_LINE, cut_name};
use super::{CallKind, Command, Observed, push};
use crate::profile::observed::{HostCall, Site};
use crate::profile::timeline::{Event, EventKind};

const FORMAT: u32 = 1;

/// The names of the metadata events. The head comes first, with every field that has no events.
pub const HEAD: &str = "socmem_trace";
const CALL: &str = "socmem_call";
const MAPPING: &str = "socmem_mapping";
const SITE: &str = "socmem_site";
const NOTE: &str = "socmem_note";
const PART: &str = "socmem_part";

/// Quoting JSON as a string at most doubles it.
const LONGEST_PART: usize = LONGEST_LINE / 4;

#[derive(Serialize)]
struct Head<'a> {
    format: u32,
    #[serde(flatten)]
    observed: &'a Observed,
}

#[derive(Serialize, Deserialize)]
struct Format {
    #[serde(default)]
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Note {
    text: String,
}

/// A piece of a long event's JSON.
#[derive(Serialize, Deserialize)]
struct Part {
    text: String,
    is_last: bool,
}

/// A command's `args`. They repeat its times, since `ts` and `dur` are only for viewers.
#[derive(Serialize, Deserialize)]
struct Details {
    kind: EventKind,
    call: u32,
    bytes: u64,
    start_ns: u64,
    end_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    queue: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_ns: Option<u64>,
}

#[derive(Serialize)]
struct Slice<'a, T> {
    ph: &'static str,
    name: &'a str,
    pid: u32,
    tid: usize,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    args: T,
}

/// A Chrome trace for Perfetto, from which `Reader` gets the same `Observed` back.
pub fn to_chrome(observed: &Observed) -> String {
    let mut lines = metadata(HEAD, Head { format: FORMAT, observed });
    if lines.len() > 1 {
        // A reader knows the file by its first event.
        lines.splice(..0, metadata(HEAD, Format { format: FORMAT }));
    }
    lines.extend(observed.calls.iter().flat_map(|call| metadata(CALL, call)));
    lines.extend(observed.mappings.iter().flat_map(|mapping| metadata(MAPPING, mapping)));
    lines.extend(observed.sites.iter().flat_map(|site| metadata(SITE, site)));
    lines.extend(observed.notes.iter().flat_map(|it| metadata(NOTE, Note { text: it.clone() })));
    let name = observed.program.as_ref().map_or("device", |program| cut_name(&program.name));
    lines.extend(metadata("process_name", json!({ "name": name })));
    let host_tracks = add_host_calls(observed, &mut lines);
    add_commands(observed, host_tracks + 1, &mut lines);
    format!("{{\"traceEvents\":[\n{}\n]}}\n", lines.join(",\n"))
}

/// A track for each thread; gives their number. Each call is a `B` and an `E` event, since older
/// versions of socmem take every `X` for a command.
fn add_host_calls(observed: &Observed, lines: &mut Vec<String>) -> usize {
    let clock = observed.clock();
    let threads = BTreeSet::from_iter(observed.host_calls.iter().map(|call| call.thread));
    let tracks = BTreeMap::from_iter(threads.into_iter().zip(1..));
    let name = |site: &Site| format!("{} in {}", site.access, site.location());
    let names = Vec::from_iter(observed.sites.iter().map(name));
    for call in &observed.host_calls {
        let name = names.get(call.site as usize).map_or("", |name| cut_name(name));
        let tid = tracks[&call.thread];
        let [ts, end] = [call.start_ns, call.end_ns].map(|ns| clock.of_host(ns) as f64 / 1e3);
        lines.push(line(Slice { ph: "B", name, pid: 1, tid, ts, dur: None, args: call }));
        lines.push(format!(r#"{{"ph":"E","pid":1,"tid":{tid},"ts":{end}}}"#));
    }
    lines.extend(tracks.values().map(|&tid| track_name(tid, &format!("host thread {tid}"))));
    tracks.len()
}

/// A track for each queue and kind, since a viewer drops slices that cross on one track.
fn add_commands(observed: &Observed, first_track: usize, lines: &mut Vec<String>) {
    let (clock, mut tracks) = (observed.clock(), BTreeMap::new());
    for &Command { event, call, bytes } in &observed.commands {
        let Event { kind, queue, start_ns, end_ns, call_ns } = event;
        let next = first_track + tracks.len();
        lines.push(line(Slice {
            ph: "X",
            name: observed.calls.get(call as usize).map_or("", |call| cut_name(&call.name)),
            pid: 1,
            tid: *tracks.entry((queue, kind)).or_insert(next),
            ts: clock.of_device(start_ns) as f64 / 1e3,
            dur: Some(end_ns.saturating_sub(start_ns) as f64 / 1e3),
            args: Details { kind, call, bytes, start_ns, end_ns, queue, call_ns },
        }));
    }
    for ((queue, kind), tid) in tracks {
        let queue = queue.map_or(String::new(), |queue| format!("queue {queue}: "));
        lines.push(track_name(tid, &(queue + CallKind::from(kind).name())));
    }
}

fn track_name(tid: usize, name: &str) -> String {
    whole_metadata("thread_name", tid, json!({ "name": name }))
}

/// The event, or its parts.
fn metadata(name: &str, args: impl Serialize) -> Vec<String> {
    let whole = whole_metadata(name, 0, args);
    if whole.len() < LONGEST_LINE {
        return vec![whole];
    }
    let (mut rest, mut parts) = (whole.as_str(), Vec::new());
    while !rest.is_empty() {
        let text;
        (text, rest) = (0..=LONGEST_PART.min(rest.len()))
            .rev()
            .find_map(|at| rest.split_at_checked(at))
            .unwrap_or_default();
        parts.push(whole_metadata(PART, 0, Part { text: text.into(), is_last: rest.is_empty() }));
    }
    parts
}

fn whole_metadata(name: &str, tid: usize, args: impl Serialize) -> String {
    format!(r#"{{"ph":"M","name":"{name}","pid":1,"tid":{tid},"args":{}}}"#, line(args))
}

fn line(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("every map in a trace has string keys")
}

/// Takes the head, and the events that follow it.
#[derive(Default)]
pub struct Reader {
    observed: Observed,
    parts: String,
}

impl Reader {
    pub fn take(&mut self, phase: &str, name: &str, event: &[u8]) -> Result<(), Problem> {
        let observed = &mut self.observed;
        match (phase, name) {
            ("M", HEAD) => match args::<Format>(event)?.format {
                FORMAT => args(event).map(|head| *observed = head),
                other => Err(Problem::LaterFormat(other)),
            },
            ("M", CALL) => push(&mut observed.calls, args(event)?),
            ("M", MAPPING) => push(&mut observed.mappings, args(event)?),
            ("M", SITE) => {
                let site = args(event)?;
                check_mapping(observed, &site)?;
                push(&mut observed.sites, site)
            }
            ("M", NOTE) => push(&mut observed.notes, args::<Note>(event)?.text),
            ("M", PART) => self.take_part(args(event)?),
            ("B", _) => {
                let call @ HostCall { start_ns, end_ns, .. } = args(event)?;
                check_index("site", call.site, &observed.sites)?;
                end_ns
                    .checked_sub(start_ns)
                    .ok_or(Problem::EndsBeforeStart { start_ns, end_ns })?;
                push(&mut observed.host_calls, call)
            }
            ("X", _) => {
                let Details { kind, call, bytes, start_ns, end_ns, queue, call_ns } = args(event)?;
                check_index("call", call, &observed.calls)?;
                let event = Event { kind, queue, start_ns, end_ns, call_ns };
                push(&mut observed.commands, Command { event, call, bytes })
            }
            _ => Ok(()),
        }
    }

    fn take_part(&mut self, part: Part) -> Result<(), Problem> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        self.parts += &part.text;
        if self.parts.len() > LONGEST_JOINED_EVENT {
            return Err(Problem::LongLine);
        } else if !part.is_last {
            return Ok(());
        }
        let event = mem::take(&mut self.parts);
        match serde_json::from_str::<Named>(&event).map_err(Problem::json)?.name.as_str() {
            PART => Err(Problem::Json("a part holds another part".into())),
            name => self.take("M", name, event.as_bytes()),
        }
    }

    pub fn finish(self) -> Result<Observed, Problem> {
        if let Some(fault) = &self.observed.fault {
            check_mapping(&self.observed, &fault.site)?;
        }
        Ok(self.observed)
    }
}

fn check_mapping(observed: &Observed, site: &Site) -> Result<(), Problem> {
    site.mapping.map_or(Ok(()), |index| check_index("mapping", index, &observed.mappings))
}

fn check_index<T>(what: &'static str, index: u32, list: &[T]) -> Result<(), Problem> {
    list.get(index as usize).map(drop).ok_or(Problem::NotListed(what, index))
}

fn args<T: DeserializeOwned>(event: &[u8]) -> Result<T, Problem> {
    #[derive(Deserialize)]
    struct WithArgs<T> {
        args: T,
    }
    let event: WithArgs<T> = serde_json::from_slice(event).map_err(Problem::json)?;
    Ok(event.args)
}
