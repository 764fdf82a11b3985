//! The calls that make buffers, images and kernels, and that give a kernel its arguments.

use std::ffi::{c_char, c_void};

use opencl_sys::{
    CL_MEM_COPY_HOST_PTR, cl_context, cl_image_desc, cl_image_format, cl_int, cl_kernel, cl_mem,
    cl_program, cl_uint,
};

use super::boost::created;
use super::intercept::intercept;
use crate::preload::capture::{CallKind, PassedOn};

// With `CL_MEM_COPY_HOST_PTR`, a call is a write that has no event.
intercept! {
    fn clCreateBuffer(context: cl_context, flags: u64, len: usize, host: *mut c_void,
        error: *mut cl_int)
        -> cl_mem = |call, real| {
        let real = |flags, host: *mut u8| real(context, flags, len, host.cast(), call.error_place(error));
        match flags & CL_MEM_COPY_HOST_PTR {
            0 => call.plain(CallKind::Other, real(flags, host.cast())),
            _ => created::create(&call, call.object(context), flags, (host.cast(), len), real),
        }
    };

    fn clCreateImage(context: cl_context, flags: u64, format: *const cl_image_format,
        shape: *const cl_image_desc, host: *mut c_void, error: *mut cl_int)
        -> cl_mem = |call, real| {
        let image = real(context, flags, format, shape, host, call.error_place(error));
        if !image.is_null() {
            created::inherit((*shape).buffer, image);
        }
        if flags & CL_MEM_COPY_HOST_PTR == 0 || image.is_null() {
            return call.plain(CallKind::Other, image);
        }
        let len = call.object(image).memory_bytes();
        call.moving(CallKind::Write, image, || len);
        call.receipt(CallKind::Write, len).left_alone(Some(PassedOn::NotPlain));
        image
    };

    fn clCreateSubBuffer(mem: cl_mem, flags: u64, kind: cl_uint, part: *const c_void,
        error: *mut cl_int)
        -> cl_mem = |call, real| {
        let made = call.plain(CallKind::Other, real(mem, flags, kind, part, call.error_place(error)));
        created::inherit(mem, made);
        made
    };

    fn clCreateKernel(program: cl_program, name: *const c_char, error: *mut cl_int)
        -> cl_kernel = |call, real|
        call.plain(CallKind::Other, real(program, name, call.error_place(error)));

    fn clSetKernelArg(kernel: cl_kernel, index: cl_uint, len: usize, value: *const c_void)
        -> cl_int = |call, real|
        call.plain(CallKind::Other, real(kernel, index, len, value));
}
