//! `memfd`: a shared mapping of a file that lives in memory.

use std::fs::{self, File};
use std::io;
use std::os::fd::FromRawFd;
use std::path::Path;

use memmap2::MmapOptions;
use nix::fcntl::posix_fallocate;
use nix::libc;

use super::source::Source;

pub const SOURCE: Source = Source::Host("memfd", |len| {
    MmapOptions::new().len(len).populate().map_raw(&unnamed_file(len as u64)?)
});

/// A file of `len` zeros in memory, with no name. Linux before 3.17 has no memfd, and uses tmpfs.
pub fn unnamed_file(len: u64) -> io::Result<File> {
    // SAFETY: the name ends in NUL. The raw call stands in for a wrapper that old glibc lacks.
    let descriptor =
        unsafe { libc::syscall(libc::SYS_memfd_create, c"socmem".as_ptr(), libc::MFD_CLOEXEC) };
    let file = match descriptor {
        // SAFETY: a new descriptor, which nothing else owns.
        0.. => unsafe { File::from_raw_fd(descriptor as _) },
        _ => unlinked_in("/dev/shm".as_ref()).or_else(|_| unlinked_in(&std::env::temp_dir()))?,
    };
    // Taking the pages now makes a full tmpfs an error here, and not a SIGBUS later.
    posix_fallocate(&file, 0, len.try_into().map_err(io::Error::other)?)?;
    Ok(file)
}

fn unlinked_in(folder: &Path) -> io::Result<File> {
    let (descriptor, path) = nix::unistd::mkstemp(&folder.join("socmem.XXXXXX"))?;
    fs::remove_file(path)?;
    // The copy is closed at `exec`, which the original would not be.
    descriptor.try_clone().map(File::from)
}
