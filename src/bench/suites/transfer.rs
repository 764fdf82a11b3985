//! `transfer`: each way that OpenCL has to move data between the host and a buffer.

use super::array_kernel::mem;
use super::checker::DataChecker;
use super::names::{Name, names};
use super::{
    Axis, Draft, Footprint, Group, LARGEST_DEFAULT, Resources, Scenario, Suite, Table, Work,
};
use crate::bench::measure::pattern::Pattern;
use crate::bench::measure::{Bench, Fault, Runner, Watch};
use crate::bench::record::{CaseKey, CaseResult, Metric, Verifier};
use crate::copy::{self, Direction};
use crate::memory::{Buffer, Heap, Stager};
use crate::opencl::{Access, Placement, Queue};

names! {
    suite "transfer",
    cases {
        Write = "write",
        Read = "read",
    },
    methods {
        Blocking = "blocking",
        Nonblocking = "nonblocking",
        /// Map, libc's `memcpy`, unmap.
        Mapped = "mapped",
        /// Blocking, with a mapped `cl-shared` buffer in place of the heap.
        Pinned = "pinned",
        Staged = "staged",
    }
}

pub const SUITE: Suite = Suite {
    names: NAMES,
    metric: Metric::Rate,
    work: Work::Transfers,
    table: Table {
        plot: Some("OpenCL moves data between ordinary memory and a buffer."),
        ..Table::of(Axis::MemoryWithEachCase, Axis::Method)
    },
    is_default: true,
    every_size: true,
    largest_default: LARGEST_DEFAULT,
    cases,
    footprint,
    measure,
};

impl Case {
    fn direction(self) -> Direction {
        if self == Self::Write { Direction::Write } else { Direction::Read }
    }
}

fn cases(scenario: &Scenario) -> Vec<Draft> {
    // Pinning serves DMA, which Altera's SoC runtime does not have.
    let applies =
        |method| scenario.is_runtimes() && !(method == Method::Pinned && scenario.is_altera_soc());
    let drafts = Case::ALL.iter().flat_map(|&case| {
        let direction = case.direction();
        Method::ALL.iter().filter(move |&&method| applies(method)).map(move |&method| {
            let operation_s = match method {
                Method::Mapped | Method::Staged => scenario.mapped(direction),
                _ => scenario.enqueued(direction),
            };
            scenario.draft(case, method).costs(operation_s, scenario.checking_copy(direction))
        })
    });
    drafts.collect()
}

fn footprint(scenario: &Scenario) -> Footprint {
    let ring = if scenario.is_behind_a_link() { Stager::RING_BYTES } else { 0 };
    let pinned = if scenario.is_altera_soc() { 0 } else { scenario.bytes + ring };
    Footprint { heap: scenario.bytes, target: scenario.bytes, pinned }
}

fn measure(resources: &Resources, group: &Group, runner: &mut Runner) -> Result<(), Fault> {
    let (queue, target) = (resources.queue()?, resources.allocate(&group.memory, group.len())?);
    let checker = DataChecker::of(resources, group)?;
    // Some runtimes keep a buffer on the host until a kernel needs it. The device's check of the
    // cold pass is such a kernel.
    if matches!(checker, DataChecker::Host) {
        queue.make_resident(mem(&target))?;
    }
    let heap = Heap::new(group.len())?;
    runner.measure(Transfers {
        resources,
        queue,
        target,
        heap,
        checker,
        pinned: None,
        stager: None,
    });
    Ok(())
}

struct Transfers<'a> {
    resources: &'a Resources,
    queue: &'a Queue,
    target: Buffer,
    heap: Heap,
    checker: DataChecker,
    pinned: Option<Buffer>,
    stager: Option<Stager>,
}

/// The host's end of a transfer by `method`.
fn host_end<'a>(
    method: Method,
    pinned: &'a mut Option<Buffer>,
    heap: &'a mut Heap,
) -> &'a mut Buffer {
    pinned.as_mut().filter(|_| method == Method::Pinned).unwrap_or(heap.as_buffer())
}

impl Transfers<'_> {
    fn transfer(
        &mut self,
        (direction, method): (Direction, Method),
        watch: &mut Watch,
    ) -> Result<(), Fault> {
        let Self { queue, target, heap, pinned, stager, .. } = self;
        match (method, stager) {
            (Method::Staged, Some(stager)) => {
                let events = watch
                    .call(|| stager.transfer(direction, (mem(target), 0), heap.bytes_mut()))?;
                watch.keep(events);
            }
            (Method::Mapped, _) => {
                let access =
                    if direction == Direction::Write { Access::Overwrite } else { Access::Read };
                let map = watch.call(|| target.acquire(access))?;
                target.copy_with(&copy::LIBC, direction, 0, heap.bytes_mut())?;
                let unmap = watch.call(|| target.release())?;
                watch.keep(map.into_iter().chain(unmap));
            }
            (Method::Nonblocking, _) => {
                let host = heap.as_buffer().span();
                let event =
                    watch.call(|| queue.start_transfer(direction, (mem(target), 0), host, &[]))?;
                queue.finish()?;
                watch.keep([event.wait()?]);
            }
            _ => {
                let host = host_end(method, pinned, heap).span();
                let event = watch.call(|| queue.transfer(direction, mem(target), host))?;
                watch.keep([event.wait()?]);
            }
        }
        Ok(())
    }
}

impl Bench for Transfers<'_> {
    type Case = (Direction, Method);

    fn case(&mut self, key: &CaseKey) -> Result<Self::Case, Fault> {
        let method = key.planned::<Method>();
        if method == Method::Pinned && self.pinned.is_none() {
            self.pinned =
                Some(self.resources.opencl(Placement::Shared, self.target.len())?.mapped()?);
        }
        if method == Method::Staged && self.stager.is_none() {
            self.stager = Some(Stager::on(self.queue, self.resources.remapper()?.ok())?);
        }
        Ok((key.planned::<Case>().direction(), method))
    }

    fn prepare(
        &mut self,
        &(direction, method): &Self::Case,
        pattern: Pattern,
    ) -> Result<(), Fault> {
        let host = host_end(method, &mut self.pinned, &mut self.heap);
        self.checker.prepare_copy(direction, [host, &mut self.target], pattern)
    }

    fn run(&mut self, case: &mut Self::Case, count: u64, watch: &mut Watch) -> Result<(), Fault> {
        watch.repeat(count, |watch| self.transfer(*case, watch))
    }

    fn check(
        &mut self,
        &mut (direction, method): &mut Self::Case,
        pattern: Pattern,
    ) -> Result<Verifier, Fault> {
        let host = host_end(method, &mut self.pinned, &mut self.heap);
        self.checker.check_copy(direction, [host, &mut self.target], pattern)
    }

    fn describe(&self, &(direction, method): &Self::Case, result: &mut CaseResult) {
        let stager = self.stager.as_ref().filter(|_| method == Method::Staged);
        result.routine =
            stager.map(|stager| stager.routine(direction, self.target.len()).to_owned());
    }
}
