//! socmem's own Chrome trace, which holds all of an `Observed`.
//!
//! What viewers have no place for goes into metadata events, which they skip. Each is short, so
//! the file is read through the same window as any other trace.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::error::Problem;
use super::{CallKind, Command, Machine, Observed, Program, push};
use crate::profile::timeline::{Event, EventKind};

const FORMAT: u32 = 1;

/// The names of the metadata events. The head comes first.
pub const HEAD: &str = "socmem_trace";
const CALL: &str = "socmem_call";
const MAPPING: &str = "socmem_mapping";
const NOTE: &str = "socmem_note";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Head {
    format: u32,
    program: Option<Program>,
    machine: Machine,
    commands_left_out: u64,
    is_boosted: bool,
}

#[derive(Serialize, Deserialize)]
struct Note {
    text: String,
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
struct Slice<'a> {
    ph: &'static str,
    name: &'a str,
    pid: u32,
    tid: usize,
    ts: f64,
    dur: f64,
    args: Details,
}

/// A Chrome trace for Perfetto, from which `read` gets the same `Observed` back.
pub fn to_chrome(observed: &Observed) -> String {
    let head = Head {
        format: FORMAT,
        program: observed.program.clone(),
        machine: observed.machine.clone(),
        commands_left_out: observed.commands_left_out,
        is_boosted: observed.is_boosted,
    };
    let mut lines = vec![metadata(HEAD, 0, head)];
    lines.extend(observed.calls.iter().map(|call| metadata(CALL, 0, call)));
    lines.extend(observed.mappings.iter().map(|mapping| metadata(MAPPING, 0, mapping)));
    lines.extend(observed.notes.iter().map(|text| metadata(NOTE, 0, Note { text: text.clone() })));
    let name = observed.program.as_ref().map_or("device", |program| &program.name);
    lines.push(metadata("process_name", 0, json!({ "name": name })));

    // A track for each queue and kind, since a viewer drops slices that cross on one track.
    let mut tracks = BTreeMap::new();
    let first_ns = observed.events().map(|event| event.start_ns).min().unwrap_or(0);
    for &Command { event, call, bytes } in &observed.commands {
        let Event { kind, queue, start_ns, end_ns, call_ns } = event;
        let next = tracks.len() + 1;
        lines.push(line(Slice {
            ph: "X",
            name: observed.calls.get(call as usize).map_or("", |call| &call.name),
            pid: 1,
            tid: *tracks.entry((queue, kind)).or_insert(next),
            ts: (start_ns - first_ns) as f64 / 1e3,
            dur: end_ns.saturating_sub(start_ns) as f64 / 1e3,
            args: Details { kind, call, bytes, start_ns, end_ns, queue, call_ns },
        }));
    }
    for ((queue, kind), tid) in tracks {
        let queue = queue.map_or(String::new(), |queue| format!("queue {queue}: "));
        let name = queue + CallKind::from(kind).name();
        lines.push(metadata("thread_name", tid, json!({ "name": name })));
    }
    format!("{{\"traceEvents\":[\n{}\n]}}\n", lines.join(",\n"))
}

fn metadata(name: &str, tid: usize, args: impl Serialize) -> String {
    format!(r#"{{"ph":"M","name":"{name}","pid":1,"tid":{tid},"args":{}}}"#, line(args))
}

fn line(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("every map in a trace has string keys")
}

/// Takes the head, or an event that follows it.
pub fn take(observed: &mut Observed, phase: &str, name: &str, event: &[u8]) -> Result<(), Problem> {
    match (phase, name) {
        ("M", HEAD) => {
            let Head { format, program, machine, commands_left_out, is_boosted } = args(event)?;
            if format != FORMAT {
                return Err(Problem::LaterFormat(format));
            }
            let rest = Observed::default();
            *observed = Observed { program, machine, commands_left_out, is_boosted, ..rest };
            Ok(())
        }
        ("M", CALL) => push(&mut observed.calls, args(event)?),
        ("M", MAPPING) => push(&mut observed.mappings, args(event)?),
        ("M", NOTE) => push(&mut observed.notes, args::<Note>(event)?.text),
        ("X", _) => {
            let Details { kind, call, bytes, start_ns, end_ns, queue, call_ns } = args(event)?;
            observed.calls.get(call as usize).ok_or(Problem::Missing("total among the calls"))?;
            let event = Event { kind, queue, start_ns, end_ns, call_ns };
            push(&mut observed.commands, Command { event, call, bytes })
        }
        _ => Ok(()),
    }
}

fn args<T: DeserializeOwned>(event: &[u8]) -> Result<T, Problem> {
    #[derive(Deserialize)]
    struct WithArgs<T> {
        args: T,
    }
    let event: WithArgs<T> = serde_json::from_slice(event).map_err(Problem::json)?;
    Ok(event.args)
}
