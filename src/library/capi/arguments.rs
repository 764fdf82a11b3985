//! Checks what C passes, before any of it is used.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;

use super::status::{Code, Failure, Outcome, fail};
use crate::copy::Direction;

/// Where a call puts its result.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

#[cold]
pub fn invalid(message: String) -> Failure {
    fail(Code::InvalidArgument, message)
}

#[cold]
fn null(what: &str) -> Failure {
    invalid(format!("the argument `{what}` is null"))
}

#[inline]
pub fn given<T>(argument: Option<T>, what: &str) -> Outcome<T> {
    argument.ok_or_else(|| null(what))
}

/// Refuses a span that no memory could hold.
#[inline]
pub fn check_span(start: *const c_void, len: usize, what: &str) -> Outcome {
    #[cold]
    fn overflows(start: *const c_void, len: usize, what: &str) -> Failure {
        let span = format!("{len} bytes at `{what}` ({start:p})");
        fail(Code::OutOfRange, format!("{span} run past the end of the address space"))
    }
    if start.is_null() {
        Err(null(what))
    } else if isize::try_from(len).is_err() || start.addr().checked_add(len).is_none() {
        Err(overflows(start, len, what))
    } else {
        Ok(())
    }
}

/// # Safety
/// `data` is null, or ordinary memory of `len` bytes that nothing changes during `'a`.
#[inline]
pub unsafe fn source<'a>(data: *const c_void, len: usize) -> Outcome<&'a [u8]> {
    check_span(data, len, "data")?;
    // SAFETY: not null and not overflowing; the caller guarantees the rest.
    Ok(unsafe { std::slice::from_raw_parts(data.cast(), len) })
}

/// # Safety
/// `data` is null, or ordinary memory of `len` bytes that nothing else uses during `'a`.
#[inline]
pub unsafe fn destination<'a>(data: *mut c_void, len: usize) -> Outcome<&'a mut [u8]> {
    check_span(data, len, "data")?;
    // SAFETY: not null and not overflowing; the caller guarantees the rest.
    Ok(unsafe { std::slice::from_raw_parts_mut(data.cast(), len) })
}

/// # Safety
/// `text` is null, or a C string that lives during `'a`.
pub unsafe fn c_string<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: not null, so the caller guarantees it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

pub fn direction(number: c_int) -> Outcome<Direction> {
    match number {
        0 => Ok(Direction::Write),
        1 => Ok(Direction::Read),
        _ => Err(invalid(format!("{number} is no direction; give SOCMEM_WRITE or SOCMEM_READ"))),
    }
}
