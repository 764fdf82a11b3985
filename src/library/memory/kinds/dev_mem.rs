//! A region in /dev/mem: DDR that is set aside, or memory behind a bridge.

use super::source::{Caching, Mappable, MappingFacts, Source};
use crate::config::{Mapping, Region};
use crate::copy::MappingType;
use crate::memory::backing::Backing;
use crate::memory::device::error::Refusal;
use crate::memory::device::lock::RangeLock;
use crate::memory::device::own_sync::OwnSync;
use crate::memory::device::physical;
use crate::system::{NodeKind, PAGE_BLOCK, Span, System};

pub const SOURCE: Source = Source::Region(|region, node, system| {
    (node.kind == NodeKind::DevMem).then(|| Box::new(DevMem { region, system }) as _)
});

struct DevMem<'a> {
    region: &'a Region,
    system: &'a System,
}

impl Mappable for DevMem<'_> {
    fn mappings(&self) -> Vec<Mapping> {
        vec![Mapping::Sync, Mapping::Plain]
    }

    fn len(&self) -> Result<u64, Refusal> {
        self.region.size.map(|_| u64::MAX).ok_or(Refusal::NoSize)
    }

    /// The first page decides. If the kernel has no record of it, the mapping is strongly ordered.
    /// If it has, as new kernels do for `no-map`, only timing can tell, and `plain` may be cached.
    /// A 64-bit kernel gives Device memory for all but its own RAM. That includes a node without
    /// `no-map`, which every kernel maps write-combined with O_SYNC, and cached without it.
    fn describe(&self, mapping: Mapping) -> MappingFacts {
        let (address, layout) = (self.region.address, self.system.layout());
        // New kernels count RAM up to the next page block.
        let is_well_past_ram = |cut: &Span| {
            (cut.start..cut.end).contains(&address) && address - address % PAGE_BLOCK >= cut.start
        };
        let outside_ram = layout.cut_off.iter().any(is_well_past_ram);
        let is_mapped_ram =
            Span::new(address, 1).is_some_and(|first| first.lies_in(&layout.linux()));
        let bridge = Span::new(address, 1).and_then(|first| self.system.chip()?.bridge_at(first));
        let is_behind_bridge = self.region.bridge.is_some() || bridge.is_some();
        let is_unknown_to_kernel = outside_ram || is_behind_bridge || self.system.is_64_bit_arm();
        let declared_type = match mapping {
            Mapping::Plain if is_mapped_ram => Some(MappingType::Cached),
            _ if is_mapped_ram => Some(MappingType::WriteCombined),
            _ => is_unknown_to_kernel.then_some(MappingType::StronglyOrdered),
        };
        let is_uncached =
            mapping != Mapping::Plain || declared_type == Some(MappingType::StronglyOrdered);
        MappingFacts {
            declared_type,
            physical_address: Some(address),
            caching: if is_uncached { Caching::NoConcern } else { Caching::Likely },
            outside_ram,
            bridge: bridge.filter(|_| self.region.bridge.is_none()),
        }
    }

    fn check(&self, span: Span, _: Mapping) -> Result<(), Refusal> {
        match self.region.bridge {
            None => physical::check_ddr(span, self.system),
            Some(_) => physical::check_bridge(span, self.region, self.system),
        }
    }

    fn fixed_ddr(&self) -> Option<Span> {
        Span::new(self.region.address, self.region.size?).filter(|_| self.region.bridge.is_none())
    }

    fn map(
        &self,
        lock: &RangeLock,
        mapping: Mapping,
    ) -> Result<(*mut u8, Box<dyn Backing>), Refusal> {
        OwnSync::map(lock, self.describe(mapping).caching, (self.region, self.system))
    }
}
