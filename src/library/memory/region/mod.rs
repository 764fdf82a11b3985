//! Configured regions: a range of /dev/mem, of a device or of a regular file.
//!
//! Nothing is mapped before it is checked and locked, and nothing beyond the region is mapped.

pub mod by_path;
pub mod live_tree;
mod target;

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use target::Target;

use super::backing::Backing;
use super::description::Memory;
pub use super::device::Purpose;
pub use super::device::error::{Refusal, RegionError};
pub use super::device::lock::set_lock;
use super::device::lock::{LockError, RangeLock};
use super::device::physical;
pub use super::device::sweep::CacheSweep;
use super::error::{Error, ErrorKind};
use super::kinds::MemoryKind;
use crate::config::{Mapping, Region};
use crate::copy::MappingType;
use crate::system::{Span, System};

const CANNOT_SYNC: &str = "this mapping may be cached, and this CPU lets no program sync a cache, so \
    the device could see stale data. If the memory is uncached, or your design goes through a coherent \
    port, add the line coherent = true to its [[region]]; otherwise use /dev/mem with the mapping \
    \"sync\", or u-dma-buf";

/// Each mapping that the region asks for, and whether it is safe. There is one entry with no
/// mapping if none can be known. Opens and maps nothing, and looks for no holder.
pub fn describe(
    region: &Region,
    purpose: Purpose,
    system: &System,
) -> Vec<(Memory, Result<(), RegionError>)> {
    let target = Target::find(region, system);
    let mut mappings: Vec<Option<Mapping>> = target.mappings().into_iter().map(Some).collect();
    if target.offered().is_empty() {
        mappings = vec![None];
    }
    let entry = |mapping: Option<Mapping>| {
        let verdict = target.check(mapping.unwrap_or(Mapping::Sync), purpose);
        (target.memory(mapping), verdict.map(drop).map_err(|refusal| named(region, refusal)))
    };
    mappings.into_iter().map(entry).collect()
}

/// What a program gets that maps this range of `path` itself, or `None` if that is no device of a
/// known kind. A region's mappings are described by the same rules.
#[cfg_attr(not(layer), allow(dead_code))]
pub(super) fn as_mapped(
    path: &Path,
    (offset, bytes): (u64, u64),
    o_sync: bool,
    system: &System,
) -> Option<Memory> {
    let name = path.to_string_lossy().into_owned();
    let whole =
        Region { name, path: path.into(), address: offset, size: Some(bytes), ..Region::default() };
    let region = Target::find(&whole, system).mappable().ok()?.region_at(whole.clone());
    let target = Target::find(&region, system);
    let mapping = target.mappable().ok()?.mapping_with(o_sync);
    let memory = Memory { size_bytes: Some(bytes), ..target.memory(Some(mapping)) };
    (memory.kind != MemoryKind::File).then_some(memory)
}

/// Another process that locks any of the region, or maps it for writing.
pub fn holder(region: &Region, system: &System) -> Option<String> {
    let target = Target::find(region, system);
    other_user(&target, target.span().ok()?, Purpose::Benchmark, system)
}

/// Whether it is memory in the FPGA. Naming a bridge does not make it so outside the chip's windows.
pub fn is_behind_bridge(region: &Region, system: &System) -> bool {
    let memory = Target::find(region, system).memory(None);
    let first = memory.physical_address.and_then(|address| Span::new(address, 1));
    memory.bridge.is_some()
        && system.chip().zip(first).is_none_or(|(chip, first)| chip.bridge_at(first).is_some())
}

/// Whether Linux may hand out any of this physical range.
pub fn is_in_linuxs_ram(span: Span, system: &System) -> bool {
    physical::check_not_linuxs(span, system.layout()).is_err()
}

pub fn open(
    region: &Region,
    mapping: Mapping,
    purpose: Purpose,
    system: &System,
) -> Result<RegionMap, RegionError> {
    RegionMap::open(region, mapping, purpose, system).map_err(|refusal| named(region, refusal))
}

/// A mapped region. It holds its lock until it is dropped.
pub struct RegionMap {
    start: *mut u8,
    /// Unmapped before it is unlocked.
    backing: Box<dyn Backing>,
    lock: RangeLock,
    memory: Memory,
}

impl RegionMap {
    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    pub fn len(&self) -> usize {
        self.lock.span().size() as usize
    }

    /// Where the type is not certain, the strictest that it may be.
    pub fn mapping_type(&self) -> MappingType {
        self.memory.declared_type.unwrap_or(MappingType::StronglyOrdered)
    }

