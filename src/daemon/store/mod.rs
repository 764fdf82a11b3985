//! The history of runs.
//!
//! In the state directory:
//! - `runs/ID.json` is a run that has ended. It appears whole or not at all.
//! - `runs/ID.partial` is the journal of a run that has not, or that could not be saved. One that
//!   could not take its last line either is renamed to `ID.done` or `ID.cancelled`.
//! - `runs/ID.pinned` keeps that run from being pruned.
//! - `lock` keeps a second daemon out. Other users cannot open it, and so cannot hold it.
//! - `next-id.N` says that ids below N may have been given out.
//!
//! Every write is synced before it returns, which also leaves the kernel nothing to write back
//! while a sample is timed. One thread writes runs; any may read or pin them.

mod ids;
mod journal;
mod pins;
mod summary;

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub use journal::Journal;
use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};
pub use pins::PinError;
pub use summary::Summary;

use crate::bench::record::Record;
use crate::bench::stored::{RecordError, read_as_stored};

const ENDED: &str = "json";
const PARTIAL: &str = "partial";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another daemon keeps its runs in {}; stop it, or give another --state-dir", .0.display())]
    InUse(PathBuf),
    #[error("cannot write to {}: {cause}", folder.display())]
    Write { folder: PathBuf, cause: io::Error },
}

pub struct Store {
    folder: PathBuf,
    runs: PathBuf,
    /// `None` if the folder cannot be had. The daemon measures all the same.
    lock: Mutex<Option<Flock<File>>>,
    pins: Mutex<()>,
}

