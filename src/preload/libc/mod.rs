//! Hooks on the C library. Each file has those of one subject.

mod files;
mod hook;
mod io;
#[cfg(target_arch = "aarch64")]
mod masks;
mod memory;
mod mlock;
mod mmap;
mod process;
mod stdio;
