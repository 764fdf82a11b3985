//! Fills in what a record lacks that an earlier version stored, or that a person typed. No other
//! code makes allowances for such records.

use crate::bench::plan::SMALLEST;
use crate::bench::record::{CaseKey, Memory, MemoryKind, Metric, Record, Selection};
use crate::bench::suites::{self, kernel};
use crate::config::Mapping;
use crate::system::Chip;

pub fn upgrade(stored: Record) -> Record {
    let mut record = stored.clone();
    record.request.get_or_insert_with(|| selection_shown_by(&stored));
    for result in &mut record.results {
        let (key, described) = (&result.key, &mut record.memories);
        let of_suite = suites::named(&key.suite).map(|suite| suite.metric);
        // A launch has no bytes to make a rate of.
        result.metric = if key.is(kernel::Case::Launch) {
            Some(Metric::Time)
        } else {
            result.metric.or(of_suite)
        };
        match described.iter_mut().find(|it| (&it.name, it.mapping) == (&key.memory, key.mapping)) {
            Some(memory) if memory.kind == MemoryKind::Unknown => memory.kind = kind_by_names(key),
            Some(_) => {}
            None => described.push(Memory {
                name: key.memory.clone(),
                mapping: key.mapping,
                kind: kind_by_names(key),
                ..Memory::default()
            }),
        }
    }
    if let Some(device) = record
        .device
        .as_mut()
        .filter(|it| it.kind.is_empty() && it.platform.contains("Portable Computing"))
    {
        device.kind = "cpu".to_owned();
    }
    let board = stored.host.board.as_ref().or(stored.device.as_ref().map(|device| &device.name));
    record.host.soc = record.host.soc.or_else(|| Some(Chip::of_board(board?)?.id.clone()));
    Record { before_upgrade: (record != stored).then(|| stored.into()), ..record }
}

fn selection_shown_by(record: &Record) -> Selection {
    let mut shown = Selection::default();
    for CaseKey { suite, memory, .. } in record.results.iter().map(|result| &result.key) {
        shown.suites.extend((!shown.suites.contains(suite)).then(|| suite.clone()));
        shown.memory.extend((!shown.memory.contains(memory)).then(|| memory.clone()));
    }
    // Default sizes start at the smallest, in each suite that takes more than one.
    let takes_all = |suite| suites::named(suite).is_some_and(|it| it.every_size);
    let sizes = Vec::from_iter(record.results.iter().map(|result| result.key.bytes));
    if shown.suites.iter().any(|it| takes_all(it)) && !sizes.contains(&SMALLEST) {
        for bytes in sizes.into_iter().filter(|&bytes| bytes > 0) {
            shown.sizes.extend((!shown.sizes.contains(&bytes)).then_some(bytes));
        }
    }
    shown
}

fn kind_by_names(key: &CaseKey) -> MemoryKind {
    match (MemoryKind::named(&key.memory), key.mapping) {
        (MemoryKind::Unknown, Some(Mapping::Sync | Mapping::Plain)) => MemoryKind::DevMem,
        (
            MemoryKind::Unknown,
            Some(Mapping::Uncached | Mapping::WriteCombined | Mapping::Cached),
        ) => MemoryKind::UDmaBuf,
        (kind, _) => kind,
    }
}
