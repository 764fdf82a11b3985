//! What lies behind a mapping that a program has made for itself.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::description::Memory;
use super::kinds::MemoryKind;
use super::region;
use crate::copy::MappingType;
use crate::system::System;

/// The drivers that socmem can tell apart, though it cannot open their buffers by a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Driver {
    Altera,
    Xrt,
    Drm,
    V4l2,
    DmaBuf,
    Framebuffer,
    Gpu,
    Pci,
    #[serde(other)]
    Unknown,
}

/// How each one's paths start.
const DRIVERS: [(&str, Driver); 11] = [
    ("/dev/acl", Driver::Altera),
    ("/dev/dri/", Driver::Drm),
    ("/dev/video", Driver::V4l2),
    ("/dmabuf", Driver::DmaBuf),
    ("anon_inode:dmabuf", Driver::DmaBuf),
    ("/dev/fb", Driver::Framebuffer),
    ("/dev/nvidia", Driver::Gpu),
    ("/dev/mali", Driver::Gpu),
    ("/dev/kfd", Driver::Gpu),
    ("/dev/galcore", Driver::Gpu),
    ("/sys/", Driver::Pci),
];

/// DRM numbers its buffers from here on, or from higher up. XRT maps its kernels' registers below.
const FIRST_DRM_BUFFER: u64 = 1 << 28;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Classified {
    pub contents: Contents,
    pub driver: Option<Driver>,
    pub memory: Memory,
}

impl Driver {
    pub fn of(path: &[u8]) -> Option<Self> {
        DRIVERS.iter().find(|(start, _)| path.starts_with(start.as_bytes())).map(|it| it.1)
    }
}

/// For `bytes` at `offset` in the device at `path`.
#[cfg_attr(not(layer), allow(dead_code))]
pub fn classify(
    path: &Path,
    (offset, bytes): (u64, u64),
    o_sync: bool,
    system: &System,
) -> Classified {
    let is_alteras = Driver::of(path.as_os_str().as_encoded_bytes()) == Some(Driver::Altera);
    let Some(mut memory) =
        region::as_mapped(path, (offset, bytes), o_sync, system).filter(|_| !is_alteras)
    else {
        return of_other_driver(path, offset, system);
    };
    // Kernels differ on a `no-map` range, but with O_SYNC none of them caches it.
    if memory.kind == MemoryKind::DevMem && o_sync {
        memory.declared_type.get_or_insert(MappingType::WriteCombined);
    }
    let contents = Contents::of(&memory, bytes, system);
    Classified { contents, driver: None, memory }
}

/// For a program that calls `read` or `write` on the device, so that its driver makes the copy.
#[cfg_attr(not(layer), allow(dead_code))]
pub fn classify_unmapped(path: &Path, system: &System) -> Classified {
    let Classified { contents, driver, memory } = classify(path, (0, 1), false, system);
    let is_uncached = memory.kind == MemoryKind::UDmaBuf
        && system.dma_buffers().iter().any(|it| path.ends_with(&it.name) && !it.is_coherent);
    // u-dma-buf copies from what `dma_alloc_coherent` gave it.
    let declared_type = is_uncached.then_some(MappingType::WriteCombined);
    let contents = if memory.kind == MemoryKind::DevMem { Contents::Unknown } else { contents };
    Classified {
        contents,
        driver,
        memory: Memory { name: memory.name, kind: memory.kind, declared_type, ..Memory::default() },
    }
}

fn of_other_driver(path: &Path, offset: u64, system: &System) -> Classified {
    let name = path.to_string_lossy().into_owned();
    let is_xrt = || {
        let node = path.file_name().unwrap_or_default().to_string_lossy();
        let driver = system.path(&format!("sys/class/drm/{node}/device/driver")).read_link();
        driver.is_ok_and(|it| it.ends_with("zocl-drm") || it.ends_with("zocl"))
    };
    let driver = Driver::of(name.as_bytes())
        .map(|it| if it == Driver::Drm && is_xrt() { Driver::Xrt } else { it });
    let (contents, declared_type) = match driver {
        Some(Driver::Xrt) if offset < FIRST_DRM_BUFFER => {
            (Contents::Registers, Some(MappingType::StronglyOrdered))
        }
        // XRT's buffers are cached only if the program asks for that.
        Some(Driver::Xrt) => (Contents::Memory, Some(MappingType::WriteCombined)),
        // A PCIe card has a device of this name too.
        Some(Driver::Altera) if system.has_fix(crate::system::Fix::PatchedDriver) => {
            (Contents::Memory, Some(MappingType::StronglyOrdered))
        }
        Some(Driver::Pci) if name.ends_with("_wc") => {
            (Contents::Unknown, Some(MappingType::WriteCombined))
        }
        Some(Driver::Pci) => (Contents::Unknown, Some(MappingType::StronglyOrdered)),
        None | Some(Driver::Altera | Driver::Unknown) => (Contents::Unknown, None),
        Some(_) => (Contents::Memory, None),
    };
    let memory = Memory { name, kind: MemoryKind::Mmap, declared_type, ..Memory::default() };
    Classified { contents, driver, memory }
}
