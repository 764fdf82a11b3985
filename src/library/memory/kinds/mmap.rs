//! A region in another driver's device, which the user says is memory.

use super::source::{Caching, Mappable, MappingFacts, Source};
use crate::config::{Mapping, Region, RegionKind};
use crate::memory::backing::Backing;
use crate::memory::device::error::Refusal;
use crate::memory::device::lock::RangeLock;
use crate::memory::device::own_sync::OwnSync;
use crate::system::{NodeKind, System};

pub const SOURCE: Source = Source::Region(|region, node, system| {
    let len = match node.kind {
        NodeKind::OtherDevice => u64::MAX,
        NodeKind::File { len } => len,
        _ => return None,
    };
    (region.kind == Some(RegionKind::Mmap))
        .then(|| Box::new(OtherDevice { region, system, len }) as _)
});

struct OtherDevice<'a> {
    region: &'a Region,
    system: &'a System,
    len: u64,
}

impl Mappable for OtherDevice<'_> {
    fn mappings(&self) -> Vec<Mapping> {
        vec![Mapping::Sync, Mapping::Plain]
    }

    fn len(&self) -> Result<u64, Refusal> {
        self.region.size.map(|_| self.len).ok_or(Refusal::NoSize)
    }

    /// Only the driver knows the type. By custom O_SYNC asks for an uncached one, but many ignore it.
    fn describe(&self, mapping: Mapping) -> MappingFacts {
        let caching = if mapping == Mapping::Plain { Caching::Likely } else { Caching::Unknown };
        MappingFacts { caching, ..MappingFacts::default() }
    }

    fn map(
        &self,
        lock: &RangeLock,
        mapping: Mapping,
    ) -> Result<(*mut u8, Box<dyn Backing>), Refusal> {
        OwnSync::map(lock, self.describe(mapping).caching, (self.region, self.system))
    }
}
