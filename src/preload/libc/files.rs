//! The calls after which a descriptor may be another file's, and those in which a driver may sync.

use std::ffi::{c_int, c_ulong};
use std::sync::atomic::Ordering::Relaxed;

use nix::libc::FILE;

use super::hook::hooks;
use super::stdio;
use crate::preload::descriptors::forget;
use crate::preload::reentry::{self, Place};
use crate::preload::settings::SETTINGS;

/// The groups of `ioctl` for terminals and for sockets.
const NO_DRIVERS: [u8; 2] = [b'T', 0x89];

hooks! {
    fn close(file: c_int) -> c_int => |next| {
        forget(file);
        next(file)
    };

    fn fclose(stream: *mut FILE) -> c_int => |next| {
        forget(if stream.is_null() { -1 } else { stdio::descriptor(stream) });
        next(stream)
    };

    fn dup2(from: c_int, to: c_int) -> c_int => |next| {
        forget(to);
        next(from, to)
    };

    fn dup3(from: c_int, to: c_int, flags: c_int) -> c_int => |next| {
        forget(to);
        next(from, to, flags)
    };

    fn ioctl(file: c_int, request: c_ulong, argument: usize) -> c_int => |next| {
        let status = next(file, request, argument);
        if status >= 0 && !NO_DRIVERS.contains(&((request >> 8) as u8)) && reentry::place() != Place::Locked {
            SETTINGS.recorder.inspect(|recorder| recorder.0.has_called_driver.store(1, Relaxed));
        }
        status
    };
}
