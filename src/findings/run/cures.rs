//! Remedies for a slow mapping, and what this run measured them to be worth.

use super::baseline::is_plain_copy;
use super::mapping::{Inferred, is_stale};
use super::series::Run;
use super::timed::Timed;
use super::times;
use super::ways::{Race, best_for};
use crate::installed::{CURES_MANUAL, FIX_DRIVER, manual};
use crate::record::words::{memory_in_words, sentence};
use crate::record::{MappingType, MemoryKind, Record};
use crate::suites::Name;
use crate::suites::copy::{Case, Method};
use crate::system::Cure;
use crate::units;

/// A smaller gain is within the noise of a run.
const WORTHWHILE: f64 = 1.15;

pub const COPY_CALLS: &str = "socmem_copy_to and socmem_copy_from";

const CACHED_WITH_SYNC: &str = "take the buffer from the u-dma-buf driver, under its cached \
    mapping, and sync it whenever it passes between the CPU and the FPGA.";
const ANY_COHERENT_PORT: &str =
    "the ACP (the ARM's coherency port), or another port that sees the caches";

/// The lasting cure for each kind of memory, then what helps today.
pub fn for_mappings(run: &Run, slow: &[&Inferred], all: &[Inferred], races: &[Race]) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut said = Vec::new();
    for inferred in slow {
        let mut cure = cure(run, inferred, races);
        if said.contains(&cure) {
            continue;
        }
        said.push(cure.clone());
        cure.extend(better_mapping(inferred, all));
        let name = memory_in_words(&inferred.memory.name, None);
        lines.push(sentence(&if slow.len() > 1 { format!("for {name}: {cure}") } else { cure }));
    }
    let race = slow.iter().find_map(|it| best_for(it.memory, races));
    let today = match race {
        None => by_copy_rates(slow),
        Some(race) if slow.iter().any(|it| race.covers(it.memory)) => {
            sentence(&format!("until then, {}", race.advice))
        }
        Some(race) => format!("The fastest mapping here was {}.", race.best.key.memory_in_words()),
    };
    // Only a board is sure to have the package, and with it the manual.
    let is_board = run.chip().is_some() || run.device_is_soc();
    let manual = if is_board {
        format!(" See {}.", manual(CURES_MANUAL, run.chip()))
    } else {
        String::new()
    };
    lines.push(today + &manual);
    lines.join("\n")
}

/// What to do today, in a run that raced no whole job on these memories.
fn by_copy_rates(slow: &[&Inferred]) -> String {
    let gain = slow.iter().find_map(|inferred| tuned_gain(inferred.cases)).unwrap_or_default();
    format!(
        "Until then, do not work in that memory word by word. Copy whole blocks in and out with \
         {COPY_CALLS}.{gain}"
    )
}

fn cure(run: &Run, inferred: &Inferred, races: &[Race]) -> String {
    let memory = inferred.memory;
    let is_combined = inferred.acts_as == MappingType::WriteCombined;
    let port = run.chip().map_or(ANY_COHERENT_PORT, |chip| &chip.coherent_port);
    let only_if_coherent = format!("Set dma-coherent only if the FPGA goes through {port}.");
    let own = best_for(memory, races);
    let cached = races.iter().find(|race| {
        race.best.key.memory == memory.name && race.best.key.mapping.as_deref() == Some("cached")
    });
    match memory.kind {
        MemoryKind::ClShared | MemoryKind::ClDevice => for_opencl(run, is_combined, own.is_some()),
        _ if memory.bridge.is_some() => "Linux maps FPGA-side memory uncached, whatever the \
            flags. Have the FPGA reach bulk data in the DDR instead."
            .into(),
        kind if kind.is_host_only() || kind == MemoryKind::File => {
            "ordinary pages should be as fast as any other memory. \
            Check what backs them: a device, a slow file system or swap."
                .into()
        }
        MemoryKind::UDmaBuf if memory.mapping.as_deref() == Some("cached") => {
            "u-dma-buf did not map it cached. Check that its quirk_mmap_mode is not 1.".into()
        }
        MemoryKind::UDmaBuf if own.zip(cached).is_some_and(|(own, it)| !std::ptr::eq(own, it)) => {
            format!(
                "the cached mapping was no faster in this run, since each hand-over pays for a sync. {only_if_coherent}"
            )
        }
        MemoryKind::UDmaBuf => format!(
            "use the cached mapping (open it without O_SYNC), and sync at each hand-over with \
             sync_for_device and sync_for_cpu. {only_if_coherent}"
        ),
        MemoryKind::Uio => format!(
            "UIO maps memory uncached, whatever the flags. Keep it for registers and interrupts. \
             For data, {CACHED_WITH_SYNC} {only_if_coherent}"
        ),
        MemoryKind::Mmap => format!(
            "that device's driver chooses the mapping. If it has no cached one, \
             {CACHED_WITH_SYNC} {only_if_coherent}"
        ),
        _ if memory.outside_ram => format!(
            "DDR that the boot argument mem= hides from Linux is uncached with or without O_SYNC. \
             Instead, {CACHED_WITH_SYNC} {only_if_coherent}"
        ),
        _ => format!("{CACHED_WITH_SYNC} {only_if_coherent}"),
    }
}

