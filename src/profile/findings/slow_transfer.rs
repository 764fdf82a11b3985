//! `slow-transfer`: large transfers run far under what the memory or the link allows.

use super::saving::Saving;
use crate::platform::Platform;
use crate::profile::observed::{CallKind, Command, Observed};
use crate::profile::timeline::Timeline;
use crate::report::{Finding, Id, Severity, fix};
use crate::units::{KIB, MIB, nanoseconds, rate, size};

/// Published copies through a Cyclone V's uncached mapping reach 112 MB/s at most, and
/// write-combined writes over 700. No link is this slow either.
const SLOW_ANYWHERE: f64 = 200e6;

/// Pinned memory reaches about three quarters of a link's rate.
const SLOW_SHARE_OF_LINK: f64 = 0.5;

/// Below this, staging costs more than it gains.
const SMALLEST_STAGED: u64 = 4 * MIB;

const PINNED: &str = "pinned memory (a mapped CL_MEM_ALLOC_HOST_PTR buffer)";

/// The large transfers of one kind.
struct Transfers {
    kind: CallKind,
    count: u64,
    bytes: u64,
    ns: u64,
}

impl Transfers {
    /// A small transfer's time is all latency, so it is not judged.
    fn large(observed: &Observed, kind: CallKind, smallest: u64) -> Option<Self> {
        let of_kind = |it: &&Command| {
            observed.calls.get(it.call as usize).is_some_and(|call| call.kind == kind)
        };
        let (mut kept, mut has_small) = (Self { kind, count: 0, bytes: 0, ns: 0 }, false);
        for Command { event, bytes, .. } in observed.commands.iter().filter(of_kind) {
            let by_event = event.end_ns.checked_sub(event.start_ns).filter(|&ns| ns > 0);
            if *bytes < smallest {
                has_small = true;
            } else if let Some(ns) = by_event.or(event.call_ns) {
                kept.count += 1;
                kept.bytes = kept.bytes.saturating_add(*bytes);
                kept.ns = kept.ns.saturating_add(ns);
            }
        }
        let all = Self {
            kind,
            count: observed.total(&[kind], |call| call.count),
            bytes: observed.total(&[kind], |call| call.bytes),
            ns: observed.work_ns(&[kind]),
        };
        let large = if has_small && kept.count > 0 { kept } else { all };
        (large.ns > 0 && large.mean_bytes() >= smallest).then_some(large)
    }

    fn mean_bytes(&self) -> u64 {
        self.bytes / self.count.max(1)
    }

    fn rate(&self) -> f64 {
        self.bytes as f64 * 1e9 / self.ns as f64
    }

    fn evidence(&self) -> String {
        let plural = if self.count == 1 { "" } else { "s" };
        let (name, ns) = (self.kind.name(), nanoseconds(self.ns as f64));
        format!("{} {name}{plural} moved {} in {ns}", self.count, size(self.bytes))
    }
}

