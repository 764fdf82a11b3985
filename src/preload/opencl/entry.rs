//! The layer's side of `OPENCL_LAYERS`.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_layer::{CL_LAYER_API_VERSION, CL_LAYER_API_VERSION_100, CL_LAYER_NAME};
use opencl_sys::{CL_INVALID_OPERATION, CL_INVALID_VALUE, CL_SUCCESS, cl_int, cl_uint};

use super::reply::Reply;
use super::{commands, creations, enqueues, lifetimes, next, transfers};
use crate::opencl::Functions;
use crate::preload::capture::Notice;
use crate::preload::settings::notify;

const ENTRIES: usize = size_of::<cl_icd_dispatch>() / size_of::<usize>();

/// A call does not say which loader it came through, so each loader gets functions of its own.
const INSTALLERS: [fn(&mut cl_icd_dispatch); next::MOST_LOADERS] =
    [install::<0>, install::<1>, install::<2>, install::<3>];

fn install<const LOADER: usize>(table: &mut cl_icd_dispatch) {
    commands::install::<LOADER>(table);
    creations::install::<LOADER>(table);
    enqueues::install::<LOADER>(table);
    lifetimes::install::<LOADER>(table);
    transfers::install::<LOADER>(table);
}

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
    let is_taken = |place: &OnceLock<_>| place.set(Functions::of_dispatch(&table)).is_ok();
    let Some(loader) = next::LAYERED.iter().position(is_taken) else {
        notify(Notice::TooManyLoaders {});
        return CL_INVALID_OPERATION;
    };
    INSTALLERS[loader](&mut table);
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
