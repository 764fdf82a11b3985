//! `range-in-system-ram` for what the machine itself shows: a reserved node that Linux ignored, and
//! a UIO map that nothing keeps Linux out of. Either is wrong whether or not a region names it.

use super::plan::{self, Plan};
use super::pools;
use crate::report::{Finding, Id, Severity};
use crate::system::{Reserved, Span, Standing, WhyIgnored};

/// `reported` are the ranges whose fix a region's finding has already.
pub fn in_linuxs_ram(plan: &Plan, reported: &[Span]) -> Vec<Finding> {
    let layout = plan.system.layout();
    let is_new = |span: &Span| !span.lies_in(reported);
    let nodes = layout.reserved.iter().filter(|node| node.is_cause_for_alarm());
    let nodes = nodes.filter(|node| node.spans.iter().any(is_new));
    let mut findings = Vec::from_iter(nodes.filter_map(|node| ignored_node(node, plan)));
    let ignored = layout.reserved_spans(|node| node.why_ignored().is_some());
    let mut maps = plan::uio_maps_in_ram(plan.system);
    maps.retain(|map| is_new(map) && !map.lies_in(&ignored));
    findings.extend(maps.into_iter().map(|map| unreserved_map(map, plan)));
    findings
}

/// Why Linux uses a node's range, as whole sentences.
pub fn cause(node: &Reserved) -> Option<String> {
    let because = match node.why_ignored()? {
        WhyIgnored::OldKernel => "this kernel is older than reserved-memory (Linux 3.15)".to_owned(),
        WhyIgnored::NotInBootTree => {
            "Linux reserves memory only at boot, and an overlay added that node later".to_owned()
        }
        WhyIgnored::BadParent => {
            "Linux skips a /reserved-memory that lacks ranges, or has other cells than the root".to_owned()
        }
        WhyIgnored::Overlaps(span) => {
            format!("it overlaps {span}, which the boot loader or the kernel had taken first")
        }
        WhyIgnored::AtTopOfBank => {
            "the kernel rejected it. It lies at the top of a bank, so it probably overlaps the tree or \
             the RAM disk that the boot loader left there"
                .to_owned()
        }
        WhyIgnored::ListedAsRam => {
            return Some(format!(
                "/proc/iomem lists {} as System RAM. Some kernels of this age do so even for a node \
                 that they honour, so socmem cannot tell whether it is safe.",
                node.name
            ));
        }
        WhyIgnored::Unexplained => {
            "the kernel rejected it, or an overlay added it after boot (dmesg | grep -i reserved tells which)".to_owned()
        }
    };
    Some(format!("The reserved node {} has no effect, since {because}.", node.name))
}

fn ignored_node(node: &Reserved, plan: &Plan) -> Option<Finding> {
    let (why, span) = (node.why_ignored()?, *node.spans.first()?);
    let is_certain = why != WhyIgnored::ListedAsRam;
    Some(Finding {
        id: Id::RangeInSystemRam,
        severity: if is_certain { Severity::Error } else { Severity::Warning },
        summary: format!(
            "the device tree reserves {span}, but Linux {} it as its own RAM",
            if is_certain { "uses" } else { "may use" }
        ),
        evidence: format!("{} A design that writes there can freeze the board.", cause(node)?),
        remedy: match plan.at(span).filter(|_| !node.lacks_sync()) {
            Some(need) => plan.fix_in_words(need, None),
            None => pools::repair(node, plan),
        },
    })
}

fn unreserved_map(map: Span, plan: &Plan) -> Finding {
    let is_unproven = |node: &Reserved| {
        !node.reusable && node.standing == Standing::Unknown && map.lies_in(&node.spans)
    };
    let (severity, verb, evidence) = match plan
        .system
        .layout()
        .reserved_at(map)
        .find(|it| is_unproven(it))
    {
        Some(node) => (
            Severity::Warning,
            "may lie",
            format!(
                "Its node, {}, lacks no-map. Nothing that this user can read shows that the kernel \
                 reserved it at boot.",
                node.name
            ),
        ),
        None => (
            Severity::Error,
            "lies",
            "No reserved node keeps Linux out of it, and UIO maps whatever the tree says. A write \
             there can freeze the board."
                .to_owned(),
        ),
    };
    Finding {
        id: Id::RangeInSystemRam,
        severity,
        summary: format!("the UIO map at {map} {verb} in RAM that Linux uses"),
        evidence,
        remedy: plan.at(map).map(|need| plan.fix_in_words(need, None)).unwrap_or_default(),
    }
}
