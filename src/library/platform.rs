//! Where an OpenCL device works, which decides what can make its transfers faster.

use crate::opencl::DeviceFacts;
use crate::system::{Chip, Fix};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// Altera's or Intel's runtime on a SoC. The CPU makes every copy, through an uncached mapping.
    AlteraSoc,
    /// Any other device on an FPGA SoC.
    OtherSoc,
    /// A CPU, or a GPU in the host's memory.
    HostMemory,
    /// A PCIe card. Only here does pinned memory help.
    BehindLink,
    Unknown,
}

impl Platform {
    /// With no device to go by, the chip decides.
    pub fn of(chip: Option<&Chip>, device: Option<&DeviceFacts>) -> Self {
        let of_chip = chip.map(|chip| match chip.has_fix(Fix::PatchedDriver) {
            true => Self::AlteraSoc,
            false => Self::OtherSoc,
        });
        let Some(device) = device else { return of_chip.unwrap_or(Self::Unknown) };
        match of_chip {
            _ if device.is_altera_soc() && of_chip != Some(Self::OtherSoc) => Self::AlteraSoc,
            _ if device.kind == "cpu" || device.emulated => Self::HostMemory,
            Some(_) if device.kind == "gpu" => Self::OtherSoc,
            // Only Altera's runtime reaches the FPGA of a chip that it supports.
            Some(platform) => platform,
            None if device.shares_host_memory => Self::HostMemory,
            None => Self::BehindLink,
        }
    }

    pub fn is_soc(self) -> bool {
        matches!(self, Self::AlteraSoc | Self::OtherSoc)
    }
}
