//! A run in one line, kept as the first line of its file so that a listing reads no more.
//!
//! The file stays a valid record, since readers ignore the two fields that this adds.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::bench::record::{Record, State, Status};

const LONGEST_LINE: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: u64,
    #[serde(default)]
    pub label: Option<String>,
    #[serde(default)]
    pub pinned: bool,
    pub started: String,
    pub state: State,
    pub suites: Vec<String>,
    pub ok: usize,
    pub skipped: usize,
    pub failed: usize,
    pub elapsed_ns: u64,
    /// Its state is `running`, but its turn has not come.
    #[serde(default)]
    pub queued: bool,
    /// Why the run could not do what was asked.
    #[serde(default)]
    pub error: Option<String>,
}

impl Summary {
    pub fn of(id: u64, record: &Record) -> Self {
        let mut suites: Vec<String> = Vec::new();
        for result in &record.results {
            if !suites.contains(&result.key.suite) {
                suites.push(result.key.suite.clone());
            }
        }
        Self {
            id,
            label: record.label.clone(),
            pinned: false,
            started: record.started.clone(),
            state: record.state,
            suites,
            ok: record.count(Status::Ok),
            skipped: record.count(Status::Skipped),
            failed: record.count(Status::Failed),
            elapsed_ns: record.elapsed_ns,
            queued: false,
            error: record.error.as_ref().map(|error| error.message.clone()),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct FirstLine {
    summary: Summary,
    /// The length of the rest of the file, which shows one that was cut short or edited.
    rest_bytes: u64,
}

/// One JSON object: the first line's fields, then the record's.
pub fn with_first_line(id: u64, record: &Record) -> serde_json::Result<Vec<u8>> {
    let rest = &serde_json::to_vec(record)?[1..];
    let first = FirstLine { summary: Summary::of(id, record), rest_bytes: rest.len() as u64 };
    let first = serde_json::to_vec(&first)?;
    Ok([&first[..first.len() - 1], b",\n", rest].concat())
}

/// `None` if the file is not as `with_first_line` made it.
pub fn read_first_line(path: &Path) -> Option<Summary> {
    let file = File::open(path).ok()?;
    let mut line = Vec::new();
    let mut head = BufReader::with_capacity(LONGEST_LINE, (&file).take(LONGEST_LINE as u64));
    head.read_until(b'\n', &mut line).ok()?;
    let first: FirstLine =
        serde_json::from_slice(&[line.strip_suffix(b",\n")?, b"}"].concat()).ok()?;
    let rest_bytes = file.metadata().ok()?.len().checked_sub(line.len() as u64)?;
    (rest_bytes == first.rest_bytes).then_some(first.summary)
}
