//! Answers to the program's own questions.

use std::ffi::c_void;

use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int};

/// Where one of the `clGet...Info` functions is to put its value, and the value's length.
#[derive(Clone, Copy)]
pub struct Reply {
    room: usize,
    out: *mut c_void,
    len: *mut usize,
}

impl Reply {
    /// # Safety
    /// `out` is null or has room for `room` bytes, and `len` is null or may be written.
    pub unsafe fn new(room: usize, out: *mut c_void, len: *mut usize) -> Self {
        Self { room, out, len }
    }

    /// Changes the number that the runtime has just given, if it gave one.
    pub fn amend<T>(self, status: cl_int, change: impl FnOnce(T) -> T) -> cl_int {
        if status == CL_SUCCESS && !self.out.is_null() && self.room >= size_of::<T>() {
            let out = self.out.cast::<T>();
            // SAFETY: it has room for a `T`, which the runtime has written.
            unsafe { out.write_unaligned(change(out.read_unaligned())) };
        }
        status
    }

    pub fn give<T: Copy>(self, values: &[T]) -> cl_int {
        let bytes = size_of_val(values);
        if !self.out.is_null() {
            if self.room < bytes {
                return CL_INVALID_VALUE;
            }
            // SAFETY: it has room for that many bytes.
            unsafe { self.out.cast::<u8>().copy_from(values.as_ptr().cast(), bytes) };
        }
        // SAFETY: it is null, or may be written.
        if let Some(len) = unsafe { self.len.as_mut() } {
            *len = bytes;
        }
        CL_SUCCESS
    }
}
