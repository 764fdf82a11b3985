//! `copy`: the CPU copies between the heap and a mapping, by each width of access.

use std::time::Duration;

use super::checker::DataChecker;
use super::names::{Name, names};
use super::{
    Axis, Draft, Footprint, Group, LARGEST_DEFAULT, Resources, Scenario, Suite, Table, Work,
};
use crate::bench::measure::pattern::Pattern;
use crate::bench::measure::{Bench, Fault, Runner, Watch};
use crate::bench::record::{CaseKey, CaseResult, Metric, Param, Verifier};
use crate::copy::{self, Copier, Direction, Routine};
use crate::memory::{Buffer, Heap};

names! {
    suite "copy",
    cases {
        Write = "write",
        Read = "read",
    },
    methods {
        Libc = "libc",
        U8 = "u8",
        U32 = "u32",
        Vector = "vector",
        Tuned = "tuned",
    }
}

pub const SUITE: Suite = Suite {
    names: NAMES,
    metric: Metric::Rate,
    work: Work::Cpu,
    table: Table {
        plot: Some("The CPU copies between ordinary memory and each memory."),
        ..Table::of(Axis::MemoryWithEachCase, Axis::Method)
    },
    is_default: true,
    every_size: true,
    largest_default: LARGEST_DEFAULT,
    cases,
    footprint: |scenario| Footprint { heap: scenario.bytes, target: scenario.bytes, pinned: 0 },
    measure,
};

impl Case {
    fn direction(self) -> Direction {
        if self == Self::Write { Direction::Write } else { Direction::Read }
    }
}

fn cases(scenario: &Scenario) -> Vec<Draft> {
    const WIDE: u32 = 64;
    let mut methods = vec![
        (Method::Libc, WIDE, 1),
        (Method::U8, 1, 1),
        (Method::U32, 4, 1),
        (Method::Vector, WIDE, 1),
        (Method::Tuned, WIDE, 1),
    ];
    methods.extend((scenario.threads > 1).then_some((Method::Tuned, WIDE, scenario.threads)));
    let directions = Case::ALL.iter().filter(|_| !scenario.is_device_memory());
    let drafts = directions.flat_map(|&case| {
        let direction = case.direction();
        methods.iter().map(move |&(method, width, threads)| {
            let costs =
                (scenario.in_accesses_of(width, direction), scenario.checking_copy(direction));
            let draft = scenario.draft(case, method).param(Param::Threads, threads);
            let fault = scenario.memcpy_fault().filter(|_| method == Method::Libc);
            draft.costs(costs.0, costs.1).unless(fault.as_ref())
        })
    });
    drafts.collect()
}

fn measure(resources: &Resources, group: &Group, runner: &mut Runner) -> Result<(), Fault> {
    let target = resources.allocate(&group.memory, group.len())?.mapped()?;
    runner.measure(Copies {
        target,
        heap: Heap::new(group.len())?,
        checker: (!resources.is_read_only(&group.memory))
            .then(|| DataChecker::of(resources, group))
            .transpose()?,
    });
    Ok(())
}

struct Copies {
    target: Buffer,
    heap: Heap,
    /// Data that socmem may not write is unknown, and cannot be checked.
    checker: Option<DataChecker>,
}

enum Copying {
    Fixed(&'static Routine),
    Tuned(Box<Copier>),
}

impl Copies {
    fn with_copier<T>(&mut self, copier: &mut Copier, work: impl FnOnce(&mut Self) -> T) -> T {
        self.target.swap_copier(copier);
        let outcome = work(self);
        self.target.swap_copier(copier);
        outcome
    }

    /// Each copy pays for its cache sync, as a user's would.
    fn repeat(
        &mut self,
        (direction, count): (Direction, u64),
        copy: impl Fn(&mut Buffer, &mut [u8]) -> Result<(), crate::Error>,
    ) -> Result<(), Fault> {
        for _ in 0..count {
            if direction == Direction::Read {
                self.target.refresh()?;
            }
            copy(&mut self.target, self.heap.bytes_mut())?;
            if direction == Direction::Write {
                self.target.flush()?;
            }
        }
        Ok(())
    }
}

impl Bench for Copies {
    type Case = (Direction, Copying);

    fn case(&mut self, key: &CaseKey) -> Result<Self::Case, Fault> {
        let method = match key.planned() {
            Method::Libc => Copying::Fixed(&copy::LIBC),
            Method::U8 => Copying::Fixed(&copy::U8),
            Method::U32 => Copying::Fixed(&copy::U32),
            Method::Vector => Copying::Fixed(copy::vector()),
            Method::Tuned => {
                let mut copier = Copier::new(self.target.mapping_type());
                copier.set_threads(key.param(Param::Threads).unwrap_or(1) as usize);
                Copying::Tuned(Box::new(copier))
            }
        };
        Ok((key.planned::<Case>().direction(), method))
    }

    fn prepare(&mut self, &(direction, _): &Self::Case, pattern: Pattern) -> Result<(), Fault> {
        let Some(checker) = &self.checker else { return Ok(()) };
        checker.prepare_copy(direction, [self.heap.as_buffer(), &mut self.target], pattern)
    }

    fn run(
        &mut self,
        (direction, method): &mut Self::Case,
        count: u64,
        _: &mut Watch,
    ) -> Result<(), Fault> {
        let (direction, batch) = (*direction, (*direction, count));
        match method {
            Copying::Fixed(routine) => {
                self.repeat(batch, |target, heap| target.copy_with(routine, direction, 0, heap))
            }
            Copying::Tuned(copier) => self.with_copier(copier, |copies| {
                copies.repeat(batch, |target, heap| target.copy(direction, heap))
            }),
        }
    }

    fn check(
        &mut self,
        &mut (direction, _): &mut Self::Case,
        pattern: Pattern,
    ) -> Result<Verifier, Fault> {
        let Some(checker) = &mut self.checker else { return Ok(Verifier::Host) };
        checker.check_copy(direction, [self.heap.as_buffer(), &mut self.target], pattern)
    }

    fn tune(
        &mut self,
        (direction, method): &mut Self::Case,
        budget: Duration,
    ) -> Result<(), Fault> {
        let Copying::Tuned(copier) = method else { return Ok(()) };
        self.with_copier(copier, |Self { target, heap, .. }| {
            target.tune_against(*direction, heap.bytes_mut(), budget)?;
            Ok(target.flush()?)
        })
    }

    fn describe(&self, (direction, method): &Self::Case, result: &mut CaseResult) {
        let routine = match method {
            Copying::Fixed(routine) => routine.name,
            Copying::Tuned(copier) => copier.routine_name(*direction, self.target.len()),
        };
        result.routine = Some(routine.to_owned());
        result.verified_by.take_if(|_| self.checker.is_none());
    }
}
