//! A region in a uiomem device: block RAM, or DDR that Linux does not have, which can be cached.
//!
//! It is mapped and synced as a u-dma-buf is. Its range is the user's choice, as a UIO map's is.

use super::dma_buffer::DmaRegion;
use super::source::{Mappable, MappingFacts, Source};
use crate::config::Mapping;
use crate::memory::backing::Backing;
use crate::memory::device::error::Refusal;
use crate::memory::device::lock::RangeLock;
use crate::memory::device::uio_rules;
use crate::system::Span;

pub const SOURCE: Source = Source::Region(|region, node, system| {
    let buffer = system.buffer_at(node).filter(|it| it.is_uiomem)?;
    Some(Box::new(UiomemRegion(DmaRegion { region, system, buffer })))
});

struct UiomemRegion<'a>(DmaRegion<'a>);

impl UiomemRegion<'_> {
    fn physical(&self) -> Option<Span> {
        let (whole, region) = (self.0.buffer.span?, self.0.region);
        let size = region.size.unwrap_or(whole.size().checked_sub(region.address)?);
        Span::new(whole.start.checked_add(region.address)?, size)
    }
}

impl Mappable for UiomemRegion<'_> {
    fn mappings(&self) -> Vec<Mapping> {
        self.0.mappings()
    }

    fn len(&self) -> Result<u64, Refusal> {
        self.0.len()
    }

    fn mapping_with(&self, o_sync: bool) -> Mapping {
        self.0.mapping_with(o_sync)
    }

    fn describe(&self, mapping: Mapping) -> MappingFacts {
        let bridge = self.physical().and_then(|span| self.0.system.chip()?.bridge_at(span));
        MappingFacts { bridge, ..self.0.describe(mapping) }
    }

    fn check(&self, _: Span, _: Mapping) -> Result<(), Refusal> {
        let DmaRegion { region, system, buffer } = &self.0;
        let span = self.physical().ok_or(Refusal::Unchecked("its phys_addr or size in sysfs"))?;
        let device = system.as_uio_device(buffer);
        uio_rules::check(span, (&device, &device.maps[0]), region, system)
    }

    fn fixed_ddr(&self) -> Option<Span> {
        self.physical().filter(|span| span.lies_in(&self.0.system.layout().ddr))
    }

    fn map(
        &self,
        lock: &RangeLock,
        mapping: Mapping,
    ) -> Result<(*mut u8, Box<dyn Backing>), Refusal> {
        self.0.map(lock, mapping)
    }
}
