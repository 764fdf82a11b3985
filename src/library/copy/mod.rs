//! Copy routines over raw spans, and the choice among them, which timing makes.
//!
//! One side of a copy is the heap and the other may be a device mapping, where an unaligned access
//! can trap. Every routine but libc's and `rep-movsb` touches each byte of that side once, with
//! naturally aligned accesses, whatever the length and the heap side's alignment.
#![allow(unsafe_code)]

#[cfg_attr(target_arch = "arm", path = "arm.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
#[cfg_attr(
    not(any(target_arch = "arm", target_arch = "aarch64", target_arch = "x86_64")),
    path = "other.rs"
)]
mod arch;
#[cfg(not(layer))]
mod bare;
pub mod clock;
mod copier;
mod frame;
mod learner;
mod mapping_type;
mod ordering;
pub mod own_mappings;
mod pool;
mod portable;
mod race;
mod routine;
#[cfg(test)]
mod tests;
mod threads;

pub use arch::{barrier, first_guess, read_barrier, vector, write_barrier};
#[cfg(not(layer))]
pub use bare::copy_bare;
pub use copier::Copier;
pub use mapping_type::MappingType;
pub use pool::cores;
#[cfg(layer)]
pub use pool::{allow_threads_if, end_helpers, spawn_without_signals};
pub use portable::{LIBC, U8, U32};
pub use routine::{Direction, Routine};
pub use threads::{CopyThreads, Threads};
