//! `socmem_stager`: staged transfers for the caller's own queue and `cl_mem`.

use std::ffi::{c_int, c_void};

use super::arguments::{Out, destination, given, source};
use super::counters::counted;
use super::status::status;
use crate::copy::Direction;
use crate::memory::Stager;

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_stager_open(queue: *mut c_void, stager: Out<Box<Stager>>) -> c_int {
    status(|| {
        // SAFETY: the caller guarantees a queue that is not null.
        given(stager, "stager")?.write(Box::new(unsafe { Stager::new(queue) }?));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn socmem_stager_close(stager: Option<Box<Stager>>) {
    status(|| {
        drop(stager);
        Ok(())
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_staged_write(
    stager: Option<&mut Stager>,
    mem: *mut c_void,
    offset: usize,
    data: *const c_void,
    len: usize,
) -> c_int {
    status(|| {
        let stager = given(stager, "stager")?;
        counted(Direction::Write, len, || {
            // SAFETY: the caller guarantees `mem` and `data`, where they are not null.
            unsafe { stager.write(mem, offset, source(data, len)?) }?;
            Ok(stager.routine(Direction::Write, len))
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_staged_read(
    stager: Option<&mut Stager>,
    mem: *mut c_void,
    offset: usize,
    data: *mut c_void,
    len: usize,
) -> c_int {
    status(|| {
        let stager = given(stager, "stager")?;
        counted(Direction::Read, len, || {
            // SAFETY: the caller guarantees `mem` and `data`, where they are not null.
            unsafe { stager.read(mem, offset, destination(data, len)?) }?;
            Ok(stager.routine(Direction::Read, len))
        })
    })
}
