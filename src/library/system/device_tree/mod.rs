//! The device tree, as the kernel lays it out in folders.
//!
//! Whatever is missing or garbled is noted in `Files`, since its range may have an owner.

mod boot_tree;
mod devices;
mod reserved;

pub use boot_tree::{BootTree, MAGIC as TREE_MAGIC};
pub use devices::DeviceRange;
pub use reserved::{Consumer, Reserved, Standing, WhyIgnored};

use super::files::Files;
use super::parse;
use super::span::Span;

/// The second is a link to the first from Linux 3.15. In a copied tree that link would lead to
/// this machine's own /sys, so it comes last.
const FOLDERS: [&str; 2] = ["sys/firmware/devicetree/base", "proc/device-tree"];
/// A node whose name starts so was set aside for socmem, and for nothing else.
const OUR_PREFIX: &str = "socmem";

/// How many 32-bit cells an address and a size take.
#[derive(Clone, Copy, Debug)]
pub struct Cells {
    pub address: u64,
    pub size: u64,
}

impl Default for Cells {
    fn default() -> Self {
        Self { address: 1, size: 1 }
    }
}

/// What the memory nodes say.
#[derive(Default)]
pub struct Banks {
    pub present: Vec<Span>,
    /// Less than `present` where `linux,usable-memory` says so.
    pub usable: Vec<Span>,
}

#[derive(Clone)]
pub struct Node<'a> {
    files: &'a Files,
    path: String,
}

impl<'a> Node<'a> {
    pub fn root(files: &'a Files) -> Option<Self> {
        let folder = FOLDERS.into_iter().find(|folder| files.has_folder(folder))?;
        Some(Self { files, path: folder.to_owned() })
    }

    pub fn model(&self) -> Option<String> {
        self.strings("model").into_iter().next()
    }

    /// The model, and the name that PYNQ's images give in place of one.
    pub fn board_names(&self) -> String {
        [self.strings("model"), self.strings("chosen/pynq_board")].concat().join(" ")
    }

    pub fn compatible(&self) -> Vec<String> {
        self.strings("compatible")
    }

    /// The kernel's command line, as the boot loader put it into the tree.
    pub fn boot_arguments(&self) -> Option<String> {
        self.strings("chosen/bootargs").into_iter().next()
    }

    /// Where the boot loader put the initial RAM disk. Either end may have one cell or two.
    pub fn initrd(&self) -> Option<Span> {
        let end = |name| {
            let bytes = self.files.read(&self.child(name).path)?;
            parse::cells(&bytes, bytes.len() as u64 / 4)?.pop()
        };
        let start = end("chosen/linux,initrd-start")?;
        Span::new(start, end("chosen/linux,initrd-end")?.checked_sub(start)?)
    }

    /// The cells that this node's children use. Linux and the specification differ on what
    /// missing ones mean, so they are noted.
    pub fn cells(&self) -> Cells {
        let count = |name| {
            let one = |bytes: &[u8]| parse::cells(bytes, 1)?.first().copied();
            self.files.require(&self.child(name).path, one).unwrap_or(1)
        };
        Cells { address: count("#address-cells"), size: count("#size-cells") }
    }

    pub fn has_child(&self, prefix: &str) -> bool {
        let child = self.children().into_iter().find(|child| child.name().starts_with(prefix));
        child.is_some_and(|child| self.files.has_folder(&child.path))
    }

    pub fn banks(&self) -> Banks {
        let mut banks = Banks::default();
        for node in self.children().into_iter().filter(|it| it.is_memory() && it.is_enabled()) {
            let usable = node.spans("linux,usable-memory", self.cells());
            let present = node.required_reg(self.cells());
            banks.usable.extend(usable.as_ref().unwrap_or(&present));
            banks.present.extend(present);
        }
        banks
    }

    /// The first thing found wrong so far that bears on who owns memory: its path, and the cause.
    pub fn first_gap(&self) -> Option<(String, String)> {
        let harmless = ["model", "compatible", "chosen/pynq_board", "chosen/bootargs"]
            .map(|name| self.child(name).path);
        let mut unread = self.files.unread().into_iter();
        unread.find(|(path, _)| path.starts_with(&self.path) && !harmless.contains(path))
    }

    /// A node that is only named so, and has a `compatible`, is some driver's.
    fn is_memory(&self) -> bool {
        self.strings("device_type") == ["memory"]
            || (self.name().split('@').next() == Some("memory") && !self.has("compatible"))
    }

    /// `None` if the property is absent, or garbled.
    fn spans(&self, property: &str, cells: Cells) -> Option<Vec<Span>> {
        let path = self.child(property).path;
        let spans = self.files.parse(&path, |it| parse::reg(it, cells.address, cells.size))?;
        if cells.address == 1 && spans.iter().any(|span| span.end > 1 << 32) {
            self.files.note(&path, "its range wraps past the last 32-bit address");
        }
        Some(spans)
    }

    fn required_reg(&self, cells: Cells) -> Vec<Span> {
        self.spans("reg", cells).unwrap_or_else(|| {
            self.files.note(&self.child("reg").path, "missing");
            Vec::new()
        })
    }

    fn name(&self) -> String {
        harmless(self.path.rsplit('/').next().unwrap_or_default())
    }

    /// The path within the tree, such as /soc/dma@ffe01000.
    fn full_name(&self) -> String {
        let inside = FOLDERS.into_iter().find_map(|folder| self.path.strip_prefix(folder));
        harmless(inside.unwrap_or_default())
    }

    fn child(&self, name: &str) -> Self {
        Self { files: self.files, path: format!("{}/{name}", self.path) }
    }

    fn children(&self) -> Vec<Self> {
        let folders = self.files.entries(&self.path).into_iter().filter(|entry| entry.1);
        folders.map(|(name, _)| self.child(&name)).collect()
    }

    /// This node and all below it.
    fn descendants(&self) -> Vec<Self> {
        let (mut pending, mut found) = (vec![self.clone()], Vec::new());
        while let Some(node) = pending.pop() {
            pending.extend(node.children().into_iter().rev());
            found.push(node);
        }
        found
    }

    /// Whether Linux acts on it.
    fn is_enabled(&self) -> bool {
        self.strings("status").first().is_none_or(|status| status.starts_with("ok"))
    }

    /// Whether anything may use it: with the status `reserved`, firmware does.
    fn is_in_use(&self) -> bool {
        let is_off = |status: &String| status.starts_with("disable") || status.starts_with("fail");
        !self.strings("status").first().is_some_and(is_off)
    }

    fn has(&self, property: &str) -> bool {
        self.files.read(&self.child(property).path).is_some()
    }

    fn strings(&self, property: &str) -> Vec<String> {
        self.files.parse(&self.child(property).path, parse::strings).unwrap_or_default()
    }

    fn numbers(&self, property: &str, cells: u64) -> Vec<u64> {
        let path = self.child(property).path;
        self.files.parse(&path, |bytes| parse::cells(bytes, cells)).unwrap_or_default()
    }

    fn number(&self, property: &str, cells: u64) -> Option<u64> {
        self.numbers(property, cells).first().copied()
    }
}

/// With what no real node's name holds replaced, since names go into source to be pasted.
fn harmless(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !",._+-@/".contains(c), "_")
}
