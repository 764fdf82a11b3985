//! Keeps other processes, and other users in this one, off a range while it is open.
//!
//! A range has a POSIX lock, so that two ranges of /dev/mem can be open at once; Linux 3.13 has no
//! other kind of range lock. The file has a shared `flock` too, which conflicts with `flock FILE`.
//! If the program closes a descriptor of its own, which drops the range locks, the `flock` remains,
//! and other socmem processes then take it to claim the whole file. A reader takes neither lock.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use memmap2::{MmapOptions, MmapRaw};
use nix::errno::Errno;
use nix::libc::{self, O_RDONLY, O_RDWR, O_SYNC, c_int};

use super::error::Refusal;
use crate::config::Mapping;
use crate::memory::descriptor::{Descriptor, LOCKED_FILES};
use crate::per_process::PerProcess;
use crate::system::parse::FileId;
use crate::system::{Node, Span};

/// `F_SETLK64` where `off_t` has 32 bits, which would not reach a bridge's addresses.
const SET_LOCK: c_int = if cfg!(target_pointer_width = "32") { 13 } else { libc::F_SETLK };
const WAIT_FOR_LOCK: c_int = SET_LOCK + 1;

/// A byte beyond any region, whose lock stands for the settings that a device's users share.
const SETTINGS: Span = Span { start: 1 << 62, end: (1 << 62) + 1 };

/// Each range that is open for writing, with the process that locked it. Unlike `LOCKED_FILES`, a
/// child of `fork` keeps this list, as it keeps the mappings and the `flock`s.
static OPEN_RANGES: Mutex<Vec<(FileId, Span, u32)>> = Mutex::new(Vec::new());

/// Stands for an inherited range that has been closed. Its descriptor, and so its `flock`, stays for
/// as long as this process locks any of that file.
const CLOSED: Span = Span { start: u64::MAX, end: u64::MAX };

/// Threads take turns through `LOCKED_FILES`. So the list is locked only if the parent forked in
/// the middle of a change, and then the child goes without it.
fn with_open_ranges<T: Default>(work: impl FnOnce(&mut Vec<(FileId, Span, u32)>) -> T) -> T {
    let files = LOCKED_FILES.lock();
    let Ok(mut ranges) = OPEN_RANGES.try_lock() else { return T::default() };
    ranges.retain(|(id, span, _)| *span != CLOSED || files.contains_key(id));
    work(&mut ranges)
}

pub enum LockError {
    HeldHere,
    HeldElsewhere,
    Io(io::Error),
}

impl From<io::Error> for LockError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Errno> for LockError {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::EAGAIN | Errno::EACCES => Self::HeldElsewhere,
            _ => Self::Io(errno.into()),
        }
    }
}

/// A range that is open, and locked unless it is only read.
pub struct RangeLock {
    node: Node,
    span: Span,
    /// As the user spelled it.
    path: PathBuf,
    /// Only one, since some drivers refuse a second.
    file: Descriptor,
    /// The process that holds the lock, which a child of `fork` does not inherit.
    holder: Option<u32>,
}

impl RangeLock {
    pub fn take(node: &Node, path: &Path, span: Span, mapping: Mapping) -> Result<Self, LockError> {
        let mut range = Self::open(node, path, span, O_RDWR | flags_for(mapping))?;
        let id = range.file.id();
        if with_open_ranges(|open| open.iter().any(|it| it.0 == id && it.1.overlaps(span))) {
            return Err(LockError::HeldHere);
        }
        range.lock()?;
        with_open_ranges(|open| open.push((id, span, std::process::id())));
        // After the range, or others would see a flock that claims the whole file.
        let (file, shared) = (range.file.as_raw_fd(), libc::LOCK_SH | libc::LOCK_NB);
        // SAFETY: the descriptor is open. Only closing it unlocks: after `fork`, an explicit
        // unlock in one process would unlock for the other too.
        Errno::result(unsafe { libc::flock(file, shared) })?;
        Ok(range)
    }

    pub fn for_reading(node: &Node, path: &Path, span: Span, mapping: Mapping) -> io::Result<Self> {
        Self::open(node, path, span, O_RDONLY | flags_for(mapping))
    }

    fn open(node: &Node, path: &Path, span: Span, flags: c_int) -> io::Result<Self> {
        let file = Descriptor::open(node, flags)?;
        Ok(Self { node: node.clone(), span, path: path.into(), file, holder: None })
    }

    fn lock(&mut self) -> Result<(), LockError> {
        let mut files = LOCKED_FILES.lock();
        let held = files.get(&self.file.id()).map_or(&[][..], |file| &file.spans);
        if self.span.overlaps_any(held) {
            return Err(LockError::HeldHere);
        }
        // The others again, in case the program has closed a descriptor of its own.
        for &span in held.iter().chain([&self.span]) {
            set_lock(&self.file, span, libc::F_WRLCK)?;
        }
        files.entry(self.file.id()).or_default().spans.push(self.span);
        self.holder = Some(std::process::id());
        Ok(())
    }

