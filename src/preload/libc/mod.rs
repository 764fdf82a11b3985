//! Hooks on the C library. Each file has those of one subject.

mod files;
mod hook;
mod io;
mod memory;
mod mmap;
mod process;
mod stdio;
