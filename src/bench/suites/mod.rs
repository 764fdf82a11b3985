//! One file a suite: which cases it has, and what each does.

mod array_kernel;
pub mod channels;
mod checker;
pub mod contention;
pub mod copy;
pub mod kernel;
pub mod latency;
mod latency_lines;
mod latency_round_trip;
mod latency_tail;
pub mod local;
mod names;
pub mod overlap;
pub mod paths;
pub mod probe;
mod resources;
mod scenario;
pub mod transfer;

pub use names::{Name, Names};
pub use resources::Resources;
pub use scenario::{Draft, Footprint, Scenario, Speeds};
use serde::{Deserialize, Serialize};

use crate::bench::measure::{Fault, Runner};
use crate::bench::record::{CaseKey, Memory, Metric, Param};
use crate::units::MIB;

pub static SUITES: &[Suite] = &[
    paths::SUITE,
    copy::SUITE,
    transfer::SUITE,
    kernel::SUITE,
    overlap::SUITE,
    local::SUITE,
    channels::SUITE,
    latency::SUITE,
    contention::SUITE,
];

/// Beyond the caches of most machines, and still under 1 GiB for the buffers of any case.
const LARGEST_DEFAULT: u64 = 64 * MIB;

pub struct Suite {
    pub names: Names,
    pub metric: Metric,
    pub work: Work,
    pub table: Table,
    /// Whether it runs when no suite is named.
    pub is_default: bool,
    /// Whether it takes every default size, or only the largest that fits.
    pub every_size: bool,
    pub largest_default: u64,
    /// The suite's cases on one memory at one size, if it has any there.
    pub cases: fn(&Scenario) -> Vec<Draft>,
    pub footprint: fn(&Scenario) -> Footprint,
    /// Sets up the buffers, and has the runner measure on them.
    pub measure: fn(&Resources, &Group, &mut Runner) -> Result<(), Fault>,
}

/// What moves a suite's data, which decides the caches and the ceiling that it meets.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Cpu,
    Transfers,
    Kernels,
}

/// How reports lay a suite out. Of several results in one cell, the fastest is shown.
pub struct Table {
    pub rows: Axis,
    pub columns: Axis,
    /// What the table's title must add.
    pub note: Option<&'static str>,
    /// A sentence for its plots of rate against size, if it has them.
    pub plot: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Axis {
    Memory,
    Case,
    Method,
    /// A table for each case, with a row for each memory.
    CaseAndMemory,
    /// A cell holds the figure of each case, if the table then fits a terminal.
    MemoryWithEachCase,
    /// With the label of a value.
    Param(Param, fn(u64) -> String),
    /// A method that has this parameter gets a line for each value.
    MethodAnd(Param),
}

impl Table {
    pub const fn of(rows: Axis, columns: Axis) -> Self {
        Self { rows, columns, note: None, plot: None }
    }
}

/// Cases that share their buffers and take turns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    pub suite: String,
    pub memory: Memory,
    pub bytes: u64,
    pub keys: Vec<CaseKey>,
    /// The probe has shown that the device can fill and check buffers.
    pub device_checks: bool,
}

impl Group {
    /// The plan admits only sizes that fit the address space.
    fn len(&self) -> usize {
        self.bytes as usize
    }
}

pub fn named(name: &str) -> Option<&'static Suite> {
    SUITES.iter().find(|suite| suite.names.suite == name)
}

/// A suite that this version does not know is taken for copies by the CPU.
pub fn work_of(key: &CaseKey) -> Work {
    named(&key.suite).map_or(Work::Cpu, |suite| suite.work)
}
