//! What a buffer asks of the memory behind it, whatever its kind.

use std::ops::Range;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

use memmap2::MmapRaw;

use super::error::{Error, ErrorKind};
use super::view::{Remapper, WhyUnavailable};
use crate::copy;
use crate::opencl::{Access, Event, Mem};

/// The defaults suit memory that stays mapped and that no cache hides from a device. A range has
/// been checked against the buffer. Dropping it gives the memory back.
pub trait Backing: UnwindSafe + RefUnwindSafe {
    /// Maps it for the host again, if `unmap` took it away. Gives the address and the event.
    fn map(&mut self, _access: Access) -> Result<Option<(*mut u8, Event<'static>)>, Error> {
        Ok(None)
    }

    /// `None` if it stays mapped while a device has it. Otherwise the address is gone, even if
    /// this fails.
    fn unmap(&mut self) -> Option<Result<Event<'static>, Error>> {
        None
    }

    /// Waits until the device is done with it, where that can be seen.
    fn wait_for_device(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Lets a device see what the CPU wrote to `range`.
    fn sync_for_device(&self, _range: Range<usize>) -> Result<(), Error> {
        copy::write_barrier();
        Ok(())
    }

    /// Lets the CPU see what a device wrote to `range`. What the CPU itself wrote to those cache
    /// lines since the last `sync_for_device` may be lost.
    fn sync_for_cpu(&self, _range: Range<usize>) -> Result<(), Error> {
        copy::read_barrier();
        Ok(())
    }

    /// What a synced range starts on and is rounded up to, or why no sync can work.
    fn sync_unit(&self) -> Result<usize, &'static str> {
        Ok(1)
    }

    fn wait_interrupt(&self, _timeout: Duration) -> Result<(), Error> {
        let why = "only a region in a UIO map has an interrupt; poll a word with socmem_wait";
        Err(Error::new(ErrorKind::Refused, why))
    }

    fn is_read_only(&self) -> bool {
        false
    }

    /// Takes a write-combined mapping of it, while it is mapped and unused. Gives the new address.
    fn remap(&mut self, _remapper: &Remapper) -> Result<*mut u8, WhyUnavailable> {
        Err(WhyUnavailable::NotDrivers)
    }

    /// A barrier leaves write-combined stores in the store buffer of a Cortex-A9's L2. A strongly
    /// ordered load after it pushes them out. This is a word for one, which stays mapped.
    fn ordered_word(&self) -> Option<*const u32> {
        None
    }

    /// Why no device may have it, if none may.
    fn check_device_access(&self) -> Result<(), Error> {
        Ok(())
    }

    fn physical_address(&self) -> Option<u64> {
        None
    }

    fn cl_mem(&self) -> Option<&Mem> {
        None
    }
}

impl Backing for MmapRaw {}

/// Memory that its owner keeps mapped.
pub struct Borrowed {
    pub cannot_be_synced: bool,
}

impl Backing for Borrowed {
    fn sync_unit(&self) -> Result<usize, &'static str> {
        const WHY: &str = "this memory is cached, and this CPU lets no program sync a cache, so the \
            device could see stale data. If your design goes through a coherent port, adopt it as \
            SOCMEM_COHERENT (Buffer::from_coherent_ptr in Rust); otherwise use a cached u-dma-buf region";
        if self.cannot_be_synced { Err(WHY) } else { Ok(1) }
    }

    fn check_device_access(&self) -> Result<(), Error> {
        self.sync_unit().map(drop).map_err(|why| Error::new(ErrorKind::Refused, why))
    }
}
