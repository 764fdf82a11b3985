//! UIO devices and their maps, as sysfs describes them.

use std::fmt;
use std::path::PathBuf;

use super::span::Span;
use super::{DeviceRange, DmaBuffer, System, parse};
use crate::units::{self, KIB};

const CLASS: &str = "sys/class/uio";
/// The driver that gives out the `reg` of a device-tree node.
const GENERIC_DRIVER: &str = "uio_pdrv_genirq";
/// It gives out a node's `reg` too, and then memory that it allocates while the device is open.
const DYNAMIC_DRIVER: &str = "uio_dmem_genirq";
const PCI_DRIVER: &str = "uio_pci_generic";
/// The address of a dynamic map while nobody has the device open, on 32 bits.
const NO_ADDRESS_YET: u64 = u32::MAX as u64;
/// Linux allows a device no more.
const MOST_MAPS: u32 = 5;
/// Other drivers may give the kernel's own address of a map. On any 64-bit machine that lies above
/// every physical one. On 32-bit ARM it lies above 1 GiB, among them.
const PHYSICAL_BELOW: u64 = 1 << 52;
const KERNELS_32_BIT_FROM: u64 = 1 << 30;

pub struct UioDevice {
    /// Such as `uio0`.
    pub node: String,
    name: String,
    /// The path of its node in the device tree, where sysfs gives that.
    tree_path: Option<String>,
    /// The PCI configuration space of a card that uio_pci_generic drives.
    pub pci_config: Option<PathBuf>,
    /// Its driver enters its range in /proc/iomem.
    lists_its_range: bool,
    pub maps: Vec<UioMap>,
}

pub struct UioMap {
    pub index: u32,
    name: Option<String>,
    /// How far into its first page it starts.
    pub lead: u64,
    pub len: u64,
    /// By sysfs. `None` where that is surely no physical address.
    pub listed: Option<Span>,
    may_be_virtual: bool,
    pub origin: MapOrigin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MapOrigin {
    /// A range that the device tree or a PCI card names. UIO maps it uncached.
    Fixed,
    /// uio_dmem_genirq allocated it for DMA, so it needs no cache sync.
    DmaCoherent,
    /// Another driver's. If that allocated the memory, it is cached.
    Unknown,
}

impl UioMap {
    pub fn physical(&self) -> Option<Span> {
        self.listed.filter(|_| !self.may_be_virtual)
    }
}

impl UioDevice {
    /// Whether it was made from the node with this name or path. The driver names a device after
    /// its node: with the address on new kernels, and without it on old ones.
    pub fn is_made_from(&self, node: &str) -> bool {
        let name = node.rsplit('/').next().unwrap_or(node);
        match &self.tree_path {
            Some(path) => path == node || path.rsplit('/').next() == Some(node),
            None => name == self.name || name.split('@').next() == Some(&self.name),
        }
    }

    /// Whether this line of /proc/iomem is its own. Linux names a device `ADDRESS.NODE`, or `DRIVER.NUMBER`.
    pub fn has_resource(&self, name: &str) -> bool {
        let node =
            self.tree_path.as_ref().and_then(|path| path.rsplit('/').next()?.split('@').next());
        name.split([' ', '.']).any(|it| {
            self.is_made_from(it) || self.lists_its_range && (Some(it) == node || it == "uiomem")
        })
    }

    /// Whether sysfs says which node it was made from.
    pub fn names_its_node(&self) -> bool {
        self.tree_path.is_some()
    }

    /// Whether this range is part of its own node. Without a path, plain memory is taken for that.
    pub fn has_range(&self, range: &DeviceRange) -> bool {
        self.is_made_from(&range.node) || (self.tree_path.is_none() && range.is_passive)
    }
}

impl System {
    /// Each device's name in /dev, and its `MAJOR:MINOR`.
    pub(super) fn uio_nodes(&self) -> Vec<(String, Option<String>)> {
        let number = |node: &str| self.files.parse(&format!("{CLASS}/{node}/dev"), parse::line);
        let mut nodes = self.files.list(CLASS);
        nodes.sort_by_key(String::len);
        nodes.into_iter().map(|node| (node.clone(), number(&node))).collect()
    }

    pub fn uio_devices(&self) -> Vec<UioDevice> {
        self.uio_nodes().iter().map(|(node, _)| self.uio_device(node)).collect()
    }

    /// New kernels put the node's address after its name, and `name` may leave that out.
    pub fn uio_devices_named(&self, name: &str) -> Vec<UioDevice> {
        let mut devices = self.uio_devices();
        devices.retain(|it| it.name == name || it.name.split('@').next() == Some(name));
        devices
    }

