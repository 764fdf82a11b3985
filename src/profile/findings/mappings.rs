//! `uncached-mapping` and `write-combined-mapping`: memory that a traced program uses in place.
//!
//! A trace cannot see loads and stores, so all that a fix could save is the program's own time.

use super::saving::Saving;
use super::slow_transfer::uncached_buffer_fix;
use crate::bench::record::MemoryKind;
use crate::copy::MappingType;
use crate::installed::{FIXES_MANUAL, manual};
use crate::memory::Memory;
use crate::platform::Platform;
use crate::profile::observed::{CallKind, CallTotal, DeviceMapping, Observed};
use crate::profile::timeline::Timeline;
use crate::report::{Finding, Id, Severity, fix, sentence};
use crate::units::{KIB, size};

/// Less than this, in all, is copied in a few milliseconds even when uncached.
const FEWEST_MAPPED_BYTES: u64 = 64 * KIB;

const BURSTS: &str =
    "Work in ordinary memory, and move the data with socmem_copy_to and socmem_copy_from.";

pub fn findings(observed: &Observed, timeline: &Timeline) -> Vec<Finding> {
    let saving = Saving::of_run(observed.own_ns().unwrap_or(u64::MAX), observed, timeline);
    let of_type = |likely_type| {
        let needs_fix = |it: &&DeviceMapping| {
            it.likely_type == Some(likely_type) && !it.is_likely_registers(&observed.machine)
        };
        let mappings = Vec::from_iter(observed.mappings.iter().filter(needs_fix));
        let largest = mappings.iter().max_by_key(|mapping| mapping.bytes)?;
        Some(of_mapping(largest, mappings.len() - 1, observed, &saving))
    };
    let own = [MappingType::StronglyOrdered, MappingType::WriteCombined].map(of_type);
    of_vendor_maps(observed, &saving).into_iter().chain(own.into_iter().flatten()).collect()
}

fn of_vendor_maps(observed: &Observed, saving: &Saving) -> Option<Finding> {
    let maps = |field: fn(&CallTotal) -> u64| observed.total(&[CallKind::Map], field);
    let bytes = maps(|call| call.bytes);
    // With two banks a map may be a copy on the heap, which `slow-transfer` times.
    let is_uncached = observed.machine.platform() == Platform::AlteraSoc
        && !observed.machine.has_two_banks()
        && maps(|call| call.boosted) == 0;
    (is_uncached && bytes >= FEWEST_MAPPED_BYTES).then(|| Finding {
        id: Id::UncachedMapping,
        severity: saving.severity(),
        summary: format!(
            "mapped buffers are not cached (inferred); a cure could {}",
            saving.words()
        ),
        evidence: format!(
            "The program mapped {}. The vendor's driver turns the cache off for its buffers, and \
             each access counts as the program's own time.",
            size(bytes)
        ),
        remedy: uncached_buffer_fix(observed),
    })
}

fn of_mapping(
    mapping: &DeviceMapping,
    more: usize,
    observed: &Observed,
    saving: &Saving,
) -> Finding {
    let is_uncached = mapping.likely_type == Some(MappingType::StronglyOrdered);
    let (id, state, effect) = match is_uncached {
        true => (Id::UncachedMapping, "not cached", "The CPU waits for every access."),
        false => {
            (Id::WriteCombinedMapping, "write-combined", "Writes are fast, but each read waits.")
        }
    };
    let reason = match mapping.source {
        MemoryKind::Uio => ", and UIO turns the cache off",
        MemoryKind::DevMem if mapping.is_behind_bridge => ", behind a bridge to the FPGA",
        MemoryKind::DevMem if mapping.is_outside_ram => ", outside Linux's RAM",
        _ if mapping.o_sync => ", opened with O_SYNC",
        _ => "",
    };
    let memory = Memory {
        kind: mapping.source,
        outside_ram: mapping.is_outside_ram,
        bridge: mapping.is_behind_bridge.then(String::new),
        ..Memory::default()
    };
    let further = sentence(&fix::for_mapping(&memory, observed.machine.chip()));
    let DeviceMapping { path, offset, bytes, .. } = mapping;
    let others = if more == 0 {
        String::new()
    } else {
        format!(" The same holds for {more} more of its mappings.")
    };
    Finding {
        id,
        severity: if is_uncached { saving.severity() } else { Severity::Info },
        summary: format!("{path} is {state} (inferred); a cure could {}", saving.words()),
        evidence: format!(
            "The program maps {} at {offset:#x}{reason}. {effect}{others}",
            size(*bytes)
        ),
        remedy: format!(
            "{BURSTS} {further} See {}.",
            manual(FIXES_MANUAL, observed.machine.chip())
        ),
    }
}
