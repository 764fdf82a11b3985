//! Descriptors of a file that this process may hold locks on.
//!
//! Closing any descriptor of a file drops all of the process's POSIX locks on it. So while it has
//! any, a descriptor that is done with stays open, and the next to ask gets it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::unix::fs::OpenOptionsExt;

use nix::errno::Errno;
use nix::libc::{O_RDWR, c_int};

use crate::per_process::PerProcess;
use crate::system::parse::FileId;
use crate::system::{Node, Span};

pub(super) static LOCKED_FILES: PerProcess<BTreeMap<FileId, LockedFile>> = PerProcess::new();

#[derive(Default)]
pub(super) struct LockedFile {
    pub spans: Vec<Span>,
    /// Closing it would disturb the device, so its descriptors stay open until the process ends.
    pub is_kept_open: bool,
    /// Each with the flags that it was opened with.
    spare: Vec<(c_int, File)>,
}

impl LockedFile {
    pub fn spare_files(&self) -> impl Iterator<Item = &File> {
        self.spare.iter().map(|(_, file)| file)
    }
}

pub struct Descriptor {
    /// `None` only while it is dropped.
    file: Option<File>,
    id: FileId,
    flags: c_int,
}

impl Descriptor {
    pub fn open(node: &Node, flags: c_int) -> io::Result<Self> {
        let id = node.id.ok_or(Errno::ENOENT)?;
        let spare = LOCKED_FILES.lock().get_mut(&id).and_then(|locked| {
            let index = locked.spare.iter().position(|it| it.0 == flags)?;
            Some(locked.spare.swap_remove(index).1)
        });
        let mut options = File::options();
        options.read(true).write(flags & O_RDWR != 0).custom_flags(flags);
        let file = spare.map_or_else(|| options.open(&node.path), Ok)?;
        if Node::id_of(&file.metadata()?) != id {
            return Err(io::Error::other("it was replaced after it was checked"));
        }
        Ok(Self { file: Some(file), id, flags })
    }

    pub(super) fn id(&self) -> FileId {
        self.id
    }
}

impl Deref for Descriptor {
    type Target = File;

    fn deref(&self) -> &File {
        self.file.as_ref().expect("it is there until the drop")
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        let mut files = LOCKED_FILES.lock();
        match (files.get_mut(&self.id), self.file.take()) {
            (Some(locked), Some(file)) => locked.spare.push((self.flags, file)),
            // Here, so that no thread takes a lock in between.
            (_, file) => drop(file),
        }
    }
}
