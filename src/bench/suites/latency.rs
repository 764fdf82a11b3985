//! `latency`: how long one operation takes, as a rule and at worst.

use std::time::Duration;

use super::latency_lines::{LINE_BYTES, Lines, SYNC_BYTES};
use super::latency_round_trip::RoundTrip;
use super::latency_tail::{self, Tail};
use super::names::names;
use super::{
    Axis, Draft, Footprint, Group, LARGEST_DEFAULT, Resources, Scenario, Suite, Table, Work,
};
use crate::bench::measure::pattern::Pattern;
use crate::bench::measure::{Bench, Fault, Runner, Watch};
use crate::bench::record::{CaseKey, CaseResult, Metric, Param, Verifier};
use crate::copy::Direction::{self, Read, Write};

names! {
    suite "latency",
    cases {
        Load = "load",
        Store = "store",
        Sync = "sync",
        RoundTrip = "round-trip",
    },
    methods {
        Word = "word",
        ForDevice = "for-device",
        ForCpu = "for-cpu",
        Enqueue = "enqueue",
        Mapped = "mapped",
    }
}

pub const SUITE: Suite = Suite {
    names: NAMES,
    metric: Metric::Time,
    work: Work::Cpu,
    table: Table::of(Axis::CaseAndMemory, Axis::Method),
    is_default: false,
    every_size: false,
    largest_default: LARGEST_DEFAULT,
    cases,
    footprint,
    measure,
};

/// Thousands of loads, so that a sample does not depend on which lines it met.
const LEAST_SAMPLE: Duration = Duration::from_millis(1);

/// The runner sizes a batch by the time of one operation. One load that hit a cache would have it
/// ask for far too many of those that miss, so it gets loads and stores in bundles of this many.
const BUNDLE: u64 = 32;

fn cases(scenario: &Scenario) -> Vec<Draft> {
    let draft = |case, method, linking_s| {
        let check_s = latency_tail::USUAL_TIME.as_secs_f64() + linking_s;
        scenario.draft(case, method).costs(2.0 * LEAST_SAMPLE.as_secs_f64(), check_s)
    };
    let (mut drafts, memory) = (Vec::new(), scenario.memory);
    if !scenario.is_device_memory() {
        let mut on_lines = vec![
            draft(Case::Load, Method::Word, scenario.on_heap() + scenario.mapped(Write)),
            draft(Case::Store, Method::Word, 0.0),
        ];
        if !(memory.kind.is_host_only() || memory.stale_for_device || scenario.is_behind_a_link()) {
            let range = scenario.bytes.min(SYNC_BYTES as u64);
            let sync = |method| {
                let mut sync = draft(Case::Sync, method, 0.0).param(Param::Width, range);
                // The buffer's size plays no part.
                sync.key.bytes = 0;
                sync
            };
            on_lines.extend([Method::ForDevice, Method::ForCpu].map(sync));
        }
        drafts.extend(on_lines.into_iter().map(|it| it.in_multiples_of(LINE_BYTES as u64)));
    }
    if scenario.is_runtimes() {
        for method in [Method::Enqueue, Method::Mapped] {
            let mut trip = draft(Case::RoundTrip, method, 0.0).unless(scenario.no_kernels);
            trip.key.bytes = 0;
            drafts.push(trip);
        }
    }
    drafts
}

fn footprint(scenario: &Scenario) -> Footprint {
    let target = if scenario.is_device_memory() { 0 } else { scenario.bytes };
    Footprint { heap: Lines::heap_bytes(target), target, pinned: 0 }
}

fn measure(resources: &Resources, group: &Group, runner: &mut Runner) -> Result<(), Fault> {
    let has_lines = group.keys.iter().any(|key| !key.is(Case::RoundTrip));
    let lines = has_lines.then(|| Lines::new(resources, group)).transpose()?;
    runner.measure(Latencies { resources, group, lines, pattern: Pattern::random() });
    Ok(())
}

struct Latencies<'a> {
    resources: &'a Resources,
    group: &'a Group,
    lines: Option<Lines>,
    pattern: Pattern,
}

enum Operation {
    Load,
    Store,
    Sync(Direction),
    RoundTrip(Box<RoundTrip>),
}

impl Operation {
    fn bundle(&self) -> u64 {
        if matches!(self, Self::Load | Self::Store) { BUNDLE } else { 1 }
    }
}

impl Latencies<'_> {
    fn lines(&mut self) -> &mut Lines {
        self.lines.as_mut().expect("only a group of round trips has no lines")
    }

    /// Loads and round trips check their own answers.
    fn repeat(&mut self, operation: &mut Operation, count: u64) -> Result<(), Fault> {
        let pattern = self.pattern;
        match operation {
            Operation::Load => self.lines().chase(count),
            Operation::Store => self.lines().store(count, pattern),
            Operation::Sync(direction) => self.lines().sync(*direction, count),
            Operation::RoundTrip(trip) => (0..count).try_for_each(|_| trip.make(pattern)),
        }
    }
}

impl Bench for Latencies<'_> {
    type Case = (Operation, Tail);

    const LEAST_SAMPLE: Duration = LEAST_SAMPLE;

    fn case(&mut self, key: &CaseKey) -> Result<Self::Case, Fault> {
        let operation = match (key.planned(), key.planned::<Method>()) {
            (Case::Load, _) => self.lines().link().map(|()| Operation::Load)?,
            (Case::Store, _) => Operation::Store,
            (Case::Sync, method) => {
                self.lines().check_can_sync()?;
                Operation::Sync(if method == Method::ForDevice { Write } else { Read })
            }
            (Case::RoundTrip, method) => {
                let is_mapped = method == Method::Mapped;
                let trip = RoundTrip::new(self.resources, &self.group.memory, is_mapped)?;
                Operation::RoundTrip(Box::new(trip))
            }
        };
        Ok((operation, Tail::default()))
    }

    fn prepare(&mut self, _: &Self::Case, pattern: Pattern) -> Result<(), Fault> {
        self.pattern = pattern;
        Ok(())
    }

    fn run(&mut self, case: &mut Self::Case, count: u64, _: &mut Watch) -> Result<(), Fault> {
        let count = count * case.0.bundle();
        self.repeat(&mut case.0, count)
    }

    /// Single operations are timed here, where reading the clock adds to no sample.
    fn check(
        &mut self,
        (operation, tail): &mut Self::Case,
        pattern: Pattern,
    ) -> Result<Verifier, Fault> {
        if matches!(operation, Operation::Store) {
            self.lines().check_stores(pattern)?;
        }
        tail.observe(&mut |count| self.repeat(operation, count))?;
        let by_device = matches!(operation, Operation::RoundTrip(_));
        Ok(if by_device { Verifier::Device } else { Verifier::Host })
    }

    fn describe(&self, (operation, tail): &Self::Case, result: &mut CaseResult) {
        let bundle = operation.bundle();
        let times =
            result.samples_ns.iter_mut().chain(&mut result.first_ns).chain(&mut result.cpu_ns);
        times.for_each(|ns| *ns = ((*ns + bundle / 2) / bundle).max(1));
        result.batch = result.batch.map(|bundles| bundles * bundle);
        tail.describe(result);
        if matches!(operation, Operation::Sync(_)) {
            result.verified_by = None;
        }
    }
}
