//! What the kinds of region are made of: locks, syncs, interrupts, and the rules for physical ranges.

pub mod cache_sync;
pub mod error;
pub mod interrupt;
pub mod lock;
pub mod own_sync;
pub mod pci;
pub mod physical;
mod purpose;
pub mod sweep;
pub mod uio_rules;
pub mod writers;

use nix::unistd::{SysconfVar, sysconf};
pub use own_sync::Caching;
pub use purpose::Purpose;

pub fn page_bytes() -> u64 {
    sysconf(SysconfVar::PAGE_SIZE).ok().flatten().map_or(4096, |it| it as u64)
}
