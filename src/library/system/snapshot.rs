//! Saves what was read of a machine, and reads it back on another.

use std::path::Path;
use std::{fs, io};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::System;
use super::files::Files;

const NOTES_FILE: &str = "socmem-snapshot.json";

impl System {
    /// A snapshot, or a copy of some machine's files. Nothing of this machine is mixed in.
    pub fn saved(root: &Path) -> Self {
        let mut system = Self::read(root);
        let notes = system.files.parse(NOTES_FILE, |bytes| serde_json::from_slice(bytes).ok());
        system.files.saved = Some(notes.unwrap_or_default());
        system
    }

    /// Writes all that was read so far under `folder`.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let seen = self.files.seen();
        for path in &seen.folders {
            fs::create_dir_all(folder.join(path))?;
        }
        for (path, bytes) in &seen.contents {
            let file = folder.join(path);
            fs::create_dir_all(file.parent().unwrap_or(folder))?;
            fs::write(file, bytes)?;
        }
        fs::write(folder.join(NOTES_FILE), serde_json::to_vec_pretty(&seen.notes)?)
    }
}

impl Files {
    /// A fact that no plain file holds. A snapshot keeps it under `key`, and gives it back.
    pub fn observe<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        look: impl FnOnce() -> T,
    ) -> T {
        let noted = self.saved.as_ref().and_then(|notes| notes.observed.get(key));
        let fact = noted.and_then(|value| T::deserialize(value).ok()).unwrap_or_else(look);
        if let Ok(value) = serde_json::to_value(&fact) {
            self.seen().notes.observed.insert(key.to_owned(), value);
        }
        fact
    }
}
