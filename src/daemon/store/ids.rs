//! The mark that keeps an id from being given out twice.
//!
//! It is the name of an empty file: a rename is atomic, needs no room on a full disk, and leaves
//! no content to be damaged.

use std::fs::{self, File};

use super::{Store, StoreError, numbered_files, sync_folder};

const MARK: &str = "next-id.";

impl Store {
    /// The lowest id that no daemon can have given out. A file that is no run of its own, such
    /// as a copy that a user named by the date, does not count.
    pub fn next_id(&self) -> u64 {
        let last = self.ids().into_iter().find(|&id| self.recorded_id(id) == Some(Some(id)));
        let after_runs = last.into_iter().chain(self.partial_ids()).map(|id| id + 1);
        after_runs.chain(self.mark()).fold(1, u64::max)
    }

    /// Records that ids below `next` may be given out.
    pub fn set_next_id(&self, next: u64) -> Result<(), StoreError> {
        let file = |id| self.folder.join(format!("{MARK}{id}"));
        self.write(|| {
            match self.mark() {
                Some(old) => fs::rename(file(old), file(next))?,
                None => File::create(file(next))?.sync_all()?,
            }
            sync_folder(&self.folder)
        })
    }

    fn mark(&self) -> Option<u64> {
        numbered_files(&self.folder, |name| name.strip_prefix(MARK)).first().copied()
    }
}
