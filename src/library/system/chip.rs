//! The chips that socmem knows, from board/chips.toml. Nothing else says which chip has what.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;

use super::registers::{Field, Registers};
use super::span::Span;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chip {
    pub id: String,
    pub name: String,
    compatibles: Vec<String>,
    #[serde(default)]
    except: Vec<String>,
    family: Option<String>,
    #[serde(default)]
    pub is_64_bit: bool,
    pub l2_kib: Option<u64>,
    /// Where DDR can appear, however much a board has.
    pub ddr: Vec<Span>,
    /// The windows onto the FPGA.
    pub bridges: BTreeMap<String, Vec<Span>>,
    /// The windows have no switch of their own, and work whenever a design is loaded.
    #[serde(default)]
    pub bridges_follow_fpga: bool,
    /// Linux gives the FPGA's state as unknown until it has loaded a design itself.
    #[serde(default)]
    pub hides_boot_design: bool,
    /// How the FPGA reaches memory through the CPU's caches, as the end of a sentence.
    pub coherent_port: String,
    /// A sentence on what the row leaves out for lack of a source.
    pub unconfirmed: Option<String>,
    #[serde(default)]
    firmware_nodes: Vec<String>,
    #[serde(default)]
    pub(super) firmware_ranges: Vec<Span>,
    fixes: Vec<Fix>,
    pub ddr_clock: Option<DdrClock>,
    pub registers: Option<Registers<Field>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DdrClock {
    /// In debugfs.
    pub name: String,
    /// The widest DDR that the controller takes.
    pub most_bits: u32,
}

/// A remedy that works on some chips only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fix {
    /// Altera's aclsoc driver, and the OpenCL runtime over it, exist for this chip.
    #[serde(rename = "fix-driver")]
    PatchedDriver,
    UDmaBuf,
    /// U-Boot's `bridge enable` sets up both bridges and the FPGA's ports to the DDR.
    UBootBridges,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    firmware_nodes: Vec<String>,
    chip: Vec<Chip>,
}

static FILE: LazyLock<File> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../board/chips.toml"))
        .expect("a test parses board/chips.toml")
});

/// What a region's `bridge` may be on some chip, each once.
pub fn bridge_names() -> Vec<&'static str> {
    let names = FILE.chip.iter().flat_map(|chip| chip.bridges.keys().map(String::as_str));
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Such a bridge is made for registers.
pub fn is_lightweight(bridge: &str) -> bool {
    bridge.starts_with("lw")
}

/// Whether firmware uses the child of /reserved-memory that has this name: a word of the name starts
/// as firmware's do on any chip, or on this one.
pub(super) fn is_firmwares(node: &str, chip: Option<&Chip>) -> bool {
    let name = node.split('@').next().unwrap_or(node).to_lowercase();
    let words = format!("-{}", name.replace(['_', ',', '.'], "-"));
    let of_chip = chip.into_iter().flat_map(|chip| &chip.firmware_nodes);
    FILE.firmware_nodes.iter().chain(of_chip).any(|start| words.contains(&format!("-{start}")))
}

impl Chip {
    #[cfg(test)]
    pub fn all() -> &'static [Self] {
        &FILE.chip
    }

    pub fn named(id: &str) -> Option<&'static Self> {
        FILE.chip.iter().find(|chip| chip.id == id)
    }

    pub fn has_fix(&self, fix: Fix) -> bool {
        self.fixes.contains(&fix)
    }

    /// The bridge that all of `span` lies behind.
    pub fn bridge_at(&self, span: Span) -> Option<&str> {
        self.bridges.iter().find(|(_, windows)| span.lies_in(windows)).map(|(name, _)| &**name)
    }

    pub fn windows(&self) -> Vec<Span> {
        self.bridges.values().flatten().copied().collect()
    }

    /// Whether a tree with this `compatible` can be this chip's.
    pub(super) fn fits(&self, compatible: &[String]) -> bool {
        match Self::listed_in(compatible) {
            Some(listed) => listed.id == self.id,
            None => compatible.is_empty() || self.family.iter().any(|it| compatible.contains(it)),
        }
    }

    pub(super) fn listed_in(compatible: &[String]) -> Option<&'static Self> {
        let any_listed = |strings: &[String]| strings.iter().any(|it| compatible.contains(it));
        FILE.chip.iter().find(|chip| any_listed(&chip.compatibles) && !any_listed(&chip.except))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_window_overlaps_ddr_or_another_window() {
        for chip in FILE.chip.iter() {
            let mut spans: Vec<&Span> = chip.bridges.values().flatten().chain(&chip.ddr).collect();
            spans.sort_unstable();
            assert!(spans.iter().all(|it| it.start < it.end), "{}", chip.id);
            assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start), "{}", chip.id);
        }
    }
}
