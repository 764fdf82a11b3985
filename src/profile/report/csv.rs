//! A trace as a sheet.

use super::{sites, spent};
use crate::profile::observed::{CallKind, CallTotal, DeviceMapping, Observed, Site};
use crate::profile::timeline::Timeline;
use crate::profile::timeline::lanes::KINDS;
use crate::report::Finding;
use crate::report::csv::{number, sheet, text};

/// One row, so that the sheets of several traces can be stacked.
pub fn trace(observed: &Observed, timeline: &Timeline, findings: &[Finding]) -> String {
    let ids: Vec<&str> = findings.iter().map(|finding| finding.id.name()).collect();
    sheet(std::slice::from_ref(timeline), timeline, |timeline| {
        let mut row = vec![
            number("commands", Some(timeline.commands)),
            number("span_ns", Some(timeline.span_ns)),
            number("overlap_fraction", Some(timeline.overlap_fraction)),
            number("ideal_ns", Some(timeline.ideal_ns)),
        ];
        let busy = |(kind, name)| number(&format!("{name}_ns"), Some(timeline.busy_ns(kind)));
        row.extend(KINDS.map(busy));
        row.push(text("findings", &ids.join(" ")));
        let program = observed.program.as_ref();
        row.extend([
            text("program", program.map_or("", |program| &program.name)),
            number("exit", program.map(|program| program.exit)),
            number("wall_ns", program.map(|program| program.wall_ns)),
            number("own_ns", observed.own_ns()),
            number("boosted", Some(observed.total(&CallKind::ALL, |call| call.boosted))),
            number("emulated", Some(observed.machine.is_emulated())),
            text("longest_kernel", spent::longest_kernel(observed).map_or("", |call| &call.name)),
        ]);
        for kind in CallKind::ALL {
            let CallTotal { name, count, bytes, wall_ns, device_ns, .. } =
                spent::sum_of(observed, kind);
            let sums = [
                ("count", count),
                ("bytes", bytes),
                ("wall_ns", wall_ns),
                ("device_ns", device_ns),
            ];
            row.extend(sums.map(|(field, sum)| number(&format!("{name}_{field}"), Some(sum))));
        }
        let on_mappings = |field: fn(&DeviceMapping) -> u64| {
            Some(observed.mappings.iter().map(field).fold(0, u64::saturating_add))
        };
        let costliest = observed.sites.first();
        row.extend([
            number("mapping_read_bytes", on_mappings(|it| it.read_bytes)),
            number("mapping_written_bytes", on_mappings(|it| it.written_bytes)),
            number("mapping_wall_ns", on_mappings(|it| it.wall_ns)),
            number("saved_ns", observed.gain().map(|it| it.saved_ns)),
            text("costliest_place", &costliest.map_or(String::new(), Site::location)),
            text(
                "costliest_access",
                &costliest.map_or(String::new(), |it| sites::what(it, observed)),
            ),
        ]);
        row
    })
}
