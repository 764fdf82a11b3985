//! `range-in-system-ram` and `missing-sync`: what is wrong with a mapping, however fast it is.

use crate::profile::observed::{DeviceMapping, Observed};
use crate::report::{Finding, Id, Severity, fix};
use crate::units::size;

pub fn findings(observed: &Observed) -> impl Iterator<Item = Finding> {
    let in_ram = observed.mappings.iter().find(|it| it.is_in_system_ram).map(in_system_ram);
    let unsynced = observed.mappings.iter().find(|it| it.is_never_synced);
    in_ram.into_iter().chain(unsynced.map(|it| missing_sync(it, observed)))
}

fn in_system_ram(DeviceMapping { path, offset, bytes, .. }: &DeviceMapping) -> Finding {
    Finding {
        id: Id::RangeInSystemRam,
        severity: Severity::Warning,
        summary: "the program can overwrite RAM that Linux uses".to_owned(),
        evidence: format!(
            "It maps {} of {path} at {offset:#x} for writing. That is System RAM, and nothing reserves it.",
            size(*bytes)
        ),
        remedy: "Unless a driver has given you that address, reserve the range with no-map in the device tree, \
            or take a buffer from u-dma-buf. `socmem doctor` shows where there is room."
            .to_owned(),
    }
}

fn missing_sync(mapping: &DeviceMapping, observed: &Observed) -> Finding {
    Finding {
        id: Id::MissingSync,
        severity: Severity::Warning,
        summary: format!("{} is cached, and nothing synced it (inferred)", mapping.path),
        evidence: "It is not dma-coherent, and no sync was seen while the program used it. So the CPU may read old \
            data, and the FPGA may miss what the CPU wrote."
            .to_owned(),
        remedy: fix::for_missing_sync(mapping.source, observed.machine.chip()),
    }
}
