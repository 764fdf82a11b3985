//! Who owns each byte of DDR, by the device tree, the command line and /proc/iomem.
//!
//! The rules for regions and every remedy ask this map. Nothing else decides what is free.

use std::cell::LazyCell;
use std::fmt;

use super::device_tree::{BootTree, Cells, Consumer, DeviceRange, Node, Reserved, Standing};
use super::parse::{self, Resource};
use super::span::{self, Span};
use super::{Chip, System, chip};
use crate::units::{KIB, MIB};

/// The kernel's unit for CMA pools and for telling RAM from the rest, unless it was built otherwise.
pub const PAGE_BLOCK: u64 = 4 * MIB;
const IOMEM: &str = "proc/iomem";
const BOOT_TREE: &str = "sys/firmware/fdt";
/// A 32-bit ARM kernel keeps its first page table this far below its code, at most.
const BELOW_KERNEL: u64 = 32 * KIB;
const PLATFORM_DEVICES: &str = "sys/bus/platform/devices";

#[derive(Default)]
pub struct Layout {
    /// All that the board is known to have. Empty if unknown.
    pub ddr: Vec<Span>,
    /// What the tree's memory nodes give to Linux.
    pub given: Vec<Span>,
    /// The DDR that `mem=`, or else the memory nodes, keep from the kernel.
    pub cut_off: Vec<Span>,
    pub is_cut_by_mem: bool,
    pub reserved: Vec<Reserved>,
    pub consumers: Vec<Consumer>,
    /// What drivers and firmware own, in the DDR and behind the bridges.
    pub claims: Vec<Claim>,
    /// Each range of a device's node, anywhere on the chip.
    pub devices: Vec<DeviceRange>,
    /// Only root can read it, and only from Linux 3.19.
    pub boot_tree: Option<BootTree>,
    /// The kernel's image, the initial RAM disk and the `/memreserve/` entries.
    pub loaded_at_boot: Vec<Span>,
    /// What a 64-bit kernel lists as reserved inside its RAM, for nodes and for itself.
    pub reserved_at_boot: Vec<Span>,
    pub cells: Cells,
    /// Some reserved node or its user could not be read, so a buffer's pool may be misjudged.
    pub tree_has_gaps: bool,
    /// Why the tree and the command line cannot show any range to be free.
    pub doubt: Option<Doubt>,
    /// Why /proc/iomem cannot confirm it.
    pub iomem_doubt: Option<Doubt>,
    /// Empty if unknown.
    pub(super) system_ram: Vec<Span>,
    /// How many ranges of RAM /proc/iomem lists, if it hides their addresses.
    pub(super) hidden_ram_ranges: Option<usize>,
    /// UEFI firmware makes holes in the RAM that the tree does not show.
    pub(super) has_efi: bool,
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub span: Span,
    pub owner: Owner,
}

#[derive(Clone, Debug)]
pub enum Owner {
    /// A node with this range in its `reg`.
    Device(String),
    /// A child of /reserved-memory, and who uses it.
    Reserved {
        node: String,
        user: String,
    },
    DmaBuffer(String),
    /// By the chip's row, where the tree only keeps the range from Linux.
    Firmware,
    /// A `/memreserve/` entry of the tree.
    BootLoader,
    /// A line of /proc/iomem.
    Resource(String),
}

/// What could not be known.
#[derive(Clone, Debug)]
pub enum Doubt {
    NoMemoryNode,
    File {
        path: String,
        cause: String,
    },
    HiddenAddresses,
    /// /proc/iomem hides its addresses, and has fewer ranges of RAM than the tree would give.
    SomeNodeIgnored,
    /// The kernel takes one of the two, or neither, by its version.
    Overlap(String, String),
}

impl Layout {
    pub(super) fn read(system: &System) -> Self {
        let mut layout = Self::default();
        if let Some(tree) = Node::root(&system.files) {
            layout.read_memory(&tree, system);
            layout.tree_has_gaps = tree.first_gap().is_some();
            layout.devices = tree.device_ranges();
            layout.doubt = tree.first_gap().map(|(path, cause)| Doubt::File { path, cause });
            layout.read_boot_tree(&tree, system);
        }
        if layout.ddr.is_empty() {
            layout.doubt.get_or_insert(Doubt::NoMemoryNode);
        }
        layout.read_command_line(system);
        let resources = layout.read_iomem(system);

        let standings =
            Vec::from_iter(layout.reserved.iter().map(|it| layout.standing(it, system)));
        layout.reserved.iter_mut().zip(standings).for_each(|(node, its)| node.standing = its);

        layout.claims = layout.reserved_claims();
        let memreserve = layout.boot_tree.iter().flat_map(|tree| &tree.memreserve);
        layout.claims.extend(memreserve.map(|&span| Claim { span, owner: Owner::BootLoader }));
        let firmware = system.chip().map_or(&[][..], |chip| &chip.firmware_ranges);
        let unmarked = span::intersect(firmware, &layout.cut_off).into_iter();
        layout.claims.extend(unmarked.map(|span| Claim { span, owner: Owner::Firmware }));
        layout.claims.extend(layout.device_claims(system));
        for buffer in system.dma_buffers().into_iter().filter(|it| !it.is_behind_iommu) {
            let owner = Owner::DmaBuffer(buffer.name);
            layout.claims.extend(buffer.span.map(|span| Claim { span, owner }));
        }
        layout.claims.extend(layout.resource_claims(resources));
        layout
    }

