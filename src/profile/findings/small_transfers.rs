//! `small-transfers`: many calls that each move so little that they are mostly overhead.

use std::collections::BTreeMap;

use super::saving::{LONGEST_OVERHEAD_NS, Saving};
use crate::platform::Platform;
use crate::profile::observed::{CallKind, CallTotal, Observed, Site};
use crate::profile::timeline::Timeline;
use crate::report::{Finding, Id, Severity};
use crate::units::{KIB, nanoseconds, size};

/// A few calls that were interrupted could pass for a pattern.
const FEWEST_CALLS: u64 = 100;
const LARGEST: u64 = 64 * KIB;
/// Below this, bytes take no time to speak of, unless the memory is known to be uncached.
const TINY: u64 = KIB;

// Slow rates for the bytes themselves, so that they are never taken for overhead.
const UNCACHED_BYTES_PER_S: f64 = 30e6;
const CACHED_BYTES_PER_S: f64 = 1e9;

/// The small calls of one place.
struct Calls<'a> {
    site: &'a Site,
    count: u64,
    bytes: u64,
    /// Without their waiting for anything else.
    ns: u64,
    overhead_ns: u64,
}

/// One finding for OpenCL's calls, and one for system calls on a device.
pub fn findings(observed: &Observed, timeline: &Timeline) -> Vec<Finding> {
    let mut own_shares = BTreeMap::new();
    let (mut of_opencl, mut of_system) = (Vec::new(), Vec::new());
    for site in observed.sites.iter().filter(|site| site.count >= Some(FEWEST_CALLS)) {
        match observed.mapping_of(site) {
            Some(device) if device.is_unmapped => {
                of_system.extend(Calls::of(site, site.busy_ns(), observed.is_slow(site), true));
            }
            Some(_) => {}
            None => {
                let share =
                    own_shares.entry(&site.access).or_insert_with(|| own_share(site, observed));
                let (ns, platform) =
                    ((site.wall_ns as f64 * *share) as u64, observed.machine.platform());
                let is_uncached = platform == Platform::AlteraSoc;
                of_opencl.extend(Calls::of(site, ns, is_uncached, platform.is_soc()));
            }
        }
    }
    [of_opencl, of_system].iter().filter_map(|calls| finding(calls, observed, timeline)).collect()
}

/// The share of an OpenCL call's time in which it waited for no other command. 0 if that is unknown.
fn own_share(site: &Site, observed: &Observed) -> f64 {
    let is_its = |call: &CallTotal| {
        call.name == site.access && matches!(call.kind, CallKind::Write | CallKind::Read)
    };
    let small = Vec::from_iter(observed.commands_of(is_its).filter(|it| it.bytes < LARGEST));
    let may_wait = observed.total(&[CallKind::Kernel], |call| call.count) > 0;
    match observed.calls.iter().find(|call| is_its(call)) {
        Some(_) if !small.is_empty() => 1.0 - observed.waiting_share(small.into_iter()),
        Some(call) if call.is_creation() || !may_wait => 1.0,
        _ => 0.0,
    }
}

impl<'a> Calls<'a> {
    /// `None` unless they are mostly overhead.
    fn of(site: &'a Site, ns: u64, is_uncached: bool, may_be_uncached: bool) -> Option<Self> {
        let (count, bytes) = (site.count?.saturating_sub(site.failed), site.bytes?);
        let mean_bytes = bytes.checked_div(count).filter(|mean| (1..LARGEST).contains(mean))?;
        let is_tiny = mean_bytes < TINY;
        let is_slow = is_uncached || may_be_uncached && !is_tiny;
        let rate = if is_slow { UNCACHED_BYTES_PER_S } else { CACHED_BYTES_PER_S };
        let moving_ns = if is_tiny && !is_slow { 0 } else { (bytes as f64 * 1e9 / rate) as u64 };
        let overhead_ns = ns.saturating_sub(moving_ns);
        let is_overhead = overhead_ns > ns / 2 && (is_tiny || ns / count <= LONGEST_OVERHEAD_NS);
        is_overhead.then_some(Self { site, count, bytes, ns, overhead_ns })
    }
}

fn finding(calls: &[Calls], observed: &Observed, timeline: &Timeline) -> Option<Finding> {
    let worst = calls.iter().max_by_key(|it| it.overhead_ns)?;
    let total = |field: fn(&Calls) -> u64| calls.iter().map(field).fold(0, u64::saturating_add);
    let saving = Saving::of_run(total(|it| it.overhead_ns), observed, timeline);
    let Calls { site, count, bytes, ns, .. } = *worst;
    let device = observed.mapping_of(site).map(|it| format!(" on {}", it.path));
    let mut evidence = format!(
        "{} calls {}{} {count} times, for {} each. A call takes {}, which is mostly overhead.",
        site.location(),
        site.access,
        device.unwrap_or_default(),
        size(bytes / count),
        nanoseconds((ns / count) as f64),
    );
    if calls.len() > 1 {
        evidence += &format!(" Other places make {} more.", total(|it| it.count) - count);
    }
    saving.is_worthwhile().then(|| Finding {
        id: Id::SmallTransfers,
        severity: Severity::Warning,
        summary: format!("transfers are too small; joining them could {}", saving.words()),
        evidence,
        remedy: remedy(site, observed),
    })
}

fn remedy(site: &Site, observed: &Observed) -> String {
    let join = "Join them into fewer, larger calls.";
    match site.access.as_str() {
        _ if site.mapping.is_some() => {
            format!("{join} If the driver allows it, map the device once with mmap instead.")
        }
        // Altera's runtime is OpenCL 1.0, which has no such call.
        call @ ("clEnqueueWriteBuffer" | "clEnqueueReadBuffer")
            if observed.machine.platform() != Platform::AlteraSoc =>
        {
            format!("{join} For rows with gaps between them, one {call}Rect moves them all.")
        }
        _ => format!("{join} Gather the pieces in ordinary memory first."),
    }
}
