//! A mapping whose cache no driver syncs, so that socmem does what the CPU allows.

use std::ops::Range;

use memmap2::MmapRaw;

use super::error::Refusal;
use super::lock::RangeLock;
use super::sweep::CacheSweep;
use crate::config::Region;
use crate::copy;
use crate::memory::backing::Backing;
use crate::memory::error::Error;
use crate::memory::user_sync::UserSync;
use crate::system::System;

/// Whether a cache may hide the CPU's accesses from a device, where no driver syncs it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Caching {
    #[default]
    NoConcern,
    /// Only the driver knows, and it was asked for an uncached mapping, or cannot be asked.
    Unknown,
    /// It was opened without O_SYNC.
    Likely,
}

/// A dirty line would land later on another user's data, so none outlives a mapping that was written.
pub struct OwnSync {
    /// For each sync, where this CPU has the instructions and a cache may be in the way.
    each_time: Option<UserSync>,
    at_close: Option<(UserSync, usize)>,
    _map: MmapRaw,
    /// After the map, so that it is unmapped first.
    _sweep: Option<CacheSweep>,
}

impl OwnSync {
    /// The range that `lock` holds starts `offset` bytes into `map`.
    pub fn new(
        (map, offset): (MmapRaw, usize),
        lock: &RangeLock,
        caching: Caching,
        (region, system): (&Region, &System),
    ) -> Result<Self, Refusal> {
        let may_be_cached = caching != Caching::NoConcern;
        let may_be_dirty = may_be_cached && !lock.is_read_only();
        // SAFETY: this keeps the map, and is given only ranges that lie in the region.
        let sync = unsafe { UserSync::at(map.as_ptr().wrapping_add(offset)) };
        let needs_sweep = may_be_dirty && sync.is_none() && !system.can_sync_any_mapping();
        let sweep = needs_sweep.then(CacheSweep::prepare).transpose();
        Ok(Self {
            each_time: sync.filter(|_| may_be_cached && !region.coherent),
            at_close: sync.filter(|_| may_be_dirty).map(|sync| (sync, map.len() - offset)),
            _sweep: sweep.map_err(|cause| lock.cannot_map(cause))?,
            _map: map,
        })
    }

    /// Maps the range that `lock` holds.
    pub fn map(
        lock: &RangeLock,
        caching: Caching,
        place: (&Region, &System),
    ) -> Result<(*mut u8, Box<dyn Backing>), Refusal> {
        let map = lock.map()?;
        Ok((map.as_mut_ptr(), Box::new(Self::new((map, 0), lock, caching, place)?)))
    }
}

impl Backing for OwnSync {
    fn sync_for_device(&self, range: Range<usize>) -> Result<(), Error> {
        self.each_time.map_or_else(copy::write_barrier, |sync| sync.for_device(range));
        Ok(())
    }

    fn sync_for_cpu(&self, range: Range<usize>) -> Result<(), Error> {
        self.each_time.map_or_else(copy::read_barrier, |sync| sync.for_cpu(range));
        Ok(())
    }
}

impl Drop for OwnSync {
    fn drop(&mut self) {
        if let Some((sync, len)) = self.at_close {
            sync.for_cpu(0..len);
        }
    }
}
