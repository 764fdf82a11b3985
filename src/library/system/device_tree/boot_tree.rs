//! The flattened tree that the kernel booted with, from /sys/firmware/fdt.
//!
//! Linux reserves memory only at boot. The folders of the live tree also show what overlays have
//! added since, and they leave out the `/memreserve/` entries.

use crate::system::parse;
use crate::system::span::Span;

pub const MAGIC: [u8; 4] = [0xd0, 0x0d, 0xfe, 0xed];
const BEGIN_NODE: u32 = 1;
const END_NODE: u32 = 2;
const PROPERTY: u32 = 3;
const NOTHING: u32 = 4;
const END: u32 = 9;

pub struct BootTree {
    pub bytes: Vec<u8>,
    pub memreserve: Vec<Span>,
    /// The ranges of the enabled children of /reserved-memory, and whether each is `no-map`.
    pub reserved: Vec<(Span, bool)>,
    /// Linux skips all of /reserved-memory unless it has the root's cells, and `ranges`.
    pub skips_reserved: bool,
}

/// A node's path below the root, and its properties.
struct FlatNode<'a> {
    path: Vec<&'a [u8]>,
    properties: Vec<(&'a [u8], &'a [u8])>,
}

impl<'a> FlatNode<'a> {
    fn property(&self, name: &str) -> Option<&'a [u8]> {
        self.properties.iter().find(|it| it.0 == name.as_bytes()).map(|it| it.1)
    }

    fn cells(&self) -> [Option<u64>; 2] {
        ["#address-cells", "#size-cells"].map(|name| word(self.property(name)?, 0).map(u64::from))
    }
}

impl BootTree {
    /// `None` if it is cut short or garbled.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let section = |field| bytes.get(word(bytes, field)? as usize..);
        bytes.starts_with(&MAGIC).then_some(())?;
        let nodes = top_nodes(section(8)?, section(12)?)?;
        let entries = section(16)?.chunks_exact(16).take_while(|entry| entry[8..] != [0; 8]);
        let memreserve = entries.filter_map(|entry| parse::reg(entry, 2, 2)).flatten().collect();

        let root_cells = nodes.first()?.cells();
        let [address_cells, size_cells] = root_cells.map(|count| count.unwrap_or(1));
        let mut family =
            nodes.iter().filter(|it| it.path.first() == Some(&&b"reserved-memory"[..]));
        let skips_reserved = family.next().is_some_and(|parent| {
            parent.cells() != [Some(address_cells), Some(size_cells)]
                || parent.property("ranges").is_none()
        });
        let mut reserved = Vec::new();
        for node in family.filter(|it| it.property("status").is_none_or(|it| it.starts_with(b"ok")))
        {
            let spans =
                node.property("reg").and_then(|it| parse::reg(it, address_cells, size_cells));
            let no_map = node.property("no-map").is_some();
            reserved.extend(spans.into_iter().flatten().map(|span| (span, no_map)));
        }
        Some(Self { bytes: bytes.to_vec(), memreserve, reserved, skips_reserved })
    }
}

/// The root, its children and its grandchildren, each before its own children.
fn top_nodes<'a>(tokens: &'a [u8], names: &'a [u8]) -> Option<Vec<FlatNode<'a>>> {
    const DEEPEST: usize = 3;
    let (mut nodes, mut path, mut at) = (Vec::<FlatNode>::new(), Vec::new(), 0);
    loop {
        let token = word(tokens, at)?;
        at += 4;
        match token {
            BEGIN_NODE => {
                let name = text(tokens, at)?;
                at += (name.len() + 1).next_multiple_of(4);
                path.push(name);
                if path.len() <= DEEPEST {
                    nodes.push(FlatNode { path: path[1..].to_vec(), properties: Vec::new() });
                }
            }
            PROPERTY => {
                let value = tokens.get(at + 8..)?.get(..word(tokens, at)? as usize)?;
                if path.len() <= DEEPEST {
                    let name = text(names, word(tokens, at + 4)? as usize)?;
                    nodes.last_mut()?.properties.push((name, value));
                }
                at += 8 + value.len().next_multiple_of(4);
            }
            END_NODE => drop(path.pop()?),
            NOTHING => {}
            END => return Some(nodes),
            _ => return None,
        }
    }
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn text(bytes: &[u8], at: usize) -> Option<&[u8]> {
    Some(std::ffi::CStr::from_bytes_until_nul(bytes.get(at..)?).ok()?.to_bytes())
}
