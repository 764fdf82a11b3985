//! The configuration: the only place that names paths, addresses and libraries.
//!
//! The same types are read from the user's TOML, printed by `check-config` and sent to the worker
//! as JSON, so whatever is written must read back the same.

mod check;
mod file;
mod mapping;
mod spelling;

use std::num::NonZeroUsize;
use std::path::PathBuf;

pub use file::ConfigError;
pub use mapping::Mapping;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub daemon: DaemonSettings,
    pub board: BoardSettings,
    pub opencl: OpenCl,
    #[serde(rename = "region", deserialize_with = "spelling::regions")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Region>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [daemon] table")]
pub struct DaemonSettings {
    #[serde(deserialize_with = "spelling::run_count")]
    pub keep_runs: NonZeroUsize,
    /// Who may use the socket beside its owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

impl Default for DaemonSettings {
    fn default() -> Self {
        Self { keep_runs: const { NonZeroUsize::new(200).unwrap() }, group: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [board] table")]
pub struct BoardSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// Bytes per second.
    #[serde(with = "spelling::rate", skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<f64>,
    /// Bytes per second.
    #[serde(with = "spelling::rate", skip_serializing_if = "Option::is_none")]
    pub link_ceiling: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an [opencl] table")]
pub struct OpenCl {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<PathBuf>,
    pub images: Vec<PathBuf>,
    pub reprogram: bool,
    /// Whether Altera's buffers may be seen write-combined through /dev/mem. Unset is yes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remap: Option<bool>,
    /// A design is loaded, though the kernel has not noticed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub assume_fpga_configured: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[region]] table")]
pub struct Region {
    pub name: String,
    pub path: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<RegionKind>,
    /// Of a UIO device. `None` is the first.
    #[serde(default, with = "spelling::map", skip_serializing_if = "Option::is_none")]
    pub map: Option<u32>,
    /// Physical in /dev/mem; otherwise an offset.
    #[serde(default, with = "spelling::address")]
    pub address: u64,
    /// `None` is all from `address` to the end of the file, the u-dma-buf or the UIO map.
    #[serde(default, with = "spelling::size", skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// Benchmarks may overwrite it.
    #[serde(default)]
    pub scratch: bool,
    /// Empty is all that it offers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mappings: Vec<Mapping>,
    /// No cache needs syncing: the memory is uncached, or the design goes through a coherent port.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub coherent: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bridge: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub assume_bridge_enabled: bool,
    /// A design is loaded, though the kernel has not noticed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub assume_fpga_configured: bool,
}

/// What the user says of a path that socmem cannot check.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RegionKind {
    /// Another driver's device, which maps memory.
    Mmap,
}

impl Region {
    /// Whether it is meant to be a UIO map, whatever its path leads to.
    pub fn names_uio(&self) -> bool {
        let number = self.path.to_str().and_then(|path| path.strip_prefix("/dev/uio"));
        let is_by_name = crate::system::uio_name(&self.path).is_some();
        self.map.is_some() || is_by_name || number.is_some_and(|it| it.parse::<u32>().is_ok())
    }
}

impl Config {
    pub fn region(&self, name: &str) -> Option<&Region> {
        self.regions.iter().find(|region| region.name == name)
    }
}
