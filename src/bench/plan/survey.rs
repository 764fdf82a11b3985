//! All that a plan needs to know of the machine.

use crate::bench::measure::Fault;
use crate::bench::record::{DeviceFacts, Memory, MemoryKind, Selection};
use crate::bench::suites::{Footprint, Scenario, Speeds};
use crate::units::{GIB, size};

/// Kernels index their words with 32 bits.
const LARGEST_OPENCL_BUFFER: u64 = 8 * GIB;
/// What a process can map beside its code and a runtime.
const ADDRESS_SPACE: u64 = usize::MAX as u64 / 2;

#[derive(Default)]
pub struct Survey {
    pub asked: Selection,
    pub threads: u64,
    pub cache_bytes: u64,
    pub available_bytes: Option<u64>,
    /// The size of the pool that Altera's driver takes its buffers from.
    pub cma_bytes: Option<u64>,
    pub device: Option<DeviceFacts>,
    pub no_kernels: Option<Fault>,
    pub device_checks: bool,
    /// Those that the request wants.
    pub memories: Vec<Surveyed>,
}

pub struct Surveyed {
    pub memory: Memory,
    pub speeds: Speeds,
    /// Why the memory cannot be had.
    pub fault: Option<Fault>,
}

impl Survey {
    pub(super) fn scenario<'a>(&'a self, surveyed: &'a Surveyed, bytes: u64) -> Scenario<'a> {
        Scenario {
            memory: &surveyed.memory,
            bytes,
            speeds: surveyed.speeds,
            threads: self.threads,
            device: self.device.as_ref(),
            no_kernels: self.no_kernels.as_ref(),
            device_checks: self.device_checks,
        }
    }

    /// Why the buffers do not fit, if they do not. A size that the user named may take more of
    /// the free memory than a default one.
    pub(super) fn lack_of_room(
        &self,
        scenario: &Scenario,
        footprint: &Footprint,
        named: bool,
    ) -> Option<String> {
        let Footprint { heap, target, pinned } = *footprint;
        let beyond = |needed: u64, limit: Option<u64>| {
            limit.filter(|&limit| needed > limit).map(|limit| (size(needed), size(limit)))
        };
        let in_opencl = scenario.is_opencl().then_some(target.saturating_add(pinned));
        let device = self.device.as_ref().filter(|_| scenario.is_opencl());
        let in_host = scenario.memory.kind.is_host_only()
            || scenario.memory.kind == MemoryKind::ClShared
            || device.is_some_and(|device| device.shares_host_memory);
        let in_ram = heap.saturating_add(pinned).saturating_add(if in_host { target } else { 0 });
        let (share, words) = if named { (0.75, "three quarters") } else { (0.5, "half") };
        let ram = self.available_bytes.map(|free| (free as f64 * share) as u64);

        // What is free there is no limit, since the kernel moves the page cache out of the way.
        // But drivers hold some of it for good.
        let cma = self.cma_bytes.filter(|_| scenario.is_altera_soc());
        let for_us = cma.map(|pool| if named { pool } else { pool / 4 * 3 });
        if let Some((needed, _)) = beyond(in_opencl.unwrap_or(0), for_us) {
            return Some(format!(
                "CMA holds {} for all drivers, and the buffers need {needed}; `socmem doctor` gives the cma= to boot with",
                size(cma?)
            ));
        }
        if let Some((needed, held)) = beyond(scenario.bytes, scenario.memory.size_bytes) {
            return Some(format!("the region holds {held}, not {needed}"));
        }
        if let Some((needed, limit)) = beyond(in_ram, ram) {
            return Some(format!(
                "the buffers need {needed} of memory, and {words} of what is free is {limit}"
            ));
        }
        if let Some((needed, limit)) = beyond(
            scenario.bytes,
            device.map(|device| device.max_buffer_bytes.min(LARGEST_OPENCL_BUFFER)),
        ) {
            return Some(format!("a buffer of this device holds at most {limit}, not {needed}"));
        }
        if let Some((needed, limit)) = beyond(target, device.map(|device| device.memory_bytes)) {
            return Some(format!("the buffers need {needed}, and the device has {limit}"));
        }
        let mapped = heap.saturating_add(pinned).saturating_add(target);
        beyond(mapped, Some(ADDRESS_SPACE)).map(|(needed, limit)| {
            format!("the buffers need {needed}, and a process can map {limit}")
        })
    }

    /// Whether one buffer fits the cache of whatever reads it.
    pub(super) fn is_in_cache(&self, scenario: &Scenario, by_device: bool) -> bool {
        match self.device.as_ref().filter(|device| by_device && device.kind != "cpu") {
            Some(device) if device.is_fpga() => false,
            // A GPU names only its first-level caches; the last level is up to 16 times that.
            Some(device) if !device.emulated => {
                scenario.bytes <= device.cache_bytes.saturating_mul(16)
            }
            _ => scenario.bytes <= self.cache_bytes,
        }
    }
}
