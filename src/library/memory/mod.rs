//! Allocates and maps each kind of buffer. This is the library's interface, and the suites'.
//!
//! No reference to a mapping's bytes is ever made: a device may change them at any time, and the
//! compiler could touch them with accesses that the mapping does not allow.

#![allow(unsafe_code)]

mod allocator;
mod backing;
mod buffer;
mod classify;
mod contents;
mod description;
mod descriptor;
mod device;
mod error;
mod handover;
mod kinds;
mod open;
pub mod region;
mod register;
mod second_mappings;
mod stager;
mod sync;
mod tuning;
mod user_sync;
mod view;
mod word;

pub use allocator::{keep_heap_small, release_free_heap};
pub use buffer::Buffer;
pub use classify::{Classified, Driver};
#[cfg(layer)]
pub use classify::{classify, classify_unmapped};
pub use contents::Contents;
pub use description::{Memory, ProbeRates};
#[cfg(layer)]
pub use device::page_bytes;
pub use error::{Error, ErrorKind};
pub use handover::DeviceBuffer;
pub use kinds::{Heap, MemoryKind, Source, unnamed_file};
pub use register::read_registers;
pub use second_mappings::SecondMappings;
pub use stager::Stager;
#[cfg(layer)]
pub use stager::ring;
#[cfg(layer)]
pub use user_sync::UserSync;
pub use view::{Remapper, WhyUnavailable};
pub use word::Word;
