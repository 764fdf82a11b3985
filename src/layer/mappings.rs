//! Notes the devices that a program maps, so that one with no OpenCL gets an answer too.

use std::ffi::{CStr, c_int, c_void};
use std::fs;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use nix::errno::Errno;
use nix::libc::{self, MAP_FAILED, MAP_SHARED, O_SYNC, off_t, off64_t};

use super::settings::say;
use super::{thread, views};
use crate::capture::Notice;
use crate::system;

type Mmap = unsafe extern "C" fn(*mut c_void, usize, c_int, c_int, c_int, off64_t) -> *mut c_void;

/// Looked up as the layer is loaded. An allocator may map before that, and `dlsym` may allocate.
static NEXT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static NEXT_MUNMAP: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

#[used]
#[unsafe(link_section = ".init_array")]
static FIND_NEXT: unsafe extern "C" fn() = {
    unsafe extern "C" fn find() {
        const NAME: &CStr = c"mmap64";
        NEXT.store(libc::dlsym(libc::RTLD_NEXT, NAME.as_ptr()), Relaxed);
        NEXT_MUNMAP.store(libc::dlsym(libc::RTLD_NEXT, c"munmap".as_ptr()), Relaxed);
    }
    find
};

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    at: *mut c_void,
    len: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: off_t,
) -> *mut c_void {
    // glibc takes a 32-bit offset as unsigned, which programs rely on for the bridges' addresses.
    mmap64(at, len, access, flags, file, offset as usize as off64_t)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    at: *mut c_void,
    len: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: off64_t,
) -> *mut c_void {
    let mapped = match std::mem::transmute::<*mut c_void, Option<Mmap>>(NEXT.load(Relaxed)) {
        Some(next) => next(at, len, access, flags, file, offset),
        #[cfg(target_pointer_width = "32")]
        None => {
            libc::syscall(libc::SYS_mmap2, at, len, access, flags, file, (offset >> 12) as usize)
                as _
        }
        #[cfg(target_pointer_width = "64")]
        None => libc::syscall(libc::SYS_mmap, at, len, access, flags, file, offset) as _,
    };
    if mapped != MAP_FAILED && file >= 0 && flags & MAP_SHARED != 0 {
        let errno = Errno::last_raw();
        note(file, offset as u64, len as u64);
        Errno::set_raw(errno);
    }
    mapped
}

#[unsafe(no_mangle)]
unsafe extern "C" fn munmap(at: *mut c_void, len: usize) -> c_int {
    type Munmap = unsafe extern "C" fn(*mut c_void, usize) -> c_int;
    views::end_within(at.addr()..at.addr().saturating_add(len));
    match std::mem::transmute::<*mut c_void, Option<Munmap>>(NEXT_MUNMAP.load(Relaxed)) {
        Some(next) => next(at, len),
        None => libc::syscall(libc::SYS_munmap, at, len) as c_int,
    }
}

unsafe fn note(file: c_int, offset: u64, bytes: u64) -> Option<()> {
    let _visit = thread::enter_layer()?;
    let (path, root) = (fs::read_link(format!("/proc/self/fd/{file}")).ok()?, system::root());
    let name = path.strip_prefix(root.join("dev")).ok()?.to_str()?;
    let has_class = |class| root.join("sys/class").join(class).join(name).exists();
    if name == "mem"
        || name.starts_with("uio")
        || ["u-dma-buf", "udmabuf"].into_iter().any(has_class)
    {
        let o_sync = libc::fcntl(file, libc::F_GETFL) & O_SYNC != 0;
        say(Notice::Mapped { path: format!("/dev/{name}"), offset, bytes, o_sync });
    }
    Some(())
}
