//! What findings and reports call each thing. JSON, CSV, metrics and flags keep the record's names.
//!
//! A name that this version does not know stands for itself.

use super::{CaseKey, Memory, MemoryKind, Param};
use crate::config::Mapping;
use crate::units;

/// Why a case that calls libc's `memcpy` is skipped.
pub const MEMCPY_FAULTS: &str =
    "the mapping refuses libc's memcpy with SIGBUS; use socmem_copy_to and socmem_copy_from";

impl CaseKey {
    /// For a table: `shared buffer`, or `ddr, with O_SYNC`.
    pub fn memory_name(&self) -> String {
        let name = match MemoryKind::named(&self.memory) {
            MemoryKind::Heap => "ordinary memory",
            MemoryKind::ClShared => "shared buffer",
            MemoryKind::ClDevice => "plain buffer",
            _ => &self.memory,
        };
        match self.mapping {
            Some(Mapping::Sync) => format!("{name}, with O_SYNC"),
            Some(Mapping::Plain) => format!("{name}, without O_SYNC"),
            Some(mapping) => format!("{name}, {mapping}"),
            None => name.to_owned(),
        }
    }

    /// For a sentence: `the shared buffer`, or `region ddr with O_SYNC`.
    pub fn memory_in_words(&self) -> String {
        memory_in_words(&self.memory, self.mapping)
    }

    pub fn method_name(&self) -> &str {
        match (self.suite.as_str(), self.method.as_str()) {
            ("copy", "libc") => "memcpy",
            ("copy", "u8") => "8-bit",
            ("copy", "u16") => "16-bit",
            ("copy", "u32") => "32-bit",
            ("paths", "copy") => "enqueue",
            ("paths", "cpu") => "CPU alone",
            ("transfer", "nonblocking") => "non-blocking",
            ("overlap", "serial") => "one queue",
            ("overlap", "two-queues") => "two queues",
            ("overlap", "three-queues") => "three queues",
            ("local", "global") => "global memory",
            ("local", "constant") => "constant memory",
            ("local", "local") => "local memory",
            ("channels", "merged") => "one merged kernel",
            ("latency", "word") => "one word",
            ("latency", "for-device") => "for the device",
            ("latency", "for-cpu") => "for the CPU",
            ("contention", "global") => "a kernel",
            (_, method) => method,
        }
    }

    /// Like `memcpy write of 4 MiB to the shared buffer`. It tells the case from every other.
    pub fn in_words(&self) -> String {
        let (case, method) = (self.case.as_str(), self.method_name());
        let to = if case == "read" { "from" } else { "to" };
        let (what, place, detail) = match (self.suite.as_str(), case) {
            ("copy", _) => (format!("{method} {case}"), to, None),
            ("transfer", _) => (format!("{method} OpenCL {case}"), to, None),
            ("paths", "divide") => ("whole job".to_owned(), "in", Some(method)),
            ("paths", "handoff") => ("hand-over".to_owned(), "in", Some(method)),
            ("kernel", "read" | "write") => (format!("kernel {case}"), to, None),
            ("kernel", _) => (format!("kernel {case}"), "on", None),
            ("overlap" | "channels", _) => (case.to_owned(), "in", Some(method)),
            ("local", _) => (format!("kernel {case}"), "on", Some(method)),
            ("latency", _) => (format!("{case} latency"), "in", Some(method)),
            ("contention", "cpu") => ("CPU copy".to_owned(), "in", Some(method)),
            ("contention", "device") => ("device stream".to_owned(), "in", Some(method)),
            (suite, _) => (format!("{suite} {case}"), "in", Some(method)),
        };
        let mut words = what;
        if self.bytes > 0 {
            words += &format!(" of {}", units::size(self.bytes));
        }
        words += &format!(" {place} {}", self.memory_in_words());
        let mut details = Vec::from_iter(detail.map(str::to_owned));
        details.extend(self.params.iter().map(|(name, &value)| {
            match Param::ALL.into_iter().find(|param| param.name() == name) {
                Some(param) => param.in_words(value),
                None => format!("{name} {value}"),
            }
        }));
        if !details.is_empty() {
            words += &format!(" ({})", details.join(", "));
        }
        words
    }
}

impl Memory {
    pub(crate) fn in_words(&self) -> String {
        memory_in_words(&self.name, self.mapping)
    }
}

impl Param {
    pub fn in_words(self, value: u64) -> String {
        match (self, value) {
            (Self::Threads, 1) => "1 thread".to_owned(),
            (Self::Threads, _) => format!("{value} threads"),
            (Self::Width, _) => format!("{value} B wide"),
            (Self::Depth | Self::Unroll, _) => format!("{} {value}", self.name()),
            (Self::Chunks, _) => format!("{value} chunks"),
            (Self::Pinned, 0) => "not pinned".to_owned(),
            (Self::Pinned, _) => "pinned".to_owned(),
            (Self::Load, 0) => "alone".to_owned(),
            (Self::Load, _) => "under load".to_owned(),
        }
    }
}

pub fn memory_in_words(name: &str, mapping: Option<Mapping>) -> String {
    let memory = match MemoryKind::named(name) {
        MemoryKind::Heap => "ordinary memory".to_owned(),
        MemoryKind::ClShared => "the shared buffer".to_owned(),
        MemoryKind::ClDevice => "the plain buffer".to_owned(),
        MemoryKind::Unknown => format!("region {name}"),
        _ => name.to_owned(),
    };
    match mapping {
        Some(Mapping::Sync) => format!("{memory} with O_SYNC"),
        Some(Mapping::Plain) => format!("{memory} without O_SYNC"),
        Some(mapping) => format!("{memory} mapped {mapping}"),
        None => memory,
    }
}
