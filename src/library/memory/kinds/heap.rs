//! `heap`: ordinary memory.

use std::io;
use std::ops::Range;

use memmap2::{MmapOptions, MmapRaw};

use super::source::Source;
use crate::copy::MappingType;
use crate::memory::backing::Backing;
use crate::memory::buffer::Buffer;
use crate::memory::error::{Error, ErrorKind, refuse_empty};
use crate::units;

pub const SOURCE: Source = Source::Host("heap", map);

fn map(len: usize) -> io::Result<MmapRaw> {
    MmapOptions::new().len(len).populate().map_anon().map(MmapRaw::from)
}

/// No device sees it, so a sync needs not even a barrier.
struct HostOnly(MmapRaw);

impl Backing for HostOnly {
    fn sync_for_device(&self, _: Range<usize>) -> Result<(), Error> {
        Ok(())
    }

    fn sync_for_cpu(&self, _: Range<usize>) -> Result<(), Error> {
        Ok(())
    }
}

impl Buffer {
    pub(crate) fn anonymous(len: usize) -> Result<Self, Error> {
        Self::on_host(map, len)
    }

    pub(crate) fn on_host(
        map: fn(usize) -> io::Result<MmapRaw>,
        len: usize,
    ) -> Result<Self, Error> {
        refuse_empty(len)?;
        let memory = map(len).map(HostOnly).map_err(|error| {
            let message = format!("cannot allocate {}: {error}", units::size(len as u64));
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        Ok(Self::new(memory.0.as_mut_ptr(), len, MappingType::Cached, memory))
    }
}

/// The host's side of a copy: page-aligned, since runtimes drop DMA for less, and all present.
/// No device shares it, so unlike a mapping it can be a slice.
pub struct Heap(Buffer);

impl Heap {
    pub fn new(len: usize) -> Result<Self, Error> {
        Buffer::anonymous(len).map(Self)
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: a private anonymous mapping, which starts as zeros and is borrowed with `self`.
        unsafe { std::slice::from_raw_parts_mut(self.0.start, self.0.len) }
    }

    /// For code that must treat the heap exactly as it treats a mapping. It is not to be replaced.
    pub fn as_buffer(&mut self) -> &mut Buffer {
        &mut self.0
    }
}
