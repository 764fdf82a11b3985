//! What is wrong with the configured regions, by the same checks that guard their mapping.

use std::io::ErrorKind;

use super::plan::{Need, Plan, Subject, may_hold_tree};
use super::{absent, fpga, pools, reservations};
use crate::config::{Config, Region};
use crate::memory::region::{self, Purpose, Refusal};
use crate::report::{Finding, Id, Severity, sentence};
use crate::system::{Doubt, NodeKind, Span, System};

/// One finding a region at most: its mappings share their faults.
pub fn problems(plan: &Plan, regions: &[&Region], purpose: Purpose) -> Vec<Finding> {
    let problem = |region: &&Region| {
        refusals(region, purpose, plan.system).find_map(|refusal| explain(&refusal, region, plan))
    };
    regions.iter().filter_map(problem).collect()
}

/// The nodes and UIO maps in Linux's RAM whose fix comes with a region's finding.
pub fn fixed_with_regions(plan: &Plan, config: &Config) -> Vec<Span> {
    let fixed = |region: &Region| match refusals(region, Purpose::Benchmark, plan.system).next()? {
        Refusal::InSystemRam { span, .. } | Refusal::NotNoMap { span, .. } => {
            need_of(region, span, plan).filter(|it| !matches!(it.subject, Subject::Region(_)))?.now
        }
        _ => None,
    };
    config.regions.iter().filter_map(fixed).collect()
}

fn need_of<'a>(region: &Region, span: Span, plan: &'a Plan) -> Option<&'a Need<'a>> {
    if is_dev_mem(region, plan.system) { plan.of_region(region) } else { plan.at(span) }
}

fn is_dev_mem(region: &Region, system: &System) -> bool {
    system.node(&region.path).kind == NodeKind::DevMem
}

fn refusals(
    region: &Region,
    purpose: Purpose,
    system: &System,
) -> impl Iterator<Item = Refusal> + use<> {
    region::describe(region, purpose, system).into_iter().filter_map(|it| Some(it.1.err()?.refusal))
}

pub fn busy(system: &System, config: &Config) -> Vec<Finding> {
    let busy = |region: &Region| {
        let holder = region::holder(region, system)?;
        Some(Finding {
            id: Id::DeviceBusy,
            severity: Severity::Warning,
            summary: format!("region {:?} is in use, so benchmarks skip it", region.name),
            evidence: format!("{holder} locks or maps it, in {:?}.", region.path),
            remedy: format!("Wait for {holder} to end, or give benchmarks a range of their own."),
        })
    };
    config.regions.iter().filter_map(busy).collect()
}

/// Doctor maps nothing, so it cannot search for the live device tree as a run does.
pub fn where_the_tree_may_lie(plan: &Plan, config: &Config) -> Vec<Finding> {
    let at_the_top = |region: &Region| {
        let top = may_hold_tree(region, plan.system)?;
        Some(Finding {
            id: Id::RegionUnchecked,
            severity: Severity::Warning,
            summary: format!(
                "region {:?} may hold the device tree that Linux is using",
                region.name
            ),
            evidence: format!(
                "Boot loaders leave the tree near the top of the DDR, in {top}, even if mem= cuts that off. \
                 socmem searches for it before it writes there, but your design and your programs do not."
            ),
            remedy: plan.fix_in_words(plan.of_region(region)?, Some(region)),
        })
    };
    config.regions.iter().filter(|it| is_dev_mem(it, plan.system)).filter_map(at_the_top).collect()
}

