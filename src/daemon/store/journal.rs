//! A run's results so far, kept against a crash.
//!
//! Each line is a record with only the results that are new or have had another round, so an SD
//! card is spared rewriting, and a line torn by a power cut costs that line alone.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;

use super::{PARTIAL, Store, StoreError, sync_folder};
use crate::bench::record::{CaseResult, Record, RunError, State, Status};
use crate::bench::stored::{LARGEST_RECORD, parse_as_stored};

/// A journal's extension, and the state that it stands for unless the last line gives one.
pub const EXTENSIONS: [(&str, State); 3] =
    [(PARTIAL, State::Running), ("done", State::Done), ("cancelled", State::Cancelled)];

const CUT_SHORT: &str =
    "the run ended, but the disk had no room for all of its record; run it again";

pub struct Journal<'a> {
    store: &'a Store,
    id: u64,
    file: File,
    bytes_written: u64,
    /// The status and the count of samples of each result, as it was last written.
    written: Vec<(Status, usize)>,
}

impl Store {
    pub fn start_journal(&self, id: u64, record: &Record) -> Result<Journal<'_>, StoreError> {
        let file = self.write(|| {
            let file = File::create(self.file(id, PARTIAL))?;
            sync_folder(&self.runs).map(|()| file)
        })?;
        let mut journal = Journal { store: self, id, file, bytes_written: 0, written: Vec::new() };
        journal.append(record)?;
        Ok(journal)
    }

    /// The run so far, in state `running` unless its journal was closed. `None` if there is no
    /// whole line, or more than a record may hold.
    pub fn read_journal(&self, id: u64) -> Option<Record> {
        let open = |&(extension, state)| Some((File::open(self.file(id, extension)).ok()?, state));
        let (file, state) = EXTENSIONS.iter().find_map(open)?;
        let len = Some(file.metadata().ok()?.len()).filter(|&len| len <= LARGEST_RECORD)?;
        let lines = BufReader::new(file.take(len)).split(b'\n');
        let entries = lines.map_while(Result::ok).filter_map(|line| parse_as_stored(&line).ok());
        let (mut results, mut places) = (Vec::new(), HashMap::new());
        let take_results = |mut entry: Record| {
            for result in entry.results.drain(..) {
                let place = *places.entry(result.key.clone()).or_insert(results.len());
                match results.get_mut(place) {
                    Some(earlier) => *earlier = result,
                    None => results.push(result),
                }
            }
            entry
        };
        let last = entries.map(take_results).reduce(|_, later| later)?;
        let mut whole = Record { results, ..last };
        if whole.state == State::Running && state != State::Running {
            (whole.state, whole.error) = (state, Some(RunError::unavailable(CUT_SHORT)));
        }
        Some(Record { id: Some(id), ..whole })
    }

    pub(super) fn remove_journal(&self, id: u64) -> std::io::Result<()> {
        let files = EXTENSIONS.iter().map(|(extension, _)| self.file(id, extension));
        files.filter(|file| file.exists()).try_for_each(fs::remove_file)
    }
}

impl Journal<'_> {
    /// For a run that has ended and could not be saved. The rest of its record becomes the last
    /// line. Failing that, its state goes into the file's name, which needs no room.
    pub fn close(mut self, record: &Record) -> Result<(), StoreError> {
        let results = self.unwritten(record);
        self.write_line(&Record { results, ..record.clone() }).or_else(|_| {
            let named = EXTENSIONS.iter().find(|(_, state)| *state == record.state);
            let [from, to] =
                [PARTIAL, named.map_or(PARTIAL, |it| it.0)].map(|it| self.store.file(self.id, it));
            self.store.write(|| fs::rename(from, to).and_then(|()| sync_folder(&self.store.runs)))
        })
    }

    /// `record.results` must have only grown since the last call.
    pub fn append(&mut self, record: &Record) -> Result<(), StoreError> {
        let entry = Record {
            format: record.format,
            label: record.label.clone(),
            request: record.request.clone(),
            started: record.started.clone(),
            state: State::Running,
            version: record.version.clone(),
            elapsed_ns: record.elapsed_ns,
            host: record.host.clone(),
            device: record.device.clone(),
            ceilings: record.ceilings.clone(),
            memories: record.memories.clone(),
            results: self.unwritten(record),
            ..Record::default()
        };
        self.write_line(&entry)?;
        self.written = record.results.iter().map(progress).collect();
        Ok(())
    }

    fn unwritten(&self, record: &Record) -> Vec<CaseResult> {
        let is_new = |(place, result): &(usize, &CaseResult)| {
            self.written.get(*place) != Some(&progress(result))
        };
        record.results.iter().enumerate().filter(is_new).map(|(_, it)| it.clone()).collect()
    }

    /// Overwrites what a failed write has left.
    fn write_line(&mut self, entry: &Record) -> Result<(), StoreError> {
        self.bytes_written += self.store.write(|| {
            let mut line = serde_json::to_vec(entry)?;
            line.push(b'\n');
            self.file.write_all_at(&line, self.bytes_written)?;
            self.file.sync_data().map(|()| line.len() as u64)
        })?;
        Ok(())
    }
}

fn progress(result: &CaseResult) -> (Status, usize) {
    (result.status, result.samples_ns.len())
}
