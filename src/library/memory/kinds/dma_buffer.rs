//! A region in a u-dma-buf device.

use std::io;
use std::ops::Range;
use std::time::Instant;

use memmap2::MmapRaw;

use super::source::{Mappable, MappingFacts, Source};
use crate::config::{Mapping, Region};
use crate::copy::{self, MappingType};
use crate::memory::backing::Backing;
use crate::memory::device::cache_sync::{CacheSync, mapping_by_mode, with_mode};
use crate::memory::device::error::Refusal;
use crate::memory::device::lock::RangeLock;
use crate::memory::device::writers::{WriterWatch, Writers};
use crate::memory::error::{Error, ErrorKind};
use crate::memory::user_sync::{self, UserSync};
use crate::system::{DmaBuffer, Span, System, WhyIgnored};

pub const SOURCE: Source = Source::Region(|region, node, system| {
    let buffer = system.buffer_at(node).filter(|it| !it.is_uiomem)?;
    Some(Box::new(DmaRegion { region, system, buffer }))
});

pub(super) struct DmaRegion<'a> {
    pub region: &'a Region,
    pub system: &'a System,
    pub buffer: DmaBuffer,
}

impl Mappable for DmaRegion<'_> {
    fn mappings(&self) -> Vec<Mapping> {
        match self.buffer.is_coherent {
            true => vec![Mapping::Cached],
            false => vec![Mapping::Uncached, Mapping::WriteCombined, Mapping::Cached],
        }
    }

    fn len(&self) -> Result<u64, Refusal> {
        self.buffer.span.map(Span::size).ok_or(Refusal::Unchecked("its phys_addr or size in sysfs"))
    }

    fn mapping_with(&self, o_sync: bool) -> Mapping {
        mapping_by_mode(&self.buffer.folder, o_sync)
    }

    fn describe(&self, mapping: Mapping) -> MappingFacts {
        let buffer = &self.buffer;
        let in_no_map_pool = !buffer.is_uiomem && self.system.no_map_pool(buffer).is_some();
        let is_as_asked = !buffer.ignores_sync_mode && !in_no_map_pool;
        MappingFacts {
            physical_address: buffer.span.and_then(|it| it.start.checked_add(self.region.address)),
            declared_type: match mapping {
                // Linux maps a `no-map` pool with the protection that the driver has set.
                Mapping::Uncached if is_as_asked || in_no_map_pool => {
                    Some(MappingType::StronglyOrdered)
                }
                Mapping::WriteCombined if is_as_asked => Some(MappingType::WriteCombined),
                Mapping::Cached if is_as_asked => Some(MappingType::Cached),
                _ => None,
            },
            ..MappingFacts::default()
        }
    }

    fn check(&self, _: Span, mapping: Mapping) -> Result<(), Refusal> {
        self.check_is_its_own()?;
        match (mapping, self.buffer.is_coherent) {
            (Mapping::Uncached | Mapping::WriteCombined, true) => {
                Err(Refusal::CoherentNotCached(mapping.to_string()))
            }
            _ if self.region.address != 0 && !self.buffer.maps_at_offset => {
                Err(Refusal::OffsetIgnored(self.region.address))
            }
            (Mapping::Cached, false) => self.check_syncable(),
            _ => Ok(()),
        }
    }

    fn map(
        &self,
        lock: &RangeLock,
        mapping: Mapping,
    ) -> Result<(*mut u8, Box<dyn Backing>), Refusal> {
        let (buffer, settings) = (&self.buffer, lock.settings()?);
        let map = with_mode(&buffer.folder, &settings, mapping, || lock.map())?;
        let needs_draining = cfg!(target_arch = "arm")
            && !lock.is_read_only()
            && self.describe(mapping).declared_type == Some(MappingType::WriteCombined);
        let word = Span { end: lock.span().start + 4, ..lock.span() };
        let first_word =
            || with_mode(&buffer.folder, &settings, Mapping::Uncached, || lock.map_span(word));
        let ordered_view = needs_draining.then(first_word).transpose()?;
        let start = map.as_mut_ptr();
        // The 32-bit chips all have a Cortex-A9.
        let line_bytes =
            if self.system.chip().is_some_and(|chip| !chip.is_64_bit) { 32 } else { 64 };
        // SAFETY: the `DmaMap` keeps both, and is given only ranges that lie in the map.
        let own = unsafe { UserSync::at(start) }.filter(|_| self.system.is_64_bit_arm());
        let sync = match own {
            _ if mapping != Mapping::Cached || buffer.is_coherent => SyncMethod::Barrier,
            _ if self.region.coherent && lock.is_read_only() => SyncMethod::Barrier,
            Some(own) if lock.is_read_only() => SyncMethod::Own(own),
            _ => {
                let watch = lock.is_read_only().then(|| WriterWatch::start(lock));
                if let Some(Writers::Seen(writer)) = watch.as_ref().map(WriterWatch::look) {
                    return Err(Refusal::ReaderBesideWriter(writer));
                }
                match (CacheSync::open(buffer, lock, settings), own, watch) {
                    (Err(refusal), Some(own), _) if refusal.is_for_lack_of_root() => {
                        SyncMethod::OwnWriter(OwnWriter::open(own, map.len()))
                    }
                    (driver, _, Some(watch)) => SyncMethod::Reader(driver?, watch),
                    (driver, ..) if self.region.coherent => {
                        SyncMethod::AtOpenAndClose { _driver: driver? }
                    }
                    (driver, ..) => {
                        let driver = driver?;
                        let own = own.map(|own| (own, race(own, map.len(), &driver)));
                        SyncMethod::Writer(own, driver)
                    }
                }
            }
        };
        Ok((start, Box::new(DmaMap { sync, line_bytes, _map: map, ordered_view })))
    }
}

