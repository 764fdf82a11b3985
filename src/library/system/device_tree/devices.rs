//! Where each device's `reg` lies for the CPU, through the `ranges` of the buses above it.

use super::{Cells, Node};
use crate::system::parse::{self, BusRange};
use crate::system::span::Span;

/// A PCI address starts with a cell of flags, and its devices' `reg` is no memory.
const PCI_ADDRESS_CELLS: u64 = 3;
/// Parts of `compatible` that the vendors' tools give to memory in the FPGA, or to a program's.
const PLAIN_MEMORY: [&str; 4] = ["bram", "onchip", "uio", super::OUR_PREFIX];

#[derive(Clone, Debug)]
pub struct DeviceRange {
    /// The node's path in the tree.
    pub node: String,
    pub span: Span,
    /// Where the node's first range starts, which names its device in sysfs.
    pub first_address: u64,
    /// A bus, or plain memory: nothing that a driver keeps state in.
    pub is_passive: bool,
    /// The cells of its `reg`, if that holds only this range and no bus translates it.
    pub plain_cells: Option<Cells>,
}

impl Node<'_> {
    /// The ranges of every node in use, but for the memory nodes and those that `reserved` gives.
    pub fn device_ranges(&self) -> Vec<DeviceRange> {
        let mut found = Vec::new();
        // Each bus with the `ranges` that lead from it to the CPU, the outermost first.
        let mut buses: Vec<(Self, Vec<Vec<BusRange>>)> = vec![(self.clone(), Vec::new())];
        while let Some((bus, way)) = buses.pop() {
            let (is_root, is_reserved) =
                (bus.path == self.path, bus.path == self.reserved_parent().path);
            for node in bus.children() {
                let is_listed = (is_reserved || (is_root && node.is_memory())) && node.is_enabled();
                if !is_listed && node.has("reg") && node.is_in_use() {
                    found.extend(node.ranges_for_cpu(bus.cells(), &way));
                }
                // A framebuffer under /chosen is live even where no `ranges` lets Linux find it.
                let is_physical = is_root && ["chosen", "reserved-memory"].contains(&&*node.name());
                let step = if is_physical { Some(Vec::new()) } else { node.bus_ranges(&bus) };
                buses.extend(step.map(|step| (node, [&way[..], &[step]].concat())));
            }
        }
        found
    }

    pub fn has_l2_without_shared_override(&self) -> bool {
        let lacks_it = |node: &Self| {
            node.compatible().iter().any(|it| it == "arm,pl310-cache")
                && !node.has("arm,shared-override")
        };
        // It lies at the root, or on the chip's bus.
        self.children().iter().any(|node| lacks_it(node) || node.children().iter().any(lacks_it))
    }

    /// `None` if its children have no addresses for the CPU. Empty if they are its parent's.
    fn bus_ranges(&self, parent: &Self) -> Option<Vec<BusRange>> {
        let path = self.child("ranges").path;
        let is_identity = self.files.read(&path)?.is_empty();
        let is_pci = self.number("#address-cells", 1) == Some(PCI_ADDRESS_CELLS);
        // The children of a block of registers give offsets into it, whatever its `ranges` says.
        let is_registers = self.compatible().iter().any(|it| it == "syscon");
        if is_pci
            || is_registers
            || self.number("#size-cells", 1) == Some(0)
            || self.children().is_empty()
        {
            return None;
        }
        if is_identity {
            return Some(Vec::new());
        }
        let (Cells { address, size }, outer) = (self.cells(), parent.cells().address);
        self.files.parse(&path, |bytes| parse::ranges(bytes, address, outer, size))
    }

    fn ranges_for_cpu(&self, cells: Cells, way: &[Vec<BusRange>]) -> Vec<DeviceRange> {
        let mut spans = Vec::new();
        for on_bus in self.spans("reg", cells).unwrap_or_default() {
            // As in Linux, only the start is translated.
            let Some(start) = way.iter().rev().try_fold(on_bus.start, translate) else { continue };
            spans.push(Span { start, end: start.saturating_add(on_bus.size()) });
        }
        let is_memory = |text: &String| PLAIN_MEMORY.iter().any(|part| text.contains(part));
        let is_passive = self.has("ranges") || self.compatible().iter().any(is_memory);
        let range = |&span: &Span| DeviceRange {
            node: self.full_name(),
            span,
            first_address: spans[0].start,
            is_passive,
            plain_cells: (spans.len() == 1 && way.iter().all(Vec::is_empty)).then_some(cells),
        };
        spans.iter().map(range).collect()
    }
}

fn translate(address: u64, step: impl AsRef<[BusRange]>) -> Option<u64> {
    let ranges = step.as_ref();
    if ranges.is_empty() {
        return Some(address);
    }
    let range = ranges.iter().find(|it| (it.inner.start..it.inner.end).contains(&address))?;
    Some(range.outer_start + (address - range.inner.start))
}
