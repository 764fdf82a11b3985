//! Follows the devices that a program maps.

use std::ffi::{c_int, c_void};
use std::ops::Range;

use nix::libc::{self, MAP_FAILED, MAP_FIXED, MAP_SHARED, PROT_WRITE, off_t, off64_t};

use super::hook::hooks;
use crate::preload::altera::{self, Outcome};
use crate::preload::devices::{self, Device};
use crate::preload::identify::{self, Use};
use crate::preload::reentry::{self, Place};
use crate::preload::signals::keeping_errno;
use crate::preload::{boost, bus_error, sampler, second_mappings};

const MREMAP_DONTUNMAP: c_int = 4;

type Address = *mut c_void;

hooks! {
    // glibc takes a 32-bit offset as unsigned, which programs rely on for the bridges' addresses.
    fn mmap(at: Address, len: usize, access: c_int, flags: c_int, file: c_int, offset: off_t)
        -> Address, or by_system_call => |next|
        map((at, len), (access, flags), (file, offset as usize as u64), || next(at, len, access, flags, file, offset));

    fn mmap64(at: Address, len: usize, access: c_int, flags: c_int, file: c_int, offset: off64_t)
        -> Address, or by_system_call_64 => |next|
        map((at, len), (access, flags), (file, offset as u64), || next(at, len, access, flags, file, offset));

    fn munmap(at: Address, len: usize) -> c_int, or unmap_by_system_call => |next| {
        end_ours(at, len);
        // First, since another thread may get these addresses as soon as they are free.
        end(at, len);
        next(at, len)
    };

    fn mprotect(at: Address, len: usize, access: c_int) -> c_int, or protect_by_system_call => |next| {
        end_second_mappings(at, len);
        let status = next(at, len, access);
        if let Some(addresses) = devices::any().then(|| pages(at, len)).flatten() {
            // A call that fails may have changed some of the pages.
            keeping_errno(|| devices::protect(addresses, if status == 0 { access } else { libc::PROT_NONE }));
        }
        status
    };

    fn mremap(at: Address, len: usize, new_len: usize, flags: c_int, to: Address)
        -> Address, or remap_by_system_call => |next| {
        let device = devices::at(at.addr()).map(|it| it.0);
        end_ours(at, len);
        if flags & libc::MREMAP_FIXED != 0 {
            end_ours(to, new_len);
        }
        if flags & MREMAP_DONTUNMAP == 0 {
            end(at, len);
        }
        let moved = next(at, len, new_len, flags, to);
        match (moved == MAP_FAILED, device) {
            (true, Some(device)) => begin(at, len, device),
            (false, Some(device)) => begin(moved, new_len, device),
            (true, None) => {}
            (false, None) => end(moved, new_len),
        }
        moved
    };
}

unsafe extern "C-unwind" fn by_system_call(
    at: Address,
    len: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: off_t,
) -> Address {
    // SAFETY: the caller's duties are those of `mmap`.
    unsafe { by_system_call_64(at, len, access, flags, file, offset as usize as off64_t) }
}

unsafe extern "C-unwind" fn by_system_call_64(
    at: Address,
    len: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: off64_t,
) -> Address {
    #[cfg(target_pointer_width = "32")]
    let (call, offset) = (libc::SYS_mmap2, (offset >> 12) as usize);
    #[cfg(target_pointer_width = "64")]
    let call = libc::SYS_mmap;
    // SAFETY: the caller's duties are those of `mmap`.
    unsafe { libc::syscall(call, at, len, access, flags, file, offset) as Address }
}

unsafe extern "C-unwind" fn unmap_by_system_call(at: Address, len: usize) -> c_int {
    // SAFETY: the caller's duties are those of `munmap`.
    unsafe { libc::syscall(libc::SYS_munmap, at, len) as c_int }
}