impl DmaRegion<'_> {
    /// The driver trusts its own address and its pool, and both can be wrong.
    fn check_is_its_own(&self) -> Result<(), Refusal> {
        let buffer = &self.buffer;
        if buffer.is_behind_iommu && buffer.uses_quirk_mmap {
            return Err(Refusal::BehindIommu);
        }
        let ram = self.system.layout().system_ram();
        let pool = self
            .system
            .no_map_pool(buffer)
            .filter(|pool| pool.why_ignored().is_some_and(|why| why != WhyIgnored::ListedAsRam));
        let in_ram = |span: Span| Some((span, *ram.iter().find(|it| it.overlaps(span))?));
        match pool.and(buffer.span).and_then(in_ram) {
            Some((span, ram)) => Err(Refusal::InSystemRam { span, ram }),
            None => Ok(()),
        }
    }

    /// A sync of memory that the kernel has not mapped oopses, and no worker can contain that.
    fn check_syncable(&self) -> Result<(), Refusal> {
        let buffer = &self.buffer;
        if let Some(pool) = self.system.no_map_pool(buffer) {
            return Err(Refusal::SyncWouldCrash(pool.name.clone()));
        }
        let layout = self.system.layout();
        let ram = layout.system_ram();
        let is_outside_ram = |span: &Span| span.lies_in(&layout.ddr) && !span.lies_in(&ram);
        match buffer
            .span
            .filter(|span| !buffer.is_behind_iommu && !ram.is_empty() && is_outside_ram(span))
        {
            Some(span) => Err(Refusal::SyncWouldCrash(span.to_string())),
            None if layout.tree_has_gaps => Err(Refusal::Unchecked("part of the device tree")),
            None if buffer.ignores_sync_mode => Err(Refusal::NeverCached),
            None => Ok(()),
        }
    }
}

/// The longest range that `own` syncs sooner than the driver. It times only the writing back of
/// lines, which harms no other user of them.
fn race(own: UserSync, len: usize, driver: &CacheSync) -> usize {
    let time = |sync: &dyn Fn()| {
        let start = Instant::now();
        sync();
        start.elapsed()
    };
    let drivers = |bytes| time(&|| drop(driver.for_device(0, bytes as u64)));
    user_sync::longest_win(len, |bytes| time(&|| own.for_device(0..bytes)), drivers)
}