fn for_opencl(run: &Run, is_combined: bool, was_raced: bool) -> String {
    let device = run.record.device.as_ref();
    if device.is_some_and(|device| device.kind == "gpu" || !run.shares_memory()) {
        return match was_raced {
            true => "the runtime chooses how this buffer is mapped, and socmem cannot change that.",
            false => "keep this buffer for writes, and read results with clEnqueueReadBuffer.",
        }
        .into();
    }
    if is_combined {
        return "only a cached mapping with sync makes reads fast. u-dma-buf has one, but an OpenCL \
                kernel cannot use it, so read each result once."
            .into();
    }
    let cause = "the vendor's driver turns the cache off for this buffer";
    let new_driver = format!("run {FIX_DRIVER} on the driver's source");
    let fix = match &run.record.view_obstacle {
        Some(why) => format!(
            "socmem cannot map it write-combined for you, since {why}. Instead, {new_driver} \
             (others have measured writes 9-10x as fast that way)."
        ),
        None => format!(
            "Run your program as root under `socmem boost -- PROGRAM`, which maps the same memory \
             write-combined (others have measured writes 9-10x as fast that way). Without root, {new_driver}."
        ),
    };
    match has_alteras_driver(run) {
        // Changing the driver would leave every plain buffer as slow as it is.
        Some(true) if run.has_two_banks() => format!(
            "{cause}. This design also keeps plain buffers in the FPGA's own DDR, where no change \
             to the mapping helps, so follow the finding two-banks first."
        ),
        Some(true) => format!("{cause}. {fix}"),
        None => format!("on a Cyclone V with Altera's runtime, and only there, {cause}. {fix}"),
        Some(false) => format!(
            "this runtime turns the cache off for its buffers, and socmem knows no way to change \
             that. For logic of your own, {CACHED_WITH_SYNC}"
        ),
    }
}

/// `None` for a record that says nothing of its machine.
fn has_alteras_driver(run: &Run) -> Option<bool> {
    let Record { host, device, .. } = run.record;
    let by_chip = run.chip().map(|chip| chip.has_cure(Cure::FixDriver));
    match device {
        _ if by_chip == Some(false) || by_chip.is_none() && host.soc.is_some() => Some(false),
        Some(device) => Some(device.is_vendor_soc() || by_chip.is_some() && run.device_is_soc()),
        None => by_chip.or(host.board.as_ref().map(|_| false)),
    }
}

/// The same region under another mapping that is safe, if that reads or writes faster.
fn better_mapping(slow: &Inferred, all: &[Inferred]) -> Option<String> {
    let others = all.iter().filter(|other| {
        other.memory.name == slow.memory.name
            && other.acts_as != slow.acts_as
            && !is_stale(other.memory, all)
    });
    let gains = others.filter_map(|other| {
        let gain = |case| {
            let before = copy(slow.cases, case, Method::Libc, None)?;
            let after = copy(other.cases, case, Method::Libc, Some(before.key.bytes))?;
            Some(after.rate / before.rate)
        };
        Some((other, gain(Case::Write)?, gain(Case::Read)?))
    });
    let (other, writes, reads) = gains.max_by(|a, b| (a.1 * a.2).total_cmp(&(b.1 * b.2)))?;
    let (name, [writes_by, reads_by]) = (other.memory.in_words(), [writes, reads].map(times));
    (writes * reads >= WORTHWHILE)
        .then(|| format!(" In this run, {name} wrote {writes_by} and read {reads_by} as fast."))
}

/// One thread's copy, at a given size or else the largest.
fn copy<'a>(
    cases: &[Timed<'a>],
    case: Case,
    method: Method,
    bytes: Option<u64>,
) -> Option<Timed<'a>> {
    let is_wanted = |it: &&Timed| {
        is_plain_copy(it)
            && it.key.is(case)
            && it.key.is(method)
            && bytes.is_none_or(|bytes| it.key.bytes == bytes)
    };
    cases.iter().rfind(is_wanted).copied()
}

/// Sentences on the directions in which the tuned copy gains, with their leading space.
fn tuned_gain(cases: &[Timed]) -> Option<String> {
    let gain = |case| {
        let tuned = copy(cases, case, Method::Tuned, None)?;
        let gain = tuned.rate / copy(cases, case, Method::Libc, Some(tuned.key.bytes))?.rate;
        (gain >= WORTHWHILE).then(|| {
            let (way, rate) = (case.text(), units::rate(tuned.rate));
            format!("they {way} at {rate}, {} as fast as memcpy", times(gain))
        })
    };
    let gains: Vec<String> = Case::ALL.iter().copied().filter_map(gain).collect();
    (!gains.is_empty()).then(|| format!(" Here {}.", gains.join(", and ")))
}
