//! The chip's own status registers, which tell what the kernel only remembers or never knew.

use serde::{Deserialize, Serialize};

use super::System;

/// One value for each thing that `doctor --registers` reports: in board/chips.toml where its bits
/// are, and after a reading what they hold.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registers<T = u32> {
    pub fpga_mode: T,
    pub ddr_has_ecc: T,
    /// With the ECC's 8, if the interface has them.
    pub ddr_bits: T,
    /// A set bit is a port out of reset.
    pub sdram_ports: T,
    pub l2_shared_override: T,
    pub l2_data_prefetch: T,
    pub l2_double_linefill: T,
}

/// Some bits of a 32-bit register.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    address: u64,
    /// The highest and the lowest.
    bits: (u32, u32),
}

impl Registers<Field> {
    /// `load` gives the word at a physical address.
    pub fn read<E>(&self, load: impl Fn(u64) -> Result<u32, E>) -> Result<Registers, E> {
        let read = |Field { address, bits: (highest, lowest) }| {
            Ok((load(address)? << (31 - highest)) >> (31 - highest + lowest))
        };
        Ok(Registers {
            fpga_mode: read(self.fpga_mode)?,
            ddr_has_ecc: read(self.ddr_has_ecc)?,
            ddr_bits: read(self.ddr_bits)?,
            sdram_ports: read(self.sdram_ports)?,
            l2_shared_override: read(self.l2_shared_override)?,
            l2_data_prefetch: read(self.l2_data_prefetch)?,
            l2_double_linefill: read(self.l2_double_linefill)?,
        })
    }
}

impl Registers {
    const MODES: [&str; 5] =
        ["powered off", "in reset", "being configured", "being initialised", "in user mode"];
    const USER_MODE: u32 = 4;

    pub fn fpga_is_configured(&self) -> bool {
        self.fpga_mode == Self::USER_MODE
    }

    pub fn fpga_mode_name(&self) -> &'static str {
        Self::MODES.get(self.fpga_mode as usize).unwrap_or(&"in an unknown mode")
    }

    /// The bits that carry data, or `None` for a value that the controller does not define.
    pub fn ddr_data_bits(&self) -> Option<u32> {
        match self.ddr_bits {
            8 | 16 | 32 => Some(self.ddr_bits),
            24 | 40 => Some(self.ddr_bits - 8),
            _ => None,
        }
    }
}

impl System {
    /// Calls `read` only on a running machine whose chip has such registers. A snapshot keeps the
    /// outcome. The error is the cause, in words.
    pub fn registers(
        &self,
        read: impl FnOnce() -> Result<Registers, String>,
    ) -> Result<Registers, String> {
        self.files.observe("status registers", || match self.chip() {
            Some(chip) if chip.registers.is_none() => {
                Err(format!("socmem knows no status registers of the {}", chip.name))
            }
            None => Err("socmem does not know this machine's chip".into()),
            Some(_) if self.files.is_saved() => {
                Err("this tree was not saved with --registers --snapshot DIR".into())
            }
            Some(_) => read(),
        })
    }
}
