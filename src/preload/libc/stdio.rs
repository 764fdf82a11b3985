//! `fread` and `fwrite`, whose own copies and system calls no other hook sees.

use std::ffi::c_void;

use nix::libc::{self, FILE, iovec};

use super::hook::hooks;
use crate::preload::caller::{Caller, caller};
use crate::preload::signals::keeping_errno;
use crate::preload::transfers::Transfer;
use crate::preload::{descriptors, devices};

type Start = *mut c_void;

macro_rules! with_items {
    ($($function:ident $name:literal $is_output:literal $($room:ident)?;)*) => {hooks! {$(
        fn $function(start: Start, $($room: usize,)? size: usize, count: usize, stream: *mut FILE) -> usize => |next| {
            let len = size.checked_mul(count).filter(|&len| len > 0 $(&& len <= $room)?);
            let matters = |&len: &usize| devices::may_hold(start) || len >= descriptors::LEAST_BYTES && descriptors::may_be_device(descriptor(stream), len);
            let Some(len) = len.filter(matters) else { return next(start, $($room,)? size, count, stream) };
            // As bytes, so that it is known how much of a last item has moved.
            transfer(($name, $is_output), caller!(), stream, iovec { iov_base: start, iov_len: len }, &|start| {
                next(start, $($room,)? 1, len, stream)
            }) / size
        };
    )*}};
}

with_items! {
    fread "fread" false;
    fread_unlocked "fread" false;
    __fread_chk "fread" false room;
    __fread_unlocked_chk "fread" false room;
    fwrite "fwrite" true;
    fwrite_unlocked "fwrite" true;
}

/// -1 for a stream in memory.
pub unsafe fn descriptor(stream: *mut FILE) -> libc::c_int {
    // SAFETY: the program's stream is open.
    keeping_errno(|| unsafe { libc::fileno(stream) })
}

unsafe fn transfer(
    (name, is_output): (&'static str, bool),
    caller: Caller,
    stream: *mut FILE,
    piece: iovec,
    own: &dyn Fn(Start) -> usize,
) -> usize {
    // SAFETY: the program's stream is open.
    let file = unsafe { descriptor(stream) };
    Transfer { name, caller, file, flags: 0, is_stream: true, is_output, pieces: &[piece] }
        .make(&|pieces| own(pieces[0].iov_base) as isize) as usize
}
