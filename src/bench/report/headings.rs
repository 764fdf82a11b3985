//! The rows and columns that results go in, as their suites declare them.

use crate::bench::record::{CaseKey, CaseResult, MemoryKind, Metric, Param};
use crate::bench::suites::{self, Axis, SUITES, Table, paths};

/// For a suite that this version does not know.
static ANY_TABLE: Table = Table::of(Axis::CaseAndMemory, Axis::Method);

/// A row or a column. Sorts by its rank, then by a number that it carries.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Heading(usize, u64, pub String);

pub fn table_of(suite: &str) -> &'static Table {
    suites::named(suite).map_or(&ANY_TABLE, |suite| &suite.table)
}

/// Whether a result's case gets a table to itself, and not a place in its suite's.
pub fn has_own_table(result: &CaseResult) -> bool {
    result.metric() == Metric::Time
        || result.key.param(Param::Load).is_some()
        || matches!(table_of(&result.key.suite).rows, Axis::CaseAndMemory)
}

/// What a suite, or one case of it, measures.
pub fn subject(suite: &str, case: Option<&str>) -> String {
    let subject = match (suite, case) {
        ("paths", None | Some("divide")) => "A whole job",
        ("paths", Some("handoff")) => "A hand-over and back, with no kernel",
        ("copy", None) => "Copies by the CPU",
        ("transfer", None) => "Transfers by OpenCL",
        ("kernel", None) => "Kernels on the device",
        ("kernel", Some("launch")) => "Launching an empty kernel",
        ("overlap", None) => "Writes, kernels and reads in a pipeline",
        ("local", None) => "Where a kernel keeps its coefficients",
        ("channels", None) => "Two kernels joined by a channel",
        ("latency", Some("load")) => "Loading one word",
        ("latency", Some("store")) => "Storing one word",
        ("latency", Some("sync")) => "Syncing the cache for up to 4 KiB",
        ("latency", Some("round-trip")) => "One word to a kernel and back",
        ("contention", Some("cpu")) => "The CPU, with the device as its load",
        ("contention", Some("device")) => "The device, with the CPU as its load",
        (_, case) => case.unwrap_or("Results"),
    };
    format!("{subject} (suite {suite})")
}

/// Names that this version does not know come last.
fn rank<'a>(known: impl IntoIterator<Item = &'a str>, name: &str) -> usize {
    known.into_iter().position(|known| known == name).unwrap_or(usize::MAX)
}

pub fn suite_rank(suite: &str) -> usize {
    rank(SUITES.iter().map(|it| it.names.suite), suite)
}

pub fn memory_heading(key: &CaseKey) -> Heading {
    Heading(rank(MemoryKind::built_in().map(|it| it.0), &key.memory), 0, key.memory_name())
}

pub fn case_heading(key: &CaseKey) -> Heading {
    let cases = suites::named(&key.suite).map_or(&[][..], |it| it.names.cases);
    Heading(rank(cases.iter().copied(), &key.case), 0, key.case.clone())
}

pub fn case_name(key: &CaseKey) -> &str {
    match key.get() {
        Some(paths::Case::Divide) => "a whole job",
        Some(paths::Case::Handoff) => "a hand-over and back",
        None => &key.case,
    }
}

/// `tuned`, or `tuned, 4 threads`.
pub fn method_heading(key: &CaseKey) -> Heading {
    let methods = suites::named(&key.suite).map_or(&[][..], |it| it.names.methods);
    let threads = key.param(Param::Threads).unwrap_or(1);
    let mut name = key.method_name().to_owned();
    if threads > 1 {
        name += &format!(", {}", Param::Threads.in_words(threads));
    }
    Heading(rank(methods.iter().copied(), &key.method), threads, name)
}

/// The row and the column of a result.
pub fn place(key: &CaseKey) -> (Heading, Heading) {
    let (memory, table) = (memory_heading(key), table_of(&key.suite));
    if let Some(load) = key.param(Param::Load) {
        return (memory, Heading(0, load, Param::Load.in_words(load)));
    }
    let heading = |axis| match axis {
        Axis::Memory | Axis::MemoryWithEachCase | Axis::CaseAndMemory => memory.clone(),
        Axis::Case => case_heading(key),
        Axis::Method => method_heading(key),
        Axis::Param(param, label) => match key.param(param) {
            Some(value) => Heading(0, value, label(value)),
            None => Heading(0, 0, "rate".into()),
        },
        Axis::MethodAnd(param) => match key.param(param) {
            Some(value) => Heading(
                usize::MAX,
                value,
                format!("{}, {}", key.method_name(), param.in_words(value)),
            ),
            None => method_heading(key),
        },
    };
    (heading(table.rows), heading(table.columns))
}

/// The cases that share each cell of a suite's table, if any do.
pub fn cases_in_a_cell(suite: &str) -> Option<&'static [&'static str]> {
    let suite = suites::named(suite)?;
    matches!(suite.table.rows, Axis::MemoryWithEachCase).then_some(suite.names.cases)
}
