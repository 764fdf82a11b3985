//! Which suites, sizes and cases a request asks for. `compare` asks the same of a stored one.

use crate::bench::record::{Access, CaseKey, Selection};
use crate::bench::suites::{SUITES, Suite, copy, kernel, paths, transfer};

impl Selection {
    pub fn chosen_suites(&self) -> impl Iterator<Item = &'static Suite> {
        SUITES.iter().filter(|suite| {
            let name = suite.names.suite;
            let is_named = self.suites.iter().any(|it| it == name || it == "all");
            let is_usual = self.suites.is_empty() && self.needs.is_empty() && suite.is_default;
            let only_writes = self.read_only && name == paths::NAMES.suite;
            is_named || is_usual && !only_writes || !self.needs.is_empty() && answers_needs(suite)
        })
    }

    pub(super) fn need_sizes(&self) -> Vec<u64> {
        self.needs.iter().filter_map(|need| need.bytes).collect()
    }

    /// Those for every suite. `None` stands for the default sizes.
    pub(super) fn named_sizes(&self) -> Option<&[u64]> {
        let has_only_sized_needs =
            self.is_only_needs() && self.needs.iter().all(|need| need.bytes.is_some());
        (!self.sizes.is_empty() || has_only_sized_needs).then_some(&self.sizes)
    }

    pub(super) fn wants_case(&self, key: &CaseKey) -> bool {
        let is_read = access_of(key) == Some(Access::Read) || key.is(kernel::Case::Read);
        // On slow memory these would take most of the time, and are never the best way.
        let is_for_diagnosis = key.is(transfer::Method::Nonblocking)
            || [copy::Method::U8, copy::Method::U32, copy::Method::Vector]
                .into_iter()
                .any(|it| key.is(it));
        let is_needed = self.needs.iter().any(|need| Some(need.access) == access_of(key));
        (is_read || !self.read_only) && (!self.is_only_needs() || is_needed && !is_for_diagnosis)
    }

    /// Whether a run with this request should have that case.
    pub fn covers(&self, key: &CaseKey) -> bool {
        let has_size = |sizes: &[u64]| sizes.contains(&key.bytes) || key.bytes == 0;
        self.chosen_suites().any(|suite| suite.names.suite == key.suite)
            && (self.memory.is_empty() || self.memory.contains(&key.memory))
            && (self.named_sizes().is_none_or(has_size)
                || access_of(key).is_some() && has_size(&self.need_sizes()))
            && self.wants_case(key)
    }

    fn is_only_needs(&self) -> bool {
        self.suites.is_empty() && !self.needs.is_empty()
    }
}

pub(super) fn answers_needs(suite: &Suite) -> bool {
    [copy::NAMES.suite, transfer::NAMES.suite].contains(&suite.names.suite)
}

/// What the CPU does to the memory, in a case that only moves data.
pub fn access_of(key: &CaseKey) -> Option<Access> {
    if key.is(copy::Case::Read) || key.is(transfer::Case::Read) {
        return Some(Access::Read);
    }
    (key.is(copy::Case::Write) || key.is(transfer::Case::Write)).then_some(Access::Write)
}
