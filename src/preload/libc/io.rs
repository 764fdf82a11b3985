//! `read`, `write`, `send`, `recv` and their kin.

use std::ffi::{c_int, c_void};

use nix::libc::{UIO_MAXIOV, iovec, msghdr, off_t, off64_t, sockaddr, socklen_t};

use super::hook::hooks;
use crate::preload::caller::caller;
use crate::preload::transfers::Transfer;
use crate::preload::{descriptors, devices};

type Start = *mut c_void;

/// A row has the function, its name in reports, whether it writes to the file, and the arguments after
/// the buffer. A checked call that overflows goes straight on, and aborts.
macro_rules! with_buffer {
    ($($function:ident $name:literal $is_output:literal ($($more:ident: $type:ty),*) $(with $flags:ident)? $(<= $room:ident)?;)*) => {hooks! {$(
        fn $function(file: c_int, start: Start, len: usize $(, $more: $type)*) -> isize => |next| {
            if !(devices::may_hold(start) || descriptors::may_be_device(file, len)) $(|| len > $room)? {
                return next(file, start, len $(, $more)*);
            }
            let pieces = &[iovec { iov_base: start, iov_len: len }];
            Transfer { name: $name, caller: caller!(), file, flags: 0 $(| $flags)?, is_stream: false, is_output: $is_output, pieces }
                .make(&|pieces| next(file, pieces[0].iov_base, len $(, $more)*))
        };
    )*}};
}

with_buffer! {
    read "read" false ();
    __read_chk "read" false (room: usize) <= room;
    pread "pread" false (offset: off_t);
    pread64 "pread" false (offset: off64_t);
    __pread_chk "pread" false (offset: off_t, room: usize) <= room;
    __pread64_chk "pread" false (offset: off64_t, room: usize) <= room;
    recv "recv" false (flags: c_int) with flags;
    __recv_chk "recv" false (room: usize, flags: c_int) with flags <= room;
    recvfrom "recvfrom" false (flags: c_int, peer: *mut sockaddr, peer_len: *mut socklen_t) with flags;
    __recvfrom_chk "recvfrom" false (room: usize, flags: c_int, peer: *mut sockaddr, peer_len: *mut socklen_t) with flags <= room;
    write "write" true ();
    pwrite "pwrite" true (offset: off_t);
    pwrite64 "pwrite" true (offset: off64_t);
    send "send" true (flags: c_int) with flags;
    sendto "sendto" true (flags: c_int, peer: *const sockaddr, peer_len: socklen_t) with flags;
}

macro_rules! with_pieces {
    ($($function:ident $name:literal $is_output:literal ($($more:ident: $type:ty),*);)*) => {hooks! {$(
        fn $function(file: c_int, list: *const iovec, count: c_int $(, $more: $type)*) -> isize => |next| {
            let Some(pieces) = pieces(file, list, count as usize) else { return next(file, list, count $(, $more)*) };
            Transfer { name: $name, caller: caller!(), file, flags: 0, is_stream: false, is_output: $is_output, pieces }
                .make(&|pieces| next(file, pieces.as_ptr(), pieces.len() as c_int $(, $more)*))
        };
    )*}};
}

with_pieces! {
    readv "readv" false ();
    preadv "preadv" false (offset: off_t);
    preadv64 "preadv" false (offset: off64_t);
    writev "writev" true ();
    pwritev "pwritev" true (offset: off_t);
    pwritev64 "pwritev" true (offset: off64_t);
}

hooks! {
    fn sendmsg(file: c_int, message: *const msghdr, flags: c_int) -> isize => |next| {
        let Some(pieces) = pieces_of(message) else { return next(file, message, flags) };
        Transfer { name: "sendmsg", caller: caller!(), file, flags, is_stream: false, is_output: true, pieces }.make(&|pieces| {
            next(file, &msghdr { msg_iov: pieces.as_ptr().cast_mut(), msg_iovlen: pieces.len(), ..*message }, flags)
        })
    };

    fn recvmsg(file: c_int, message: *mut msghdr, flags: c_int) -> isize => |next| {
        let Some(pieces) = pieces_of(message) else { return next(file, message, flags) };
        Transfer { name: "recvmsg", caller: caller!(), file, flags, is_stream: false, is_output: false, pieces }.make(&|pieces| {
            let mut own = msghdr { msg_iov: pieces.as_ptr().cast_mut(), msg_iovlen: pieces.len(), ..*message };
            let moved = next(file, &mut own, flags);
            *message = msghdr { msg_iov: (*message).msg_iov, msg_iovlen: (*message).msg_iovlen, ..own };
            moved
        })
    };
}

/// The list is read only where a device may be involved, and where the kernel would read it too.
unsafe fn pieces<'a>(file: c_int, list: *const iovec, count: usize) -> Option<&'a [iovec]> {
    let is_valid =
        !list.is_null() && list.is_aligned() && (1..=UIO_MAXIOV as usize).contains(&count);
    let may_matter = || devices::any() || descriptors::device(file, usize::MAX).is_some();
    // SAFETY: the program's list has that many pieces.
    (is_valid && may_matter()).then(|| unsafe { std::slice::from_raw_parts(list, count) })
}

unsafe fn pieces_of<'a>(message: *const msghdr) -> Option<&'a [iovec]> {
    // SAFETY: it is null, or the program's own message.
    unsafe {
        let message = message.as_ref().filter(|_| devices::any())?;
        pieces(-1, message.msg_iov, message.msg_iovlen)
            .filter(|all| all.iter().any(|it| devices::may_hold(it.iov_base)))
    }
}
