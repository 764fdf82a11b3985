//! Copies for a pointer that the program mapped itself.

use std::ffi::{c_int, c_void};

use super::arguments::{check_span, invalid};
use super::counters::counted;
use super::status::{Failure, Outcome, status};
use crate::copy::{Direction, copy_bare};

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_copy_to(mapped: *mut c_void, data: *const c_void, len: usize) -> c_int {
    status(|| {
        check_spans(mapped, data, len)?;
        // SAFETY: they do not overlap, and the caller guarantees both.
        unsafe { copy(Direction::Write, mapped, data, len) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_copy_from(
    data: *mut c_void,
    mapped: *const c_void,
    len: usize,
) -> c_int {
    status(|| {
        check_spans(mapped, data, len)?;
        // SAFETY: they do not overlap, and the caller guarantees both.
        unsafe { copy(Direction::Read, data, mapped, len) }
    })
}

#[inline(always)]
fn check_spans(mapped: *const c_void, data: *const c_void, len: usize) -> Outcome {
    #[cold]
    fn overlap(mapped: *const c_void, data: *const c_void, len: usize) -> Failure {
        invalid(format!("the {len} bytes at {mapped:p} and at {data:p} overlap"))
    }
    check_span(mapped, len, "mapped")?;
    check_span(data, len, "data")?;
    if mapped.addr().abs_diff(data.addr()) < len { Err(overlap(mapped, data, len)) } else { Ok(()) }
}

#[inline(always)]
unsafe fn copy(direction: Direction, dst: *mut c_void, src: *const c_void, len: usize) -> Outcome {
    counted(direction, len, move || {
        // SAFETY: the caller's duties are the same.
        Ok(unsafe { copy_bare(direction, dst.cast(), src.cast(), len) })
    })
}
