//! The mapping type and the cache syncs of a u-dma-buf or a uiomem, whose files in sysfs are alike.
//!
//! Its sysfs attributes are shared by all its users. So they change only under a lock, and get
//! their old values back.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::error::Refusal;
use super::lock::{RangeLock, SettingsLock};
use crate::config::Mapping;
use crate::system::{DmaBuffer, Span, parse};

/// With this bit, `sync_mode` holds with and without O_SYNC.
const ALWAYS: u64 = 4;
const UNCACHED: u64 = 1;
const WRITE_COMBINED: u64 = 2;
const TO_DEVICE: u64 = 1;
const FROM_DEVICE: u64 = 2;
/// A command's size leaves its low four bits to the direction and to the bit that starts it.
const SIZE_STEP: u64 = 16;

/// Calls `map` under the `sync_mode` that gives `mapping`. The driver reads it only in `mmap`.
pub fn with_mode<T>(
    folder: &Path,
    lock: &SettingsLock,
    mapping: Mapping,
    map: impl FnOnce() -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let mode = |before| match mapping {
        Mapping::Uncached => before & ALWAYS | UNCACHED,
        Mapping::WriteCombined => before & ALWAYS | WRITE_COMBINED,
        _ => before & !ALWAYS,
    };
    lock.hold(|| switch_mode(folder, mode, map)).map_err(refusal(folder))?
}

/// The same with or without O_SYNC, and with no lock. It is for a device that nobody else has open.
pub fn with_mode_for_any_descriptor<T>(
    folder: &Path,
    mapping: Mapping,
    map: impl FnOnce() -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    switch_mode(
        folder,
        |_| if mapping == Mapping::Cached { 0 } else { ALWAYS | WRITE_COMBINED },
        map,
    )
}

/// What `mmap` gives with `sync_mode` as it is now. The mode's low bits name the type, and `ALWAYS`
/// stands in for O_SYNC.
pub fn mapping_by_mode(folder: &Path, o_sync: bool) -> Mapping {
    let mode = read_number(&folder.join("sync_mode")).unwrap_or(UNCACHED);
    match mode & (ALWAYS - 1) {
        low if low == 0 || !o_sync && mode & ALWAYS == 0 => Mapping::Cached,
        UNCACHED => Mapping::Uncached,
        _ => Mapping::WriteCombined,
    }
}

fn switch_mode<T>(
    folder: &Path,
    mode: impl FnOnce(u64) -> u64,
    map: impl FnOnce() -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let path = folder.join("sync_mode");
    let before = read_number(&path)?;
    let wanted = mode(before);
    if wanted == before {
        return map();
    }
    let set = |mode: u64| fs::write(&path, format!("{mode}\n")).map_err(refusal(&path));
    set(wanted)?;
    let mapped = map();
    set(before)?;
    mapped
}

/// The attributes stay open, since a sync is part of every timed transfer.
pub struct CacheSync {
    region: Span,
    is_read_only: bool,
    for_device: File,
    for_cpu: File,
    /// `None` where one write can name any range of the region.
    settings: Option<RangeSettings>,
}

impl CacheSync {
    pub fn open(
        buffer: &DmaBuffer,
        range: &RangeLock,
        lock: SettingsLock,
    ) -> Result<Self, Refusal> {
        let (folder, region) = (&buffer.folder, range.span());
        // A command has 32 bits each for offset and size, and must not pass the buffer's end.
        let reach = buffer.span.map_or(0, Span::size).min(u32::MAX.into());
        let fits = buffer.syncs_in_one_write && region.end.next_multiple_of(SIZE_STEP) <= reach;
        let sync = Self {
            region,
            is_read_only: range.is_read_only(),
            for_device: open_attribute(folder, "sync_for_device")?,
            for_cpu: open_attribute(folder, "sync_for_cpu")?,
            settings: (!fits).then(|| RangeSettings::open(folder, lock)).transpose()?,
        };
        sync.empty_caches().map_err(refusal(folder))?;
        Ok(sync)
    }

