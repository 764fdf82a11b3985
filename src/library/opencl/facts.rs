//! What a runtime says of a device, and what follows from it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceFacts {
    pub name: String,
    pub platform: String,
    pub version: String,
    pub driver_version: String,
    /// `cpu`, `gpu` or `accelerator`.
    pub kind: String,
    /// Altera's or Intel's runtime for FPGAs.
    pub vendor_runtime: bool,
    /// An FPGA emulator: its results are checked, but its times mean nothing.
    pub emulated: bool,
    /// The device works in the host's memory, with no link between them.
    pub shares_host_memory: bool,
    /// The FPGA has DDR of its own, where a plain `cl_mem` lies. Only `cl-shared` is shared then.
    pub two_banks: bool,
    pub has_channels: bool,
    pub memory_bytes: u64,
    pub max_buffer_bytes: u64,
    pub cache_bytes: u64,
}

impl DeviceFacts {
    /// Killing the worker does not stop such a device, and loading an image replaces its design.
    pub fn is_fpga(&self) -> bool {
        (self.vendor_runtime || self.kind == "accelerator") && !self.emulated
    }

    /// Altera's runtime on a SoC, whose driver takes every buffer from CMA.
    pub fn is_altera_soc(&self) -> bool {
        self.vendor_runtime && self.shares_host_memory
    }
}