    fn open(
        region: &Region,
        mapping: Mapping,
        purpose: Purpose,
        system: &System,
    ) -> Result<Self, Refusal> {
        let target = Target::find(region, system);
        let span = target.check(mapping, purpose)?;
        if purpose == Purpose::Benchmark && !region.scratch {
            return Err(Refusal::NotScratch);
        }
        let lock = lock(region, &target, (span, mapping), purpose, system)?;
        let memory = target.memory(Some(mapping));
        // A run says so itself, once, and waits for the line to leave the board.
        if let (Some(bridge), Some(address), false) =
            (&memory.bridge, memory.physical_address, purpose == Purpose::Benchmark)
        {
            log::info!(
                "accessing {address:#x} behind {bridge}; a hang now means nothing answers there"
            );
        }
        let mappable = target.mappable()?;
        let (start, backing) = mappable.map(&lock, mapping)?;
        let map = Self { start, backing, lock, memory };
        match mappable.fixed_ddr().filter(|_| purpose != Purpose::Reading) {
            Some(physical) => map.check_holds_no_tree(physical, system).map(|()| map),
            None => Ok(map),
        }
    }

    fn check_holds_no_tree(&self, span: Span, system: &System) -> Result<(), Refusal> {
        let skipped = self.start.align_offset(4).min(self.len());
        let words = self.start.wrapping_add(skipped).cast::<u32>();
        // SAFETY: the search asks only for aligned words of the range, which is mapped.
        let word_at = |offset| unsafe { words.byte_add(offset).read_volatile() }.to_ne_bytes();
        let Some(found) = live_tree::find(self.len() - skipped, word_at, system) else {
            return Ok(());
        };
        let first = span.start + skipped as u64;
        Err(Refusal::HoldsDeviceTree {
            span,
            tree: Span { start: first + found.start, end: first + found.end },
        })
    }
}

impl Backing for RegionMap {
    fn sync_for_device(&self, range: Range<usize>) -> Result<(), Error> {
        self.backing.sync_for_device(range)
    }

    fn sync_for_cpu(&self, range: Range<usize>) -> Result<(), Error> {
        self.backing.sync_for_cpu(range)
    }

    fn wait_interrupt(&self, timeout: Duration) -> Result<(), Error> {
        self.backing.wait_interrupt(timeout)
    }

    fn ordered_word(&self) -> Option<*const u32> {
        self.backing.ordered_word()
    }

    fn sync_unit(&self) -> Result<usize, &'static str> {
        if self.memory.cannot_be_synced { Err(CANNOT_SYNC) } else { self.backing.sync_unit() }
    }

    fn is_read_only(&self) -> bool {
        self.lock.is_read_only()
    }

    fn check_device_access(&self) -> Result<(), Error> {
        match self.memory.cannot_be_synced {
            true => Err(Error::new(ErrorKind::Refused, CANNOT_SYNC)),
            false => Ok(()),
        }
    }

    fn physical_address(&self) -> Option<u64> {
        self.backing.physical_address().or(self.memory.physical_address)
    }
}

fn lock(
    region: &Region,
    target: &Target,
    (span, mapping): (Span, Mapping),
    purpose: Purpose,
    system: &System,
) -> Result<RangeLock, Refusal> {
    target.mappable()?.check_company(&target.node, purpose)?;
    let locked = target.in_locks(span);
    if purpose == Purpose::Reading {
        let opened = RangeLock::for_reading(&target.node, &region.path, locked, mapping);
        return opened.map_err(|cause| target.cannot_open(cause));
    }
    if let Some(holder) = other_user(target, span, purpose, system) {
        return Err(Refusal::Busy(holder));
    }
    RangeLock::take(&target.node, &region.path, locked, mapping).map_err(|error| match error {
        LockError::HeldHere => Refusal::Busy(format!("this process (pid {})", std::process::id())),
        LockError::HeldElsewhere => {
            let holder = other_user(target, span, Purpose::Program, system);
            Refusal::Busy(holder.unwrap_or("another process".into()))
        }
        LockError::Io(cause) => target.cannot_open(cause),
    })
}

fn other_user(target: &Target, span: Span, purpose: Purpose, system: &System) -> Option<String> {
    let mapper = || system.mapper(&target.node, target.in_mappings(span));
    let inherited = RangeLock::inherited_from(&target.node);
    let locker = system.locker(&target.node, target.in_locks(span), &inherited);
    locker.or_else(|| (purpose == Purpose::Benchmark).then(mapper)?)
}

fn named(region: &Region, refusal: Refusal) -> RegionError {
    RegionError { region: region.name.clone(), refusal }
}

#[cfg(test)]
mod tests;