    /// Writes back the cache lines that hold any of `len` bytes at `offset` in the region.
    pub fn for_device(&self, offset: u64, len: u64) -> io::Result<()> {
        self.sync(&self.for_device, TO_DEVICE, offset, len)
    }

    /// Invalidates those lines.
    pub fn for_cpu(&self, offset: u64, len: u64) -> io::Result<()> {
        self.sync(&self.for_cpu, FROM_DEVICE, offset, len)
    }

    /// A dirty line would land later on another user's data, and a clean one would hide that data.
    /// Invalidating alone would drop what someone has written.
    fn empty_caches(&self) -> io::Result<()> {
        // A reader leaves no dirty line, and those of a live writer are not its to touch.
        if self.is_read_only {
            return Ok(());
        }
        self.for_device(0, self.region.size())?;
        self.for_cpu(0, self.region.size())
    }

    fn sync(&self, trigger: &File, direction: u64, offset: u64, len: u64) -> io::Result<()> {
        // Old drivers check nothing, and would sync whatever memory follows the buffer.
        if offset.checked_add(len).is_none_or(|end| end > self.region.size()) {
            return Err(io::Error::other(format!("{len} bytes at {offset} are not in the region")));
        }
        let start = self.region.start + offset;
        match &self.settings {
            _ if len == 0 => Ok(()),
            Some(settings) => settings.set([start, len, direction], || write_number(trigger, 1)),
            None => {
                let first = start - start % SIZE_STEP;
                let size = (start + len).next_multiple_of(SIZE_STEP) - first;
                let command = (first << 32) | size | (direction << 2) | 1;
                trigger.write_all_at(format!("{command:#018x}\n").as_bytes(), 0)
            }
        }
    }
}

impl Drop for CacheSync {
    fn drop(&mut self) {
        let emptied = self.empty_caches();
        let restored = self.settings.as_ref().map_or(Ok(()), RangeSettings::restore);
        if let Err(cause) = emptied.and(restored) {
            log::warn!("cannot leave the u-dma-buf as it was found: {cause}");
        }
    }
}

/// Where a sync takes its range from, if its own write has none.
struct RangeSettings {
    lock: SettingsLock,
    /// Offset, size and direction, each with the value that it had.
    attributes: [(File, u64); 3],
}

impl RangeSettings {
    fn open(folder: &Path, lock: SettingsLock) -> Result<Self, Refusal> {
        let open = |name| Ok((open_attribute(folder, name)?, read_number(&folder.join(name))?));
        let attributes = [open("sync_offset")?, open("sync_size")?, open("sync_direction")?];
        Ok(Self { lock, attributes })
    }

    fn set(&self, values: [u64; 3], then: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.lock.hold(|| {
            for ((file, _), value) in self.attributes.iter().zip(values) {
                write_number(file, value)?;
            }
            then()
        })?
    }

    fn restore(&self) -> io::Result<()> {
        self.set(self.attributes.each_ref().map(|&(_, before)| before), || Ok(()))
    }
}

fn open_attribute(folder: &Path, name: &str) -> Result<File, Refusal> {
    let path = folder.join(name);
    OpenOptions::new().write(true).open(&path).map_err(refusal(&path))
}

fn write_number(attribute: &File, value: u64) -> io::Result<()> {
    attribute.write_all_at(format!("{value}\n").as_bytes(), 0)
}

fn read_number(path: &Path) -> Result<u64, Refusal> {
    let number =
        |bytes: Vec<u8>| parse::number(&bytes).ok_or(io::Error::other("it holds no number"));
    fs::read(path).and_then(number).map_err(refusal(path))
}

fn refusal(path: &Path) -> impl FnOnce(io::Error) -> Refusal + use<> {
    let path = PathBuf::from(path);
    |cause| Refusal::Open {
        path,
        cause,
        fix: "this mapping needs the driver's sync_* files writable, so run as root, let your group \
              write them, or name another mapping",
    }
}
