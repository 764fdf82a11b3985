//! Using a buffer: copies, words, syncs, handing over and tuning.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::time::Duration;

use super::arguments::{self, Out, c_string, check_span, destination, given, invalid, source};
use super::counters::counted;
use super::handle::{Handle, configure, device_has_it, on_host};
use super::status::{Code, Failure, Outcome, fail, status};
use crate::copy::Direction;
use crate::memory::Buffer;

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_write(
    buffer: Option<&Handle>,
    offset: usize,
    data: *const c_void,
    len: usize,
) -> c_int {
    on_host(buffer, |buffer| {
        check_outside(buffer, data, len)?;
        counted(Direction::Write, len, move || {
            // SAFETY: the caller guarantees `data`, which lies outside the buffer.
            Ok(buffer.write_shared(offset, unsafe { source(data, len) }?)?)
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_read(
    buffer: Option<&Handle>,
    offset: usize,
    data: *mut c_void,
    len: usize,
) -> c_int {
    on_host(buffer, |buffer| {
        check_outside(buffer, data, len)?;
        counted(Direction::Read, len, move || {
            // SAFETY: the caller guarantees `data`, which lies outside the buffer.
            Ok(buffer.read_naming_routine(offset, unsafe { destination(data, len) }?)?)
        })
    })
}

fn check_outside(buffer: &Buffer, data: *const c_void, len: usize) -> Outcome {
    check_span(data, len, "data")?;
    match buffer.overlaps(data.addr(), len) {
        true => Err(invalid(format!("the {len} bytes at {data:p} overlap the buffer"))),
        false => Ok(()),
    }
}

fn no_such_width(width: usize) -> Failure {
    invalid(format!("a word cannot be {width} bytes wide; give 1, 2, 4 or 8"))
}

#[unsafe(no_mangle)]
extern "C" fn socmem_store(
    buffer: Option<&Handle>,
    offset: usize,
    width: usize,
    value: u64,
) -> c_int {
    on_host(buffer, |buffer| match width {
        1 => Ok(buffer.store_shared(offset, value as u8)?),
        2 => Ok(buffer.store_shared(offset, value as u16)?),
        4 => Ok(buffer.store_shared(offset, value as u32)?),
        8 => Ok(buffer.store_shared(offset, value)?),
        _ => Err(no_such_width(width)),
    })
}

#[unsafe(no_mangle)]
extern "C" fn socmem_load(
    buffer: Option<&Handle>,
    offset: usize,
    width: usize,
    value: Out<u64>,
) -> c_int {
    on_host(buffer, |buffer| {
        given(value, "value")?.write(match width {
            1 => buffer.load::<u8>(offset)?.into(),
            2 => buffer.load::<u16>(offset)?.into(),
            4 => buffer.load::<u32>(offset)?.into(),
            8 => buffer.load::<u64>(offset)?,
            _ => return Err(no_such_width(width)),
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn socmem_sync_for_device(buffer: Option<&Handle>, offset: usize, len: usize) -> c_int {
    on_host(buffer, |buffer| Ok(buffer.sync_for_device(offset, len)?))
}

#[unsafe(no_mangle)]
extern "C" fn socmem_sync_for_cpu(buffer: Option<&Handle>, offset: usize, len: usize) -> c_int {
    on_host(buffer, |buffer| Ok(buffer.sync_for_cpu(offset, len)?))
}

#[unsafe(no_mangle)]
extern "C" fn socmem_wait(
    buffer: Option<&Handle>,
    offset: usize,
    mask: u32,
    value: u32,
    timeout_ms: c_uint,
) -> c_int {
    let timeout = Duration::from_millis(timeout_ms.into());
    on_host(buffer, |buffer| Ok(buffer.wait(offset, mask, value, timeout)?))
}

#[unsafe(no_mangle)]
extern "C" fn socmem_wait_interrupt(buffer: Option<&Handle>, timeout_ms: c_uint) -> c_int {
    let timeout = Duration::from_millis(timeout_ms.into());
    status(|| Ok(given(buffer, "buffer")?.buffer.wait_interrupt(timeout)?))
}

#[unsafe(no_mangle)]
extern "C" fn socmem_hand_over(buffer: Option<&mut Handle>) -> c_int {
    status(|| {
        let Handle { buffer, is_handed_over } = given(buffer, "buffer")?;
        if *is_handed_over {
            return Err(device_has_it());
        }
        buffer.check_can_hand_over()?;
        let released = buffer.release().map(drop);
        // After a failed unmap the mapping is gone too, and only taking back restores it.
        *is_handed_over = released.is_ok() || !buffer.is_mapped();
        Ok(released?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn socmem_take_back(buffer: Option<&mut Handle>) -> c_int {
    status(|| {
        let Handle { buffer, is_handed_over } = given(buffer, "buffer")?;
        // A sync now would throw away the writes that are still in the cache.
        if !*is_handed_over {
            return Err(fail(Code::WrongOwner, "this buffer was not handed over"));
        }
        buffer.reclaim()?;
        *is_handed_over = false;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn socmem_set_threads(buffer: Option<&mut Handle>, threads: c_uint) -> c_int {
    configure(buffer, |buffer| {
        buffer.set_threads(threads as usize);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_use_routine(
    buffer: Option<&mut Handle>,
    direction: c_int,
    name: *const c_char,
) -> c_int {
    configure(buffer, |buffer| {
        // SAFETY: it is null or a C string.
        let name = given(unsafe { c_string(name) }, "name")?.to_string_lossy();
        Ok(buffer.use_routine(arguments::direction(direction)?, &name)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn socmem_tune(buffer: Option<&mut Handle>, len: usize, budget_ms: c_uint) -> c_int {
    configure(buffer, |buffer| Ok(buffer.tune(len, Duration::from_millis(budget_ms.into()))?))
}
