//! A program's `read`, `write` or the like, where either end may be a device.

use std::ffi::c_int;

use nix::libc::iovec;

use super::caller::Caller;
use super::settings::SETTINGS;
use super::sites::Access;
use super::{descriptors, devices};

pub struct Transfer<'a> {
    pub name: &'static str,
    pub caller: Caller,
    pub file: c_int,
    /// The bytes go from the program's memory to the file.
    pub is_output: bool,
    pub pieces: &'a [iovec],
}

impl Transfer<'_> {
    /// `own` makes the program's call on those pieces, and gives the bytes that it moved, or -1.
    #[inline(never)]
    pub fn make(&self, own: &dyn Fn(&[iovec]) -> isize) -> isize {
        let Self { name, caller, file, is_output, pieces } = *self;
        let len = pieces.iter().map(|it| it.iov_len).fold(0, usize::saturating_add);
        let in_memory = pieces.iter().find_map(|it| devices::at(it.iov_base.addr())).map(|it| it.0);
        let in_file = descriptors::device(file, len);
        let Some(recorder) = in_memory.or(in_file).and_then(|_| SETTINGS.recorder) else {
            return own(pieces);
        };
        let (read, written) = if is_output { (in_memory, in_file) } else { (in_file, in_memory) };
        Access { name, caller, read, written, len, may_wait: true }.follow(recorder, || {
            let moved = own(pieces);
            (moved, len.min(moved.max(0) as usize))
        })
    }
}
