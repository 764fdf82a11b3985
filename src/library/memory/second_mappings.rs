//! When a program's uncached u-dma-buf or uiomem may be mapped again, as a faster type.
//!
//! Both drivers pick the type in `mmap`, by the `sync_mode` of that moment, and map the same pages
//! whatever it is.

// The command only asks what would be allowed.
#![cfg_attr(not(layer), allow(dead_code))]

use std::os::fd::RawFd;
use std::path::{Path, PathBuf};

use memmap2::{MmapOptions, MmapRaw};

use super::description::Memory;
use super::device::cache_sync::with_mode_for_any_descriptor;
use super::device::error::Refusal;
use crate::config::{Config, Mapping};
use crate::copy::MappingType;
use crate::system::{Node, Span, System, process_name};

pub struct SecondMappings {
    pub write_combined: bool,
    pub reads_write_combined: bool,
    cached: bool,
    folder: PathBuf,
    node: Node,
}

impl SecondMappings {
    /// `None` if no other type would be faster. An error reads on from "since".
    pub fn of(
        memory: &Memory,
        system: &System,
        config: &Config,
    ) -> Option<Result<Self, &'static str>> {
        let node = system.node(Path::new(&memory.name));
        let buffer = system.buffer_at(&node).filter(|it| !it.is_coherent)?;
        let write_combined = memory.declared_type? == MappingType::StronglyOrdered;
        let cached = cfg!(target_arch = "aarch64")
            && memory.declared_type != Some(MappingType::Cached)
            && (buffer.is_uiomem || system.no_map_pool(&buffer).is_none());
        let is_ddr = |span: Span| !buffer.is_behind_iommu && span.lies_in(&system.layout().ddr);
        let obstacle = match () {
            _ if !write_combined && !cached => return None,
            _ if config.opencl.remap == Some(false) => {
                "the configuration has [opencl] remap = false"
            }
            // The CPU reads ahead in such a mapping, and that can hang a bridge.
            _ if !buffer.span.is_some_and(is_ddr) => "it is not known to lie in the DDR",
            _ if !system.shows_all_processes() => {
                "only root, outside a container, can tell that no other process has it open"
            }
            _ => {
                let reads_write_combined = !system.has_l2_without_shared_override();
                return Some(Ok(Self {
                    write_combined,
                    reads_write_combined,
                    cached,
                    folder: buffer.folder,
                    node,
                }));
            }
        };
        Some(Err(obstacle))
    }

    /// The write-combined mapping and the cached one, which is read-only. `file` is the program's own.
    pub fn map(
        &self,
        file: RawFd,
        (offset, len): (u64, usize),
        is_writable: bool,
    ) -> Result<[Option<MmapRaw>; 2], String> {
        if let Some(pid) = self.node.other_opener() {
            return Err(format!("{} has it open too", process_name(pid)));
        }
        let mut range = MmapOptions::new();
        range.offset(offset).len(len);
        let map = |mapping, is_writable| {
            let map = || {
                let map =
                    if is_writable { range.map_raw(file) } else { range.map_raw_read_only(file) };
                let span = Span { start: offset, end: offset + len as u64 };
                map.map_err(|cause| Refusal::cannot_map(&self.node.path, span, cause))
            };
            with_mode_for_any_descriptor(&self.folder, mapping, map)
                .map_err(|refusal| format!("it failed ({refusal})"))
        };
        let is_of_use = self.write_combined && (is_writable || self.reads_write_combined);
        let maps = [
            is_of_use.then(|| map(Mapping::WriteCombined, is_writable)).transpose()?,
            self.cached.then(|| map(Mapping::Cached, false)).transpose()?,
        ];
        match self.node.other_opener() {
            Some(pid) => Err(format!(
                "{} opened it just as its sync_mode was switched, and should be restarted",
                process_name(pid)
            )),
            None => Ok(maps),
        }
    }
}
