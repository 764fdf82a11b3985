//! Which results show the speed of a cache, and not of the memory.

use super::mapping;
use super::series::Run;
use crate::bench::record::{CaseResult, MappingType, Memory, Record};
use crate::bench::suites::{SUITES, Work};

/// A result's own `in_cache` goes by its size alone, since it is set before any rate is known.
pub struct InCache {
    not_cached: Vec<Memory>,
}

impl InCache {
    pub fn of(record: &Record) -> Self {
        let run = Run::of(record);
        let mappings = mapping::infer(&run);
        let is_not_cached = |memory: &&Memory| {
            let inferred = mappings.iter().find(|it| it.memory == *memory).map(|it| it.acts_as);
            inferred.or(memory.declared_type).is_some_and(|it| it != MappingType::Cached)
                || mapping::is_uncached(&run, memory, &mappings)
        };
        let memories = run.memories.values().map(|(memory, _)| memory);
        Self { not_cached: memories.filter(is_not_cached).cloned().collect() }
    }

    pub fn holds(&self, result: &CaseResult) -> bool {
        let key = &result.key;
        // A kernel works through the device's own caches, however the CPU maps the buffer.
        let by_device =
            SUITES.iter().any(|it| it.names.suite == key.suite && it.work == Work::Kernels);
        let is_this = |it: &Memory| (&it.name, &it.mapping) == (&key.memory, &key.mapping);
        result.in_cache && (by_device || !self.not_cached.iter().any(is_this))
    }
}
