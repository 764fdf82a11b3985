//! The calls that make buffers, images and kernels, and that give a kernel its arguments.

use std::ffi::{c_char, c_void};

use opencl_sys::{
    CL_MEM_COPY_HOST_PTR, cl_context, cl_image_desc, cl_image_format, cl_int, cl_kernel, cl_mem,
    cl_program, cl_uint,
};

use super::call::Call;
use super::intercept::intercept;
use super::object::Object;
use super::views;
use crate::preload::capture::CallKind;

/// With `CL_MEM_COPY_HOST_PTR`, the call is a write that has no event.
fn count_memory(call: &Call, mem: Object, flags: u64) -> cl_mem {
    match flags & CL_MEM_COPY_HOST_PTR {
        0 => call.plain(CallKind::Other, mem.raw()),
        _ => call.moving(CallKind::Write, mem.raw(), || mem.memory_bytes()),
    }
}

intercept! {
    fn clCreateBuffer(context: cl_context, flags: u64, len: usize, host: *mut c_void,
        error: *mut cl_int)
        -> cl_mem = |call, real| {
        let mem = call.object(real(context, flags, len, host, call.error_place(error)));
        views::add(call.object(context), mem, flags);
        count_memory(&call, mem, flags)
    };

    fn clCreateImage(context: cl_context, flags: u64, format: *const cl_image_format,
        shape: *const cl_image_desc, host: *mut c_void, error: *mut cl_int)
        -> cl_mem = |call, real| {
        let image = real(context, flags, format, shape, host, call.error_place(error));
        count_memory(&call, call.object(image), flags)
    };

    fn clCreateSubBuffer(mem: cl_mem, flags: u64, kind: cl_uint, part: *const c_void,
        error: *mut cl_int)
        -> cl_mem = |call, real|
        call.plain(CallKind::Other, real(mem, flags, kind, part, call.error_place(error)));

    fn clCreateKernel(program: cl_program, name: *const c_char, error: *mut cl_int)
        -> cl_kernel = |call, real|
        call.plain(CallKind::Other, real(program, name, call.error_place(error)));

    fn clSetKernelArg(kernel: cl_kernel, index: cl_uint, len: usize, value: *const c_void)
        -> cl_int = |call, real|
        call.plain(CallKind::Other, real(kernel, index, len, value));
}