    /// From /proc/iomem. Empty if unknown.
    pub fn system_ram(&self) -> Vec<Span> {
        self.system_ram.clone()
    }

    /// The kernel's RAM. With /proc/iomem hidden, what the tree and the command line give it.
    pub fn linux(&self) -> Vec<Span> {
        match self.system_ram.is_empty() {
            true => span::subtract(&self.ddr, &self.set_aside()),
            false => self.system_ram(),
        }
    }

    /// What the kernel may hand out: its RAM, less the nodes without `no-map` that it honoured.
    pub fn used_by_linux(&self) -> Vec<Span> {
        span::subtract(&self.linux(), &self.reserved_but_mapped())
    }

    pub fn reserved_but_mapped(&self) -> Vec<Span> {
        self.reserved_spans(|node| !node.no_map && node.standing == Standing::Honoured)
    }

    /// The RAM that the kernel started with, before it read /reserved-memory.
    pub fn given_at_boot(&self) -> Vec<Span> {
        span::subtract(&self.ddr, &self.cut_off)
    }

    /// The last eighth of each bank. U-Boot lives at the top, and puts the tree and the initial RAM
    /// disk below itself: 21 MiB down on a PYNQ-Z2, and over 160 MiB down on a Zynq MPSoC.
    pub fn bank_tops(&self) -> Vec<Span> {
        self.ddr.iter().map(|bank| Span { start: bank.end - bank.size() / 8, ..*bank }).collect()
    }

    /// The ranges of the reserved nodes that pass `test`.
    pub fn reserved_spans(&self, test: impl Fn(&Reserved) -> bool) -> Vec<Span> {
        self.reserved.iter().filter(|node| test(node)).flat_map(|it| it.spans.clone()).collect()
    }

    pub fn reserved_at(&self, span: Span) -> impl Iterator<Item = &Reserved> {
        self.reserved.iter().filter(move |node| span.overlaps_any(&node.spans))
    }

    /// The DDR that the tree and `mem=` keep from the kernel. /proc/iomem may yet disagree.
    pub fn set_aside(&self) -> Vec<Span> {
        let no_map = self.reserved_spans(|node| node.no_map && node.why_ignored().is_none());
        span::join(&[no_map, self.cut_off.clone()].concat())
    }

    pub fn device_in(&self, node: &Reserved) -> Option<&DeviceRange> {
        self.devices.iter().find(|device| device.span.overlaps_any(&node.spans))
    }