    pub fn uio_device(&self, node: &str) -> UioDevice {
        let read = |name: &str| self.files.read(&format!("{CLASS}/{node}/{name}"));
        let event = read("device/uevent").unwrap_or_default();
        let driver = parse::field(&event, "DRIVER").unwrap_or(GENERIC_DRIVER.into());
        let mut device = UioDevice {
            node: node.to_owned(),
            name: read("name").and_then(|bytes| parse::line(&bytes)).unwrap_or_default(),
            tree_path: parse::field(&event, "OF_FULLNAME"),
            pci_config: (driver == PCI_DRIVER)
                .then(|| self.path(&format!("{CLASS}/{node}/device/config"))),
            lists_its_range: false,
            maps: Vec::new(),
        };
        let mut own_ranges = parse::pci_ranges(&read("device/resource").unwrap_or_default());
        own_ranges.extend(
            self.layout().devices.iter().filter(|it| device.has_range(it)).map(|it| it.span),
        );
        device.maps = (0..MOST_MAPS)
            .filter_map(|index| self.uio_map(node, index, &driver, &own_ranges))
            .collect();
        device
    }

    /// uiomem gives out a node's range as UIO's usual driver does, so the same rules hold for it.
    pub fn as_uio_device(&self, uiomem: &DmaBuffer) -> UioDevice {
        let event = self.files.read(&format!("sys/class/uiomem/{}/device/uevent", uiomem.name));
        let (listed, len) = (uiomem.span, uiomem.span.map_or(0, Span::size));
        let origin = MapOrigin::Fixed;
        UioDevice {
            node: uiomem.name.clone(),
            name: uiomem.name.clone(),
            tree_path: parse::field(&event.unwrap_or_default(), "OF_FULLNAME"),
            pci_config: None,
            lists_its_range: true,
            maps: vec![UioMap {
                index: 0,
                name: None,
                lead: 0,
                len,
                listed,
                may_be_virtual: false,
                origin,
            }],
        }
    }

    fn uio_map(&self, node: &str, index: u32, driver: &str, own_ranges: &[Span]) -> Option<UioMap> {
        let attribute = |name| self.files.read(&format!("{CLASS}/{node}/maps/map{index}/{name}"));
        let number = |name| parse::number(&attribute(name)?);
        let (address, size, lead) =
            (number("addr")?, number("size")?, number("offset").unwrap_or(0));
        // Newer kernels round a map out to whole pages, which other devices may share.
        let added = if address % (4 * KIB) == 0 { lead } else { 0 };
        let rounded = size.checked_sub(added).filter(|&len| len.max(lead) < 1 << 48)?;
        let start =
            address.checked_add(added).filter(|&it| it < PHYSICAL_BELOW && it != NO_ADDRESS_YET);
        let exact =
            own_ranges.iter().filter(|it| Some(it.start) == start).map(|it| it.size()).min();
        let len = rounded.min(exact.unwrap_or(rounded));
        let listed = start.and_then(|start| Span::new(start, len));

        let layout = self.layout();
        let starts_a_node = layout.devices.iter().any(|it| Some(it.span.start) == start);
        let is_reserved = |span| layout.reserved_at(span).any(|node| !node.reusable);
        let origin = match driver {
            _ if exact.is_some() || starts_a_node => MapOrigin::Fixed,
            GENERIC_DRIVER | PCI_DRIVER => MapOrigin::Fixed,
            DYNAMIC_DRIVER => MapOrigin::DmaCoherent,
            _ if listed.is_some_and(is_reserved) => MapOrigin::Fixed,
            _ => MapOrigin::Unknown,
        };
        let is_32_bit = self.chip().map_or(cfg!(target_arch = "arm"), |chip| !chip.is_64_bit);
        let may_be_virtual =
            is_32_bit && origin != MapOrigin::Fixed && address >= KERNELS_32_BIT_FROM;
        let name = attribute("name").and_then(|bytes| parse::line(&bytes));
        Some(UioMap { index, name, lead, len, listed, may_be_virtual, origin })
    }
}

impl fmt::Display for UioDevice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "/dev/{} ({:?})", self.node.escape_debug(), self.name)?;
        if self.maps.is_empty() {
            return out.write_str(", which has no map");
        }
        for (place, map @ UioMap { index, name, len, .. }) in self.maps.iter().enumerate() {
            let name = name.as_ref().map(|name| format!("{name:?}, ")).unwrap_or_default();
            let at =
                map.physical().map(|span| format!(" at {:#x}", span.start)).unwrap_or_default();
            let joint = if place == 0 { "with" } else { "and" };
            write!(out, " {joint} map = {index} ({name}{}{at})", units::size(*len))?;
        }
        Ok(())
    }
}
