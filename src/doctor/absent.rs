//! The u-dma-buf devices that a region or the device tree names, and that do not exist.

use std::path::Path;

use crate::config::Region;
use crate::system::{Consumer, NodeKind, System};

/// Whether the region's device is one that `probe-failed` reports.
pub fn has_failed(region: &Region, system: &System) -> bool {
    let Some(name) = absent_device(region, system) else { return false };
    let is_its = |node: &&Consumer| node.device_name.as_ref().is_none_or(|it| it == name);
    nodes_without_device(system).iter().any(is_its) || system.dma_buffer_parameter(name).is_some()
}

/// The name of the region's device, if it may be a u-dma-buf that nothing tells the driver to make.
pub fn unmade_buffer<'a>(region: &'a Region, system: &System) -> Option<&'a str> {
    let name = absent_device(region, system).filter(|_| !has_failed(region, system))?;
    let is_its = |node: &Consumer| node.device_name.as_deref() == Some(name);
    (!system.layout().consumers.iter().any(is_its)).then_some(name)
}

fn absent_device<'a>(region: &'a Region, system: &System) -> Option<&'a str> {
    let is_anothers = region.kind.is_some() || region.names_uio();
    let is_device = region.path.parent() == Some(Path::new("/dev")) && !is_anothers;
    let name = region.path.file_name()?.to_str().filter(|&name| is_device && name != "mem")?;
    (system.node(&region.path).kind == NodeKind::Unknown).then_some(name)
}

/// Empty while the driver is not loaded.
pub fn nodes_without_device(system: &System) -> Vec<&Consumer> {
    if !system.has_dma_buffer_driver() {
        return Vec::new();
    }
    let mut nodes: Vec<&Consumer> =
        system.layout().consumers.iter().filter(|node| node.is_dma_buffer).collect();
    let mut devices: Vec<String> = system.dma_buffers().into_iter().map(|it| it.name).collect();
    nodes.retain(|node| {
        let made = devices.iter().position(|name| node.device_name.as_ref() == Some(name));
        made.map(|index| devices.remove(index)).is_none()
    });
    // The driver names the device of a node that has no name, so those can only be counted.
    let unnamed = nodes.iter().filter(|node| node.device_name.is_none()).count();
    nodes.retain(|node| node.device_name.is_some() || devices.len() < unnamed);
    nodes
}
