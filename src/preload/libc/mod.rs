//! Hooks on the C library. Each file has those of one subject.

mod hook;
mod mmap;
