//! The files under a root. Whatever is read is kept, so that a snapshot holds just that.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::units::{self, MIB};

/// Room for the /proc/cpuinfo of a thousand cores.
const LARGEST_FILE: u64 = 4 * MIB;

pub struct Files {
    root: PathBuf,
    /// For a saved tree, what was noted when it was saved. `None` on a running machine.
    pub saved: Option<Notes>,
    seen: Mutex<Seen>,
}

/// What a copy of the files would lose.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// Why each of these paths could not be read.
    unread: BTreeMap<String, String>,
    #[cfg(feature = "command")]
    pub observed: BTreeMap<String, serde_json::Value>,
}

#[derive(Default)]
pub struct Seen {
    pub contents: BTreeMap<String, Vec<u8>>,
    pub folders: BTreeSet<String>,
    pub notes: Notes,
}

impl Files {
    pub fn live(root: &Path) -> Self {
        Self { root: root.to_owned(), saved: None, seen: Mutex::default() }
    }

    pub fn is_saved(&self) -> bool {
        self.saved.is_some()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `None` if the file is absent, as many may be, or unreadable, which is noted.
    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        let bytes = self.noting(path, read_bounded(&self.root.join(path)))?;
        self.seen().contents.insert(path.to_owned(), bytes.clone());
        Some(bytes)
    }

    /// A file that `parser` refuses is noted too.
    pub fn parse<T>(&self, path: &str, parser: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let parsed = parser(&self.read(path)?);
        if parsed.is_none() {
            self.note(path, "cut short or garbled");
        }
        parsed
    }

    /// For a file that must be there: its absence is noted too.
    pub fn require<T>(&self, path: &str, parser: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let parsed = self.parse(path, parser);
        if parsed.is_none() {
            self.note(path, "missing");
        }
        parsed
    }

    /// The names in a folder, sorted. A snapshot gets a folder for each.
    pub fn list(&self, path: &str) -> Vec<String> {
        let names: Vec<String> = self.entries(path).into_iter().map(|(name, _)| name).collect();
        self.seen().folders.extend(names.iter().map(|name| format!("{path}/{name}")));
        names
    }

    /// The names in a folder, sorted, and whether each is a folder itself, not a link to one.
    pub fn entries(&self, path: &str) -> Vec<(String, bool)> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name().to_string_lossy().into_owned(), entry.file_type()?.is_dir()))
        };
        let listing = fs::read_dir(self.root.join(path)).and_then(|it| it.map(describe).collect());
        let mut entries: Vec<(String, bool)> = self.noting(path, listing).unwrap_or_default();
        entries.sort_by(Ord::cmp);
        entries
    }

    pub fn has_folder(&self, path: &str) -> bool {
        let exists = self.root.join(path).is_dir();
        if exists {
            self.seen().folders.insert(path.to_owned());
        }
        exists
    }

    /// The library makes no snapshots, so it only looks.
    #[cfg(not(feature = "command"))]
    pub fn observe<T>(&self, _key: &str, look: impl FnOnce() -> T) -> T {
        look()
    }

    /// The first cause given for a path stands.
    pub fn note(&self, path: &str, cause: &str) {
        self.seen().notes.unread.entry(path.to_owned()).or_insert_with(|| cause.to_owned());
    }

    /// Each path that could not be read so far, and why.
    pub fn unread(&self) -> BTreeMap<String, String> {
        self.seen().notes.unread.clone()
    }

    fn noting<T>(&self, path: &str, result: io::Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        match self.saved.as_ref().and_then(|notes| notes.unread.get(path)) {
            Some(cause) => self.note(path, cause),
            None if error.kind() == ErrorKind::NotFound => {}
            None => self.note(path, &error.to_string()),
        }
        None
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    // A tree that someone sent in may hold a pipe, or a link to a device.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(io::Error::other(format!("over {}", units::size(LARGEST_FILE))));
    }
    Ok(bytes)
}
