//! A record's verified results, grouped for the rules.

use std::collections::BTreeMap;

use super::baseline::Baseline;
use super::timed::Timed;
use crate::bench::record::{CaseKey, Memory, Record};
use crate::bench::suites::Names;
use crate::config::Mapping;
use crate::platform::Platform;
use crate::system::Chip;

type MemoryId<'a> = (&'a str, Option<Mapping>);

pub struct Run<'a> {
    pub record: &'a Record,
    pub baseline: Baseline,
    pub cases: Vec<Timed<'a>>,
    /// Each case at its largest size only, where overheads matter least.
    pub largest: Vec<Timed<'a>>,
    /// Each memory that was measured, with its cases.
    pub memories: BTreeMap<MemoryId<'a>, (Memory, Vec<Timed<'a>>)>,
}

impl<'a> Run<'a> {
    pub fn of(record: &'a Record) -> Self {
        let mut cases: Vec<Timed> = record.results.iter().filter_map(Timed::of).collect();
        cases.sort_by_key(|case| case.key.bytes);
        let mut largest = BTreeMap::new();
        let mut memories = BTreeMap::new();
        for &case in &cases {
            largest.insert(CaseKey { bytes: 0, ..case.key.clone() }, case);
            let id = memory_id(case.key);
            let memory =
                || record.memories.iter().find(|it| (it.name.as_str(), it.mapping) == id).cloned();
            memories
                .entry(id)
                .or_insert_with(|| (memory().unwrap_or_default(), Vec::new()))
                .1
                .push(case);
        }
        let baseline = Baseline::of(record, &cases);
        Self { record, baseline, cases, largest: largest.into_values().collect(), memories }
    }

    pub fn memory(&self, case: &Timed<'a>) -> &Memory {
        &self.memories[&memory_id(case.key)].0
    }

    /// A suite's cases, each at its largest size.
    pub fn suite(&self, names: &'static Names) -> impl Iterator<Item = Timed<'a>> + Clone {
        self.largest.iter().copied().filter(move |case| case.key.is_in(names))
    }

    pub fn is_emulated(&self) -> bool {
        self.record.host.emulated || self.record.device.as_ref().is_some_and(|it| it.emulated)
    }

    /// Whether the device is the CPU itself, as under PoCL.
    pub fn device_is_cpu(&self) -> bool {
        self.record.device.as_ref().is_some_and(|device| device.kind == "cpu")
    }

    pub fn chip(&self) -> Option<&'static Chip> {
        Chip::named(self.record.host.soc.as_deref()?)
    }

    pub fn platform(&self) -> Platform {
        let Record { host, device, .. } = self.record;
        match Platform::of(self.chip(), device.as_ref()) {
            // Each chip that Altera's runtime supports is one that socmem knows.
            Platform::Unknown if host.soc.is_some() || host.board.is_some() => Platform::OtherSoc,
            platform => platform,
        }
    }

    pub fn has_two_banks(&self) -> bool {
        self.record.device.as_ref().is_some_and(|device| device.two_banks)
    }

    /// Whether a plain `cl_mem` is the same memory as a shared one.
    pub fn has_one_bank(&self) -> bool {
        self.platform().is_soc() && !self.has_two_banks()
    }

    /// Whether no link lies between the device and the host's memory.
    pub fn shares_memory(&self) -> bool {
        !matches!(self.platform(), Platform::BehindLink | Platform::Unknown)
    }
}

fn memory_id(key: &CaseKey) -> MemoryId<'_> {
    (&key.memory, key.mapping)
}
