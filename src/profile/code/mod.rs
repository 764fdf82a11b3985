//! Reads the traced program's code: which line an address is, and what its instructions access.

mod access;
mod cache_sync;
mod decode;
mod elf;
mod symbols;
#[cfg(test)]
mod tests;
mod thread;
mod values;
mod window;

pub use access::{faulting_instruction, sampled_access};
pub use cache_sync::has_cache_sync;
pub use symbols::{Place, Symbols};
