//! `paths`: a whole job by each path. Produce, get to the device, divide, get back, consume.
//!
//! `handoff` is the same without the kernel, for memory that no kernel can reach. Producing and
//! consuming are the same word loops on every path, so only the memory under them differs.

use std::time::Duration;

use super::array_kernel::{ArrayKernel, DIVISOR, divide_on_cpu, mem};
use super::checker::{expect, on_host};
use super::names::{Name, names};
use super::{
    Axis, Draft, Footprint, Group, LARGEST_DEFAULT, Resources, Scenario, Suite, Table, Work,
};
use crate::bench::measure::pattern::Pattern;
use crate::bench::measure::{Bench, Fault, Runner, Watch};
use crate::bench::record::{CaseKey, CaseResult, MemoryKind, Metric, Verifier};
use crate::copy::Direction::{self, Read, Write};
use crate::copy::LIBC;
use crate::memory::{Buffer, Error, Heap};
use crate::opencl::Access;

names! {
    suite "paths",
    cases {
        Divide = "divide",
        Handoff = "handoff",
    },
    methods {
        Enqueue = "copy",
        Memcpy = "memcpy",
        Tuned = "tuned",
        ZeroCopy = "zero-copy",
        Cpu = "cpu",
    }
}

pub const SUITE: Suite = Suite {
    names: NAMES,
    metric: Metric::Rate,
    work: Work::Transfers,
    table: Table {
        plot: Some("The data is made, divided on the device and read; a hand-over has no kernel."),
        ..Table::of(Axis::CaseAndMemory, Axis::Method)
    },
    is_default: true,
    every_size: true,
    largest_default: LARGEST_DEFAULT,
    cases,
    footprint,
    measure,
};

/// `cpu` is listed with each OpenCL memory as well as the heap, so that it can take turns with the
/// paths that it is held against. The plan keeps one of them.
fn cases(scenario: &Scenario) -> Vec<Draft> {
    let applies = |&&path: &&Method| match scenario.memory.kind {
        MemoryKind::Heap => path == Method::Cpu,
        MemoryKind::ClDevice => matches!(path, Method::Enqueue | Method::Cpu),
        MemoryKind::ClShared if !scenario.memory.is_view() => true,
        _ => !matches!(path, Method::Enqueue | Method::Cpu),
    };
    let mut drafts = Vec::new();
    for &path in Method::ALL.iter().filter(applies) {
        let host_s = 2.0 * scenario.on_heap();
        let draft = |case, work_s| {
            let check_s =
                host_s + if path == Method::ZeroCopy { scenario.mapped(Read) } else { 0.0 };
            scenario
                .draft(case, path)
                .costs(host_s + moving_s(scenario, path) + work_s, check_s)
                .in_multiples_of(4)
                .unless(scenario.memcpy_fault().filter(|_| path == Method::Memcpy).as_ref())
        };
        if path == Method::Cpu {
            let mut cpu = draft(Case::Divide, scenario.at(scenario.speeds.host.divide));
            cpu.key.memory = "heap".to_owned();
            drafts.push(cpu);
            continue;
        }
        if scenario.is_opencl() {
            drafts.push(draft(Case::Divide, scenario.dividing()).unless(scenario.no_kernels));
        }
        if !divides(scenario) {
            drafts.push(draft(Case::Handoff, 0.0));
        }
    }
    drafts
}

fn divides(scenario: &Scenario) -> bool {
    scenario.is_opencl() && scenario.no_kernels.is_none()
}

fn moving_s(scenario: &Scenario, path: Method) -> f64 {
    let one_way = |direction| match path {
        Method::Enqueue => scenario.enqueued(direction),
        Method::Memcpy | Method::Tuned => scenario.mapped(direction),
        Method::ZeroCopy => scenario.in_accesses_of(4, direction).max(scenario.mapped(direction)),
        Method::Cpu => 0.0,
    };
    one_way(Write) + one_way(Read)
}

fn footprint(scenario: &Scenario) -> Footprint {
    let buffers =
        if scenario.memory.kind == MemoryKind::Heap { 0 } else { 1 + u64::from(divides(scenario)) };
    Footprint { heap: 2 * scenario.bytes, target: buffers * scenario.bytes, pinned: 0 }
}

fn measure(resources: &Resources, group: &Group, runner: &mut Runner) -> Result<(), Fault> {
    let on_device = || group.keys.iter().filter(|key| !key.is(Method::Cpu));
    let divides = on_device().any(|key| key.is(Case::Divide));
    let divide = divides.then(|| ArrayKernel::new(resources, "divide", 4)).transpose()?;
    let shared = (0..on_device().take(1).count() + usize::from(divides))
        .map(|_| resources.allocate(&group.memory, group.len()));
    runner.measure(Paths {
        resources,
        divide,
        shared: shared.collect::<Result<_, _>>()?,
        heaps: [Heap::new(group.len())?, Heap::new(group.len())?],
        pattern: Pattern::random(),
        sum: 0,
    });
    Ok(())
}

struct Paths<'a> {
    resources: &'a Resources,
    divide: Option<ArrayKernel>,
    /// The device's input and output. In a handoff they are one buffer; `cpu` alone has none.
    shared: Vec<Buffer>,
    heaps: [Heap; 2],
    pattern: Pattern,
    /// What the last pass consumed.
    sum: u32,
}

