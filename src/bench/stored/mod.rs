//! The one reader of record files, stored or passed on.

mod upgrade;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
pub use upgrade::upgrade;

use crate::bench::record::{CaseResult, FORMAT, Record};
use crate::units;

/// A default run's record is about 250 kB.
pub const LARGEST_RECORD: u64 = 64 * units::MIB;

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("{0}")]
    Read(#[from] io::Error),
    #[error("it is over {}, too large for a record", units::size(LARGEST_RECORD))]
    TooLarge,
    #[error("it is empty; save a run with --format json")]
    Empty,
    #[error("the record is cut short at line {0}; copy it again")]
    CutShort(usize),
    #[error("it is damaged, or not a record from --format json: {}", .0.to_string().escape_debug())]
    Damaged(serde_json::Error),
    #[error("the record has format {0}, and this socmem reads up to {FORMAT}; use a later socmem")]
    LaterFormat(u64),
    #[error("result {0} has a rate but no samples_ns, from which every figure is computed")]
    NoSamples(usize),
    #[error("cannot read {}: {cause}", path.display())]
    InFile { path: PathBuf, cause: Box<RecordError> },
}

pub fn read_record(path: &Path) -> Result<Record, RecordError> {
    read_as_stored(path).map(upgrade)
}

pub fn parse_record(bytes: &[u8]) -> Result<Record, RecordError> {
    parse_as_stored(bytes).map(upgrade)
}

/// For the daemon, which passes a record on as it is.
pub fn read_as_stored(path: &Path) -> Result<Record, RecordError> {
    read_bounded(path)
        .and_then(|bytes| parse_as_stored(&bytes))
        .map_err(|cause| RecordError::InFile { path: path.to_owned(), cause: Box::new(cause) })
}

fn read_bounded(path: &Path) -> Result<Vec<u8>, RecordError> {
    let file = File::open(path)?;
    if file.metadata()?.len() > LARGEST_RECORD {
        return Err(RecordError::TooLarge);
    }
    // A pipe has no length to check beforehand.
    let mut bytes = Vec::new();
    file.take(LARGEST_RECORD + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn parse_as_stored(bytes: &[u8]) -> Result<Record, RecordError> {
    /// Read first and alone: a later format may lay out all the rest differently.
    #[derive(Deserialize)]
    #[serde(expecting = "a record")]
    struct Versioned {
        format: u64,
    }

    if bytes.len() as u64 > LARGEST_RECORD {
        return Err(RecordError::TooLarge);
    }
    // A byte order mark overrides the encoding: PowerShell's `>` saves UTF-16.
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let bytes = text.as_bytes();
    if bytes.trim_ascii().is_empty() {
        return Err(RecordError::Empty);
    }
    let damaged = |error: serde_json::Error| match error.is_eof() {
        true => RecordError::CutShort(error.line()),
        false => RecordError::Damaged(error),
    };
    let Versioned { format } = serde_json::from_slice(bytes).map_err(damaged)?;
    if format > FORMAT.into() {
        return Err(RecordError::LaterFormat(format));
    }
    let record: Record = serde_json::from_slice(bytes).map_err(damaged)?;
    let lacks_samples = |it: &CaseResult| it.bytes_per_s.is_some() && it.samples_ns.is_empty();
    match record.results.iter().position(lacks_samples) {
        Some(index) => Err(RecordError::NoSamples(index + 1)),
        None => Ok(record),
    }
}
