//! Questions to the runtime about one of its objects.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use opencl_sys::*;

use crate::opencl::Runtime;

/// One of the `clGet...Info` functions.
type Query =
    Option<unsafe extern "C" fn(*mut c_void, cl_uint, usize, *mut c_void, *mut usize) -> cl_int>;

/// A handle of a runtime's. It is used only while the program's call, or a reference of the layer's,
/// keeps it alive.
#[derive(Clone, Copy)]
pub struct Object {
    pub cl: Runtime,
    address: usize,
}

impl Object {
    /// # Safety
    /// While it is in use, `raw` is a handle that the program could itself pass to that runtime.
    pub unsafe fn new(cl: Runtime, raw: *mut c_void) -> Self {
        Self { cl, address: raw as usize }
    }

    pub fn raw(self) -> *mut c_void {
        self.address as *mut c_void
    }

    /// What tables know it by.
    pub fn key(self) -> usize {
        self.address
    }

    /// `T` is a number.
    pub fn info<T: Default>(self, query: Query, name: cl_uint) -> Option<T> {
        let mut value = MaybeUninit::new(T::default());
        // SAFETY: the handle is live, and the runtime writes no more than the size that it is given.
        unsafe {
            let status =
                query?(self.raw(), name, size_of::<T>(), value.as_mut_ptr().cast(), null_mut());
            (status == CL_SUCCESS).then(|| value.assume_init())
        }
    }

    pub fn status(self) -> Option<cl_int> {
        self.info(self.cl.clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS)
    }

    pub fn times_ns(self) -> Option<(u64, u64)> {
        let time = |name| self.info(self.cl.clGetEventProfilingInfo, name);
        Some((time(CL_PROFILING_COMMAND_START)?, time(CL_PROFILING_COMMAND_END)?))
    }

    pub fn queued_ns(self) -> Option<u64> {
        self.info(self.cl.clGetEventProfilingInfo, CL_PROFILING_COMMAND_QUEUED).filter(|&ns| ns > 0)
    }

    pub fn wait(self) {
        // SAFETY: the list is one live event.
        self.cl.clWaitForEvents.map(|wait| unsafe { wait(1, &self.raw()) });
    }

    pub fn retain_event(self) {
        // SAFETY: the event is live.
        self.cl.clRetainEvent.map(|retain| unsafe { retain(self.raw()) });
    }

    /// Gives up a reference of the layer's.
    pub fn release_event(self) {
        // SAFETY: that reference has kept the event alive.
        self.cl.clReleaseEvent.map(|release| unsafe { release(self.raw()) });
    }

    /// For a user event of the layer's.
    pub fn set_status(self, status: cl_int) {
        // SAFETY: the event is live.
        self.cl.clSetUserEventStatus.map(|set| unsafe { set(self.raw(), status) });
    }

    /// `context` is this queue's.
    pub fn new_user_event(self, context: usize) -> Option<Self> {
        // SAFETY: the queue keeps its context alive.
        let event = unsafe { self.cl.clCreateUserEvent?(context as cl_context, null_mut()) };
        Some(Self { address: event as usize, ..self }).filter(|_| !event.is_null())
    }

    pub fn flush(self) {
        // SAFETY: the queue is live.
        self.cl.clFlush.map(|flush| unsafe { flush(self.raw()) });
    }

    pub fn retain_memory(self) {
        // SAFETY: the buffer is live.
        self.cl.clRetainMemObject.map(|retain| unsafe { retain(self.raw()) });
    }

    /// Gives up a reference of the layer's.
    pub fn release_memory(self) {
        // SAFETY: that reference has kept the buffer alive.
        self.cl.clReleaseMemObject.map(|release| unsafe { release(self.raw()) });
    }

    pub fn kernel_name(self) -> Option<Vec<u8>> {
        let (query, mut len) = (self.cl.clGetKernelInfo?, 0);
        // SAFETY: the kernel is live, and the runtime writes only the length.
        unsafe { query(self.raw(), CL_KERNEL_FUNCTION_NAME, 0, null_mut(), &mut len) };
        let mut name = vec![0u8; len];
        // SAFETY: as above, and `name` has room for `len` bytes.
        let status = unsafe {
            query(self.raw(), CL_KERNEL_FUNCTION_NAME, len, name.as_mut_ptr().cast(), null_mut())
        };
        (status == CL_SUCCESS && name.pop() == Some(0)).then_some(name)
    }

    pub fn memory_bytes(self) -> usize {
        self.info(self.cl.clGetMemObjectInfo, CL_MEM_SIZE).unwrap_or(0)
    }

    pub fn image_bytes(self, region: [usize; 3]) -> usize {
        rect_bytes(region)
            .saturating_mul(self.info(self.cl.clGetImageInfo, CL_IMAGE_ELEMENT_SIZE).unwrap_or(0))
    }
}

pub fn rect_bytes(region: [usize; 3]) -> usize {
    region.into_iter().fold(1, usize::saturating_mul)
}
