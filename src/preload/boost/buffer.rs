//! Each thread's buffer of ordinary memory, through which a system call's bytes go.
//!
//! Nothing here has a destructor, since a cancellation or a `longjmp` may leave a call at any time. A
//! buffer that is left so stays in use, and its thread's later calls go without one.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use nix::libc::{self, MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE};

use crate::preload::signals::keeping_errno;

/// A frame of 2160p in RGBA fits.
const MOST_BYTES: usize = 36 << 20;
/// Nor may it take more than this part of the machine's memory.
const MOST_OF_RAM: usize = 16;

/// The key whose destructor frees a thread's buffer, and the largest buffer.
static LIMITS: OnceLock<(libc::pthread_key_t, usize)> = OnceLock::new();

thread_local! {
    static BUFFER: Cell<(*mut c_void, usize)> = const { Cell::new((null_mut(), 0)) };
    static IS_IN_USE: Cell<bool> = const { Cell::new(false) };
}

/// It runs before the program does, while the first keys, which need no allocation, are free.
pub fn prepare() {
    extern "C" fn at_thread_end(_: *mut c_void) {
        free();
    }
    let mut key = 0;
    // SAFETY: the layer is never unloaded, so the function stays.
    if unsafe { libc::pthread_key_create(&mut key, Some(at_thread_end)) } == 0 {
        let ram = nix::sys::sysinfo::sysinfo().map_or(u64::MAX, |it| it.ram_total());
        LIMITS.get_or_init(|| (key, (ram / MOST_OF_RAM as u64).min(MOST_BYTES as u64) as usize));
    }
}

pub fn can_hold(len: usize) -> bool {
    len <= LIMITS.get().map_or(MOST_BYTES, |it| it.1)
}

/// Gives `work` at least `len` bytes, which start on a page. `None` if there are none to be had.
pub fn with<T>(len: usize, work: impl FnOnce(*mut u8) -> T) -> Option<T> {
    if !can_hold(len) || IS_IN_USE.replace(true) {
        return None;
    }
    compiler_fence(SeqCst);
    let outcome = keeping_errno(|| at_least(len)).map(work);
    compiler_fence(SeqCst);
    IS_IN_USE.set(false);
    outcome
}

fn at_least(len: usize) -> Option<*mut u8> {
    if BUFFER.get().1 < len {
        free();
        let (key, len) = (LIMITS.get()?.0, len.next_power_of_two().min(MOST_BYTES));
        // SAFETY: it maps new memory, and the key is the layer's own.
        unsafe {
            let start = libc::mmap(
                null_mut(),
                len,
                PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS,
                -1,
                0,
            );
            BUFFER.set((Some(start).filter(|&it| it != MAP_FAILED)?, len));
            libc::pthread_setspecific(key, start);
        }
    }
    Some(BUFFER.get().0.cast())
}

fn free() {
    if let (start, len @ 1..) = BUFFER.replace((null_mut(), 0)) {
        // SAFETY: it is this thread's own mapping, which nothing is using.
        unsafe { libc::munmap(start, len) };
    }
}