/// How a range is synced.
enum SyncMethod {
    Barrier,
    /// The design sees the caches, but the buffer's next user may not.
    AtOpenAndClose {
        _driver: CacheSync,
    },
    /// By this CPU's instructions, which never drop a line that is not written back.
    Own(UserSync),
    /// The same, for a writer who may not write to the driver's files in sysfs.
    OwnWriter(OwnWriter),
    /// By this CPU's instructions up to the given length, and otherwise by the driver.
    Writer(Option<(UserSync, usize)>, CacheSync),
    /// By the driver, which drops lines, so only while nobody writes them.
    Reader(CacheSync, WriterWatch),
}

/// Empties the caches when it is opened and when it is closed, as [`CacheSync`] does.
struct OwnWriter {
    sync: UserSync,
    len: usize,
}

impl OwnWriter {
    fn open(sync: UserSync, len: usize) -> Self {
        sync.for_cpu(0..len);
        Self { sync, len }
    }
}

impl Drop for OwnWriter {
    fn drop(&mut self) {
        self.sync.for_cpu(0..self.len);
    }
}

struct DmaMap {
    /// First, so that the caches are emptied before the unmap.
    sync: SyncMethod,
    line_bytes: usize,
    _map: MmapRaw,
    /// The first word again, strongly ordered.
    ordered_view: Option<MmapRaw>,
}

impl DmaMap {
    fn sync(
        &self,
        own_way: fn(UserSync, Range<usize>),
        drivers_way: fn(&CacheSync, u64, u64) -> io::Result<()>,
        range: Range<usize>,
    ) -> Result<(), Error> {
        let (offset, len) = (range.start as u64, range.len() as u64);
        let by_driver = match &self.sync {
            SyncMethod::Barrier | SyncMethod::AtOpenAndClose { .. } => Ok(()),
            SyncMethod::Own(own) | SyncMethod::OwnWriter(OwnWriter { sync: own, .. }) => {
                own_way(*own, range);
                Ok(())
            }
            SyncMethod::Writer(Some((own, longest)), _) if range.len() <= *longest => {
                own_way(*own, range);
                Ok(())
            }
            SyncMethod::Writer(_, driver) => drivers_way(driver, offset, len),
            SyncMethod::Reader(driver, watch) => match watch.look() {
                Writers::Seen(writer) => {
                    return Err(Error::new(
                        ErrorKind::Refused,
                        Refusal::ReaderBesideWriter(writer),
                    ));
                }
                // Whatever it has left in the cache is written back before it could be dropped.
                Writers::Possible => {
                    driver.for_device(offset, len).and_then(|()| drivers_way(driver, offset, len))
                }
                Writers::None => drivers_way(driver, offset, len),
            },
        };
        by_driver.map_err(|error| {
            Error::new(ErrorKind::Refused, format!("cannot sync the cache: {error}"))
        })
    }
}

impl Backing for DmaMap {
    fn sync_for_device(&self, range: Range<usize>) -> Result<(), Error> {
        copy::write_barrier();
        self.sync(UserSync::for_device, CacheSync::for_device, range)
    }

    fn sync_for_cpu(&self, range: Range<usize>) -> Result<(), Error> {
        copy::read_barrier();
        self.sync(UserSync::for_cpu, CacheSync::for_cpu, range)
    }

    fn sync_unit(&self) -> Result<usize, &'static str> {
        let touches_lines =
            !matches!(self.sync, SyncMethod::Barrier | SyncMethod::AtOpenAndClose { .. });
        Ok(if touches_lines { self.line_bytes } else { 1 })
    }

    fn ordered_word(&self) -> Option<*const u32> {
        self.ordered_view.as_ref().map(|view| view.as_ptr().cast())
    }
}
