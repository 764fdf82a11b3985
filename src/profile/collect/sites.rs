//! The places that use device memory: by their calls, by the samples, and by a fault.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use nix::libc::SIGBUS;

use super::mappings::{Mappings, Rates};
use super::places::Places;
use crate::preload::capture::{self, Capture, Frames, Mending, PassedOn, SiteCounters};
use crate::profile::code::{self, Place};
use crate::profile::observed::{Fault, HostCall, Observed, Site};
use crate::report::list;
use crate::units::KIB;

/// A shorter system call shows its own cost rather than the memory's rate.
const LEAST_RATED_SYSTEM_CALL: u64 = 64 * KIB;

pub fn add(capture: &Capture, mappings: &mut Mappings, observed: &mut Observed) {
    let mut places = Places::of(capture);
    let mut found = Vec::new();
    for (number, key, counters) in capture.sites.entries() {
        found.push((Some(number), of_calls(key, counters, mappings, &mut places)));
    }
    for (_, snapshot, counters) in capture.samples.entries() {
        let (varying, count) = (counters.varying.load(Relaxed), counters.count.load(Relaxed));
        let Some(access) = code::sampled_access(snapshot, varying, count) else { continue };
        let site = of_instruction(
            &snapshot.frames,
            (access.mapping, access.is_store, access.distance),
            mappings,
            &mut places,
        );
        found.push((
            None,
            Site { wall_ns: counters.ns.load(Relaxed), is_polling: access.is_polling, ..site },
        ));
    }
    add_mended(capture, &mut found, mappings, &mut places);
    for (_, site) in &found {
        if let Some(mapping) = site.mapping.and_then(|it| mappings.all.get_mut(it as usize)) {
            mapping.listed.wall_ns += site.wall_ns;
        }
    }
    let indices;
    (observed.sites, indices) = merged(found);
    let host_call = |capture::HostCall { site, thread, bytes, start_ns, end_ns }| {
        Some(HostCall { site: *indices.get(&site)?, thread, bytes, start_ns, end_ns })
    };
    observed.host_calls = capture.host_calls.kept().filter_map(host_call).collect();
    // Its own handler may have ended it, and so may the shell whose child it was.
    let has_failed =
        observed.program.as_ref().is_some_and(|it| it.signal == Some(SIGBUS) || it.exit != 0);
    let fatal = capture.faults.kept().find(|it| it.is_fatal != 0);
    let fault = fatal.or_else(|| capture.faults.kept().last().filter(|_| has_failed));
    observed.fault = fault.map(|it| of_fault(&it, capture, mappings, &mut places));
    let unreadable = places.symbols.unreadable();
    if !unreadable.is_empty() {
        observed.notes.push(format!("Places may lack a name or a line in {}: the file has changed, or its debug information is damaged.", list(&unreadable)));
    }
}

fn of_calls(
    key: &capture::Site,
    counters: &SiteCounters,
    mappings: &mut Mappings,
    places: &mut Places,
) -> Site {
    let count = counters.tallies.iter().map(|it| it.count.load(Relaxed)).sum::<u64>();
    let bytes = counters.tallies.iter().map(|it| it.bytes.load(Relaxed)).sum::<u64>();
    let failed = counters.failed.load(Relaxed);
    let mut site = Site {
        boosted: counters.boosted.load(Relaxed),
        place: places.find(&key.frames, 0).0,
        mapping: mappings.index(key.read).or(mappings.index(key.written)),
        access: key.name.text(),
        is_write: key.read == 0 && key.written != 0,
        count: Some(count),
        bytes: Some(bytes),
        wall_ns: counters.wall_ns.load(Relaxed),
        waiting_ns: counters.waiting_ns.load(Relaxed),
        failed,
        error: (failed > 0).then(|| counters.last_error.load(Relaxed)),
        ..Site::default()
    };
    // What its calls take by the program's own way, where the layer has timed that beside its own.
    let own_cost =
        counters.alone_ns.load(Relaxed) as f64 / counters.compared_bytes.load(Relaxed) as f64;
    let own_cost = Some(own_cost).filter(|it| it.is_normal());
    let why = counters.passed_on.load(Relaxed);
    if site.is_mostly_boosted() {
        site.saved_ns =
            own_cost.map(|cost| ((cost * bytes as f64) as u64).saturating_sub(site.busy_ns()));
    }
    // A trial of the program's own way is no reason, while another way wins.
    let is_trial = site.is_mostly_boosted()
        && [PassedOn::NoSlower as u32, PassedOn::TooFew as u32].contains(&why);
    site.passed_on =
        PassedOn::words(why).filter(|_| !is_trial && site.boosted < count).map(String::from);
    let rate = |rates: &mut Rates| {
        // A copy from one mapping to another does not tell which of them is slow.
        if key.read != 0 && key.written != 0 {
            return;
        }
        rates.calls += count;
        let own_bytes_per_s = own_cost.map_or(0, |cost| (1e9 / cost) as u64);
        if site.access.starts_with("mem") {
            let best = own_bytes_per_s.max(counters.best_bytes_per_s.load(Relaxed));
            rates.best_copy_bytes_per_s = rates.best_copy_bytes_per_s.max(best);
        } else if bytes / count.max(1) >= LEAST_RATED_SYSTEM_CALL {
            let seen = (bytes as f64 * 1e9 / site.busy_ns().max(1) as f64) as u64;
            let best = if site.boosted > 0 { own_bytes_per_s } else { seen };
            rates.best_system_call_bytes_per_s = rates.best_system_call_bytes_per_s.max(best);
        }
    };
    if let Some(mapping) = mappings.numbered(key.read) {
        mapping.listed.read_bytes += bytes;
        rate(&mut mapping.reads);
    }
    if let Some(mapping) = mappings.numbered(key.written) {
        mapping.listed.written_bytes += bytes;
        rate(&mut mapping.writes);
    }
    site
}

