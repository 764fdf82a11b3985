//! Where in its code a program used device memory, and what it mapped.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::copy::MappingType;
use crate::profile::observed::{DeviceMapping, Observed, Site};
use crate::report::grid::Grid;
use crate::report::printable;
use crate::report::text::COLUMNS;
use crate::units::{nanoseconds, rate, size};

const TEXT_ROWS: usize = 6;
/// A terminal's table leaves smaller shares out, unless there is no other.
const LEAST_SHOWN_SHARE: f64 = 0.01;

/// How a program that uses device memory spent its time. It follows "ran for 4.1 s".
pub fn answer(observed: &Observed) -> Option<String> {
    let on_mappings = Vec::from_iter(observed.sites.iter().filter(|it| it.mapping.is_some()));
    let slow = Vec::from_iter(on_mappings.iter().copied().filter(|it| observed.is_slow(it)));
    let busy_ns =
        |sites: &[&Site]| sites.iter().map(|it| it.busy_ns()).fold(0, u64::saturating_add);
    let is_mostly_slow = busy_ns(&slow) > busy_ns(&on_mappings) / 2;
    let ns = busy_ns(if is_mostly_slow { &slow } else { &on_mappings });
    let doing = match slow.iter().filter(|it| it.is_write).count() {
        _ if !is_mostly_slow => "on device memory",
        0 => "reading uncached memory",
        writes if writes == slow.len() => "writing uncached memory",
        _ => "on uncached memory",
    };
    let share = 100.0 * observed.share_of_run(ns);
    let is_notable = observed.calls.is_empty() || share >= 100.0 * LEAST_SHOWN_SHARE;
    (!on_mappings.is_empty() && is_notable)
        .then(|| format!("spent {} ({share:.0}%) {doing}", nanoseconds(ns as f64)))
}

/// `memcpy from /dev/video0`.
pub fn what(site: &Site, observed: &Observed) -> String {
    let Some(mapping) = observed.mapping_of(site) else { return site.access.clone() };
    let access = match site.access.as_str() {
        _ if site.is_polling => return format!("polling {}", mapping.path),
        _ if !site.is_call() && site.mended > 0 => format!("unaligned {}s", site.access),
        _ if !site.is_call() => format!("{}s", site.access),
        call => call.to_owned(),
    };
    format!("{access} {} {}", if site.is_write { "to" } else { "from" }, mapping.path)
}

/// The time, share, place, access and rate of each. A device's buffers share a row.
fn rows(observed: &Observed) -> Vec<(f64, [String; 5])> {
    let mut sums = BTreeMap::<_, (u64, u64)>::new();
    for site in &observed.sites {
        let sum = sums.entry((site.location(), what(site, observed))).or_default();
        // An OpenCL call may wait for other commands, or return before its own has run.
        let bytes = site.mapping.and(site.bytes).unwrap_or(0);
        *sum = (sum.0.saturating_add(site.wall_ns), sum.1.saturating_add(bytes));
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|it| Reverse(it.1.0));
    let whole = observed.share_of_run(1);
    let row = |((location, what), (ns, bytes)): (_, (u64, u64))| {
        let share = (ns as f64 * whole).min(1.0);
        let rate =
            if bytes > 0 && ns > 0 { rate(bytes as f64 * 1e9 / ns as f64) } else { String::new() };
        (share, [nanoseconds(ns as f64), format!("{:.0}%", 100.0 * share), location, what, rate])
    };
    sums.into_iter().map(row).collect()
}

pub fn grid(observed: &Observed) -> Grid {
    let cells =
        |[time, share, place, what, rate]: [String; 5]| vec![place, what, time, share, rate];
    let headings = ["time", "share", "Where", "what", "rate"].map(String::from);
    Grid(
        std::iter::once(headings)
            .chain(rows(observed).into_iter().map(|it| it.1))
            .map(cells)
            .collect(),
    )
}

