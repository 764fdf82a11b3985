//! Keeps glibc's allocator from holding on to what a long-lived process has freed.

#[cfg(target_env = "gnu")]
use nix::libc;

/// One arena for all threads, and large blocks straight from the kernel.
pub fn keep_heap_small() {
    #[cfg(target_env = "gnu")]
    // SAFETY: both only set a parameter, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

pub fn release_free_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only memory that is free, under the allocator's own lock.
    unsafe {
        libc::malloc_trim(0);
    }
}