impl Store {
    /// Fails only if another daemon has the folder: a disk that is full or read-only shows later.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let store = Self {
            folder: folder.to_owned(),
            runs: folder.join("runs"),
            lock: Mutex::default(),
            pins: Mutex::default(),
        };
        // The first write reports whatever goes wrong here.
        let _ = store.create_folders();
        store.claim().map(|()| store)
    }

    /// Locks the folder, unless that is done. One that was removed and made anew has no lock.
    fn claim(&self) -> Result<(), StoreError> {
        let opened =
            File::options().append(true).create(true).mode(0o600).open(self.folder.join("lock"));
        let Ok(opened) = opened else { return Ok(()) };
        let mut lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        let inode = |file: &File| file.metadata().map(|it| (it.dev(), it.ino())).ok();
        if lock.as_deref().is_none_or(|held| inode(held) != inode(&opened)) {
            *lock = match Flock::lock(opened, FlockArg::LockExclusiveNonblock) {
                Err((_, Errno::EWOULDBLOCK)) => return Err(StoreError::InUse(self.folder.clone())),
                locked => locked.ok(),
            };
        }
        Ok(())
    }

    /// The runs that have ended, newest first.
    pub fn ids(&self) -> Vec<u64> {
        self.ids_with(&[ENDED])
    }

    /// The runs that have a journal, newest first.
    pub fn partial_ids(&self) -> Vec<u64> {
        self.ids_with(&journal::EXTENSIONS.map(|(extension, _)| extension))
    }

    pub fn has(&self, id: u64) -> bool {
        self.file(id, ENDED).exists()
    }

    /// Whether a user put that file there: it is a record, but of another run than its name says.
    pub fn is_copy(&self, id: u64) -> bool {
        self.recorded_id(id).is_some_and(|recorded| recorded != Some(id))
    }

    /// `None` for a damaged file.
    fn recorded_id(&self, id: u64) -> Option<Option<u64>> {
        let file = self.file(id, ENDED);
        let by_summary = summary::read_first_line(&file).map(|summary| Some(summary.id));
        by_summary.or_else(|| Some(read_as_stored(&file).ok()?.id))
    }

    pub fn load(&self, id: u64) -> Result<Record, RecordError> {
        read_as_stored(&self.file(id, ENDED)).map(|record| Record { id: Some(id), ..record })
    }

    /// `None` for a damaged file.
    pub fn summary(&self, id: u64) -> Option<Summary> {
        let summary = summary::read_first_line(&self.file(id, ENDED))
            .or_else(|| Some(Summary::of(id, &self.load(id).ok()?)))?;
        Some(Summary { id, pinned: self.is_pinned(id), ..summary })
    }

    /// Stores a run that has ended, in place of its journal.
    pub fn save(&self, id: u64, record: &Record) -> Result<(), StoreError> {
        let temporary = self.runs.join("saving");
        let saved = self.write(|| {
            let mut file = File::create(&temporary)?;
            file.write_all(&summary::with_first_line(id, record)?)?;
            file.sync_all()?;
            fs::rename(&temporary, self.file(id, ENDED))?;
            sync_folder(&self.runs)
        });
        if matches!(saved, Err(StoreError::InUse(_))) {
            return saved;
        }
        // What is left behind does no harm, and goes with the next save or start.
        let _ = if saved.is_ok() { self.remove_journal(id) } else { fs::remove_file(temporary) };
        let _ = sync_folder(&self.runs);
        saved
    }

    /// Of the runs up to `last`, keeps `keep`: that one, then those with results, the newest first.
    /// Later ones were cancelled in the queue, and must not push out the run that has just ended.
    /// Pinned runs and a user's copies are neither counted nor removed.
    pub fn prune(&self, keep: usize, last: u64) -> Result<(), StoreError> {
        let _held = self.hold_pins();
        let (mut ids, pinned) = (self.ids(), self.pinned_ids());
        ids.retain(|id| *id <= last && !pinned.contains(id));
        if ids.len() > keep {
            ids.retain(|&id| !self.is_copy(id));
            let is_empty = |id| self.summary(id).is_some_and(|run| run.ok + run.failed == 0);
            let (empty, full): (Vec<_>, _) =
                ids.iter().partition(|&&id| id != last && is_empty(id));
            ids = [full, empty].concat();
        }
        let old = ids.split_off(keep.min(ids.len()));
        let oldest_kept = ids.iter().min().filter(|_| !old.is_empty());
        let spent = |id: &u64| self.has(*id) || oldest_kept.is_some_and(|oldest| id < oldest);
        let journals: Vec<u64> = self.partial_ids().into_iter().filter(spent).collect();
        if journals.is_empty() && old.is_empty() {
            return Ok(());
        }
        self.write(|| {
            journals.iter().try_for_each(|&id| self.remove_journal(id))?;
            old.iter().try_for_each(|&id| fs::remove_file(self.file(id, ENDED)))?;
            sync_folder(&self.runs)
        })
    }

    fn file(&self, id: u64, extension: &str) -> PathBuf {
        self.runs.join(format!("{id}.{extension}"))
    }

    fn ids_with(&self, extensions: &[&str]) -> Vec<u64> {
        numbered_files(&self.runs, |name| {
            name.split_once('.')
                .filter(|(_, extension)| extensions.contains(extension))
                .map(|it| it.0)
        })
    }

    /// The folders are made anew each time, since users clear the history by removing them.
    fn write<T>(&self, write: impl FnOnce() -> io::Result<T>) -> Result<T, StoreError> {
        let failed = |cause| StoreError::Write { folder: self.folder.clone(), cause };
        self.create_folders().map_err(failed)?;
        self.claim()?;
        write().map_err(failed)
    }

    fn create_folders(&self) -> io::Result<()> {
        if self.runs.is_dir() {
            return Ok(());
        }
        fs::create_dir_all(&self.folder)?;
        DirBuilder::new().mode(0o750).create(&self.runs)?;
        sync_folder(&self.folder)?;
        sync_folder(&self.folder.join(".."))
    }
}

/// The numbers that `digits` finds in the names of a folder's files, highest first.
fn numbered_files(folder: &Path, digits: impl Fn(&str) -> Option<&str>) -> Vec<u64> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    // Varlink's integers are signed, so a higher number is none of ours. Nor is `007`.
    let number = |name: &str| {
        let digits = digits(name)?;
        digits.parse::<i64>().ok().filter(|it| it.to_string() == digits)?.try_into().ok()
    };
    let mut numbers: Vec<u64> =
        entries.filter_map(|file| number(file.file_name().to_str()?)).collect();
    numbers.sort_unstable();
    numbers.reverse();
    numbers.dedup();
    numbers
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

#[cfg(test)]
mod tests;
