//! A region in a regular file.

use super::source::{Mappable, MappingFacts, Source};
use crate::config::Mapping;
use crate::copy::MappingType;
use crate::memory::backing::Backing;
use crate::memory::device::error::Refusal;
use crate::memory::device::lock::RangeLock;
use crate::system::NodeKind;

pub const SOURCE: Source = Source::Region(|_, node, _| match node.kind {
    NodeKind::File { len } => Some(Box::new(RegularFile { len })),
    _ => None,
});

struct RegularFile {
    len: u64,
}

impl Mappable for RegularFile {
    fn mappings(&self) -> Vec<Mapping> {
        vec![Mapping::Sync, Mapping::Plain]
    }

    fn len(&self) -> Result<u64, Refusal> {
        Ok(self.len)
    }

    fn describe(&self, _: Mapping) -> MappingFacts {
        MappingFacts { declared_type: Some(MappingType::Cached), ..MappingFacts::default() }
    }

    fn map(&self, lock: &RangeLock, _: Mapping) -> Result<(*mut u8, Box<dyn Backing>), Refusal> {
        let map = lock.map()?;
        Ok((map.as_mut_ptr(), Box::new(map)))
    }
}