unsafe extern "C-unwind" fn protect_by_system_call(
    at: Address,
    len: usize,
    access: c_int,
) -> c_int {
    // SAFETY: the caller's duties are those of `mprotect`.
    unsafe { libc::syscall(libc::SYS_mprotect, at, len, access) as c_int }
}

unsafe extern "C-unwind" fn remap_by_system_call(
    at: Address,
    len: usize,
    new_len: usize,
    flags: c_int,
    to: Address,
) -> Address {
    // SAFETY: the caller's duties are those of `mremap`.
    unsafe { libc::syscall(libc::SYS_mremap, at, len, new_len, flags, to) as Address }
}

/// `real` makes the program's call.
fn map(
    (at, len): (Address, usize),
    (access, flags): (c_int, c_int),
    (file, offset): (c_int, u64),
    real: impl Fn() -> Address,
) -> Address {
    if flags & MAP_FIXED != 0 {
        end_ours(at, len);
    }
    let may_be_device = file >= 0
        && flags & (MAP_SHARED | libc::MAP_ANONYMOUS) == MAP_SHARED
        && reentry::place() != Place::Locked;
    let how = Use {
        offset,
        bytes: len as u64,
        is_writable: access & PROT_WRITE != 0,
        is_mapped: true,
        is_runtimes: may_be_device && reentry::place() == Place::Layer,
        is_remapped: false,
    };
    let may_remap = how.is_runtimes && how.is_writable && flags & MAP_FIXED == 0 && boost::is_on();
    let map = || {
        let (mut start, mut outcome) = (real(), Outcome::Unchanged);
        if let Some(addresses) =
            pages(start, len).filter(|_| may_remap && keeping_errno(|| identify::is_alteras(file)))
        {
            // SAFETY: the runtime's call has just mapped them.
            outcome = keeping_errno(|| unsafe { altera::remap(addresses) });
        }
        if outcome == Outcome::Lost {
            start = real();
        }
        let how = Use { is_remapped: outcome == Outcome::Remapped, ..how };
        (
            start,
            (may_be_device && start != MAP_FAILED)
                .then(|| keeping_errno(|| identify::device(file, how)))
                .flatten(),
        )
    };
    let has_mode =
        may_be_device && boost::is_on() && keeping_errno(|| identify::may_be_device(file));
    let (start, device) = if has_mode { second_mappings::while_not_switching(map) } else { map() };
    if start != MAP_FAILED && flags & MAP_FIXED != 0 {
        end(start, len);
    }
    let Some((device, own)) = device.zip(pages(start, len)) else { return start };
    begin(start, len, device.with_access(access));
    if how.bytes >= second_mappings::LEAST_BYTES
        && device.booster().is_some_and(|it| it.may_map_again())
    {
        keeping_errno(|| second_mappings::if_affordable(|| identify::map_again(file, how, own)));
    }
    start
}

/// Comes before the program gives those addresses up.
fn end_ours(start: Address, len: usize) {
    end_second_mappings(start, len);
    pages(start, len).inspect(|addresses| keeping_errno(|| altera::put_back(addresses)));
}

fn end_second_mappings(start: Address, len: usize) {
    keeping_errno(|| second_mappings::end_within(start.addr()..start.addr().saturating_add(len)));
}

/// `None` where the kernel refuses the range.
fn pages(start: Address, len: usize) -> Option<Range<usize>> {
    let page = crate::memory::page_bytes() as usize;
    let end = start.addr().checked_add(len.checked_next_multiple_of(page)?)?;
    (start.addr() % page == 0).then_some(start.addr()..end)
}

fn begin(start: Address, len: usize, device: Device) {
    let Some(addresses) = pages(start, len) else { return };
    keeping_errno(|| {
        devices::add(addresses, device);
        bus_error::watch_mappings();
        sampler::follow_mappings();
    });
}

fn end(start: Address, len: usize) {
    if devices::any() && pages(start, len).is_some_and(|addresses| devices::remove(&addresses)) {
        keeping_errno(sampler::follow_mappings);
    }
}