/// Faults inside a call belong to that call, whose time has them already.
fn add_mended(
    capture: &Capture,
    found: &mut Vec<(Option<u32>, Site)>,
    mappings: &Mappings,
    places: &mut Places,
) {
    for (_, key, counters) in capture.mended.entries() {
        let mended = counters.count.load(Relaxed);
        let ns = counters.in_handler_ns.load(Relaxed) + mended * capture.fault_ns.load(Relaxed);
        let call = key.site.checked_sub(1);
        match found.iter_mut().find(|it| call.is_some() && it.0 == call) {
            Some((_, site)) => {
                site.mended += mended;
                site.mending_ns += ns;
                site.wall_ns = site.wall_ns.max(site.mending_ns);
            }
            None => {
                let access = (key.mapping, key.is_store != 0, 0);
                let site = of_instruction(&key.frames, access, mappings, places);
                found.push((None, Site { mended, mending_ns: ns, wall_ns: ns, ..site }));
            }
        }
    }
}

fn of_instruction(
    frames: &Frames,
    (mapping, is_write, shift): (u32, bool, i64),
    mappings: &Mappings,
    places: &mut Places,
) -> Site {
    let (place, inside) = places.find(frames, shift);
    let access = if is_write { "store" } else { "load" }.to_owned();
    Site { place, inside, mapping: mappings.index(mapping), access, is_write, ..Site::default() }
}

fn of_fault(
    fault: &capture::Fault,
    capture: &Capture,
    mappings: &Mappings,
    places: &mut Places,
) -> Fault {
    let instruction = code::faulting_instruction(&fault.snapshot);
    let is_store = instruction.as_ref().is_some_and(|it| it.is_store);
    let mut site = of_instruction(
        &fault.snapshot.frames,
        (fault.mapping.mapping, is_store, 0),
        mappings,
        places,
    );
    if let Some(call) = fault.site.checked_sub(1).map(|number| capture.sites.key(number)) {
        (site.place, site.inside) = (places.find(&call.frames, 0).0, Some(call.name.text()));
    }
    Fault {
        site,
        offset: fault.address.wrapping_sub(fault.mapping.start),
        is_unaligned: fault.is_unaligned != 0,
        access_bytes: instruction.as_ref().and_then(|it| it.bytes),
        instruction: instruction.map(|it| it.text),
        mending: Mending::numbered(fault.mending),
    }
}

/// Joins those of one line, or of one function where there are no lines, and puts the costliest first.
/// Also gives the index that each number in the capture has got.
fn merged(mut found: Vec<(Option<u32>, Site)>) -> (Vec<Site>, HashMap<u32, u32>) {
    found.retain(|(_, site)| site.count != Some(0));
    found.sort_by_key(|(_, site)| Reverse(site.wall_ns));
    let (mut sites, mut known) = (Vec::<(Site, Vec<u32>)>::new(), HashMap::new());
    for (number, site) in found {
        let address = if site.place.function.is_some() { 0 } else { site.place.address };
        let key = (
            Place { address, ..site.place.clone() },
            site.mapping,
            site.access.clone(),
            site.is_write,
        );
        let index = *known.entry(key).or_insert(sites.len());
        match sites.get_mut(index) {
            Some((sum, _)) => add_to(sum, &site),
            None => sites.push((site, Vec::new())),
        }
        sites[index].1.extend(number);
    }
    sites.sort_by_key(|(site, _)| Reverse(site.wall_ns));
    let indices = sites
        .iter()
        .zip(0..)
        .flat_map(|((_, numbers), index)| numbers.iter().map(move |&it| (it, index)));
    let indices = indices.collect();
    (sites.into_iter().map(|it| it.0).collect(), indices)
}

fn add_to(sum: &mut Site, more: &Site) {
    sum.count = sum.count.zip(more.count).map(|(a, b)| a + b);
    sum.bytes = sum.bytes.zip(more.bytes).map(|(a, b)| a + b);
    sum.wall_ns += more.wall_ns;
    sum.waiting_ns += more.waiting_ns;
    sum.boosted += more.boosted;
    sum.saved_ns = [sum.saved_ns, more.saved_ns].into_iter().flatten().reduce(|a, b| a + b);
    sum.passed_on = sum.passed_on.take().or(more.passed_on.clone());
    sum.mended += more.mended;
    sum.mending_ns += more.mending_ns;
    sum.failed += more.failed;
    sum.error = sum.error.or(more.error);
}
