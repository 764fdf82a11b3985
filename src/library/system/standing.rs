//! Whether the kernel honoured a reserved node.
//!
//! A node alone proves nothing. Linux reserves only at boot, so a node does nothing if an overlay
//! added it, if the kernel rejected it, or if the kernel is too old to read it.

use super::device_tree::{Reserved, Standing, WhyIgnored};
use super::span::{self, Span};
use super::{Layout, System};
use crate::units::KIB;

/// The first kernel that reads /reserved-memory.
pub const RESERVED_MEMORY_SINCE: (u32, u32) = (3, 15);
/// Stable releases of these 32-bit kernels list `no-map` memory as System RAM.
const MAY_LIST_NO_MAP_AS_RAM: std::ops::Range<(u32, u32)> = (4, 9)..(5, 10);
const PAGE: u64 = 4 * KIB;

impl Layout {
    pub(super) fn standing(&self, node: &Reserved, system: &System) -> Standing {
        let is_listed = !self.system_ram.is_empty();
        let ram = if is_listed { self.system_ram.clone() } else { self.given_at_boot() };
        if node.spans.is_empty() || node.reusable || ram.is_empty() {
            return Standing::Unknown;
        }
        if !node.spans.iter().any(|span| span.overlaps_any(&ram)) {
            return Standing::Honoured;
        }
        match self.why_never_read(node, system) {
            Some(why) => Standing::Ignored(why),
            None if node.no_map && is_listed => Standing::Ignored(self.why_rejected(node, system)),
            None if node.no_map => Standing::Unknown,
            None => self.standing_while_mapped(node, system),
        }
    }

    fn why_never_read(&self, node: &Reserved, system: &System) -> Option<WhyIgnored> {
        if system.kernel_version().is_some_and(|version| version < RESERVED_MEMORY_SINCE) {
            return Some(WhyIgnored::OldKernel);
        }
        let boot_tree = self.boot_tree.as_ref()?;
        if boot_tree.skips_reserved {
            return Some(WhyIgnored::BadParent);
        }
        let was_there = |&span: &Span| boot_tree.reserved.contains(&(span, node.no_map));
        (!node.spans.iter().all(was_there)).then_some(WhyIgnored::NotInBootTree)
    }

    /// For a `no-map` node that /proc/iomem lists as System RAM.
    fn why_rejected(&self, node: &Reserved, system: &System) -> WhyIgnored {
        let first_met =
            |spans: &[Span]| spans.iter().copied().rfind(|it| it.overlaps_any(&node.spans));
        let may_be_listed = |version| MAY_LIST_NO_MAP_AS_RAM.contains(&version);
        match first_met(&self.loaded_at_boot).or_else(|| first_met(&self.reserved_at_boot)) {
            Some(span) => WhyIgnored::Overlaps(span),
            None if !system.is_64_bit_arm()
                && system.kernel_version().is_some_and(may_be_listed) =>
            {
                WhyIgnored::ListedAsRam
            }
            None if first_met(&self.bank_tops()).is_some() => WhyIgnored::AtTopOfBank,
            None => WhyIgnored::Unexplained,
        }
    }

    /// A node without `no-map` stays System RAM, so the proof has to come from elsewhere.
    fn standing_while_mapped(&self, node: &Reserved, system: &System) -> Standing {
        // Such a reservation succeeds even on top of the kernel, and the RAM disk is freed later.
        if let Some(&span) = self.loaded_at_boot.iter().find(|it| it.overlaps_any(&node.spans)) {
            return Standing::Ignored(WhyIgnored::Overlaps(span));
        }
        let lines = span::join(&self.reserved_at_boot);
        if !lines.is_empty() && !node.spans.iter().all(|span| span.lies_in(&lines)) {
            return Standing::Ignored(WhyIgnored::Unexplained);
        }
        // A line that nodes do not account for is the kernel's own, or its CMA pool.
        let nodes = self.reserved_spans(|_| true).into_iter();
        let nodes = Vec::from_iter(nodes.filter_map(|span| span.rounded_out(PAGE)));
        let mut its_lines = self.reserved_at_boot.iter().filter(|it| it.overlaps_any(&node.spans));
        let is_proven = match self.boot_tree {
            Some(_) => system.kernel_version().is_some(),
            None => !lines.is_empty() && its_lines.all(|line| line.lies_in(&nodes)),
        };
        if is_proven { Standing::Honoured } else { Standing::Unknown }
    }

    /// What a /proc/iomem with hidden addresses shows of `span`: `Some(true)` if Linux keeps out of
    /// it, and `Some(false)` if Linux has ignored some node, which may be the one that holds it.
    ///
    /// A `no-map` node with RAM on both sides splits one line in two, so the lines can be counted.
    pub fn shown_by_hidden_iomem(&self, span: Span) -> Option<bool> {
        let (listed, ram) = (self.hidden_ram_ranges?, self.linux());
        if span.lies_in(&self.cut_off) {
            return Some(true);
        }
        let has_ram_around = |its: &Span| {
            ram.iter().any(|it| it.end == its.start) && ram.iter().any(|it| it.start == its.end)
        };
        let mut splitting = self.reserved_spans(|node| node.no_map);
        splitting.retain(has_ram_around);
        let has_other_holes =
            self.has_efi || self.reserved.iter().any(|node| node.no_map && node.spans.is_empty());
        match listed.cmp(&ram.len()) {
            std::cmp::Ordering::Less => Some(false),
            std::cmp::Ordering::Equal if !has_other_holes && span.lies_in(&splitting) => Some(true),
            _ => None,
        }
    }
}
