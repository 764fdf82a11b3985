//! Follows the devices that a program maps, so that one with no OpenCL gets an answer too.

use std::ffi::{c_int, c_void};
use std::fs;

use nix::errno::Errno;
use nix::libc::{self, MAP_FAILED, MAP_SHARED, O_SYNC, off_t, off64_t};

use super::hook::hooks;
use crate::memory::region;
use crate::preload::capture::Notice;
use crate::preload::opencl::views;
use crate::preload::reentry;
use crate::preload::settings::notify;
use crate::system::{self, System};

type Address = *mut c_void;

hooks! {
    // glibc takes a 32-bit offset as unsigned, which programs rely on for the bridges' addresses.
    fn mmap(at: Address, len: usize, access: c_int, flags: c_int, file: c_int, offset: off_t)
        -> Address, or by_system_call => |next|
        mapped(next(at, len, access, flags, file, offset), len, flags, file, offset as usize as u64);

    fn mmap64(at: Address, len: usize, access: c_int, flags: c_int, file: c_int, offset: off64_t)
        -> Address, or by_system_call_64 => |next|
        mapped(next(at, len, access, flags, file, offset), len, flags, file, offset as u64);

    fn munmap(at: Address, len: usize) -> c_int, or unmap_by_system_call => |next| {
        views::end_within(at.addr()..at.addr().saturating_add(len));
        next(at, len)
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

fn mapped(start: Address, len: usize, flags: c_int, file: c_int, offset: u64) -> Address {
    if start != MAP_FAILED && file >= 0 && flags & MAP_SHARED != 0 {
        let errno = Errno::last_raw();
        note(file, offset, len as u64);
        Errno::set_raw(errno);
    }
    start
}

fn note(file: c_int, offset: u64, bytes: u64) -> Option<()> {
    let _guard = reentry::enter_layer()?;
    let (path, root) = (fs::read_link(format!("/proc/self/fd/{file}")).ok()?, system::root());
    let path = std::path::Path::new("/dev").join(path.strip_prefix(root.join("dev")).ok()?);
    // SAFETY: it only asks for the descriptor's flags.
    let o_sync = unsafe { libc::fcntl(file, libc::F_GETFL) } & O_SYNC != 0;
    let memory = region::classify(&path, (offset, bytes), o_sync, &System::read(&root))?;
    notify(Notice::Mapped { memory, offset, o_sync });
    Some(())
}