fn explain(refusal: &Refusal, region: &Region, plan: &Plan) -> Option<Finding> {
    let system = plan.system;
    let finding = |id: Id, severity, what: &str, (evidence, remedy)| {
        let summary = format!("region {:?} {what}", region.name);
        Some(Finding { id, severity, summary, evidence, remedy })
    };
    let unusable = |severity, text| finding(Id::RegionUnusable, severity, "cannot be used", text);
    let (cause, fix) = cause_and_fix(refusal);
    let is_dev_mem = is_dev_mem(region, system);
    let planned = |span: Span| {
        let need = need_of(region, span, plan);
        let pool = system.layout().reserved_at(span).find(|it| it.lacks_sync() && !is_dev_mem);
        let words = need.map(|need| plan.fix_in_words(need, Some(region).filter(|_| is_dev_mem)));
        let words = words.filter(|_| region.bridge.is_none());
        words.or_else(|| Some(pools::repair(pool?, plan))).unwrap_or_else(|| fix.clone())
    };
    match refusal {
        Refusal::InSystemRam { span, ram } => finding(
            Id::RangeInSystemRam,
            Severity::Error,
            "is in the kernel's RAM, so socmem will not map it",
            (in_ram(*span, *ram, system), planned(*span)),
        ),
        Refusal::NotNoMap { span, .. } => finding(
            Id::RangeNotNoMap,
            Severity::Error,
            "is reserved without no-map in the device tree, so socmem will not map it",
            (cause, planned(*span)),
        ),
        Refusal::Owned { span, .. } => finding(
            Id::RangeInUse,
            Severity::Error,
            "overlaps memory that a driver or firmware owns, so socmem will not map it",
            (cause, planned(*span)),
        ),
        Refusal::UioOwned { .. } => finding(
            Id::RangeInUse,
            Severity::Error,
            "overlaps memory that a driver or firmware owns, so it cannot be scratch",
            (cause, fix),
        ),
        Refusal::BehindBridge { bridge, .. } | Refusal::OtherChipsBridge { bridge, .. } => {
            let line = format!("  bridge = {bridge:?}");
            let remedy = format!("If your design has memory there, the region needs:\n{line}");
            unusable(Severity::Error, (cause, remedy))
        }
        Refusal::NotInDdr { span, .. } | Refusal::NotSetAside(span) => {
            unusable(Severity::Error, (cause, planned(*span)))
        }
        Refusal::BridgeDisabled { bridge, state } => {
            Some(fpga::bridge_disabled(region, bridge, state, system))
        }
        // Each has a finding on the whole machine.
        Refusal::FpgaNotConfigured(_) => None,
        _ if absent::has_failed(region, system) => None,
        Refusal::SyncWouldCrash(_) if !pools::without_sync(plan).is_empty() => None,
        Refusal::SyncWouldCrash(_) | Refusal::NeverCached => {
            finding(Id::RegionUnusable, Severity::Warning, "has no cached mapping", (cause, fix))
        }
        Refusal::BridgeUnknown(_) | Refusal::FpgaUnknown => {
            finding(Id::RegionUnchecked, Severity::Warning, "may be unreachable", (cause, fix))
        }
        Refusal::InDoubt { doubt: Doubt::Overlap(..) | Doubt::SomeNodeIgnored, .. } => {
            unusable(Severity::Error, (cause, fix))
        }
        Refusal::InDoubt { .. } | Refusal::Unchecked(_) => finding(
            Id::RegionUnchecked,
            Severity::Info,
            "could not be checked in full, and is not mapped until it can be",
            (cause, fix),
        ),
        Refusal::Open { cause: error, .. } if error.kind() == ErrorKind::PermissionDenied => {
            finding(Id::RegionUnusable, Severity::Info, "is closed to this user", (cause, fix))
        }
        Refusal::Open { cause: error, .. } => {
            let is_absent = error.kind() == ErrorKind::NotFound;
            let nodes = is_absent.then(|| new_dma_buffer(region, plan)).flatten();
            unusable(Severity::Warning, (cause, nodes.unwrap_or(fix)))
        }
        _ => unusable(Severity::Error, (cause, fix)),
    }
}

/// Every refusal reads "cause; fix".
fn cause_and_fix(refusal: &Refusal) -> (String, String) {
    let text = refusal.to_string();
    let (cause, fix) = text.rsplit_once("; ").unwrap_or((&text, ""));
    (sentence(cause), sentence(fix))
}

fn in_ram(span: Span, ram: Span, system: &System) -> String {
    let source = match system.layout().system_ram().is_empty() {
        true => "by the device tree and the command line; /proc/iomem is unknown",
        false => "in /proc/iomem",
    };
    let causes = system.layout().reserved_at(span).filter_map(reservations::cause);
    let causes: String = causes.map(|cause| cause + " ").collect();
    format!(
        "{span} overlaps System RAM, {ram} {source}. {causes}A write there can freeze the board."
    )
}

/// `None` if the tree has a node for it already, or it is no device.
fn new_dma_buffer(region: &Region, plan: &Plan) -> Option<String> {
    let name = absent::unmade_buffer(region, plan.system)?;
    let buffer = plan.new_buffers.iter().find(|it| it.name == name)?;
    let driver = match plan.system.has_dma_buffer_driver() {
        true => "u-dma-buf is loaded, but nothing tells it to make that device.",
        false => "That device needs u-dma-buf (modprobe u-dma-buf), told to make it.",
    };
    Some(format!("{driver} {}", pools::new_dma_buffer(buffer, plan)))
}
