//! `alignment-fault` and `bus-error`: the program died of a SIGBUS on a device mapping, or
//! `boost` spent long on mending its faults.

use crate::memory::MemoryKind;
use crate::preload::capture::Mending;
use crate::profile::observed::{Fault, Observed};
use crate::report::{Finding, Id, Severity, fix, sentence};
use crate::units::{nanoseconds, size};

/// Mending that takes no more of the run than this needs no fix.
const BEARABLE_SHARE: f64 = 0.05;

pub fn finding(observed: &Observed) -> Option<Finding> {
    let fault @ Fault { site, offset, access_bytes, .. } = observed.fault.as_ref()?;
    let mapping = observed.mapping_of(site)?;
    let (access, path) = (if site.is_write { "store to" } else { "load from" }, &mapping.path);
    let width = access_bytes.map_or(String::new(), |bytes| format!("{bytes}-byte "));
    let inside = site.inside.as_ref().map_or(String::new(), |name| format!(", inside {name}"));
    let instruction =
        fault.instruction.as_ref().map_or(String::new(), |text| format!(" (`{text}`)"));
    let seen = format!(
        "The {width}{}{instruction} was at offset {offset:#x} of the mapping{inside}",
        site.access
    );
    if !fault.is_unaligned {
        return Some(Finding {
            id: Id::BusError,
            severity: Severity::Error,
            summary: format!("nothing answered a {access} {path}, in {}", site.location()),
            evidence: format!("{seen}. The program had mapped {} at {:#x}.", size(mapping.bytes), mapping.offset),
            remedy: "Check that the device is as large as the mapping. For an address in the FPGA, check that \
                the design is loaded, and that it has something at that address."
                .to_owned(),
        });
    }
    let cause = match fault.instruction.as_deref() {
        Some(text) if text.starts_with("dc zva") => {
            "That instruction clears a cache line, and always faults on Device memory".to_owned()
        }
        _ => format!(
            "That offset is a multiple of only {}, and Device memory takes no unaligned access",
            1u64 << offset.trailing_zeros().min(6)
        ),
    };
    Some(Finding {
        id: Id::AlignmentFault,
        severity: Severity::Error,
        summary: format!("an unaligned {access} {path}, in {}", site.location()),
        evidence: format!("{seen}. {cause}."),
        remedy: remedy(fault.mending, mapping.source, observed),
    })
}

fn remedy(mending: Mending, source: MemoryKind, observed: &Observed) -> String {
    match mending {
        Mending::Possible => format!(
            "Run `{}`, which carries such accesses out in aligned pieces. To avoid them, {}",
            observed.boost_command(),
            fix::for_alignment(source)
        ),
        Mending::Registers => "This mapping holds registers, so boost does not split its accesses. Read and \
            write each register by itself, through a volatile pointer of its own width, and never with memcpy."
            .to_owned(),
        Mending::Indivisible => "An atomic or exclusive access cannot be made in pieces, so boost does not \
            mend it. Align the variable to its size. Device memory need not support atomics at all, so keep \
            locks and counters in ordinary memory."
            .to_owned(),
        Mending::PastTheEnd => "The access also runs past the end of the mapping, so boost does not mend it. \
            Check the program's sizes and offsets, or map more."
            .to_owned(),
        Mending::Forbidden => "The mapping does not allow that access either, so boost does not mend it. \
            Map it with PROT_READ | PROT_WRITE."
            .to_owned(),
        Mending::Unavailable => sentence(&fix::for_alignment(source)),
    }
}

pub fn slow_mending(observed: &Observed) -> Option<Finding> {
    let sites = || observed.sites.iter().filter(|it| it.mended > 0);
    let ns = sites().map(|it| it.mending_ns).fold(0, u64::saturating_add);
    let share = Some(observed.share_of_run(ns)).filter(|&it| it > BEARABLE_SHARE)?;
    let worst = sites().max_by_key(|it| it.mending_ns)?;
    let mapping = observed.mapping_of(worst)?;
    let count = sites().map(|it| it.mended).fold(0, u64::saturating_add);
    let inside = worst.inside.as_ref().or(worst.is_call().then_some(&worst.access));
    let inside = inside.map_or(String::new(), |name| format!(", inside {name}"));
    Some(Finding {
        id: Id::AlignmentFault,
        severity: Severity::Warning,
        summary: format!(
            "mending unaligned accesses took {} ({:.0}% of the run), most of all in {}",
            nanoseconds(ns as f64),
            100.0 * share,
            worst.location()
        ),
        evidence: format!(
            "{} is Device memory, which takes no unaligned access. Boost caught {count} faults, each of \
             which would have ended the program, and {} of them were at that place{inside}. Each took about {}.",
            mapping.path,
            worst.mended,
            nanoseconds(ns as f64 / count as f64)
        ),
        remedy: sentence(&fix::for_alignment(mapping.source)),
    })
}
