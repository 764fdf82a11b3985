//! The calls that write or read a buffer, a rectangle of one, or an image.

use std::ffi::c_void;

use opencl_sys::{cl_bool, cl_command_queue, cl_event, cl_int, cl_mem, cl_uint};

use super::boost::{Request, Transfer};
use super::intercept::intercept;
use super::object::rect_bytes;
use crate::copy::Direction;

type Sizes = *const usize;

/// Zeros, which no runtime accepts as a region, stand for a null pointer.
unsafe fn three(sizes: Sizes) -> [usize; 3] {
    // SAFETY: the program's pointer is null, or leads to three numbers.
    unsafe { sizes.cast::<[usize; 3]>().as_ref() }.copied().unwrap_or_default()
}

/// A row has the arguments between `blocking` and the host's pointer, then the bytes that they name,
/// and then the `Transfer` that they describe.
macro_rules! transfers {
    (|$direction:ident, $mem:ident, $host:ident| $($write:ident, $read:ident $arguments:tt => $len:expr, $describe:expr;)*) => {
        transfers!(@each $direction $mem $host; $(
            $write, Write, *const c_void, $arguments, $len, $describe;
            $read, Read, *mut c_void, $arguments, $len, $describe;
        )*);
    };
    (@each $direction:ident $mem:ident $host:ident; $($name:ident, $way:ident, $pointer:ty, ($($argument:ident: $type:ty),*), $len:expr, $describe:expr;)*) => {
        intercept! {$(
            fn $name(queue: cl_command_queue, handle: cl_mem, blocks: cl_bool, $($argument: $type,)* pointer: $pointer,
                waits: cl_uint, list: *const cl_event, event: *mut cl_event) -> cl_int = |call, real| {
                let ($direction, $mem, $host) = (Direction::$way, call.object(handle), pointer as *mut u8);
                let request = Request {
                    call: &call, direction: $direction, queue: call.object(queue), blocks: blocks != 0,
                    host: $host, len: $len, waits: (waits, list), event,
                };
                request.make(|| $describe, |event| real(queue, handle, blocks, $($argument,)* pointer, waits, list, event))
            };
        )*}
    };
}

transfers! {
    |direction, mem, host|
    clEnqueueWriteBuffer, clEnqueueReadBuffer(offset: usize, len: usize)
        => len, Transfer::plain(direction, mem, (offset, len), host);
    clEnqueueWriteBufferRect, clEnqueueReadBufferRect(origin: Sizes, host_origin: Sizes, region: Sizes,
        row: usize, slice: usize, host_row: usize, host_slice: usize)
        => rect_bytes(three(region)), {
            let sides = [(three(origin), [row, slice]), (three(host_origin), [host_row, host_slice])];
            Transfer::rect(direction, mem, three(region), sides, host).filter(|_| !origin.is_null() && !host_origin.is_null())
        };
    clEnqueueWriteImage, clEnqueueReadImage(origin: Sizes, region: Sizes, row: usize, slice: usize)
        => mem.image_bytes(three(region)),
        Transfer::image(direction, mem, [three(origin), three(region)], [row, slice], host).filter(|_| !origin.is_null());
}
