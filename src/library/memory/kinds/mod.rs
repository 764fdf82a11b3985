//! The kinds of memory, one file each.

mod dev_mem;
mod dma_buffer;
mod file;
mod heap;
mod memfd;
mod mmap;
mod opencl;
mod source;
mod uio;
mod uiomem;

pub use heap::Heap;
pub use memfd::unnamed_file;
use serde::{Deserialize, Serialize};
pub use source::{Caching, Mappable, Source};

macro_rules! kinds {
    ($($kind:ident => $source:expr,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum MemoryKind {
            $($kind,)*
            #[default]
            #[serde(other)]
            Unknown,
        }

        /// In the order of runs and reports. A region has the first kind that takes it.
        pub static KINDS: &[(MemoryKind, Source)] = &[$((MemoryKind::$kind, $source),)*];
    };
}

kinds! {
    Heap => heap::SOURCE,
    Memfd => memfd::SOURCE,
    ClDevice => opencl::PLAIN,
    ClShared => opencl::SHARED,
    DevMem => dev_mem::SOURCE,
    UDmaBuf => dma_buffer::SOURCE,
    Uiomem => uiomem::SOURCE,
    Uio => uio::SOURCE,
    Mmap => mmap::SOURCE,
    File => file::SOURCE,
}

impl MemoryKind {
    /// The memories that need no configuration, with their names.
    pub fn built_in() -> impl Iterator<Item = (&'static str, Self)> + Clone {
        KINDS.iter().filter_map(|(kind, source)| match source {
            Source::Host(name, _) | Source::OpenCl(name, _) => Some((*name, *kind)),
            Source::Region(_) => None,
        })
    }

    /// The kind of a built-in memory. Any other name is a region's, and says nothing.
    pub fn named(name: &str) -> Self {
        Self::built_in().find(|it| it.0 == name).map_or(Self::Unknown, |it| it.1)
    }

    pub fn source(self) -> Option<&'static Source> {
        KINDS.iter().find(|(kind, _)| *kind == self).map(|(_, source)| source)
    }

    pub fn is_opencl(self) -> bool {
        matches!(self.source(), Some(Source::OpenCl(..)))
    }

    /// Whether it may be a device's registers, where even a read can have an effect.
    pub fn may_be_registers(self) -> bool {
        matches!(self, Self::Uio | Self::Mmap)
    }

    /// Whether its driver can map it cached and sync it. Such a driver is only for memory.
    pub fn has_sync_files(self) -> bool {
        matches!(self, Self::UDmaBuf | Self::Uiomem)
    }

    /// Whether it is the host's own RAM, which no device can reach.
    pub fn is_host_only(self) -> bool {
        matches!(self.source(), Some(Source::Host(..)))
    }
}
