//! `slow-transfer`: transfers run far under what the memory or the link allows.

use super::saving::{LONGEST_OVERHEAD_NS, Saving};
use super::transfer_fix::{self, Slow, Way};
use crate::platform::Platform;
use crate::profile::observed::{CallKind, CallTotal, Command, Observed};
use crate::profile::timeline::Timeline;
use crate::report::{Finding, Id, Severity};
use crate::units::{KIB, MIB, nanoseconds, rate, size};

/// Published copies through a Cyclone V's uncached mapping reach 112 MB/s at most, and
/// write-combined writes over 700. No link is this slow either.
const SLOW_ANYWHERE: f64 = 200e6;

/// Pinned memory reaches about three quarters of a link's rate.
const SLOW_SHARE_OF_LINK: f64 = 0.5;

/// A smaller transfer's time is all latency, however long it is.
const SMALLEST_EVER_JUDGED: u64 = KIB;
/// Altera's SoC runtime times only the CPU's copy, so far less of an event is overhead.
const LONGEST_OVERHEAD_OF_A_COPY_NS: u64 = 50_000;

#[derive(Clone, Copy, Default)]
struct Transfers {
    count: u64,
    bytes: u64,
    ns: u64,
}

impl Transfers {
    /// Those of the chosen calls whose time shows a rate: from `smallest` bytes, or from a smaller size
    /// if they usually last longer than any overhead.
    fn judged(
        observed: &Observed,
        chosen: impl Fn(&CallTotal) -> bool + Copy,
        (smallest, overhead_ns): (u64, u64),
    ) -> Option<Self> {
        let by_event = |it: &Command| it.event.end_ns.saturating_sub(it.event.start_ns);
        let is_middling = |it: &&Command| (SMALLEST_EVER_JUDGED..smallest).contains(&it.bytes);
        let middling = || observed.commands_of(chosen).filter(is_middling);
        let are_long =
            middling().filter(|it| by_event(it) > overhead_ns).count() > middling().count() / 2;
        let smallest = if are_long { SMALLEST_EVER_JUDGED } else { smallest };

        let (mut kept, mut has_small) = (Self::default(), false);
        for command in observed.commands_of(chosen) {
            let ns = Some(by_event(command)).filter(|&ns| ns > 0).or(command.event.call_ns);
            if command.bytes < smallest {
                has_small = true;
            } else if let Some(ns) = ns {
                kept = kept.plus(Self { count: 1, bytes: command.bytes, ns });
            }
        }
        let all = || Self {
            count: observed.sum(chosen, CallTotal::succeeded),
            bytes: observed.sum(chosen, |call| call.bytes),
            ns: observed.work_ns(chosen),
        };
        let judged = if has_small && kept.count > 0 { kept } else { all() };
        (judged.ns > 0 && judged.mean_bytes() >= smallest).then_some(judged)
    }

    fn plus(self, more: Self) -> Self {
        Self {
            count: self.count.saturating_add(more.count),
            bytes: self.bytes.saturating_add(more.bytes),
            ns: self.ns.saturating_add(more.ns),
        }
    }

    fn mean_bytes(self) -> u64 {
        self.bytes / self.count.max(1)
    }

    fn rate(self) -> f64 {
        self.bytes as f64 * 1e9 / self.ns as f64
    }
}

