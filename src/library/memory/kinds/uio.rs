//! A region in one map of a UIO device.

use std::ops::Range;
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;

use super::source::{Caching, Mappable, MappingFacts, Source};
use crate::config::{Mapping, Region};
use crate::copy::MappingType;
use crate::memory::backing::Backing;
use crate::memory::device::error::Refusal;
use crate::memory::device::interrupt::Interrupt;
use crate::memory::device::lock::RangeLock;
use crate::memory::device::own_sync::OwnSync;
use crate::memory::device::{Purpose, page_bytes, pci, uio_rules};
use crate::memory::error::Error;
use crate::system::{MapOrigin, Node, NodeKind, Span, System, UioDevice, UioMap};

pub const SOURCE: Source = Source::Region(|region, node, system| {
    let NodeKind::Uio(name) = &node.kind else { return None };
    Some(Box::new(UioRegion { region, system, device: system.uio_device(name) }))
});

struct UioRegion<'a> {
    region: &'a Region,
    system: &'a System,
    device: UioDevice,
}

impl UioRegion<'_> {
    fn chosen(&self) -> Result<&UioMap, Refusal> {
        let asked = self.region.map.unwrap_or(0);
        let found = self.device.maps.iter().find(|map| map.index == asked);
        found.ok_or_else(|| Refusal::NoSuchMap { asked, device: self.device.to_string() })
    }

    /// Where the region lies by sysfs.
    fn listed(&self) -> Option<Span> {
        let (map, Region { address, size, .. }) = (self.chosen().ok()?, self.region);
        let size = size.unwrap_or(map.len.checked_sub(*address)?);
        Span::new(map.listed?.start.checked_add(*address)?, size)
    }

    fn physical(&self) -> Option<Span> {
        self.chosen().ok()?.physical().and(self.listed())
    }
}

impl Mappable for UioRegion<'_> {
    /// UIO takes no notice of O_SYNC.
    fn mappings(&self) -> Vec<Mapping> {
        vec![Mapping::Sync]
    }

    fn len(&self) -> Result<u64, Refusal> {
        Ok(self.chosen()?.len)
    }

    fn map_index(&self) -> Option<u32> {
        self.chosen().ok().map(|map| map.index)
    }

    fn region_at(&self, by_offset: Region) -> Region {
        Region { map: Some((by_offset.address / page_bytes()) as u32), address: 0, ..by_offset }
    }

    fn describe(&self, _: Mapping) -> MappingFacts {
        let physical = self.physical();
        let bridge = physical.and_then(|span| self.system.chip()?.bridge_at(span));
        let origin = self.chosen().map_or(MapOrigin::Unknown, |map| map.origin);
        let is_fixed = origin == MapOrigin::Fixed || bridge.is_some();
        let is_uncached = is_fixed || origin == MapOrigin::DmaCoherent;
        MappingFacts {
            declared_type: is_fixed.then_some(MappingType::StronglyOrdered),
            physical_address: physical.map(|span| span.start),
            caching: if is_uncached { Caching::NoConcern } else { Caching::Unknown },
            bridge,
            ..MappingFacts::default()
        }
    }

    fn check(&self, _: Span, _: Mapping) -> Result<(), Refusal> {
        let map = self.chosen()?;
        // An address that only may be physical is checked as if it were.
        match self
            .listed()
            .filter(|_| map.origin != MapOrigin::DmaCoherent || map.physical().is_some())
        {
            Some(span) => uio_rules::check(span, (&self.device, map), self.region, self.system),
            None => Ok(()),
        }
    }

    fn fixed_ddr(&self) -> Option<Span> {
        let is_fixed = self.chosen().ok()?.origin == MapOrigin::Fixed;
        self.physical().filter(|span| is_fixed && span.lies_in(&self.system.layout().ddr))
    }

    fn check_company(&self, node: &Node, purpose: Purpose) -> Result<(), Refusal> {
        let config = self.device.pci_config.as_deref();
        config.map_or(Ok(()), |config| pci::check_may_close(config, node, purpose, self.system))
    }

    /// The offset of `mmap` names the map, so a mapping always begins where the map does.
    fn map(
        &self,
        lock: &RangeLock,
        mapping: Mapping,
    ) -> Result<(*mut u8, Box<dyn Backing>), Refusal> {
        if self.device.pci_config.is_some() {
            lock.keep_file_open();
        }
        let (chosen, page) = (self.chosen()?, page_bytes());
        let before = chosen.lead + self.region.address;
        let start = u64::from(chosen.index) * page;
        let map = lock.map_span(Span { start, end: start + before + lock.span().size() })?;
        let unwanted = (before - before % page) as usize;
        // This splits the mapping. UIO finds the pages of a driver's own memory by the offset of
        // each part, and would take that of the second part for the number of another map.
        if unwanted > 0 && chosen.origin == MapOrigin::Fixed {
            // SAFETY: whole pages at the start of our own mapping, which nothing points to.
            let done =
                unsafe { libc::mprotect(map.as_mut_ptr().cast(), unwanted, libc::PROT_NONE) };
            Errno::result(done).map_err(|errno| lock.cannot_map(errno.into()))?;
        }
        let first = map.as_mut_ptr().wrapping_add(before as usize);
        let (caching, place) = (self.describe(mapping).caching, (self.region, self.system));
        // uio_dmem_genirq lists an address only now that the device is open.
        let opened = UioRegion { device: self.system.uio_device(&self.device.node), ..*self };
        let backing = MappedUio {
            map: OwnSync::new((map, before as usize), lock, caching, place)?,
            interrupt: Interrupt::open(lock, self.device.pci_config.clone())?,
            physical_address: opened.physical().map(|span| span.start),
        };
        Ok((first, Box::new(backing)))
    }
}

struct MappedUio {
    map: OwnSync,
    interrupt: Interrupt,
    physical_address: Option<u64>,
}

impl Backing for MappedUio {
    fn sync_for_device(&self, range: Range<usize>) -> Result<(), Error> {
        self.map.sync_for_device(range)
    }

    fn sync_for_cpu(&self, range: Range<usize>) -> Result<(), Error> {
        self.map.sync_for_cpu(range)
    }

    fn wait_interrupt(&self, timeout: Duration) -> Result<(), Error> {
        self.interrupt.wait(timeout)
    }

    fn physical_address(&self) -> Option<u64> {
        self.physical_address
    }
}
