//! A program's `memcpy` or `memset` that may touch a device mapping.

use std::ffi::c_void;

use super::caller::Caller;
use super::devices;
use super::settings::SETTINGS;
use super::sites::Access;

type To = *mut c_void;
type From = *const c_void;

/// `own` is the call that the program has asked for.
#[inline(never)]
pub fn copy(
    name: &'static str,
    caller: Caller,
    (to, from, len): (To, From, usize),
    own: impl Fn(To, From, usize),
) {
    let [read, written] = [from.addr(), to.addr()].map(|it| devices::at(it).map(|it| it.0));
    follow(Access { name, caller, read, written, len, may_wait: false }, || own(to, from, len));
}

#[inline(never)]
pub fn fill(
    name: &'static str,
    caller: Caller,
    (to, _, len): (To, u8, usize),
    own: impl Fn(To, usize),
) {
    let written = devices::at(to.addr()).map(|it| it.0);
    follow(Access { name, caller, read: None, written, len, may_wait: false }, || own(to, len));
}

#[inline(always)]
fn follow(access: Access, make: impl FnOnce()) {
    match access.read.or(access.written).and_then(|_| SETTINGS.recorder) {
        Some(recorder) => access.follow(recorder, || (make(), access.len)),
        None => make(),
    }
}