pub fn finding(observed: &Observed, timeline: &Timeline) -> Option<Finding> {
    let machine = &observed.machine;
    let platform = machine.platform();
    // With no events, a boosted read cannot be told from the kernel that it waited for.
    if observed.is_boosted && observed.commands.is_empty() {
        return None;
    }
    let (smallest, of, ceiling) = match platform {
        Platform::AlteraSoc => (64 * KIB, "memory", machine.memory_bytes_per_s),
        Platform::BehindLink => (MIB, "link", machine.link_bytes_per_s),
        _ => (256 * KIB, "memory", machine.memory_bytes_per_s),
    };
    let ceiling = ceiling.filter(|&it| it > 0.0 && platform != Platform::Unknown);
    let is_slow = |transfers: &Transfers| match platform {
        // An emulator has no caches, so its rate can neither show the fault nor clear it.
        Platform::AlteraSoc if machine.is_emulated() => !is_all_boosted(observed, transfers.kind),
        Platform::BehindLink => {
            transfers.rate() < ceiling.map_or(SLOW_ANYWHERE, |link| SLOW_SHARE_OF_LINK * link)
        }
        _ => transfers.rate() < SLOW_ANYWHERE,
    };
    // With two banks, a map copies the whole buffer. Elsewhere it may move nothing.
    let kinds = &CallKind::TRANSFERS[..if machine.has_two_banks() { 4 } else { 2 }];
    let large = kinds.iter().filter_map(|&kind| Transfers::large(observed, kind, smallest));
    let slow: Vec<Transfers> = large.filter(is_slow).collect();
    let slow_kinds: Vec<CallKind> = slow.iter().map(|transfers| transfers.kind).collect();
    let largest = slow.iter().map(Transfers::mean_bytes).max()?;

    // No fix beats the ceiling. Writes and reads may share it in time, so the larger counts.
    let bytes = slow_kinds.iter().map(|&kind| observed.total(&[kind], |call| call.bytes)).max()?;
    let ceiling_here = ceiling.filter(|_| !machine.is_emulated());
    let least_ns = ceiling_here.map_or(0, |ceiling| (bytes as f64 * 1e9 / ceiling) as u64);
    let saving_ns = observed.work_ns(&slow_kinds).saturating_sub(least_ns);
    let saving = Saving::of_run(saving_ns, observed, timeline);

    let rates = slow.iter().map(|it| format!("{}s run at {}", it.kind.name(), rate(it.rate())));
    let place = if machine.is_emulated() { " under an emulator" } else { "" };
    let mut evidence = Vec::from_iter(slow.iter().map(Transfers::evidence)).join("; ") + ".";
    if let Some(ceiling) = ceiling_here {
        evidence += &format!(" The {of} allows {}.", rate(ceiling));
    }
    if observed.total(&slow_kinds, |call| call.device_ns) == 0 {
        evidence += " These are the calls' times, with any wait for earlier commands.";
    }
    let took_our_path = slow_kinds.iter().all(|&kind| is_all_boosted(observed, kind));
    let (cause, remedy) = advice(observed, platform, took_our_path, largest);
    Some(Finding {
        id: Id::SlowTransfer,
        severity: if took_our_path { Severity::Info } else { saving.severity() },
        summary: format!(
            "{}{place}; a cure could {}",
            Vec::from_iter(rates).join(" and "),
            saving.words()
        ),
        evidence: evidence + cause,
        remedy,
    })
}

fn is_all_boosted(observed: &Observed, kind: CallKind) -> bool {
    // Small calls are passed on by design, so a row counts once any of its calls is boosted.
    let boosted_rows =
        observed.total(&[kind], |call| if call.boosted > 0 { call.bytes } else { 0 });
    boosted_rows > observed.total(&[kind], |call| call.bytes) / 2
}

/// A sentence on the cause, with its leading space, and the remedy.
fn advice(
    observed: &Observed,
    platform: Platform,
    took_our_path: bool,
    mean_bytes: u64,
) -> (&'static str, String) {
    let boost = observed.boost_command();
    match platform {
        Platform::AlteraSoc if took_our_path => (
            " They went through socmem, which speeds up writes far more than reads.",
            "Move less data, and above all read less back.".into(),
        ),
        Platform::AlteraSoc if observed.machine.has_two_banks() => (
            " A plain buffer lies in the FPGA's own DDR, and is copied there word by word (inferred).",
            "Create the buffers with CL_MEM_ALLOC_HOST_PTR, so that they lie in the shared DDR. "
                .to_owned()
                + &uncached_buffer_fix(observed),
        ),
        Platform::AlteraSoc => (
            " The vendor's driver turns the cache off for its buffers (inferred).",
            uncached_buffer_fix(observed),
        ),
        Platform::OtherSoc => (
            " The buffer is probably not cached (inferred).",
            "Run `socmem bench`, which times each way into this board's shared memory.".into(),
        ),
        Platform::HostMemory => (
            " This device works in the host's memory, so a transfer is only a copy.",
            "Map the buffers instead of copying them; `socmem bench paths` shows the gain.".into(),
        ),
        Platform::BehindLink if took_our_path => (
            " They went through socmem, which still copies each byte once on the host.",
            format!("Keep the data in {PINNED}, and transfer from there."),
        ),
        Platform::BehindLink => (
            " The host's memory is probably not pinned (inferred).",
            match observed.is_boosted || mean_bytes < SMALLEST_STAGED {
                true => format!("Keep the data in {PINNED}, and transfer from there."),
                false => format!("Run `{boost}`. Faster still, keep the data in {PINNED}."),
            },
        ),
        Platform::Unknown => (
            " The trace does not say which machine this was.",
            format!(
                "On a Cyclone V SoC the vendor's driver turns the cache off: run `{boost}` as \
                 root. The flag --board gives advice for your board. Only on a card behind PCIe, never on \
                 a SoC, transfer from {PINNED}."
            ),
        ),
    }
}

/// For Altera's buffers on a SoC, however the program reaches them.
pub fn uncached_buffer_fix(observed: &Observed) -> String {
    let boost = (!observed.is_boosted).then(|| observed.boost_command());
    fix::for_altera_program(boost.as_deref(), observed.machine.view_obstacle.as_deref())
}
