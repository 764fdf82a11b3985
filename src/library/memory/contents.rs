//! Whether a mapping leads to memory, to registers, or to something that may be a FIFO.

use serde::{Deserialize, Serialize};

use super::description::Memory;
use super::kinds::MemoryKind;
use crate::system::{Span, System};

/// It decides what may be done to a program's accesses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Contents {
    /// It takes any access, in any order.
    Memory,
    /// The chip's own ranges, where the width of an access can matter.
    Registers,
    /// It may be a FIFO, so it takes aligned accesses in ascending order.
    #[default]
    #[serde(other)]
    Unknown,
}

impl Contents {
    /// For the first `bytes` of a kind of memory that socmem can check.
    pub(super) fn of(memory: &Memory, bytes: u64, system: &System) -> Self {
        let span = memory.physical_address.and_then(|start| Span::new(start, bytes.max(1)));
        match (span, system.chip()) {
            _ if memory.kind == MemoryKind::UDmaBuf => Self::Memory,
            (Some(span), _) if span.lies_in(&system.layout().ddr) => Self::Memory,
            _ if memory.kind == MemoryKind::Uiomem => Self::Unknown,
            (Some(span), Some(chip))
                if !span.overlaps_any(&chip.ddr) && !span.overlaps_any(&chip.windows()) =>
            {
                Self::Registers
            }
            _ => Self::Unknown,
        }
    }
}
