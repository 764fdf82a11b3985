//! What a report's own words mean, and what to type to pick a memory.

use super::matrix::Matrices;
use crate::bench::record::{CaseKey, MemoryKind};
use crate::bench::suites::{copy, paths, transfer};

/// A word, whether a case uses it, and its meaning.
type Term = (&'static str, fn(&CaseKey) -> bool, &'static str);

const TERMS: [Term; 12] = [
    ("ordinary memory", |key| is_in(key, MemoryKind::Heap), "what malloc gives (--memory heap)"),
    ("memfd", |key| key.memory == "memfd", "RAM that processes can share (--memory memfd)"),
    (
        "shared buffer",
        |key| is_in(key, MemoryKind::ClShared),
        "a cl_mem with CL_MEM_ALLOC_HOST_PTR (--memory cl-shared)",
    ),
    (
        "plain buffer",
        |key| is_in(key, MemoryKind::ClDevice),
        "a cl_mem with no host flag (--memory cl-device)",
    ),
    (
        "a whole job",
        |key| key.is(paths::Case::Divide),
        "make the data, divide it on the device, read the result",
    ),
    (
        "enqueue",
        |key| key.is(paths::Method::Enqueue),
        "clEnqueueWriteBuffer and clEnqueueReadBuffer",
    ),
    ("zero-copy", |key| key.is(paths::Method::ZeroCopy), "the CPU works in the buffer itself"),
    ("vector", |key| key.is(copy::Method::Vector), "a loop of the CPU's SIMD loads and stores"),
    (
        "tuned",
        |key| key.is(copy::Method::Tuned) || key.is(paths::Method::Tuned),
        "socmem's copy calls, which find their own fastest routine",
    ),
    ("mapped", |key| key.is(transfer::Method::Mapped), "map the buffer, memcpy, and unmap it"),
    (
        "pinned",
        |key| key.is(transfer::Method::Pinned),
        "a blocking call, with the host's data in a shared buffer",
    ),
    (
        "staged",
        |key| key.is(transfer::Method::Staged),
        "socmem_staged_write and socmem_staged_read",
    ),
];

fn is_in(key: &CaseKey, kind: MemoryKind) -> bool {
    MemoryKind::named(&key.memory) == kind
}

/// The words that the tables use, each with its meaning.
pub fn used_in(matrices: &Matrices) -> Vec<(&'static str, &'static str)> {
    let used = TERMS.iter().filter(|(_, uses, _)| matrices.shown().any(|it| uses(&it.key)));
    used.map(|&(word, _, meaning)| (word, meaning)).collect()
}
