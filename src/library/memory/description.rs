//! What is known of a memory before it is mapped.

use serde::{Deserialize, Serialize};

use super::kinds::MemoryKind;
use crate::config::Mapping;
use crate::copy::MappingType;

/// One memory under one mapping.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub name: String,
    pub mapping: Option<Mapping>,
    pub kind: MemoryKind,
    /// What the kernel and the configuration say of the mapping. Only timing shows the truth.
    pub declared_type: Option<MappingType>,
    /// An FPGA would see stale data here, and nothing can sync it: cached /dev/mem.
    pub stale_for_device: bool,
    /// It may be cached, this CPU cannot sync it, and the user has not called it coherent. So the
    /// library refuses its syncs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cannot_be_synced: bool,
    /// DDR that `mem=` cut off: strongly ordered with or without O_SYNC.
    pub outside_ram: bool,
    /// Device memory on 64-bit ARM, where an unaligned access raises SIGBUS.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub faults_if_unaligned: bool,
    /// The bridge that FPGA-side memory lies behind.
    pub bridge: Option<String>,
    pub physical_address: Option<u64>,
    /// A region's size.
    pub size_bytes: Option<u64>,
    pub probe: Option<ProbeRates>,
}

impl Memory {
    /// Whether it is Altera's shared buffer, seen through /dev/mem.
    pub fn is_view(&self) -> bool {
        self.kind == MemoryKind::ClShared && self.mapping == Some(Mapping::WriteCombined)
    }
}

/// Rough rates in bytes per second from a few small copies, taken before the run to budget it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProbeRates {
    pub bytes: u64,
    /// Through the mapping, with the `tuned` routine. `cl-device` has no mapping: it enqueues.
    pub write: f64,
    pub read: f64,
    /// Through the mapping, a byte at a time.
    pub write_u8: f64,
    pub read_u8: f64,
}
