//! Programs, and launching their kernels.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

use opencl3::kernel::{CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_WORK_GROUP_SIZE};
use opencl3::program::CL_PROGRAM_BUILD_LOG;

use super::activity::{self, Flag};
use super::queue::WaitList;
use super::runtime::{ClError, Handle, Runtime, call, create, info, text};
use super::{Event, Mem, Queue};

pub struct Program {
    handle: Handle,
    /// A first launch may compile, or reprogram the FPGA.
    starts_slowly: bool,
}

impl Program {
    /// The error comes with the compiler's log.
    pub fn compile(queue: &Queue, source: &str, options: &str) -> Result<Self, (ClError, String)> {
        activity::set(Flag::Compiling, true);
        let (runtime, mut text, len) = (queue.runtime(), source.as_ptr().cast(), source.len());
        let raw = create!(runtime, clCreateProgramWithSource(queue.context(), 1, &mut text, &len))
            .map_err(|error| (error, String::new()))?;
        let program = Self::own(runtime, raw, true);
        program.build(queue, options).map_err(|error| {
            let device = queue.device().raw;
            let log = text!(runtime, clGetProgramBuildInfo(raw, device, CL_PROGRAM_BUILD_LOG));
            (error, log.unwrap_or_default())
        })?;
        Ok(program)
    }

    pub fn load(queue: &Queue, image: &[u8], reprograms: bool) -> Result<Self, ClError> {
        // Programming an FPGA takes as long as a compile, and gets the same patience.
        activity::set(Flag::Compiling, true);
        let (runtime, context, device) = (queue.runtime(), queue.context(), queue.device().raw);
        let (mut bytes, len, mut status) = (image.as_ptr(), image.len(), 0);
        let raw = create!(
            runtime,
            clCreateProgramWithBinary(context, 1, &device, &len, &mut bytes, &mut status)
        )?;
        let program = Self::own(runtime, raw, reprograms);
        program.build(queue, "")?;
        Ok(program)
    }

    fn own(runtime: Runtime, raw: *mut c_void, starts_slowly: bool) -> Self {
        let release = |runtime: Runtime, raw| call!(runtime, clReleaseProgram(raw));
        Self { handle: Handle { runtime, raw, release }, starts_slowly }
    }

    fn build(&self, queue: &Queue, options: &str) -> Result<(), ClError> {
        let (options, device) = (c_string(options), queue.device().raw);
        let Handle { runtime, raw, .. } = self.handle;
        call!(runtime, clBuildProgram(raw, 1, &device, options.as_ptr(), None, null_mut()))
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel, ClError> {
        let (runtime, name) = (self.handle.runtime, c_string(name));
        let raw = create!(runtime, clCreateKernel(self.handle.raw, name.as_ptr()))?;
        let release = |runtime: Runtime, raw| call!(runtime, clReleaseKernel(raw));
        let compiled_for = Cell::new(if self.starts_slowly { 0 } else { usize::MAX });
        Ok(Kernel { handle: Handle { runtime, raw, release }, compiled_for })
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("socmem's own names and options hold no NUL")
}

#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Buffer(&'a Mem),
    Word(u32),
}

/// One of socmem's own kernels, each of which keeps within the counts that it is given.
pub struct Kernel {
    handle: Handle,
    /// Some runtimes compile again at a kernel's first launch, and at a first larger one.
    compiled_for: Cell<usize>,
}

impl Kernel {
    /// The work-items that a group must have, and the most that the device gives it, if too few.
    pub(super) fn group_beyond_limit(&self, queue: &Queue) -> Option<(usize, usize)> {
        let (Handle { runtime, raw, .. }, device) = (&self.handle, queue.device().raw);
        let mut sides = [0usize; 3];
        let (name, size, place) =
            (CL_KERNEL_COMPILE_WORK_GROUP_SIZE, size_of_val(&sides), sides.as_mut_ptr());
        call!(
            runtime,
            clGetKernelWorkGroupInfo(*raw, device, name, size, place.cast(), null_mut())
        )
        .ok()?;
        let most = info!(
            runtime,
            clGetKernelWorkGroupInfo(*raw, device, CL_KERNEL_WORK_GROUP_SIZE) as usize
        );
        Some((sides.iter().product(), most.ok()?)).filter(|(needed, most)| needed > most)
    }

    /// Enqueues `items` work-items, rounded up to whole groups. One item in all is a task.
    pub fn launch(
        &self,
        queue: &Queue,
        args: &[Arg],
        (items, group): (usize, usize),
        after: &[&Event],
    ) -> Result<Event<'static>, ClError> {
        let Handle { runtime, raw, .. } = self.handle;
        for (index, arg) in (0..).zip(args) {
            match *arg {
                Arg::Buffer(mem) => self.set(index, &mem.raw()),
                Arg::Word(word) => self.set(index, &word),
            }?;
        }
        let items = items.next_multiple_of(group);
        if items > self.compiled_for.get() {
            self.compiled_for.set(items);
            activity::set(Flag::Compiling, true);
        }
        activity::set(Flag::KernelRunning, true);
        let (queue, after) = (queue.raw(), WaitList::of(after));
        let (count, list) = after.parts();
        Event::of(runtime, false, |event| {
            call!(
                runtime,
                clEnqueueNDRangeKernel(queue, raw, 1, null(), &items, &group, count, list, event)
            )
        })
    }

    fn set<T>(&self, index: u32, value: &T) -> Result<(), ClError> {
        let Handle { runtime, raw, .. } = self.handle;
        call!(runtime, clSetKernelArg(raw, index, size_of::<T>(), std::ptr::from_ref(value).cast()))
    }
}
