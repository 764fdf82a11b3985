//! A region as this machine has it: what its path leads to, and what each mapping of it would be.

use std::io::{self, ErrorKind};

use nix::libc::ENOENT;

use crate::config::{Mapping, Region};
use crate::copy::MappingType;
use crate::memory::description::Memory;
use crate::memory::device::error::Refusal;
use crate::memory::device::{Purpose, page_bytes};
use crate::memory::kinds::{Caching, KINDS, Mappable, MemoryKind, Source};
use crate::system::{Node, NodeKind, Span, System, UioDevice, uio_name};

/// Each map of a UIO device has this many of the offsets that locks use.
const LOCKED_MAP_BYTES: u64 = 1 << 48;

pub struct Target<'a> {
    region: &'a Region,
    system: &'a System,
    pub node: Node,
    /// `None` if it is nothing that can be mapped.
    found: Option<(MemoryKind, Box<dyn Mappable + 'a>)>,
}

impl<'a> Target<'a> {
    pub fn find(region: &'a Region, system: &'a System) -> Self {
        let node = system.node(&region.path);
        let found = KINDS.iter().find_map(|(kind, source)| match source {
            Source::Region(find) => Some((*kind, find(region, &node, system)?)),
            _ => None,
        });
        Self { region, system, node, found }
    }

    pub fn mappable(&self) -> Result<&dyn Mappable, Refusal> {
        match (&self.found, &self.node.kind, self.node.obstacle) {
            (Some((_, mappable)), ..) => Ok(mappable.as_ref()),
            (_, NodeKind::Foreign(what), _) => {
                Err(Refusal::Foreign { path: self.region.path.clone(), what: what.clone() })
            }
            (_, NodeKind::OtherDevice, _) => Err(Refusal::UnknownDriver(self.region.path.clone())),
            (_, NodeKind::Unknown, Some(ENOENT) | None) if self.region.names_uio() => {
                let listed = |all: Vec<UioDevice>| all.iter().map(UioDevice::to_string).collect();
                let (path, system) = (self.region.path.clone(), self.system);
                Err(match uio_name(&path).map(|name| (name, system.uio_devices_named(name))) {
                    Some((name, named)) if named.len() > 1 => {
                        Refusal::SharedUioName { name: name.to_owned(), devices: listed(named) }
                    }
                    _ => Refusal::NoSuchUio { path, devices: listed(system.uio_devices()) },
                })
            }
            (.., Some(errno)) => Err(self.cannot_open(io::Error::from_raw_os_error(errno))),
            _ => Err(Refusal::Unchecked("its file")),
        }
    }

    pub fn offered(&self) -> Vec<Mapping> {
        self.found.iter().flat_map(|(_, mappable)| mappable.mappings()).collect()
    }

    /// The mappings that the configuration asks for.
    pub fn mappings(&self) -> Vec<Mapping> {
        match &self.region.mappings[..] {
            [] => self.offered(),
            named => named.to_vec(),
        }
    }

    /// The region's range in its node, if it is safe to map so, and this user can.
    pub fn check(&self, mapping: Mapping, purpose: Purpose) -> Result<Span, Refusal> {
        let span = self.check_range()?;
        self.mappable()?.check(span, mapping)?;
        self.check_mapping(mapping)?;
        let is_in_the_way = purpose != Purpose::Reading || !self.node.is_readable;
        self.node
            .obstacle
            .filter(|_| is_in_the_way)
            .map_or(Ok(span), |errno| Err(self.cannot_open(io::Error::from_raw_os_error(errno))))
    }

    pub fn cannot_open(&self, cause: io::Error) -> Refusal {
        const EPERM: Option<i32> = Some(nix::libc::EPERM);
        let is_dev_mem = self.node.kind == NodeKind::DevMem;
        let fix = match cause.kind() {
            ErrorKind::NotFound if is_dev_mem => {
                "this kernel needs CONFIG_DEVMEM, or use u-dma-buf"
            }
            ErrorKind::NotFound if self.region.kind.is_some() || self.region.names_uio() => {
                "load its driver, or correct the path"
            }
            ErrorKind::NotFound if self.region.path.parent() == Some("/dev".as_ref()) => match self
                .system
                .has_dma_buffer_driver()
            {
                true => "correct the path, or ask socmem doctor why u-dma-buf made no such device",
                false => "load its driver (modprobe u-dma-buf), or correct the path",
            },
            ErrorKind::NotFound => "create it (truncate -s 64M FILE), or correct the path",
            ErrorKind::PermissionDenied if matches!(self.node.kind, NodeKind::Uio(_)) => {
                "run as root, or let your group read and write that device"
            }
            ErrorKind::PermissionDenied if !nix::unistd::geteuid().is_root() => {
                "run as root, or have the daemon measure (socmem run)"
            }
            _ if is_dev_mem && cause.raw_os_error() == EPERM => {
                "that takes CAP_SYS_RAWIO, and a kernel that is not locked down"
            }
            _ => "it must be open to this process for reading and writing",
        };
        Refusal::Open { path: self.region.path.clone(), cause, fix }
    }