    /// The process that locked each range of `node` which this one has inherited.
    pub fn inherited_from(node: &Node) -> Vec<u32> {
        let is_inherited = |id, pid| Some(id) == node.id && pid != std::process::id();
        with_open_ranges(|open| {
            open.iter().filter(|it| is_inherited(it.0, it.2)).map(|it| it.2).collect()
        })
    }

    pub fn keep_file_open(&self) {
        LOCKED_FILES.lock().entry(self.file.id()).or_default().is_kept_open = true;
    }

    /// Whether this process has any of the range open for writing, through another lock.
    pub fn is_written_here(id: FileId, span: Span) -> bool {
        LOCKED_FILES.lock().get(&id).is_some_and(|file| span.overlaps_any(&file.spans))
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    pub fn span(&self) -> Span {
        self.span
    }

    pub fn is_read_only(&self) -> bool {
        self.holder.is_none()
    }

    pub fn map(&self) -> Result<MmapRaw, Refusal> {
        self.map_span(self.span)
    }

    /// Maps these offsets of the file, which the caller has worked out from the range.
    pub fn map_span(&self, span: Span) -> Result<MmapRaw, Refusal> {
        let refusal = |cause| Refusal::cannot_map(&self.path, span, cause);
        let len = isize::try_from(span.size()).map_err(|_| refusal(Errno::ENOMEM.into()))?;
        let file: &File = &self.file;
        // The length must be given, since a device's is 0. The offset keeps all 64 bits.
        let mut range = MmapOptions::new();
        range.offset(span.start).len(len as usize);
        let map =
            if self.is_read_only() { range.map_raw_read_only(file) } else { range.map_raw(file) };
        map.map_err(refusal)
    }

    pub fn cannot_map(&self, cause: io::Error) -> Refusal {
        Refusal::cannot_map(&self.path, self.span, cause)
    }

    pub fn settings(&self) -> Result<SettingsLock, Refusal> {
        let fix = "its users agree on its settings through a lock, which needs it writable";
        self.open_again(O_RDWR | O_SYNC, fix).map(SettingsLock)
    }

    pub fn open_again(&self, flags: c_int, fix: &'static str) -> Result<Descriptor, Refusal> {
        let refusal = |cause| Refusal::Open { path: self.path.clone(), cause, fix };
        Descriptor::open(&self.node, flags).map_err(refusal)
    }
}

fn flags_for(mapping: Mapping) -> c_int {
    if matches!(mapping, Mapping::Plain | Mapping::Cached) { 0 } else { O_SYNC }
}

/// Lies on the device and not in sysfs, where any user could hold it.
pub struct SettingsLock(Descriptor);

impl SettingsLock {
    /// Calls `change` while no other thread or socmem process changes the device's settings.
    pub fn hold<T>(&self, change: impl FnOnce() -> T) -> io::Result<T> {
        static THREADS: PerProcess<()> = PerProcess::new();
        let _turn = THREADS.lock();
        while let Err(errno) = request_lock(&self.0, WAIT_FOR_LOCK, SETTINGS, libc::F_WRLCK) {
            if errno != Errno::EINTR {
                return Err(errno.into());
            }
        }
        let outcome = change();
        set_lock(&self.0, SETTINGS, libc::F_UNLCK)?;
        Ok(outcome)
    }
}

impl Drop for RangeLock {
    fn drop(&mut self) {
        let Some(holder) = self.holder else { return };
        let is_inherited = holder != std::process::id();
        with_open_ranges(|open| {
            open.retain(|&it| it != (self.file.id(), self.span, holder));
            open.extend(is_inherited.then_some((self.file.id(), CLOSED, holder)));
        });
        if is_inherited {
            return;
        }
        let mut files = LOCKED_FILES.lock();
        let Some(file) = files.get_mut(&self.file.id()) else { return };
        file.spans.retain(|&span| span != self.span);
        if file.spans.is_empty() && !file.is_kept_open {
            // Closing the file then drops both locks at once.
            files.remove(&self.file.id());
            return;
        }
        if file.spans.is_empty() {
            for descriptor in file.spare_files().chain([&*self.file]) {
                // SAFETY: the descriptor is open.
                unsafe { libc::flock(descriptor.as_raw_fd(), libc::LOCK_UN) };
            }
        }
        if let Err(cause) = set_lock(&self.file, self.span, libc::F_UNLCK) {
            log::warn!("cannot unlock {}: {cause}", self.span);
        }
    }
}

/// Takes or drops a POSIX lock, without waiting.
pub fn set_lock(file: &File, span: Span, kind: c_int) -> nix::Result<()> {
    request_lock(file, SET_LOCK, span, kind)
}

fn request_lock(file: &File, command: c_int, span: Span, kind: c_int) -> nix::Result<()> {
    let offset = |value: u64| value.try_into().map_err(|_| Errno::EOVERFLOW);
    let lock = libc::flock64 {
        l_type: kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: offset(span.start)?,
        l_len: offset(span.size())?,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and both commands read one `flock64`, which outlives the call.
    Errno::result(unsafe { libc::fcntl(file.as_raw_fd(), command, &raw const lock) }).map(drop)
}
