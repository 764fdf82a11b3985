//! The children of /reserved-memory, and the nodes that use them.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::{Cells, Node, OUR_PREFIX};
use crate::system::span::Span;

/// Reserved nodes that the kernel puts to use with no other node pointing at them.
const DEFAULT_POOLS: [&str; 2] = ["linux,cma-default", "linux,dma-default"];
/// Any other `compatible`, such as ramoops, names a driver that takes the range.
const DRIVERLESS: [&str; 3] = ["shared-dma-pool", "reserved-memory", OUR_PREFIX];

/// A child of /reserved-memory.
#[derive(Debug)]
pub struct Reserved {
    pub name: String,
    /// Empty for a node that the kernel places at boot.
    pub spans: Vec<Span>,
    pub size: u64,
    pub no_map: bool,
    pub reusable: bool,
    pub is_default_cma: bool,
    pub owners: Vec<Consumer>,
    pub standing: Standing,
}

/// Whether Linux keeps out of a reserved node that has a fixed range and is not `reusable`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Honoured,
    Ignored(WhyIgnored),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhyIgnored {
    /// The kernel is older than /reserved-memory.
    OldKernel,
    /// An overlay added the node.
    NotInBootTree,
    /// /reserved-memory lacks `ranges`, or has other cells than the root.
    BadParent,
    /// The boot loader or the kernel had this range first.
    Overlaps(Span),
    /// It lies where boot loaders leave the tree and the initial RAM disk.
    AtTopOfBank,
    /// This kernel lists `no-map` memory as System RAM even if it honours the node.
    ListedAsRam,
    Unexplained,
}

/// What takes memory from a reserved node, or is a u-dma-buf, or both.
#[derive(Clone, Debug, Default)]
pub struct Consumer {
    pub name: String,
    pub is_dma_buffer: bool,
    /// What a u-dma-buf node calls its device.
    pub device_name: Option<String>,
    /// The paths of the nodes that its `memory-region` points at, wherever they are.
    pub pools: Vec<String>,
    /// How many address bits a u-dma-buf node says that its device has.
    pub dma_mask: Option<u64>,
}

impl Reserved {
    /// Whether it was set aside for socmem.
    pub fn is_ours(&self) -> bool {
        self.name.starts_with(OUR_PREFIX)
    }

    /// Whether it is a u-dma-buf's pool that the kernel does not map, where a cache sync would crash.
    pub fn lacks_sync(&self) -> bool {
        self.no_map && self.owners.iter().any(|it| it.is_dma_buffer)
    }

    /// A kernel that lists every node as RAM has most likely honoured those of its own drivers and
    /// firmware, which nobody could move anyway.
    pub fn is_cause_for_alarm(&self) -> bool {
        self.why_ignored()
            .is_some_and(|why| why != WhyIgnored::ListedAsRam || self.owners.is_empty())
    }

    pub fn why_ignored(&self) -> Option<WhyIgnored> {
        if let Standing::Ignored(why) = self.standing { Some(why) } else { None }
    }

    pub fn path(&self) -> String {
        format!("/reserved-memory/{}", self.name)
    }
}

impl Node<'_> {
    pub fn consumers(&self) -> Vec<Consumer> {
        let nodes = self.descendants();
        // Most trees have no consumer, and are spared reading these.
        let pools = LazyCell::new(|| -> BTreeMap<u64, String> {
            nodes.iter().filter_map(|node| Some((node.phandle()?, node.full_name()))).collect()
        });
        let describe = |node: &Self| {
            let has_pool = node.has("memory-region");
            let is_dma_buffer = (has_pool || node.has("size")) && node.is_dma_buffer();
            let is_live = || if is_dma_buffer { node.is_enabled() } else { node.is_in_use() };
            ((has_pool || is_dma_buffer) && is_live()).then(|| Consumer {
                name: node.name(),
                is_dma_buffer,
                device_name: node.strings("device-name").into_iter().next().or_else(|| {
                    node.number("minor-number", 1).map(|minor| format!("udmabuf{minor}"))
                }),
                pools: (node.numbers("memory-region", 1).iter())
                    .filter_map(|phandle| pools.get(phandle).cloned())
                    .collect(),
                dma_mask: node.number("dma-mask", 1),
            })
        };
        nodes.iter().filter_map(describe).collect()
    }

    pub fn reserved(&self, consumers: &[Consumer]) -> Vec<Reserved> {
        let parent = self.reserved_parent();
        let nodes = parent.children().into_iter().filter(Self::is_enabled);
        nodes.map(|node| node.reservation(parent.cells(), consumers)).collect()
    }

    pub(super) fn reserved_parent(&self) -> Self {
        self.child("reserved-memory")
    }

    fn reservation(&self, cells: Cells, consumers: &[Consumer]) -> Reserved {
        let placed_size = self.number("size", cells.size);
        let spans = match placed_size {
            Some(_) => self.spans("reg", cells).unwrap_or_default(),
            None => self.required_reg(cells),
        };
        let path = self.full_name();
        let mut owners: Vec<Consumer> =
            consumers.iter().filter(|it| it.pools.contains(&path)).cloned().collect();
        let pools = DEFAULT_POOLS.into_iter().filter(|flag| self.has(flag)).map(String::from);
        let is_driver = |text: &String| !DRIVERLESS.iter().any(|it| text.starts_with(it));
        let drivers = self.compatible().into_iter().filter(is_driver);
        let owner = |name: String| Consumer { name: super::harmless(&name), ..Consumer::default() };
        owners.extend(pools.chain(drivers).map(owner));
        Reserved {
            name: self.name(),
            size: spans.first().map(|span| span.size()).or(placed_size).unwrap_or(0),
            spans,
            no_map: self.has("no-map"),
            reusable: self.has("reusable"),
            is_default_cma: self.has("linux,cma-default"),
            owners,
            standing: Standing::Unknown,
        }
    }

    fn is_dma_buffer(&self) -> bool {
        let is_driver = |it: &String| it == "ikwzm,u-dma-buf" || it.starts_with("ikwzm,udmabuf");
        self.compatible().iter().any(is_driver)
    }

    fn phandle(&self) -> Option<u64> {
        self.number("phandle", 1).or_else(|| self.number("linux,phandle", 1))
    }
}
