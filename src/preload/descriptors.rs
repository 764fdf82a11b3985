//! Which descriptors lead to a device's buffer, so that `read` and `write` on them are seen.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::devices::Device;
use super::identify::{self, Use};
use super::reentry::{self, Place};
use super::signals::keeping_errno;

/// A shorter call is for a register, or for the count of an interrupt.
pub const LEAST_BYTES: usize = 256;
const UNKNOWN: u64 = 0;
const ORDINARY: u64 = 1;

static IS_WATCHING: AtomicBool = AtomicBool::new(false);
/// A device's entry has a part of its inode, since not every way to close a descriptor is hooked.
static ENTRIES: [AtomicU64; 4096] = [const { AtomicU64::new(UNKNOWN) }; 4096];

pub fn watch() {
    IS_WATCHING.store(true, Relaxed);
}

/// False for an ordinary descriptor, once it has been looked at.
#[inline(always)]
pub fn may_be_device(file: c_int, len: usize) -> bool {
    len >= LEAST_BYTES
        && IS_WATCHING.load(Relaxed)
        && ENTRIES.get(file as usize).is_some_and(|it| it.load(Relaxed) != ORDINARY)
}

pub fn device(file: c_int, len: usize) -> Option<Device> {
    let entry = ENTRIES
        .get(file as usize)
        .filter(|_| may_be_device(file, len) && reentry::place() != Place::Locked)?;
    let mark = || identify::status(file).map(|it| (it.st_ino | 1 << 31) << 32);
    keeping_errno(|| match entry.load(Relaxed) {
        known if known != UNKNOWN && Some(known >> 32 << 32) == mark() => {
            Some(Device(known as u32))
        }
        _ => {
            let device = identify::device(file, Use::default());
            entry.store(
                device.and_then(|it| Some(mark()? | u64::from(it.0))).unwrap_or(ORDINARY),
                Relaxed,
            );
            device
        }
    })
}

#[inline(always)]
pub fn forget(file: c_int) {
    if let Some(entry) = ENTRIES.get(file as usize).filter(|it| it.load(Relaxed) != UNKNOWN) {
        entry.store(UNKNOWN, Relaxed);
    }
}