pub fn finding(observed: &Observed, timeline: &Timeline) -> Option<Finding> {
    let machine = &observed.machine;
    let platform = machine.platform();
    // With no events, a boosted read cannot be told from the kernel that it waited for.
    if observed.is_boosted && observed.commands.is_empty() {
        return None;
    }
    let (of, ceiling) = match platform {
        Platform::BehindLink => ("link", machine.link_bytes_per_s),
        _ => ("memory", machine.memory_bytes_per_s),
    };
    let ceiling = ceiling.filter(|&it| it > 0.0 && platform != Platform::Unknown);
    let (slow, moved): (Vec<Slow>, Vec<Transfers>) = slow_ones(observed, ceiling).unzip();
    let is_slow = |call: &CallTotal| slow.iter().any(|it| it.has(call));
    let of_kind = |kind| {
        let parts = slow.iter().zip(&moved).filter(|(it, _)| it.kind == kind);
        Some((kind, parts.map(|(_, &it)| it).reduce(Transfers::plus)?))
    };
    let kinds = Vec::from_iter(CallKind::TRANSFERS.into_iter().filter_map(of_kind));

    // No fix beats the ceiling. Writes and reads may share it in time, so the larger counts.
    let bytes_of =
        |kind| observed.sum(|call| call.kind == kind && is_slow(call), |call| call.bytes);
    let bytes = kinds.iter().map(|&(kind, _)| bytes_of(kind)).max()?;
    let ceiling_here = ceiling.filter(|_| !machine.is_emulated());
    let least_ns = ceiling_here.map_or(0, |ceiling| (bytes as f64 * 1e9 / ceiling) as u64);
    let saving_ns = observed.work_ns(is_slow).saturating_sub(least_ns);
    let saving = Saving::of_run(saving_ns, observed, timeline);

    let rates =
        kinds.iter().map(|(kind, it)| format!("{}s run at {}", kind.name(), rate(it.rate())));
    let place = if machine.is_emulated() { " under an emulator" } else { "" };
    let described = kinds.iter().map(|&(kind, it)| {
        let (plural, ns) = (if it.count == 1 { "" } else { "s" }, nanoseconds(it.ns as f64));
        let from = origin(observed, |call| call.kind == kind && is_slow(call)).unwrap_or_default();
        format!("{} {}{plural} moved {} in {ns}{from}", it.count, kind.name(), size(it.bytes))
    });
    let mut evidence = Vec::from_iter(described).join("; ") + ".";
    if let Some(ceiling) = ceiling_here {
        evidence += &format!(" The {of} allows {}.", rate(ceiling));
    }
    let is_queued = |call: &CallTotal| is_slow(call) && !call.is_creation();
    if observed.calls.iter().any(is_queued) && observed.sum(is_queued, |call| call.device_ns) == 0 {
        evidence += " These are the calls' times, with any wait for earlier commands.";
    }
    let (cause, remedy) = transfer_fix::advice(observed, &slow);
    let is_at_best = slow.iter().all(|it| it.is_at_best(observed));
    Some(Finding {
        id: Id::SlowTransfer,
        severity: if is_at_best { Severity::Info } else { saving.severity() },
        summary: format!(
            "{}{place}; a fix could {}",
            Vec::from_iter(rates).join(" and "),
            saving.words()
        ),
        evidence: format!("{evidence} {cause}"),
        remedy,
    })
}

/// Each kind and way of transfer is judged apart, so that a fast one does not hide a slow one.
fn slow_ones(observed: &Observed, ceiling: Option<f64>) -> impl Iterator<Item = (Slow, Transfers)> {
    let machine = &observed.machine;
    let platform = machine.platform();
    let limits = match platform {
        Platform::AlteraSoc => (64 * KIB, LONGEST_OVERHEAD_OF_A_COPY_NS),
        Platform::BehindLink => (MIB, 2 * LONGEST_OVERHEAD_NS),
        _ => (256 * KIB, 2 * LONGEST_OVERHEAD_NS),
    };
    // With two banks, a map copies the whole buffer. Elsewhere it may move nothing.
    let kinds = &CallKind::TRANSFERS[..if machine.has_two_banks() { 4 } else { 2 }];
    let all = kinds.iter().flat_map(|&kind| Way::ALL.map(|way| Slow { kind, way, mean_bytes: 0 }));
    all.filter_map(move |calls| {
        let transfers = Transfers::judged(observed, |call| calls.has(call), limits)?;
        let is_slow = match platform {
            // An emulator has no caches, so its rate can neither show the fault nor clear it.
            Platform::AlteraSoc if machine.is_emulated() => !calls.is_at_best(observed),
            Platform::BehindLink => {
                transfers.rate() < ceiling.map_or(SLOW_ANYWHERE, |link| SLOW_SHARE_OF_LINK * link)
            }
            _ => transfers.rate() < SLOW_ANYWHERE,
        };
        is_slow.then(|| (Slow { mean_bytes: transfers.mean_bytes(), ..calls }, transfers))
    })
}

/// `, from main (host.c:41)`: the place that moved the most bytes by these calls.
fn origin(observed: &Observed, chosen: impl Fn(&CallTotal) -> bool) -> Option<String> {
    let names = Vec::from_iter(observed.calls.iter().filter(|it| chosen(it)).map(|it| &it.name));
    let sites = observed.sites.iter().filter(|site| site.mapping.is_none() && site.bytes > Some(0));
    let sites = Vec::from_iter(sites.filter(|site| names.contains(&&site.access)));
    let location = sites.iter().max_by_key(|site| site.bytes)?.location();
    Some(match sites.len() - 1 {
        0 => format!(", from {location}"),
        more => format!(", from {location} and {more} more"),
    })
}
