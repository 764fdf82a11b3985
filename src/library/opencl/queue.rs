//! A command queue, and the commands that move data.

use std::ptr::null;
use std::sync::{Arc, OnceLock};

use opencl3::command_queue::{
    CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES,
};
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
use opencl3::types::{cl_command_queue, cl_context, cl_device_id, cl_event};

use super::activity::{self, Flag};
use super::device::Device;
use super::runtime::{self, ClError, Handle, Runtime, call, create, info};
use super::{Access, Event, HostSpan, Mem, Placement};
use crate::copy::Direction;

#[derive(Clone)]
pub struct Queue(Arc<Shared>);

struct Shared {
    handle: Handle,
    context: cl_context,
    device: Device,
}

// SAFETY: OpenCL objects belong to no thread. Nothing here changes after it is made.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

impl Queue {
    pub(super) fn new(
        runtime: Runtime,
        context: cl_context,
        device: Device,
    ) -> Result<Self, ClError> {
        Self::create(runtime, context, device, CL_QUEUE_PROFILING_ENABLE).map(Self::knowing_banks)
    }

    fn create(
        runtime: Runtime,
        context: cl_context,
        device: Device,
        properties: u64,
    ) -> Result<Self, ClError> {
        let raw = create!(runtime, clCreateCommandQueue(context, device.raw, properties))?;
        Ok(Self::own(runtime, raw, context, device))
    }

    fn knowing_banks(mut self) -> Self {
        let two_banks = self.device().facts.is_altera_soc() && self.has_two_banks() == Some(true);
        Arc::get_mut(&mut self.0).expect("a new queue has no clone").device.facts.two_banks =
            two_banks;
        self
    }

    /// `None` if that cannot be seen now. It asks on a queue of its own, so it waits for no command.
    fn has_two_banks(&self) -> Option<bool> {
        // A SoC has one FPGA, and every image for it has its board package's banks.
        static FOUND: OnceLock<bool> = OnceLock::new();
        if FOUND.get().is_none() {
            let _ = FOUND.set(self.sibling().ok()?.maps_a_copy()?);
        }
        FOUND.get().copied()
    }

    /// Altera's runtime reports one bank and two alike. With one, a plain buffer is mapped from the
    /// driver. With two, it lies in the FPGA's own DDR, and a map hands out a copy on the heap.
    fn maps_a_copy(&self) -> Option<bool> {
        let mem = self.allocate(Placement::Device, 4096).ok()?;
        let (start, _) = self.map(&mem, (0, mem.len()), Access::Read).ok()?;
        let mapping = crate::system::own_mapping(start.addr());
        // SAFETY: `start` came from the map above, and only its address is used again.
        unsafe { self.unmap(&mem, start) }.ok()?;
        Some(!mapping?.is_shared)
    }

    pub fn allocate(&self, placement: Placement, len: usize) -> Result<Mem, ClError> {
        Mem::new(self.runtime(), self.context(), placement, len)
    }

    /// `None` if the program has no OpenCL runtime that can be found.
    ///
    /// # Safety
    /// `raw` is a live queue of the program's runtime.
    pub unsafe fn adopt(raw: cl_command_queue) -> Option<Result<Self, ClError>> {
        // SAFETY: the caller guarantees the queue.
        runtime::of_caller().map(|runtime| unsafe { Self::adopt_in(runtime, raw) })
    }

    /// # Safety
    /// `raw` is a live queue of that runtime.
    pub unsafe fn adopt_in(runtime: Runtime, raw: cl_command_queue) -> Result<Self, ClError> {
        let context = info!(runtime, clGetCommandQueueInfo(raw, CL_QUEUE_CONTEXT) as cl_context)?;
        let id = info!(runtime, clGetCommandQueueInfo(raw, CL_QUEUE_DEVICE) as cl_device_id)?;
        let device = Device::describe(runtime, id)?;
        call!(runtime, clRetainCommandQueue(raw))?;
        Ok(Self::own(runtime, raw, context, device).knowing_banks())
    }

    /// One that does not time its commands.
    ///
    /// # Safety
    /// `context` is a live one of that runtime, and has that device.
    #[cfg(layer)]
    pub unsafe fn on_device(
        runtime: Runtime,
        context: cl_context,
        device: cl_device_id,
    ) -> Result<Self, ClError> {
        Self::create(runtime, context, Device::describe(runtime, device)?, 0)
    }

