//! Where a kind of memory comes from.

use std::io;

use memmap2::MmapRaw;

use crate::config::{Mapping, Region};
use crate::copy::MappingType;
use crate::memory::backing::Backing;
pub use crate::memory::device::Caching;
use crate::memory::device::Purpose;
use crate::memory::device::error::Refusal;
use crate::memory::device::lock::RangeLock;
use crate::opencl::Placement;
use crate::system::{Node, Span, System};

pub enum Source {
    /// The host's own RAM: a name for it, and what maps that many bytes of it.
    Host(&'static str, fn(usize) -> io::Result<MmapRaw>),
    OpenCl(&'static str, Placement),
    /// Gives `None` unless the region's path leads to this kind.
    Region(for<'a> fn(&'a Region, &Node, &'a System) -> Option<Box<dyn Mappable + 'a>>),
}

/// The part of a `Memory` that depends on its kind.
#[derive(Default)]
pub struct MappingFacts {
    pub declared_type: Option<MappingType>,
    pub physical_address: Option<u64>,
    pub caching: Caching,
    pub outside_ram: bool,
    /// The bridge that it lies behind, where the configuration need not say.
    pub bridge: Option<&'static str>,
}

/// The file or the device that a region lies in. Only `map` opens it.
pub trait Mappable {
    /// The names of its mappings. The first that a device may have is the default.
    fn mappings(&self) -> Vec<Mapping>;

    /// All of it, of which the region is a part.
    fn len(&self) -> Result<u64, Refusal>;

    /// Which of the device's separate memories it is, if the device has several.
    fn map_index(&self) -> Option<u32> {
        None
    }

    /// The one place that says what type a mapping of this kind has.
    fn describe(&self, mapping: Mapping) -> MappingFacts;

    /// The mapping that a program gets just now, if it opens the device with or without O_SYNC.
    fn mapping_with(&self, o_sync: bool) -> Mapping {
        if o_sync { Mapping::Sync } else { Mapping::Plain }
    }

    /// The region that a program gets if it gives `address` to `mmap` as its offset.
    fn region_at(&self, by_offset: Region) -> Region {
        by_offset
    }

    /// Refuses a range or a mapping that is not safe.
    fn check(&self, _span: Span, _mapping: Mapping) -> Result<(), Refusal> {
        Ok(())
    }

    /// The physical range of the region, if it is DDR that no driver has allocated.
    fn fixed_ddr(&self) -> Option<Span> {
        None
    }

    /// Refuses to open it if that, or closing it again, would disturb another user.
    fn check_company(&self, _node: &Node, _purpose: Purpose) -> Result<(), Refusal> {
        Ok(())
    }

    /// Maps the range that `lock` holds.
    fn map(
        &self,
        lock: &RangeLock,
        mapping: Mapping,
    ) -> Result<(*mut u8, Box<dyn Backing>), Refusal>;
}
