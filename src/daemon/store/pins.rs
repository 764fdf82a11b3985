//! The runs that pruning spares. A pin is an empty file, which has no content to be damaged.

use std::fs::{self, File};
use std::sync::{MutexGuard, PoisonError};

use super::{Store, StoreError, sync_folder};

const PINNED: &str = "pinned";
/// So that pins cannot fill the card that `keep_runs` guards.
pub(super) const MOST_PINS: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum PinError {
    #[error("run {0} is not on the daemon's disk, so a pin cannot keep it")]
    NotStored(u64),
    #[error(
        "{MOST_PINS} runs are pinned, the limit; free one with `socmem unpin` \
         (`socmem history` shows them)"
    )]
    TooMany,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Store {
    /// Newest first. The pin of a run that a user has deleted does not count.
    pub fn pinned_ids(&self) -> Vec<u64> {
        let mut ids = self.ids_with(&[PINNED]);
        ids.retain(|&id| self.has(id));
        ids
    }

    pub fn is_pinned(&self, id: u64) -> bool {
        self.file(id, PINNED).exists()
    }

    pub fn pin(&self, id: u64) -> Result<(), PinError> {
        let _held = self.hold_pins();
        if !self.has(id) {
            return Err(PinError::NotStored(id));
        }
        if !self.is_pinned(id) && self.pinned_ids().len() >= MOST_PINS {
            return Err(PinError::TooMany);
        }
        Ok(self.write(|| {
            File::create(self.file(id, PINNED))?.sync_all()?;
            sync_folder(&self.runs)
        })?)
    }

    pub fn unpin(&self, id: u64) -> Result<(), StoreError> {
        let _held = self.hold_pins();
        if !self.is_pinned(id) {
            return Ok(());
        }
        self.write(|| {
            fs::remove_file(self.file(id, PINNED))?;
            sync_folder(&self.runs)
        })
    }

    /// Clients pin on their own threads, and no run may be pruned while it is being pinned.
    pub(super) fn hold_pins(&self) -> MutexGuard<'_, ()> {
        self.pins.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