    /// `enqueue` gets this queue and the place for an event, and gives OpenCL's status.
    #[cfg(layer)]
    pub fn start(
        &self,
        enqueue: impl FnOnce(cl_command_queue, *mut cl_event) -> i32,
    ) -> Result<Event<'static>, ClError> {
        Event::of(self.runtime(), true, |event| {
            ClError::check("a transfer", Some(enqueue(self.raw(), event)))
        })
    }

    fn own(runtime: Runtime, raw: cl_command_queue, context: cl_context, device: Device) -> Self {
        let release = |runtime: Runtime, raw| call!(runtime, clReleaseCommandQueue(raw));
        Self(Arc::new(Shared { handle: Handle { runtime, raw, release }, context, device }))
    }

    /// Another queue on the same device.
    pub fn sibling(&self) -> Result<Self, ClError> {
        Self::create(
            self.runtime(),
            self.context(),
            self.device().clone(),
            CL_QUEUE_PROFILING_ENABLE,
        )
    }

    pub fn is_in_order(&self) -> Result<bool, ClError> {
        let properties =
            info!(self.runtime(), clGetCommandQueueInfo(self.raw(), CL_QUEUE_PROPERTIES) as u64)?;
        Ok(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0)
    }

    pub fn device(&self) -> &Device {
        &self.0.device
    }

    pub fn runtime(&self) -> Runtime {
        self.0.handle.runtime
    }

    pub fn context(&self) -> cl_context {
        self.0.context
    }

    pub(super) fn raw(&self) -> cl_command_queue {
        self.0.handle.raw
    }

    /// Enqueues a transfer with `CL_FALSE`, to start once the commands in `after` have ended.
    pub fn start_transfer<'host>(
        &self,
        direction: Direction,
        (mem, offset): (&Mem, usize),
        host: HostSpan<'host>,
        after: &[&Event],
    ) -> Result<Event<'host>, ClError> {
        self.enqueue_transfer(direction, (mem, offset), host, false, after)
    }

    /// Enqueues a transfer with `CL_TRUE`. A write may still be on its way when this returns.
    pub fn transfer(
        &self,
        direction: Direction,
        mem: &Mem,
        host: HostSpan,
    ) -> Result<Event<'static>, ClError> {
        self.enqueue_transfer(direction, (mem, 0), host, true, &[])
    }

    fn enqueue_transfer<'event>(
        &self,
        direction: Direction,
        (mem, offset): (&Mem, usize),
        HostSpan { start, len, .. }: HostSpan,
        blocking: bool,
        after: &[&Event],
    ) -> Result<Event<'event>, ClError> {
        let (runtime, queue, mem, host) = (self.runtime(), self.raw(), mem.raw(), start.cast());
        let (after, block) = (WaitList::of(after), blocking.into());
        let (count, list) = after.parts();
        Event::of(runtime, !blocking, |event| match direction {
            Direction::Write => call!(
                runtime,
                clEnqueueWriteBuffer(queue, mem, block, offset, len, host, count, list, event)
            ),
            Direction::Read => call!(
                runtime,
                clEnqueueReadBuffer(queue, mem, block, offset, len, host, count, list, event)
            ),
        })
    }

    /// Waits for the queue's earlier commands, and maps a range.
    pub fn map(
        &self,
        mem: &Mem,
        (offset, len): (usize, usize),
        access: Access,
    ) -> Result<(*mut u8, Event<'static>), ClError> {
        let flags = match access {
            Access::Read => CL_MAP_READ,
            Access::Overwrite if self.device().has_version_1_2 => CL_MAP_WRITE_INVALIDATE_REGION,
            Access::Overwrite => CL_MAP_WRITE,
            Access::Modify => CL_MAP_READ | CL_MAP_WRITE,
        };
        let (runtime, queue, mut start) = (self.runtime(), self.raw(), std::ptr::null_mut());
        let event = Event::of(runtime, false, |event| {
            start = create!(
                runtime,
                clEnqueueMapBuffer(queue, mem.raw(), 1, flags, offset, len, 0, null(), event)
            )?;
            Ok(())
        })?;
        activity::set(Flag::KernelRunning, false);
        Ok((start.cast(), event))
    }

    /// Ends a mapping, and waits until the device has the data.
    ///
    /// # Safety
    /// `start` came from `map` on `mem`, and is not used again.
    pub unsafe fn unmap(&self, mem: &Mem, start: *mut u8) -> Result<Event<'static>, ClError> {
        let (runtime, queue) = (self.runtime(), self.raw());
        let unmap = |event| {
            call!(
                runtime,
                clEnqueueUnmapMemObject(queue, mem.raw(), start.cast(), 0, null(), event)
            )
        };
        Event::of(runtime, false, unmap)?.wait()
    }

    /// Asks the runtime to place `mem` on the device now. Before 1.2, only a kernel can do that.
    pub fn make_resident(&self, mem: &Mem) -> Result<(), ClError> {
        let (runtime, queue) = (self.runtime(), self.raw());
        if self.device().has_version_1_2 && runtime.clEnqueueMigrateMemObjects.is_some() {
            let migrate = |event| {
                call!(
                    runtime,
                    clEnqueueMigrateMemObjects(queue, 1, &mem.raw(), 0, 0, null(), event)
                )
            };
            Event::of(runtime, false, migrate)?.wait()?;
        }
        Ok(())
    }

    /// Gets the queue's commands going, and waits for none of them.
    pub fn flush(&self) -> Result<(), ClError> {
        // Altera's runtime starts all that it can in every call. Its clFlush only waits for
        // the rest, and meanwhile the host enqueues nothing that could overlap.
        if self.device().facts.vendor_runtime {
            return Ok(());
        }
        call!(self.runtime(), clFlush(self.raw()))
    }

    pub fn finish(&self) -> Result<(), ClError> {
        call!(self.runtime(), clFinish(self.raw()))?;
        activity::set(Flag::KernelRunning, false);
        Ok(())
    }
}

pub(super) struct WaitList(Vec<cl_event>);

impl WaitList {
    pub fn of(events: &[&Event]) -> Self {
        Self(events.iter().map(|event| event.raw()).collect())
    }

    /// OpenCL wants a null list where the count is 0.
    pub fn parts(&self) -> (u32, *const cl_event) {
        (self.0.len() as u32, if self.0.is_empty() { null() } else { self.0.as_ptr() })
    }
}
