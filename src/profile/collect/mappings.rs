//! The device mappings of a capture, while their totals are added up.

use std::collections::HashMap;

use crate::config::Config;
use crate::memory::region::by_path;
use crate::memory::{Classified, MemoryKind, SecondMappings, region};
use crate::preload::capture::{Capture, Mapped};
use crate::profile::observed::DeviceMapping;
use crate::system::{Span, System};

pub struct Mappings {
    pub all: Vec<Entry>,
    /// From one more than a number in the capture, to an index.
    indices: HashMap<u32, u32>,
}

pub struct Entry {
    pub listed: DeviceMapping,
    pub device: Classified,
    pub reads: Rates,
    pub writes: Rates,
}

/// What the calls in one direction have shown.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub calls: u64,
    pub best_copy_bytes_per_s: u64,
    /// By the CPU's time. It includes the work at the other end.
    pub best_system_call_bytes_per_s: u64,
}

impl Mappings {
    pub fn of(capture: &Capture, system: &System, config: &Config) -> Self {
        let mut mappings = Self { all: Vec::new(), indices: HashMap::new() };
        for (number, text, ()) in capture.mappings.entries() {
            let Ok(mapped) = toml::from_str(&text.text()) else { continue };
            mappings.indices.insert(number + 1, mappings.all.len() as u32);
            mappings.all.push(entry(mapped, system, config));
        }
        mappings
    }

    pub fn index(&self, number: u32) -> Option<u32> {
        self.indices.get(&number).copied()
    }

    pub fn numbered(&mut self, number: u32) -> Option<&mut Entry> {
        let index = self.index(number)?;
        self.all.get_mut(index as usize)
    }

    pub fn into_listed(self) -> Vec<DeviceMapping> {
        self.all.into_iter().map(|it| it.listed).collect()
    }
}

fn entry(
    Mapped { offset, bytes, o_sync, is_writable, is_mapped, is_runtimes, device }: Mapped,
    system: &System,
    config: &Config,
) -> Entry {
    let memory = &device.memory;
    let is_raw = memory.kind == MemoryKind::DevMem && is_writable && !is_runtimes;
    let listed = DeviceMapping {
        path: memory.name.clone(),
        offset,
        bytes,
        o_sync,
        source: memory.kind,
        driver: device.driver,
        contents: device.contents,
        likely_type: memory.declared_type,
        is_behind_bridge: memory.bridge.is_some(),
        is_outside_ram: memory.outside_ram,
        is_unmapped: !is_mapped,
        is_runtimes,
        can_be_remapped: memory.kind.has_sync_files()
            && matches!(SecondMappings::of(memory, system, config), Some(Ok(it)) if it.write_combined),
        is_in_system_ram: is_raw
            && Span::new(offset, bytes).is_some_and(|span| is_linuxs(span, system)),
        for_bench: path_for_bench(&device, (offset, bytes))
            .filter(|_| is_mapped && !is_runtimes)
            .and_then(|path| by_path::readable(path, system)),
        ..DeviceMapping::default()
    };
    Entry { listed, device, reads: Rates::default(), writes: Rates::default() }
}

/// The drivers that socmem can tell apart map a buffer only for the program that has asked for it.
fn path_for_bench(device: &Classified, (offset, bytes): (u64, u64)) -> Option<String> {
    let path = &device.memory.name;
    match device.memory.kind {
        _ if device.driver.is_some() || bytes == 0 => None,
        MemoryKind::UDmaBuf | MemoryKind::Uiomem => Some(path.clone()),
        MemoryKind::Uio => Some(by_path::with_map(path, offset / by_path::page_bytes())),
        _ => Some(by_path::with_range(path, offset, bytes)),
    }
}

/// A driver's buffer is RAM too, and programs rightly map such buffers by their address.
fn is_linuxs(span: Span, system: &System) -> bool {
    let buffers = system.dma_buffers().into_iter().filter_map(|it| it.span);
    let taken = Vec::from_iter(buffers.chain(system.layout().reserved_spans(|_| true)));
    region::is_in_linuxs_ram(span, system) && !span.lies_in(&taken)
}
