//! `socmem_buffer`. C cannot consume a value, so a flag says who has the buffer.

use std::ffi::c_int;

use super::arguments::{Out, given};
use super::status::{Code, Failure, Outcome, fail, status};
use crate::memory::Buffer;

pub struct Handle {
    pub buffer: Buffer,
    pub is_handed_over: bool,
}

pub fn create(out: Out<Box<Handle>>, open: impl FnOnce() -> Outcome<Buffer>) -> c_int {
    status(|| {
        given(out, "buffer")?.write(Box::new(Handle { buffer: open()?, is_handed_over: false }));
        Ok(())
    })
}

/// Runs a call that needs the host to have the buffer. Several threads may make these at once.
#[inline(always)]
pub fn on_host(handle: Option<&Handle>, call: impl FnOnce(&Buffer) -> Outcome) -> c_int {
    status(|| {
        let handle = given(handle, "buffer")?;
        if handle.is_handed_over { Err(device_has_it()) } else { call(&handle.buffer) }
    })
}

pub fn configure(handle: Option<&mut Handle>, call: impl FnOnce(&mut Buffer) -> Outcome) -> c_int {
    status(|| {
        let handle = given(handle, "buffer")?;
        if handle.is_handed_over { Err(device_has_it()) } else { call(&mut handle.buffer) }
    })
}

pub fn device_has_it() -> Failure {
    fail(Code::WrongOwner, "the device has this buffer; call socmem_take_back first")
}

pub fn query<T>(
    handle: Option<&Handle>,
    out: Out<T>,
    what: &str,
    get: impl FnOnce(&Buffer) -> Option<T>,
) -> c_int {
    status(|| {
        let value = get(&given(handle, "buffer")?.buffer);
        let missing = || fail(Code::Refused, format!("this kind of buffer has no `{what}`"));
        given(out, what)?.write(value.ok_or_else(missing)?);
        Ok(())
    })
}
