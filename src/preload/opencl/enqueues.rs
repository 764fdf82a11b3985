//! The calls that only add a command to a queue, a row each.

use std::ffi::c_void;

use opencl_sys::{cl_bool, cl_command_queue, cl_event, cl_int, cl_kernel, cl_mem, cl_uint};

use super::intercept::intercept;
use super::object::{Object, rect_bytes};
use crate::preload::capture::CallKind;

type Sizes = *const usize;
type Host = *mut c_void;
type NativeKernel = Option<unsafe extern "C" fn(Host)>;
type FreeSvm = Option<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut Host, Host)>;

/// A row has the arguments between the queue and the wait list. Then come the kind, whether the
/// call blocks, and the bytes that it moved. `untimed` calls only keep their place in the queue.
macro_rules! enqueues {
    (|$call:ident| $($name:ident($($argument:ident: $type:ty),*) => $kind:ident, $blocks:expr, $bytes:expr $(, of $kernel:ident)?;)*
     @untimed $($other:ident($($its:ident: $its_type:ty),*);)*) => {
        intercept! {
            $(fn $name(queue: cl_command_queue, $($argument: $type,)* waits: cl_uint, list: *const cl_event, event: *mut cl_event)
                -> cl_int = |$call, real| {
                $($call.of_kernel(Object::new($call.cl, $kernel));)?
                let real = |event| real(queue, $($argument,)* waits, list, event);
                $call.command((CallKind::$kind, $blocks != 0), (queue, event), real, || $bytes)
            };)*
            $(fn $other(queue: cl_command_queue, $($its: $its_type,)* waits: cl_uint, list: *const cl_event, event: *mut cl_event)
                -> cl_int = |call, real|
                call.in_turn(CallKind::Other, queue, || real(queue, $($its,)* waits, list, event));)*
        }
    };
}

enqueues! {
    |call|
    clEnqueueNDRangeKernel(kernel: cl_kernel, dimensions: cl_uint, first: Sizes, items: Sizes, group: Sizes)
        => Kernel, 0, 0, of kernel;
    clEnqueueTask(kernel: cl_kernel) => Kernel, 0, 0, of kernel;
    clEnqueueSVMMap(blocks: cl_bool, flags: u64, start: Host, len: usize) => Map, blocks, len;
    clEnqueueSVMUnmap(start: Host) => Unmap, 0, 0;
    clEnqueueSVMMemcpy(blocks: cl_bool, to: Host, from: *const c_void, len: usize) => Other, blocks, len;
    clEnqueueSVMMemFill(start: Host, pattern: *const c_void, width: usize, len: usize) => Other, 0, len;
    clEnqueueCopyBuffer(from: cl_mem, to: cl_mem, from_offset: usize, to_offset: usize, len: usize)
        => Other, 0, len;
    clEnqueueCopyBufferRect(from: cl_mem, to: cl_mem, from_origin: Sizes, to_origin: Sizes, region: Sizes,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize)
        => Other, 0, rect_bytes(*region.cast());
    clEnqueueCopyImage(from: cl_mem, to: cl_mem, from_origin: Sizes, to_origin: Sizes, region: Sizes)
        => Other, 0, call.object(from).image_bytes(*region.cast());
    clEnqueueCopyImageToBuffer(from: cl_mem, to: cl_mem, origin: Sizes, region: Sizes, offset: usize)
        => Other, 0, call.object(from).image_bytes(*region.cast());
    clEnqueueCopyBufferToImage(from: cl_mem, to: cl_mem, offset: usize, origin: Sizes, region: Sizes)
        => Other, 0, call.object(to).image_bytes(*region.cast());
    clEnqueueFillBuffer(mem: cl_mem, pattern: *const c_void, width: usize, offset: usize, len: usize)
        => Other, 0, len;
    clEnqueueFillImage(image: cl_mem, colour: *const c_void, origin: Sizes, region: Sizes)
        => Other, 0, call.object(image).image_bytes(*region.cast());

    @untimed
    clEnqueueNativeKernel(function: NativeKernel, data: Host, len: usize, count: cl_uint, mems: *const cl_mem,
        places: *mut *const c_void);
    clEnqueueSVMFree(count: cl_uint, starts: *mut Host, free: FreeSvm, data: Host);
    clEnqueueSVMMigrateMem(count: cl_uint, starts: *mut *const c_void, lens: Sizes, flags: u64);
    clEnqueueAcquireGLObjects(count: cl_uint, mems: *const cl_mem);
    clEnqueueReleaseGLObjects(count: cl_uint, mems: *const cl_mem);
    clEnqueueMarkerWithWaitList();
    clEnqueueBarrierWithWaitList();
}
