//! Passing a buffer between host and device: barriers, cache sync, map and unmap.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::time::Duration;

use super::buffer::Buffer;
use super::error::Error;
use crate::copy;
use crate::opencl::{Access, Event};

/// A [`Buffer`] while the device has it. The host cannot touch it until it is taken back.
#[derive(Debug)]
pub struct DeviceBuffer(Buffer);

impl Buffer {
    /// False for a mapping that may be cached and that nothing can sync, such as cached /dev/mem on
    /// 32-bit ARM: a device could see stale data.
    pub fn can_hand_over(&self) -> bool {
        self.check_can_hand_over().is_ok()
    }

    /// Makes all writes visible to the device, and gives the buffer to it.
    pub fn hand_over(mut self) -> Result<DeviceBuffer, Error> {
        self.check_can_hand_over()?;
        self.release()?;
        Ok(DeviceBuffer(self))
    }

    pub(crate) fn check_can_hand_over(&self) -> Result<(), Error> {
        self.backing.check_device_access()
    }

    /// `take_back`, in place.
    pub(crate) fn reclaim(&mut self) -> Result<(), Error> {
        self.backing.wait_for_device()?;
        copy::barrier();
        self.acquire(Access::Modify).map(drop)
    }

    /// Gives the buffer to the device, if the host has it. Returns the event of an unmap.
    pub(crate) fn release(&mut self) -> Result<Option<Event<'static>>, Error> {
        self.flush()?;
        // Loads must be over too, before the device may overwrite what they read.
        copy::read_barrier();
        self.backing.unmap().inspect(|_| self.start = null_mut()).transpose()
    }

    /// Waits for the buffer's queue, and gives the buffer to the host. Returns the event of a map.
    pub(crate) fn acquire(&mut self, access: Access) -> Result<Option<Event<'static>>, Error> {
        let mapped = self.backing.map(access)?.map(|(start, event)| {
            self.start = start;
            event
        });
        if access != Access::Overwrite {
            self.refresh()?;
        }
        Ok(mapped)
    }
}

impl DeviceBuffer {
    /// The address that an FPGA reaches a region at. Other buffers have none.
    pub fn physical_address(&self) -> Option<u64> {
        self.0.physical_address()
    }

    /// The `cl_mem` of an OpenCL buffer, for a kernel's argument.
    pub fn cl_mem(&self) -> Option<*mut c_void> {
        self.0.cl_mem()
    }

    /// As [`Buffer::wait_interrupt`].
    pub fn wait_interrupt(&self, timeout: Duration) -> Result<(), Error> {
        self.0.wait_interrupt(timeout)
    }

    /// Makes the device's writes visible to the host, and gives the buffer back.
    ///
    /// An OpenCL buffer first waits for every command in its queue. socmem cannot see when your
    /// own design is done with a region, so wait for that first.
    pub fn take_back(mut self) -> Result<Buffer, Error> {
        self.0.reclaim()?;
        Ok(self.0)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.mem().is_some() {
            let _ = self.release().inspect_err(|error| log::warn!("{error}"));
        }
    }
}
