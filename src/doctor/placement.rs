//! Puts the plan's fix for one range into words, with the lines to paste.

use super::plan::{Fix, Need, Plan, Subject, why_not_a_node};
use super::snippets;
use crate::config::Region;
use crate::installed::BOARD_MANUAL;
use crate::system::{Cells, Span, WhyIgnored};
use crate::units::MIB;

/// For memory that Linux lacks and nothing is seen to own.
const IF_UNUSED: &str = "Benchmarks overwrite a region, so they skip it until you set its key \
    scratch to true. Do that only if you are sure that nothing else uses this memory.";

pub fn apply(source: &str) -> String {
    format!(
        "Add this to the device tree that the board boots with, and reboot ({BOARD_MANUAL} has the steps):\n{source}"
    )
}

impl Plan<'_> {
    /// `region` is the region of /dev/mem that is asked about, if one is.
    pub fn fix_in_words(&self, need: &Need, region: Option<&Region>) -> String {
        let layout = self.system.layout();
        if let Some(doubt) = &layout.doubt {
            return format!(
                "No range of the DDR can be shown to be safe, since {doubt}. A u-dma-buf device \
                 or a regular file needs no such proof."
            );
        }
        let region = if let Subject::Region(its) = &need.subject { Some(its) } else { region };
        let table = |part: Span, may_be_scratch| {
            let moved = |it: &Region| {
                let scratch = it.scratch && may_be_scratch;
                Region { address: part.start, size: Some(part.size()), scratch, ..it.clone() }
            };
            region.map(|it| snippets::region_table(&moved(it))).unwrap_or_default()
        };
        let mut steps = match need.fix {
            Fix::InOurNode { free, part } => {
                return format!(
                    "The device tree sets {free} aside for socmem. Put this in the configuration:\n{}",
                    table(part, true)
                );
            }
            Fix::InSpareDdr { free, part } => {
                return format!(
                    "Linux does not use {free}, and nothing in the device tree does. socmem cannot \
                     see whether your FPGA design or a program does. {IF_UNUSED}\n{}",
                    table(part, false)
                );
            }
            Fix::ByHand => return by_hand(need),
            Fix::NoRoom => {
                return "No free range of this board's DDR is that large. Make it smaller.".into();
            }
            Fix::Reserve(span) => vec![apply(&self.fragment(need, span))],
            Fix::CutOff(span) => self.cut_off(need, span),
        };
        if let Subject::Node(node) = need.subject {
            steps.extend(match node.why_ignored() {
                Some(WhyIgnored::NotInBootTree) => Some("Take the node out of the overlay.".into()),
                Some(WhyIgnored::Unexplained) if layout.boot_tree.is_none() => Some(
                    "If an overlay has these nodes, take them out of it, or it will put the old address back.".into(),
                ),
                _ => None,
            });
        }
        let (Some(to), from) = (need.fix.span(), need.now) else { return steps.join("\n") };
        let is_moved = from.is_some_and(|from| !from.lies_in(&[to]));
        if let (true, Subject::Node(_) | Subject::UioMap) = (is_moved, &need.subject) {
            steps.push(self.others_to_move(need, to));
        }
        if let Some(region) = region {
            let address = match from {
                Some(from) if is_moved => region.address - from.start + to.start,
                Some(_) => region.address,
                None => to.start,
            };
            let part = Span::new(address, region.size.unwrap_or(to.size())).unwrap_or(to);
            steps.push(format!("Then the configuration is:\n{}", table(part, true)));
        }
        steps.join("\n")
    }

    fn cut_off(&self, need: &Need, span: Span) -> Vec<String> {
        let start = self.system.layout().given_at_boot().first().map_or(0, |ram| ram.start);
        let mut steps = vec![format!(
            "{} Add this to the kernel's command line, in place of any mem= there, and reboot ({} \
             has the steps):\n  mem={}M",
            why_not_a_node(self.system).unwrap_or_default(),
            BOARD_MANUAL,
            (self.cut.unwrap_or(span.start) - start) / MIB
        )];
        if !matches!(need.subject, Subject::Region(_)) && need.now != Some(span) {
            steps.push(format!("Add this to the device tree too:\n{}", self.fragment(need, span)));
        }
        steps
    }

    /// The node at its new place, and the devices that move with it.
    fn fragment(&self, need: &Need, to: Span) -> String {
        let layout = self.system.layout();
        let name = match need.subject {
            Subject::Node(node) => node.name.clone(),
            // Doctor offers a node named for socmem to benchmarks, and this one is the design's.
            Subject::UioMap => format!("uio@{:x}", to.start),
            Subject::Region(_) => format!("socmem@{:x}", to.start),
        };
        let properties = [snippets::reg(to, layout.cells), "no-map;".to_owned()];
        let mut nodes = snippets::reserved_memory(&name, &properties, layout.cells);
        for (path, span, cells) in self.devices_to_move(need, to) {
            nodes.extend(
                cells
                    .into_iter()
                    .flat_map(|it| snippets::at_path(path, &[snippets::reg(span, it)])),
            );
        }
        snippets::source(&nodes)
    }

    fn devices_to_move(&self, need: &Need, to: Span) -> Vec<(&str, Span, Option<Cells>)> {
        let from =
            need.now.filter(|&from| from != to && !matches!(need.subject, Subject::Region(_)));
        let Some(from) = from else { return Vec::new() };
        let inside = self.system.layout().devices.iter().filter(|it| it.span.lies_in(&[from]));
        let moved = |it: Span| Span {
            start: it.start - from.start + to.start,
            end: it.end - from.start + to.start,
        };
        inside.map(|it| (it.node.as_str(), moved(it.span), it.plain_cells)).collect()
    }

    fn others_to_move(&self, need: &Need, to: Span) -> String {
        let left_out = self.devices_to_move(need, to).into_iter().filter(|it| it.2.is_none());
        let devices: String = left_out
            .map(|(path, span, _)| format!(" In the reg of {path}, change that range to {span}."))
            .collect();
        format!(
            "That moves it to {:#x}, so give your design and your programs the new address.{devices}",
            to.start
        )
    }
}

fn by_hand(need: &Need) -> String {
    let why = if let Subject::Node(node) = need.subject { node.why_ignored() } else { None };
    match why {
        Some(WhyIgnored::BadParent) => {
            "Give /reserved-memory the same #address-cells and #size-cells as the root, and an empty \
             ranges property. Write each child's reg in those cells, and reboot."
        }
        Some(WhyIgnored::OldKernel | WhyIgnored::ListedAsRam) => {
            "Move it, and whatever uses it, to the end of Linux's RAM, and cut that off with mem=."
        }
        Some(WhyIgnored::NotInBootTree) => {
            "Put the node in the tree that the board boots with, clear of the top of the bank, and reboot."
        }
        _ => {
            "Firmware or a driver expects it at that address, so socmem offers no other. Have the \
             boot loader keep out of it (fdt_high and initrd_high in U-Boot), or move it together \
             with its user."
        }
    }
    .into()
}