impl Paths<'_> {
    /// The shared buffer and the heap that data moves between in `direction`.
    fn ends(&mut self, direction: Direction) -> (&mut Buffer, &mut Heap) {
        let last = self.shared.len() - 1;
        match direction {
            Write => (&mut self.shared[0], &mut self.heaps[0]),
            Read => (&mut self.shared[last], &mut self.heaps[1]),
        }
    }

    fn pass(&mut self, path: Method, watch: &mut Watch) -> Result<(), Fault> {
        if path != Method::ZeroCopy {
            produce(self.heaps[0].as_buffer(), self.pattern)?;
            watch.end_stage("produce");
        }
        if path == Method::Cpu {
            let [input, output] = &mut self.heaps;
            divide_on_cpu(input.bytes_mut(), output.bytes_mut());
            watch.end_stage("compute");
        } else {
            self.cross(path, Write, watch)?;
            self.compute(watch)?;
            self.cross(path, Read, watch)?;
        }
        if path != Method::ZeroCopy {
            self.sum = self.heaps[1].as_buffer().consume()?;
            watch.end_stage("consume");
        }
        Ok(())
    }

    fn compute(&mut self, watch: &mut Watch) -> Result<(), Fault> {
        if let (Some(divide), [input, output]) = (&self.divide, &self.shared[..]) {
            let queue = self.resources.queue()?;
            let event = watch.call(|| divide.launch(queue, &[input, output], Some(DIVISOR)))?;
            queue.finish()?;
            watch.keep([event]);
            watch.end_stage("compute");
        }
        Ok(())
    }

    /// Gets the data to the device or back. With zero-copy, that is producing or consuming it.
    fn cross(
        &mut self,
        path: Method,
        direction: Direction,
        watch: &mut Watch,
    ) -> Result<(), Fault> {
        let (stage, access) = match direction {
            Write => ("to_device", Access::Overwrite),
            Read => ("from_device", Access::Read),
        };
        let (resources, pattern, mut sum) = (self.resources, self.pattern, self.sum);
        let (shared, heap) = self.ends(direction);
        if path == Method::Enqueue {
            let queue = resources.queue()?;
            let event =
                watch.call(|| queue.transfer(direction, mem(shared), heap.as_buffer().span()))?;
            watch.keep([event.wait()?]);
        } else {
            watch.keep(shared.acquire(access)?);
            watch.end_stage(stage);
            match (path, direction) {
                (Method::Memcpy, _) => shared.copy_with(&LIBC, direction, 0, heap.bytes_mut())?,
                (Method::Tuned, _) => shared.copy(direction, heap.bytes_mut())?,
                (_, Write) => produce(shared, pattern).map(|()| watch.end_stage("produce"))?,
                (_, Read) => sum = shared.consume().inspect(|_| watch.end_stage("consume"))?,
            }
            // A region that was only read has nothing to flush.
            if direction == Write || shared.mem().is_some() {
                watch.keep(shared.release()?);
            }
        }
        watch.end_stage(stage);
        self.sum = sum;
        Ok(())
    }
}

fn produce(buffer: &mut Buffer, pattern: Pattern) -> Result<(), Error> {
    buffer.produce(|n| pattern.word(n))
}

impl Bench for Paths<'_> {
    type Case = Method;

    fn case(&mut self, key: &CaseKey) -> Result<Method, Fault> {
        Ok(key.planned())
    }

    fn prepare(&mut self, _: &Method, pattern: Pattern) -> Result<(), Fault> {
        self.pattern = pattern;
        Ok(())
    }

    fn run(&mut self, path: &mut Method, count: u64, watch: &mut Watch) -> Result<(), Fault> {
        watch.repeat(count, |watch| self.pass(*path, watch))
    }

    fn check(&mut self, &mut path: &mut Method, pattern: Pattern) -> Result<Verifier, Fault> {
        let by_device = self.divide.is_some() && path != Method::Cpu;
        let divided = by_device || path == Method::Cpu;
        let word = |n| if divided { pattern.word(n) / DIVISOR } else { pattern.word(n) };
        let output =
            if path == Method::ZeroCopy { self.ends(Read).0 } else { self.heaps[1].as_buffer() };
        expect(output, word)?;
        if (0..output.len() / 4).map(word).fold(0, u32::wrapping_add) != self.sum {
            return Err(Fault::Fail(
                "the output is right now, but was not when it was consumed".into(),
            ));
        }
        Ok(if by_device { Verifier::Device } else { Verifier::Host })
    }

    fn tune(&mut self, path: &mut Method, budget: Duration) -> Result<(), Fault> {
        for direction in [Write, Read].into_iter().filter(|_| *path == Method::Tuned) {
            let (shared, heap) = self.ends(direction);
            on_host(shared, Access::Modify, |shared| {
                shared.tune_against(direction, heap.bytes_mut(), budget / 2)?;
                Ok(shared.flush()?)
            })?;
        }
        Ok(())
    }

    fn describe(&self, &path: &Method, result: &mut CaseResult) {
        if let (Method::Tuned, Some(input), Some(output)) =
            (path, self.shared.first(), self.shared.last())
        {
            let (to, from) =
                (input.routine(Write, input.len()), output.routine(Read, output.len()));
            result.routine = Some(if to == from { to.to_owned() } else { format!("{to}/{from}") });
        }
    }
}
