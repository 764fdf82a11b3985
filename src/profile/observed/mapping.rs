//! A device mapping of the program's.

use serde::{Deserialize, Serialize};

use super::Machine;
use crate::copy::MappingType;
use crate::memory::region::by_path::Readable;
use crate::memory::{Contents, Driver, MemoryKind};
use crate::system::{Span, is_lightweight};
use crate::units::KIB;

/// What the chip makers' tools give a block of registers by default.
const LARGEST_REGISTER_BLOCK: u64 = 64 * KIB;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceMapping {
    pub path: String,
    pub offset: u64,
    /// 0 for a device that is not mapped, and for all the mappings that are not listed one by one.
    pub bytes: u64,
    pub o_sync: bool,
    pub source: MemoryKind,
    pub driver: Option<Driver>,
    pub contents: Contents,
    /// Inferred, since a program cannot read its page tables.
    pub likely_type: Option<MappingType>,
    /// The type follows from the rates of the program's calls, and not from the driver's rules.
    pub is_type_measured: bool,
    pub is_behind_bridge: bool,
    pub is_outside_ram: bool,
    /// The program calls `read` or `write` on the device, and does not map it.
    pub is_unmapped: bool,
    /// An OpenCL runtime has mapped it, and answers for its place and its syncs.
    pub is_runtimes: bool,
    /// `boost` would copy through a write-combined mapping of the same memory.
    pub can_be_remapped: bool,
    /// How `bench` can measure it, if it can.
    pub for_bench: Option<Readable>,
    /// By the calls that were seen.
    pub read_bytes: u64,
    pub written_bytes: u64,
    /// All the time that was spent on it.
    pub wall_ns: u64,
    /// It is cached and not coherent, and nothing that could sync it was seen.
    pub is_never_synced: bool,
    /// The program may write to it, and Linux may give it to anything else.
    pub is_in_system_ram: bool,
}

impl DeviceMapping {
    /// Registers must stay uncached, so such a mapping needs no fix.
    pub fn is_likely_registers(&self, machine: &Machine) -> bool {
        let is_small = (1..=LARGEST_REGISTER_BLOCK).contains(&self.bytes);
        // Block RAM can be as small, and lie behind the same bridge.
        let holds_data =
            self.read_bytes.saturating_add(self.written_bytes) >= 16 * LARGEST_REGISTER_BLOCK;
        match (self.source, machine.chip().zip(Span::new(self.offset, self.bytes))) {
            _ if self.contents != Contents::Unknown => self.contents == Contents::Registers,
            _ if holds_data || self.source.has_sync_files() => false,
            (MemoryKind::DevMem, _) if is_small && self.is_behind_bridge => true,
            (MemoryKind::DevMem, None) => false,
            (MemoryKind::DevMem, Some((chip, span))) => match chip.bridge_at(span) {
                Some(bridge) => is_lightweight(bridge),
                // What is neither DDR nor FPGA is the chip's own peripherals.
                None => self.is_outside_ram && !self.is_behind_bridge && !span.lies_in(&chip.ddr),
            },
            _ => is_small,
        }
    }

    pub fn is_used(&self) -> bool {
        self.wall_ns > 0 || self.read_bytes > 0 || self.written_bytes > 0
    }
}
