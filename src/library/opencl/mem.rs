//! OpenCL buffers, and the host memory at the other end of a transfer.

use std::marker::PhantomData;
use std::ptr::null_mut;

use opencl3::memory::{
    CL_MEM_ALLOC_HOST_PTR, CL_MEM_FLAGS, CL_MEM_READ_WRITE, CL_MEM_SIZE, CL_MEM_USE_HOST_PTR,
    CL_MEM_WRITE_ONLY,
};
use opencl3::types::{cl_context, cl_mem};

use super::runtime::{ClError, Handle, Runtime, call, create, info};

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    Device,
    /// `CL_MEM_ALLOC_HOST_PTR`: shared on a SoC, pinned on a card.
    Shared,
}

/// What the host will do with a mapping, so that a runtime moves no more than it must.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Overwrite,
    Modify,
}

pub struct Mem {
    handle: Handle,
    len: usize,
    flags: u64,
}

impl Mem {
    pub(super) fn new(
        runtime: Runtime,
        context: cl_context,
        placement: Placement,
        len: usize,
    ) -> Result<Self, ClError> {
        let flags = match placement {
            Placement::Device => CL_MEM_READ_WRITE,
            Placement::Shared => CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
        };
        let raw = create!(runtime, clCreateBuffer(context, flags, len, null_mut()))?;
        Ok(Self::own(runtime, raw, len, flags))
    }

    /// # Safety
    /// `raw` is a live buffer of that runtime.
    pub unsafe fn adopt(runtime: Runtime, raw: cl_mem) -> Result<Self, ClError> {
        let len = info!(runtime, clGetMemObjectInfo(raw, CL_MEM_SIZE) as usize)?;
        let flags = info!(runtime, clGetMemObjectInfo(raw, CL_MEM_FLAGS) as u64)?;
        call!(runtime, clRetainMemObject(raw))?;
        Ok(Self::own(runtime, raw, len, flags))
    }

    fn own(runtime: Runtime, raw: cl_mem, len: usize, flags: u64) -> Self {
        let release = |runtime: Runtime, raw| call!(runtime, clReleaseMemObject(raw));
        Self { handle: Handle { runtime, raw, release }, len, flags }
    }

    pub fn raw(&self) -> cl_mem {
        self.handle.raw
    }

    pub fn placement(&self) -> Placement {
        let is_plain = self.flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_USE_HOST_PTR) == 0;
        if is_plain { Placement::Device } else { Placement::Shared }
    }

    /// Whether no kernel may read it.
    pub fn is_write_only(&self) -> bool {
        self.flags & CL_MEM_WRITE_ONLY != 0
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

/// Host memory that a transfer may read or write. It is no slice, since it may be a mapping.
pub struct HostSpan<'a> {
    pub(super) start: *mut u8,
    pub(super) len: usize,
    memory: PhantomData<&'a mut [u8]>,
}

impl<'a> HostSpan<'a> {
    /// # Safety
    /// Nothing else uses these bytes during `'a`, and they stay mapped.
    pub unsafe fn new(start: *mut u8, len: usize) -> Self {
        Self { start, len, memory: PhantomData }
    }

    /// Whole pieces of `len` bytes, in order.
    pub fn pieces(self, len: usize) -> impl Iterator<Item = HostSpan<'a>> {
        (0..self.len / len).map(move |n| Self {
            start: self.start.wrapping_add(n * len),
            len,
            ..self
        })
    }
}

impl<'a> From<&'a mut [u8]> for HostSpan<'a> {
    fn from(bytes: &'a mut [u8]) -> Self {
        Self { start: bytes.as_mut_ptr(), len: bytes.len(), memory: PhantomData }
    }
}
