//! The layer's side of `OPENCL_LAYERS`.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_layer::{CL_LAYER_API_VERSION, CL_LAYER_API_VERSION_100, CL_LAYER_NAME};
use opencl_sys::{CL_INVALID_OPERATION, CL_INVALID_VALUE, CL_SUCCESS, cl_int, cl_uint};

use super::reply::Reply;
use super::{commands, enqueues, lifetimes, next};
use crate::opencl::Functions;

const ENTRIES: usize = size_of::<cl_icd_dispatch>() / size_of::<usize>();

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(
    name: cl_uint,
    room: usize,
    out: *mut c_void,
    len: *mut usize,
) -> cl_int {
    // SAFETY: the loader gives places as for any `clGet...Info` function.
    let reply = unsafe { Reply::new(room, out, len) };
    match name {
        CL_LAYER_API_VERSION => reply.give(&[CL_LAYER_API_VERSION_100]),
        CL_LAYER_NAME => reply.give(b"socmem\0"),
        _ => CL_INVALID_VALUE,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    entries: cl_uint,
    below: *const cl_icd_dispatch,
    own_entries: *mut cl_uint,
    own: *mut *const cl_icd_dispatch,
) -> cl_int {
    if below.is_null() || own_entries.is_null() || own.is_null() {
        return CL_INVALID_VALUE;
    }
    // The loader's table may be older and shorter than ours, or newer and longer.
    let (entries, mut table) =
        (ENTRIES.min(entries as usize), MaybeUninit::<cl_icd_dispatch>::zeroed());
    // SAFETY: both tables have that many entries, and an entry of zeros is `None`.
    let mut table = unsafe {
        table.as_mut_ptr().cast::<usize>().copy_from(below.cast(), entries);
        table.assume_init()
    };
    // Its functions cannot tell two loaders apart. The preload still sees a second one's program.
    if next::LAYERED.set(Functions::of_dispatch(&table)).is_err() {
        return CL_INVALID_OPERATION;
    }
    commands::install(&mut table);
    enqueues::install(&mut table);
    lifetimes::install(&mut table);
    // SAFETY: the loader gives both places, and neither is null.
    unsafe { (*own_entries, *own) = (entries as cl_uint, Box::leak(Box::new(table))) };
    CL_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    entries: cl_uint,
    below: *const cl_icd_dispatch,
    own_entries: *mut cl_uint,
    own: *mut *const cl_icd_dispatch,
    _properties: *const u64,
) -> cl_int {
    // SAFETY: the loader's duties are the same.
    unsafe { clInitLayer(entries, below, own_entries, own) }
}
