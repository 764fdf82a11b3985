//! What /proc, /sys and the device tree say of a machine, under an injectable root.
//!
//! Nothing is read until it is asked for. What cannot be read is unknown (`None`), never a guess,
//! and its path is noted.

mod capacity;
mod chip;
#[cfg(feature = "command")]
mod cma;
mod device_tree;
mod dma_buffer;
mod files;
mod fpga;
mod holders;
#[cfg(feature = "command")]
mod host;
mod kernel_log;
mod layout;
#[cfg(feature = "command")]
mod link;
mod node;
pub mod parse;
mod profile;
mod registers;
#[cfg(feature = "command")]
mod snapshot;
pub mod span;
mod standing;
mod start_scripts;
mod uio;
pub mod vendor;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use chip::{Chip, Fix, bridge_names, is_lightweight};
#[cfg(feature = "command")]
pub use cma::PoolFault;
#[cfg(all(feature = "command", any(fuzzing, test)))]
pub use device_tree::BootTree;
pub use device_tree::{Cells, Consumer, DeviceRange, Reserved, Standing, TREE_MAGIC, WhyIgnored};
pub use dma_buffer::DmaBuffer;
use files::Files;
pub use fpga::Switch;
pub use holders::{Process, locks, own_mapping, process_name};
#[cfg(feature = "command")]
pub use host::Host;
pub use layout::{Claim, Doubt, Layout, Owner, PAGE_BLOCK};
pub use node::{Node, NodeKind, UIO_BY_NAME, uio_name};
pub use profile::{Profile, profile_names};
pub use registers::Registers;
pub use span::Span;
pub use standing::RESERVED_MEMORY_SINCE;
pub use uio::{MapOrigin, UioDevice, UioMap};

/// Whether a program can make a device see what lies in a cached mapping. An x86 keeps its caches
/// coherent with devices, and 64-bit ARM has instructions for it. A Cortex-A9 has neither.
pub const CPU_CAN_SYNC_ANY_MAPPING: bool =
    cfg!(any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64"));

/// `/`, but for tests, which set `SOCMEM_ROOT`.
pub fn root() -> PathBuf {
    std::env::var_os("SOCMEM_ROOT").map_or_else(|| "/".into(), PathBuf::from)
}

pub struct System {
    files: Files,
    /// Fixed at boot, and the dearest to read.
    layout: OnceLock<Layout>,
}

impl System {
    /// The running machine.
    pub fn read(root: &Path) -> Self {
        Self { files: Files::live(root), layout: OnceLock::new() }
    }

    /// Each path that could not be read so far, and why.
    pub fn unread(&self) -> BTreeMap<String, String> {
        self.files.unread()
    }

    /// Whether there is nothing at all under proc and sys.
    pub fn is_blank(&self) -> bool {
        ["proc", "sys"].iter().all(|folder| self.files.entries(folder).is_empty())
    }

    pub fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::read(self))
    }

    pub fn model(&self) -> Option<String> {
        device_tree::Node::root(&self.files)?.model()
    }

    pub fn kernel(&self) -> Option<String> {
        let banner = |bytes: &[u8]| Some(parse::line(bytes)?.split(' ').nth(2)?.to_owned());
        let release = self.files.parse("proc/sys/kernel/osrelease", parse::line);
        release.or_else(|| self.files.require("proc/version", banner))
    }

    pub fn kernel_version(&self) -> Option<(u32, u32)> {
        parse::kernel_version(&self.kernel()?)
    }

    /// The kernel's command line, as it stands in the device tree.
    pub fn boot_arguments(&self) -> Option<String> {
        device_tree::Node::root(&self.files)?.boot_arguments()
    }

    /// The configured profile, or else the one that fits the device tree.
    pub fn profile(&self, configured: Option<&str>) -> Option<&'static Profile> {
        if let Some(id) = configured {
            return Profile::named(id);
        }
        let tree = device_tree::Node::root(&self.files)?;
        Profile::detect(&tree.board_names(), &tree.compatible())
    }

    /// `None` on a PC, and for a chip that board/chips.toml lacks.
    pub fn chip(&self) -> Option<&'static Chip> {
        let tree = device_tree::Node::root(&self.files)?;
        Chip::detect(&tree.model().unwrap_or_default(), &tree.compatible())
    }

    /// Whether the kernel is arm64's, which a program for 32-bit ARM can run on too.
    pub fn is_64_bit_arm(&self) -> bool {
        let by_cpu = || {
            let version = parse::field(&self.files.read("proc/cpuinfo")?, "CPU architecture")?;
            Some(version == "8" || version == "AArch64")
        };
        self.chip().map(|chip| chip.is_64_bit).or_else(by_cpu) == Some(true)
    }

    pub fn can_sync_any_mapping(&self) -> bool {
        CPU_CAN_SYNC_ANY_MAPPING && self.chip().is_none_or(|chip| chip.is_64_bit)
    }

    /// Whether the kernel takes DMA buffers from CMA. Before 3.19, /proc/meminfo does not say.
    pub fn has_cma(&self) -> bool {
        let total = parse::field(&self.files.read("proc/meminfo").unwrap_or_default(), "CmaTotal");
        let by_page_type = || {
            let types = self.files.read("proc/pagetypeinfo").unwrap_or_default();
            String::from_utf8_lossy(&types).contains(" CMA ")
        };
        total.map_or_else(by_page_type, |size| !size.starts_with("0 "))
    }

    /// Where a path such as `dev/acl0` lies.
    pub fn path(&self, name: &str) -> PathBuf {
        self.files.root().join(name)
    }

    pub fn has_fix(&self, fix: Fix) -> bool {
        self.chip().is_some_and(|chip| chip.has_fix(fix))
    }

    /// The DDR's peak in bytes per second, and where that figure comes from.
    pub fn memory_ceiling(&self, profile: Option<&str>) -> Option<(f64, String)> {
        let by_clock = || {
            let bits = self.chip()?.ddr_clock.as_ref()?.most_bits;
            let source = format!("the DDR's clock in debugfs, at the chip's full {bits} bits");
            Some((self.ddr_peak_bytes_per_s(bits)?, source))
        };
        self.profile(profile).map(|it| (it.peak_bytes_per_s(), it.peak_source())).or_else(by_clock)
    }

    /// Of a DDR that is `bits` wide, by the clock that the kernel reports to root.
    pub fn ddr_peak_bytes_per_s(&self, bits: u32) -> Option<f64> {
        let name = &self.chip()?.ddr_clock.as_ref()?.name;
        let hz = parse::clock_hz(&self.files.read("sys/kernel/debug/clk/clk_summary")?, name)?;
        Some(profile::ddr_peak(hz as f64, bits))
    }
}

#[cfg(test)]
pub mod made_up;
#[cfg(test)]
mod tests;