    pub fn claims_on(&self, span: Span) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(move |claim| claim.span.overlaps(span))
    }

    /// What `span` cannot be shown free of, before /proc/iomem is asked.
    pub fn doubt_on(&self, span: Span) -> Option<Doubt> {
        let overlap = |node: &Reserved| {
            let others = node.spans.iter().flat_map(|&its| self.reserved_at(its));
            let other = others.into_iter().find(|other| !std::ptr::eq(*other, node))?;
            Some(Doubt::Overlap(node.name.clone(), other.name.clone()))
        };
        self.doubt.clone().or_else(|| self.reserved_at(span).find_map(overlap))
    }

    /// The `no-map` nodes that were made for socmem, less whatever has an owner.
    pub fn ours(&self) -> Vec<Span> {
        self.unclaimed(&self.reserved_spans(|node| node.no_map && node.is_ours()))
    }

    /// What no node and no driver has in `spans`. Linux may have it.
    pub fn unreserved(&self, spans: &[Span]) -> Vec<Span> {
        span::subtract(&self.unclaimed(spans), &self.reserved_spans(|_| true))
    }

    /// Where `pool` could lie once it is reusable: in Linux's RAM, clear of every other owner.
    pub fn room_for(&self, pool: &Reserved) -> Vec<Span> {
        let in_place = span::subtract(&span::intersect(&pool.spans, &self.ddr), &self.cut_off);
        let is_its_own = |claim: &&Claim| match &claim.owner {
            Owner::Reserved { node, .. } => *node == pool.name,
            Owner::DmaBuffer(_) => claim.span.lies_in(&pool.spans),
            _ => false,
        };
        let mut others = self.reserved_spans(|node| node.name != pool.name);
        others.extend(self.claims.iter().filter(|it| !is_its_own(it)).map(|it| it.span));
        span::subtract(&span::intersect(&[self.linux(), in_place].concat(), &self.ddr), &others)
    }

    /// What no driver and no firmware has in `spans`.
    pub fn unclaimed(&self, spans: &[Span]) -> Vec<Span> {
        span::subtract(spans, &self.claims.iter().map(|it| it.span).collect::<Vec<_>>())
    }

    fn read_memory(&mut self, tree: &Node, system: &System) {
        let banks = tree.banks();
        let listed = span::join(&[&banks.present[..], &banks.usable].concat());
        // Some trees list on-chip RAM, or the FPGA's, as memory.
        let ddr = span::intersect(&listed, system.chip().map_or(&listed, |chip| &chip.ddr));
        // A profile whose DDR is elsewhere than the tree's is another board's.
        let by_profile = (system.profile(None))
            .map(|profile| profile.ddr(ddr.last().map(|bank| bank.end)))
            .filter(|whole| listed.is_empty() || whole.iter().any(|it| it.overlaps_any(&ddr)))
            .unwrap_or_default();
        // Where the boot loader was to fill in the size, all of it is taken for the kernel's.
        self.given = if listed.is_empty() { by_profile.clone() } else { span::join(&banks.usable) };
        self.ddr = span::join(&[ddr, by_profile].concat());
        self.cells = tree.cells();
        self.consumers = tree.consumers();
        self.reserved = tree.reserved(&self.consumers);
        for node in self.reserved.iter_mut().filter(|it| it.owners.is_empty() && !it.is_ours()) {
            if chip::is_firmwares(&node.name, system.chip()) {
                node.owners.push(Consumer { name: "firmware".into(), ..Consumer::default() });
            }
        }
    }

    fn read_boot_tree(&mut self, tree: &Node, system: &System) {
        if let Some(bytes) = system.files.read(BOOT_TREE) {
            self.boot_tree = BootTree::parse(&bytes);
            if self.boot_tree.is_none() {
                system.files.note(BOOT_TREE, "cut short or garbled");
                self.doubt.get_or_insert_with(|| Doubt::of_file(BOOT_TREE, system));
            }
        }
        self.loaded_at_boot.extend(self.boot_tree.iter().flat_map(|tree| &tree.memreserve));
        self.loaded_at_boot.extend(tree.initrd());
        self.has_efi = system.files.has_folder("sys/firmware/efi");
    }

    fn read_command_line(&mut self, system: &System) {
        let cmdline = system.files.require("proc/cmdline", |bytes| Some(bytes.to_vec()));
        if cmdline.is_none() {
            self.doubt.get_or_insert_with(|| Doubt::of_file("proc/cmdline", system));
        }
        let limits = parse::boot_sizes(&cmdline.unwrap_or_default(), "mem");
        self.is_cut_by_mem = !limits.is_empty();
        let kept = match (limits.last(), self.ddr.first()) {
            // A 64-bit kernel keeps that much in all, and the last one counts.
            (Some(last), _) if system.is_64_bit_arm() => span::first_bytes(&self.given, last.size),
            // On 32-bit ARM the first `mem=` drops the tree's memory, and each one adds a range.
            (Some(_), Some(first)) => (limits.iter())
                .filter_map(|mem| Span::new(mem.start.unwrap_or(first.start), mem.size))
                .collect(),
            _ => Vec::new(),
        };
        self.cut_off = span::subtract(&self.ddr, if kept.is_empty() { &self.given } else { &kept });
    }

    fn read_iomem(&mut self, system: &System) -> Vec<Resource> {
        let Some(resources) = system.files.require(IOMEM, parse::iomem) else {
            self.iomem_doubt = Some(Doubt::of_file(IOMEM, system));
            return Vec::new();
        };
        // It is sorted, so one that lost whole lines ends before the RAM that Linux was given.
        // The kernel takes the no-map nodes that it places itself off the top of that RAM.
        let placed = self.reserved.iter().filter(|node| node.no_map && node.spans.is_empty());
        let slack = placed.fold(PAGE_BLOCK, |sum, node| sum.saturating_add(node.size));
        let expected_end = self.linux().last().map_or(0, |ram| ram.end.saturating_sub(slack));
        match resources.iter().map(|it| it.span.end).max() {
            None => {
                system.files.note(IOMEM, "its addresses are shown only to root");
                self.iomem_doubt = Some(Doubt::HiddenAddresses);
                self.hidden_ram_ranges =
                    system.files.read(IOMEM).map(|it| parse::ram_range_count(&it));
            }
            Some(end) if end < expected_end && self.doubt.is_none() => {
                system.files.note(IOMEM, "cut short, since it ends before the kernel's RAM does");
                self.iomem_doubt = Some(Doubt::of_file(IOMEM, system));
            }
            Some(_) => {}
        }
        self.system_ram = resources.iter().filter(|it| it.is_ram()).map(|it| it.span).collect();
        let in_ram =
            || resources.iter().filter(|it| it.is_nested && it.span.lies_in(&self.system_ram));
        self.reserved_at_boot = in_ram().filter(|it| it.is_reserved()).map(|it| it.span).collect();
        // The part between the kernel's code and its data is freed after boot.
        let kernel = in_ram().filter(|it| it.name.starts_with("Kernel ")).map(|it| it.span);
        let image = kernel.reduce(|first, next| Span { end: next.end, ..first });
        let with_table = |it: Span| Span { start: it.start.saturating_sub(BELOW_KERNEL), ..it };
        self.loaded_at_boot.extend(image.map(with_table));
        resources
    }

    fn reserved_claims(&self) -> Vec<Claim> {
        let mut claims = Vec::new();
        for node in &self.reserved {
            let user = match node.owners.first() {
                Some(owner) => owner.name.clone(),
                None if node.reusable => "the kernel's pool".into(),
                None if node.no_map || node.is_ours() || node.standing == Standing::Honoured => {
                    continue;
                }
                None => "an unknown user".into(),
            };
            let owner = Owner::Reserved { node: node.name.clone(), user };
            claims.extend(node.spans.iter().map(|&span| Claim { span, owner: owner.clone() }));
        }
        claims
    }

    /// In DDR every node owns its `reg`. Behind a bridge the vendors' tools make a node for each
    /// part of the user's own design, so there only those count that a driver may have taken. On
    /// an unknown chip any address may lie behind a bridge.
    fn device_claims(&self, system: &System) -> Vec<Claim> {
        let windows = system.chip().map_or(vec![Span::ALL], Chip::windows);
        let listed = LazyCell::new(|| system.files.list(PLATFORM_DEVICES));
        let may_have_driver = |device: &DeviceRange| {
            let prefix = format!("{:x}.", device.first_address);
            let is_bound =
                |name| system.files.has_folder(&format!("{PLATFORM_DEVICES}/{name}/driver"));
            listed.is_empty() || listed.iter().filter(|it| it.starts_with(&prefix)).any(is_bound)
        };
        let owns = |device: &&DeviceRange| {
            device.span.overlaps_any(&self.ddr)
                || (device.span.overlaps_any(&windows)
                    && !device.is_passive
                    && may_have_driver(device))
        };
        let claim =
            |it: &DeviceRange| Claim { span: it.span, owner: Owner::Device(it.node.clone()) };
        self.devices.iter().filter(owns).map(claim).collect()
    }

    fn resource_claims(&self, resources: Vec<Resource>) -> Vec<Claim> {
        // 64-bit kernels list a no-map node as `reserved`, which says nothing new.
        let known = [self.system_ram(), self.reserved_spans(|node| node.no_map)].concat();
        let claims = |resource: Resource| {
            let explained = if resource.is_reserved() { &known } else { &self.system_ram };
            let Resource { span, name, .. } = resource;
            let rest = span::subtract(&[span], explained).into_iter();
            rest.map(move |span| Claim { span, owner: Owner::Resource(String::clone(&name)) })
        };
        resources.into_iter().flat_map(claims).collect()
    }
}

impl Doubt {
    fn of_file(path: &str, system: &System) -> Self {
        Self::File { path: path.into(), cause: system.unread().remove(path).unwrap_or_default() }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(node) => write!(out, "the device {node}"),
            Self::Reserved { node, user } => write!(out, "{node}, reserved for {user}"),
            Self::DmaBuffer(name) => write!(out, "u-dma-buf {name:?}"),
            Self::Firmware => write!(out, "the chip's firmware"),
            Self::BootLoader => write!(out, "the boot loader, by a /memreserve/ entry"),
            Self::Resource(name) => write!(out, "{name:?} in /proc/iomem"),
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoMemoryNode => write!(out, "no device tree says where the DDR is"),
            Self::File { path, cause } => {
                write!(out, "/{} cannot be used ({cause})", path.escape_debug())
            }
            Self::HiddenAddresses => write!(out, "/proc/iomem shows no addresses"),
            Self::SomeNodeIgnored => {
                write!(
                    out,
                    "/proc/iomem shows no addresses, and the kernel has ignored some no-map node"
                )
            }
            Self::Overlap(one, other) => write!(
                out,
                "the reserved nodes {one} and {other} overlap, so which one holds is unknown"
            ),
        }
    }
}
