//! `alignment-fault` and `bus-error`: the program died of a SIGBUS on a device mapping.

use crate::profile::observed::{Fault, Observed};
use crate::report::{Finding, Id, Severity, fix};
use crate::units::size;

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
        remedy: fix::for_alignment(mapping.source),
    })
}