pub fn text(observed: &Observed) -> String {
    let is_short = !observed.calls.is_empty();
    let shown = rows(observed).into_iter().enumerate().take(if is_short {
        TEXT_ROWS / 2
    } else {
        TEXT_ROWS
    });
    let shown =
        shown.filter(|(rank, (share, _))| *rank == 0 && !is_short || *share >= LEAST_SHOWN_SHARE);
    let mut rows = Vec::from_iter(shown.map(|(_, (_, cells))| cells.map(|it| printable(&it))));
    if rows.is_empty() {
        return String::new();
    }
    let has_rates = rows.iter().any(|row| !row[4].is_empty());
    rows.insert(
        0,
        ["time", "share", "where", "what", if has_rates { "rate" } else { "" }].map(String::from),
    );
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let time_width = width(0).max(9);
    let room = COLUMNS - (time_width + 7 + 2 + 2 + 2) - width(4);
    let what_width = width(3).min(room - width(2).min(room / 2));
    let where_width = width(2).min(room - what_width);
    let line = |[time, share, place, what, rate]: &[String; 5]| {
        let (place, what) = (fitted(place, where_width), fitted(what, what_width));
        format!("{time:>time_width$}{share:>7}  {place:where_width$}  {what:what_width$}  {rate}")
            .trim_end()
            .to_owned()
            + "\n"
    };
    rows.iter().map(line).collect()
}

/// Cuts from the middle, so that a file's line stays.
fn fitted(text: &str, width: usize) -> String {
    let (len, head) = (text.chars().count(), width * 2 / 5);
    match len <= width {
        true => text.to_owned(),
        false => text
            .chars()
            .take(head)
            .chain("..".chars())
            .chain(text.chars().skip(len + head + 2 - width))
            .collect(),
    }
}

/// Mappings of one device and type share a row. An OpenCL runtime's own are left out.
pub fn mappings(observed: &Observed) -> Option<Grid> {
    let mut rows = BTreeMap::<_, Vec<&DeviceMapping>>::new();
    for mapping in observed.mappings.iter().filter(|it| {
        it.is_used() || !it.is_runtimes && (observed.calls.is_empty() || it.driver.is_none())
    }) {
        let likely_type = match mapping.likely_type {
            _ if mapping.is_likely_registers(&observed.machine) => "registers",
            Some(MappingType::StronglyOrdered) => "not cached",
            Some(MappingType::WriteCombined) => "write-combined",
            Some(MappingType::Cached) => "cached",
            None => "unknown",
        };
        rows.entry((&mapping.path, likely_type, mapping.is_unmapped)).or_default().push(mapping);
    }
    let row =
        |((path, likely_type, is_unmapped), all): ((&String, &str, bool), Vec<&DeviceMapping>)| {
            let total = |field: fn(&DeviceMapping) -> u64| match all
                .iter()
                .map(|it| field(it))
                .fold(0, u64::saturating_add)
            {
                0 => "-".to_owned(),
                bytes => size(bytes),
            };
            let name = match all.len() {
                _ if is_unmapped => format!("{path} (not mapped)"),
                1 if all[0].offset == 0 => path.clone(),
                1 => format!("{path} at {:#x}", all[0].offset),
                count => format!("{path} ({count} times)"),
            };
            vec![
                name,
                total(|it| it.bytes),
                total(|it| it.read_bytes),
                total(|it| it.written_bytes),
                likely_type.to_owned(),
            ]
        };
    let headings =
        ["Its mappings", "size", "copied out", "copied in", "type (inferred)"].map(String::from);
    (!rows.is_empty()).then(|| {
        Grid(std::iter::once(headings.to_vec()).chain(rows.into_iter().map(row)).collect())
    })
}

/// The `bench` commands for the program's mappings. A program that died has another thing to do.
pub fn how_to_measure(observed: &Observed) -> Option<String> {
    let mut buffers = Vec::new();
    for buffer in observed.mappings.iter().filter_map(|it| it.for_bench.clone()) {
        buffers.extend((!buffers.contains(&buffer)).then_some(buffer));
    }
    crate::report::measure::advice(&buffers).filter(|_| observed.fault.is_none())
}