    pub fn memory(&self, mapping: Option<Mapping>) -> Memory {
        let found = self.found.as_ref();
        let (kind, facts) = found
            .map(|(kind, it)| (*kind, it.describe(mapping.unwrap_or(Mapping::Sync))))
            .unwrap_or_default();
        let cannot_be_synced = facts.caching != Caching::NoConcern
            && !self.region.coherent
            && !self.system.can_sync_any_mapping();
        Memory {
            name: self.region.name.clone(),
            mapping,
            kind,
            declared_type: facts.declared_type,
            stale_for_device: cannot_be_synced && facts.caching == Caching::Likely,
            cannot_be_synced,
            outside_ram: facts.outside_ram,
            faults_if_unaligned: facts.declared_type == Some(MappingType::StronglyOrdered)
                && self.system.is_64_bit_arm(),
            bridge: facts.bridge.map(str::to_owned).or_else(|| self.region.bridge.clone()),
            physical_address: facts.physical_address,
            size_bytes: self.span().map(Span::size).ok().or(self.region.size),
            probe: None,
        }
    }

    pub fn span(&self) -> Result<Span, Refusal> {
        let Region { address, size, path, .. } = self.region;
        let len = self.mappable()?.len()?;
        let size = size.unwrap_or(len.saturating_sub(*address));
        Span::new(*address, size).filter(|span| span.end <= len).ok_or_else(|| {
            let end = address.saturating_add(size.max(1));
            Refusal::PastTheEnd { path: path.clone(), len, end }
        })
    }

    /// The offsets whose lock stands for `span`.
    pub fn in_locks(&self, span: Span) -> Span {
        let base = self.map_index().map_or(0, |index| u64::from(index) * LOCKED_MAP_BYTES);
        Span { start: base + span.start, end: base + span.end }
    }

    /// The offsets that another process has mapped if it may be using `span`. One that has any map
    /// of a UIO device may be running that device.
    pub fn in_mappings(&self, span: Span) -> Span {
        self.map_index().map_or(span, |_| Span { start: 0, end: LOCKED_MAP_BYTES })
    }

    fn map_index(&self) -> Option<u32> {
        self.found.as_ref()?.1.map_index()
    }

    /// Refuses the keys that belong to another kind of region.
    fn check_keys(&self) -> Result<(), Refusal> {
        let Some((kind, _)) = self.found else { return Ok(()) };
        let Region { path, map, bridge, .. } = self.region;
        let misplaced =
            |key, only_for| Err(Refusal::Misplaced { key, only_for, path: path.clone() });
        if self.region.kind.is_some() && kind != MemoryKind::Mmap {
            return misplaced("kind", "a device that socmem cannot check itself");
        }
        if map.is_some() && kind != MemoryKind::Uio {
            return misplaced("map", "a UIO device");
        }
        if bridge.is_some()
            && !matches!(kind, MemoryKind::DevMem | MemoryKind::Uio | MemoryKind::Uiomem)
        {
            return misplaced("bridge", "/dev/mem, a UIO device or a uiomem device");
        }
        Ok(())
    }

    fn check_range(&self) -> Result<Span, Refusal> {
        self.check_keys()?;
        let (span, page) = (self.span()?, page_bytes());
        let is_dev_mem = self.node.kind == NodeKind::DevMem;
        // The rest of a last page of /dev/mem would be mapped unchecked.
        if span.start % page != 0 || (is_dev_mem && span.end % page != 0) {
            return Err(Refusal::Unaligned { span, page });
        }
        Ok(span)
    }

    fn check_mapping(&self, mapping: Mapping) -> Result<(), Refusal> {
        let mut offered = self.offered();
        offered.retain(|it| self.mappings().contains(it));
        if !offered.contains(&mapping) {
            let offered = if offered.is_empty() { self.offered() } else { offered };
            return Err(Refusal::NoSuchMapping {
                asked: mapping.to_string(),
                offered: offered.iter().map(|it| it.name()).collect(),
            });
        }
        Ok(())
    }
}
