//! Lists a runtime's devices, describes them, and picks one.

use std::ptr::null_mut;

use opencl3::device::*;
use opencl3::platform::platform::{CL_PLATFORM_NAME, CL_PLATFORM_VERSION};
use opencl3::types::{cl_device_id, cl_platform_id};

use super::Placement;
use super::facts::DeviceFacts;
use super::runtime::{ClError, Runtime, call, info, text};
use crate::copy::MappingType;

const MOST_LISTED: usize = 64;

#[derive(Clone)]
pub struct Device {
    pub raw: cl_device_id,
    pub(super) platform: cl_platform_id,
    pub(super) has_compiler: bool,
    pub has_version_1_2: bool,
    pub(super) extensions: String,
    pub facts: DeviceFacts,
    pub pci_address: Option<String>,
}

impl Device {
    /// A platform that cannot list its devices has none to offer. Altera's runtime opens a
    /// device to describe it, which can fail.
    pub(super) fn all(runtime: Runtime) -> Vec<Result<Self, ClError>> {
        let platforms =
            listed(|most, ids, count| call!(runtime, clGetPlatformIDs(most, ids, count)));
        let devices = platforms.into_iter().flat_map(|platform| {
            listed(|most, ids, count| {
                call!(runtime, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, most, ids, count))
            })
        });
        devices.map(|raw| Self::describe(runtime, raw)).collect()
    }

    pub(super) fn describe(runtime: Runtime, raw: cl_device_id) -> Result<Self, ClError> {
        let number = |name| info!(runtime, clGetDeviceInfo(raw, name) as u64);
        let flag = |name| info!(runtime, clGetDeviceInfo(raw, name) as u32).is_ok_and(|on| on != 0);
        let text = |name| text!(runtime, clGetDeviceInfo(raw, name));
        let platform = info!(runtime, clGetDeviceInfo(raw, CL_DEVICE_PLATFORM) as cl_platform_id)?;
        let platform_name = text!(runtime, clGetPlatformInfo(platform, CL_PLATFORM_NAME))?;
        let version = text!(runtime, clGetPlatformInfo(platform, CL_PLATFORM_VERSION))?;
        let has_version_1_2 = !["OpenCL 1.0", "OpenCL 1.1"].iter().any(|v| version.starts_with(v));
        let name = text(CL_DEVICE_NAME)?;
        let extensions = text(CL_DEVICE_EXTENSIONS).unwrap_or_default();
        let kind = match number(CL_DEVICE_TYPE)? {
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => "cpu",
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => "gpu",
            _ => "accelerator",
        };
        let names = format!("{platform_name} {name}").to_lowercase();
        let vendor_runtime = ["altera sdk", "fpga sdk"].iter().any(|word| names.contains(word));
        // Altera's runtime denies unified memory even on a SoC, and 1.0 has no such query.
        let shares_host_memory = if vendor_runtime {
            cfg!(target_arch = "arm") || names.contains("soc")
        } else {
            kind == "cpu" || (has_version_1_2 && flag(CL_DEVICE_HOST_UNIFIED_MEMORY))
        };
        let facts = DeviceFacts {
            name,
            platform: platform_name,
            version,
            driver_version: text(CL_DRIVER_VERSION).unwrap_or_default(),
            kind: kind.to_owned(),
            vendor_runtime,
            emulated: ["emulat", "simulator"].iter().any(|word| names.contains(word)),
            shares_host_memory,
            // Only a buffer shows it, so the first queue finds out.
            two_banks: false,
            has_channels: vendor_runtime
                || names.contains("intel(r) fpga")
                || extensions.contains("_channels"),
            memory_bytes: number(CL_DEVICE_GLOBAL_MEM_SIZE)?,
            max_buffer_bytes: number(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            cache_bytes: number(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE).unwrap_or(0),
        };
        Ok(Self {
            raw,
            platform,
            has_compiler: !vendor_runtime && flag(CL_DEVICE_COMPILER_AVAILABLE),
            has_version_1_2,
            pci_address: pci_address(runtime, raw, &extensions),
            extensions,
            facts,
        })
    }

    /// Whether a map of such a buffer copies all of it out of the FPGA's own DDR.
    pub fn maps_a_copy(&self, placement: Placement) -> bool {
        self.facts.two_banks && placement == Placement::Device
    }

    /// The strictest type that the runtime's mappings of such a buffer may have.
    pub fn mapping_type(&self, placement: Placement) -> MappingType {
        let own_driver = if self.facts.vendor_runtime {
            self.facts.is_altera_soc() && !self.maps_a_copy(placement)
        } else {
            cfg!(any(target_arch = "arm", target_arch = "aarch64")) && self.facts.kind != "cpu"
        };
        if own_driver { MappingType::StronglyOrdered } else { MappingType::Cached }
    }
}

fn listed(
    list: impl FnOnce(u32, *mut cl_device_id, *mut u32) -> Result<(), ClError>,
) -> Vec<cl_device_id> {
    let (mut ids, mut count) = (vec![null_mut(); MOST_LISTED], 0);
    let listed = list(MOST_LISTED as u32, ids.as_mut_ptr(), &mut count);
    ids.truncate(if listed.is_ok() { count as usize } else { 0 });
    ids
}

fn pci_address(runtime: Runtime, raw: cl_device_id, extensions: &str) -> Option<String> {
    if !extensions.contains("cl_khr_pci_bus_info") {
        return None;
    }
    let mut parts = [0u32; 4];
    let (size, place) = (size_of_val(&parts), parts.as_mut_ptr().cast());
    call!(runtime, clGetDeviceInfo(raw, CL_DEVICE_PCI_BUS_INFO_KHR, size, place, null_mut()))
        .ok()?;
    let [domain, bus, slot, function] = parts;
    Some(format!("{domain:04x}:{bus:02x}:{slot:02x}.{function}"))
}

/// The index of the device that `wanted` names. With no name: an FPGA, a GPU, a CPU, an emulator.
pub(super) fn pick(devices: &[&DeviceFacts], wanted: Option<&str>) -> Option<usize> {
    let mut indexed = devices.iter().enumerate();
    let found = match wanted.map(|text| (text.parse::<usize>(), text.to_lowercase())) {
        None => indexed.min_by_key(|(_, d)| (d.emulated, d.kind == "cpu", d.kind == "gpu")),
        Some((Ok(index), _)) if index < MOST_LISTED => indexed.nth(index),
        Some((_, text)) => indexed
            .find(|(_, d)| format!("{} {}", d.platform, d.name).to_lowercase().contains(&text)),
    };
    found.map(|(index, _)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picks_by_index_by_text_or_the_most_telling_device() {
        let device = |name: &str, kind: &str, emulated| DeviceFacts {
            name: name.into(),
            kind: kind.into(),
            emulated,
            ..Default::default()
        };
        let devices = [
            &device("FPGA Emulation", "accelerator", true),
            &device("pthread", "cpu", false),
            &device("RTX 4090", "gpu", false),
        ];
        assert_eq!(pick(&devices, None), Some(2));
        assert_eq!(pick(&devices[..2], None), Some(1));
        assert_eq!(pick(&devices, Some("0")), Some(0));
        assert_eq!(pick(&devices, Some("4090")), Some(2));
        assert_eq!(pick(&devices, Some("PTHREAD")), Some(1));
        assert_eq!(pick(&devices, Some("4")), None);
    }
}
