//! `cl-device` and `cl-shared`: OpenCL buffers, which are mapped only while the host has them.

use std::ptr::null_mut;

use super::source::Source;
use crate::memory::backing::Backing;
use crate::memory::buffer::Buffer;
use crate::memory::error::{Error, refuse_empty};
use crate::memory::view::{Remapper, View, WhyUnavailable};
use crate::opencl::{Access, Event, Mem, Placement, Queue};

pub const PLAIN: Source = Source::OpenCl("cl-device", Placement::Device);
pub const SHARED: Source = Source::OpenCl("cl-shared", Placement::Shared);

struct ClBuffer {
    /// First, so that it goes before the driver's mapping does.
    view: Option<View>,
    mem: Mem,
    queue: Queue,
    mapped: Option<*mut u8>,
}

impl Buffer {
    /// A new OpenCL buffer, which the device has.
    pub(crate) fn opencl(queue: &Queue, placement: Placement, len: usize) -> Result<Self, Error> {
        refuse_empty(len)?;
        Ok(Self::of_mem(queue, queue.allocate(placement, len).map_err(Error::opencl)?))
    }

    pub(crate) fn of_mem(queue: &Queue, mem: Mem) -> Self {
        let (len, mapping) = (mem.len(), queue.device().mapping_type(mem.placement()));
        Self::new(
            null_mut(),
            len,
            mapping,
            ClBuffer { view: None, mem, queue: queue.clone(), mapped: None },
        )
    }
}

impl Backing for ClBuffer {
    fn map(&mut self, access: Access) -> Result<Option<(*mut u8, Event<'static>)>, Error> {
        if self.mapped.is_some() {
            return Ok(None);
        }
        let (start, event) =
            self.queue.map(&self.mem, (0, self.mem.len()), access).map_err(Error::opencl)?;
        self.mapped = Some(start);
        let view = self.view.as_ref().filter(|view| view.origin() == start);
        Ok(Some((view.map_or(start, View::start), event)))
    }

    fn remap(&mut self, remapper: &Remapper) -> Result<*mut u8, WhyUnavailable> {
        let start = self.mapped.ok_or(WhyUnavailable::NotDrivers)?;
        // SAFETY: all of it is mapped for writing, so no command may use it.
        let view = unsafe { remapper.view(start, self.mem.len()) }?;
        Ok(self.view.insert(view).start())
    }

    fn ordered_word(&self) -> Option<*const u32> {
        self.view.as_ref().map(View::ordered_word)
    }

    fn sync_unit(&self) -> Result<usize, &'static str> {
        let device = self.queue.device();
        match device.facts.shares_host_memory && !device.maps_a_copy(self.mem.placement()) {
            true => Ok(1),
            false => Err("the host sees only a copy of this OpenCL buffer, so no sync can reach \
                          the device; hand the buffer over instead"),
        }
    }

    fn unmap(&mut self) -> Option<Result<Event<'static>, Error>> {
        let start = self.mapped.take()?;
        // SAFETY: `map` got `start` from this `mem`, and it is forgotten now.
        Some(unsafe { self.queue.unmap(&self.mem, start) }.map_err(Error::opencl))
    }

    /// The caller's queue may be out of order, and then a blocking map waits for nothing.
    fn wait_for_device(&self) -> Result<(), Error> {
        self.queue.finish().map_err(Error::opencl)
    }

    fn cl_mem(&self) -> Option<&Mem> {
        Some(&self.mem)
    }
}
