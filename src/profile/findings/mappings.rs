//! `uncached-mapping` and `write-combined-mapping`: the time that a program waits for device memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::saving::{Saving, WORTHWHILE_SHARE};
use super::transfer_fix::uncached_buffer_fix;
use crate::copy::MappingType;
use crate::memory::{Driver, Memory, MemoryKind};
use crate::platform::Platform;
use crate::profile::observed::{CallKind, CallTotal, DeviceMapping, Observed, Site};
use crate::profile::timeline::Timeline;
use crate::report::{Finding, Id, Severity, fix, sentence};
use crate::units::{KIB, nanoseconds, size};

/// Less than this, in all, is copied in a few milliseconds even when uncached.
const FEWEST_MAPPED_BYTES: u64 = 64 * KIB;

/// One finding for each device, the costliest first.
pub fn findings(observed: &Observed, timeline: &Timeline) -> Vec<Finding> {
    let mut by_device = BTreeMap::<_, (&DeviceMapping, Vec<&Site>)>::new();
    for site in &observed.sites {
        let Some(mapping) = observed.mapping_of(site) else { continue };
        let may_be_slow = mapping.likely_type.is_none()
            && !site.is_call()
            && !site.is_write
            && !site.is_polling
            && !mapping.is_likely_registers(&observed.machine);
        if observed.is_slow(site) || may_be_slow {
            by_device
                .entry((&mapping.path, may_be_slow, mapping.is_unmapped))
                .or_insert((mapping, Vec::new()))
                .1
                .push(site);
        }
    }
    let mut devices = Vec::from_iter(by_device.into_values());
    devices.retain(|(_, sites)| observed.share_of_run(busy_ns(sites)) >= WORTHWHILE_SHARE);
    devices.sort_by_key(|(_, sites)| Reverse(busy_ns(sites)));
    let own = devices.iter().map(|(mapping, sites)| of_device(mapping, sites, observed));
    of_alteras_maps(observed, timeline).into_iter().chain(own).collect()
}

fn busy_ns(sites: &[&Site]) -> u64 {
    sites.iter().map(|it| it.busy_ns()).fold(0, u64::saturating_add)
}

/// For a trace that shows OpenCL's maps, but not the driver's mapping under them.
fn of_alteras_maps(observed: &Observed, timeline: &Timeline) -> Option<Finding> {
    let saving = Saving::of_run(observed.own_ns().unwrap_or(u64::MAX), observed, timeline);
    let maps = |field: fn(&CallTotal) -> u64| observed.total(&[CallKind::Map], field);
    let bytes = maps(|call| call.bytes);
    // With two banks a map may be a copy on the heap, which `slow-transfer` times.
    let is_uncached = observed.machine.platform() == Platform::AlteraSoc
        && !observed.machine.has_two_banks()
        && maps(|call| call.boosted) == 0
        && !observed.mappings.iter().any(|it| it.driver == Some(Driver::Altera));
    (is_uncached && bytes >= FEWEST_MAPPED_BYTES).then(|| Finding {
        id: Id::UncachedMapping,
        severity: saving.severity(),
        summary: format!(
            "mapped buffers are not cached (inferred); a fix could {}",
            saving.words()
        ),
        evidence: format!(
            "The program mapped {}. Altera's driver turns the cache off for its buffers, and \
             each access counts as the program's own time.",
            size(bytes)
        ),
        remedy: uncached_buffer_fix(observed),
    })
}

/// `sites` has the costliest first.
fn of_device(mapping: &DeviceMapping, sites: &[&Site], observed: &Observed) -> Finding {
    let (id, state, effect) = match mapping.likely_type {
        Some(MappingType::StronglyOrdered) => {
            (Id::UncachedMapping, "is not cached", "The CPU waits for every access")
        }
        Some(_) => {
            (Id::WriteCombinedMapping, "is not cached for reads", "The CPU waits for every read")
        }
        None => (
            Id::UncachedMapping,
            "may not be cached",
            "Such a driver often turns the cache off, but the program made no copy whose rate would show that",
        ),
    };
    let reason = match mapping.source {
        _ if mapping.is_type_measured => {
            ": its copies run far slower than those of ordinary memory"
        }
        _ if mapping.is_unmapped => ", since the driver copies from an uncached mapping of its own",
        _ if mapping.driver == Some(Driver::Xrt) => {
            ", since XRT's buffers are write-combined by default"
        }
        MemoryKind::Uio => ", since UIO turns the cache off",
        MemoryKind::DevMem if mapping.is_behind_bridge => {
            ", since it lies behind a bridge to the FPGA"
        }
        MemoryKind::DevMem if mapping.is_outside_ram => ", since it lies outside Linux's RAM",
        _ if mapping.o_sync && mapping.likely_type.is_some() => {
            ", since the device was opened with O_SYNC"
        }
        _ => "",
    };
    let (ns, path) = (busy_ns(sites), &mapping.path);
    Finding {
        id,
        severity: if mapping.likely_type.is_some() && !sites.iter().all(|it| it.is_mostly_boosted())
        {
            Severity::Warning
        } else {
            Severity::Info
        },
        summary: format!(
            "{path} {state} (inferred), and took {} ({:.0}% of the run)",
            nanoseconds(ns as f64),
            100.0 * observed.share_of_run(ns)
        ),
        evidence: format!("{effect}{reason}."),
        remedy: remedy(mapping, sites, observed),
    }
}

fn remedy(mapping: &DeviceMapping, sites: &[&Site], observed: &Observed) -> String {
    let is_notable = |site: &&&Site| observed.share_of_run(site.busy_ns()) >= WORTHWHILE_SHARE;
    let in_place = sites.iter().filter(is_notable).find(|it| !it.is_call()).map(|site| {
        let (does, fix) = match site.is_write {
            true => ("writes", "build the data in ordinary memory, and copy it over in one piece"),
            false => {
                ("reads", "copy the data to ordinary memory in one piece, and work on the copy")
            }
        };
        format!("{} {does} it in place, which boost cannot help: {fix}.", site.location())
    });
    // Wider stores gain little: only another mapping makes writes faster.
    let would_gain = |site: &Site| {
        site.is_call() && site.passed_on.is_none() && (!site.is_write || mapping.can_be_remapped)
    };
    let boostable = Vec::from_iter(sites.iter().copied().filter(|it| would_gain(it)));
    let is_worth_boosting = !observed.is_boosted
        && mapping.driver != Some(Driver::Altera)
        && observed.share_of_run(busy_ns(&boostable)) >= WORTHWHILE_SHARE;
    let boost = is_worth_boosting.then(|| {
        format!(
            "  {}\nThat times other ways to make the {}, and keeps the fastest.",
            observed.boost_command(),
            boostable[0].access
        )
    });
    let memory = Memory {
        kind: mapping.source,
        outside_ram: mapping.is_outside_ram,
        bridge: mapping.is_behind_bridge.then(String::new),
        ..Memory::default()
    };
    let chip = observed.machine.chip();
    let for_good = match mapping.driver {
        Some(Driver::Altera) => uncached_buffer_fix(observed),
        _ if mapping.is_unmapped => fix::for_unmapped(mapping.source).to_owned(),
        Some(driver) => fix::for_driver(driver).to_owned(),
        None => sentence(&fix::for_mapping(&memory, chip)),
    };
    let has_first = boost.is_some() || in_place.is_some();
    let for_good =
        if has_first { format!("There is also a fix for the cause. {for_good}") } else { for_good };
    Vec::from_iter(boost.into_iter().chain(in_place).chain([for_good])).join("\n")
}
