//! `overlap`: a write, kernel, read pipeline over many chunks, on one, two and three queues.
//!
//! The kernel is made as long as a transfer, which is where overlap is worth most. `serial` and
//! `three-queues` both work from pinned memory, so their ratio is overlap alone. `two-queues` works
//! from the heap, as most first attempts do.

use std::time::Duration;

use super::array_kernel::{GROUP, arg, mem};
use super::checker::{expect, fill};
use super::names::{Name, names};
use super::{Axis, Draft, Footprint, Group, Resources, Scenario, Suite, Table, Work};
use crate::bench::measure::pattern::Pattern;
use crate::bench::measure::{Bench, Fault, Runner, Watch};
use crate::bench::record::{CaseKey, CaseResult, Metric, Param, Verifier};
use crate::copy::Direction::{Read, Write};
use crate::memory::Buffer;
use crate::opencl::{Arg, Event, Kernel, KernelFile, Placement, Queue};
use crate::profile::timeline::EventKind;
use crate::units::MIB;

names! {
    suite "overlap",
    cases {
        Pipeline = "pipeline",
    },
    methods {
        Serial = "serial",
        TwoQueues = "two-queues",
        ThreeQueues = "three-queues",
    }
}

pub const SUITE: Suite = Suite {
    names: NAMES,
    metric: Metric::Rate,
    work: Work::Transfers,
    table: Table::of(Axis::Memory, Axis::Method),
    is_default: false,
    every_size: false,
    // A chunk of this takes 0.3 ms on the fastest links, which is long beside an enqueue call.
    largest_default: 256 * MIB,
    cases,
    footprint,
    measure,
};

const FILE: KernelFile = KernelFile {
    image: "overlap",
    source: include_str!("../../../kernels/overlap.cl"),
    landmark: "socmem_stage",
};

/// Three equal stages over 16 chunks can gain 48/18 = 2.67 times.
const CHUNKS: usize = 16;
const ELEMENT_BYTES: usize = 16;
const MOST_SLOTS: usize = 3;
/// Any odd number keeps every bit of the input alive.
const FACTOR: u32 = 1_664_525;
const MOST_ROUNDS: f64 = 1e6;

#[derive(Clone, Copy)]
struct QueuePlan {
    /// Pairs of device buffers, used in turn.
    slots: usize,
    pinned: bool,
    /// The queue for a chunk's write (stage 0), kernel (1) or read (2).
    queue: fn(chunk: usize, stage: usize) -> usize,
}

fn queue_plan(method: Method) -> QueuePlan {
    match method {
        Method::Serial => QueuePlan { slots: 1, pinned: true, queue: |_, _| 0 },
        Method::TwoQueues => QueuePlan { slots: 2, pinned: false, queue: |chunk, _| chunk % 2 },
        Method::ThreeQueues => {
            QueuePlan { slots: MOST_SLOTS, pinned: true, queue: |_, stage| stage }
        }
    }
}

fn cases(scenario: &Scenario) -> Vec<Draft> {
    let copies_s = scenario.enqueued(Write) + scenario.enqueued(Read);
    let check_s = scenario.mapped(Write) + scenario.mapped(Read);
    let draft = |&method: &Method| {
        let draft = scenario.draft(Case::Pipeline, method).param(Param::Chunks, CHUNKS as u64);
        let draft = draft
            .param(Param::Pinned, queue_plan(method).pinned.into())
            .costs(2.0 * copies_s, check_s);
        draft.in_multiples_of((CHUNKS * ELEMENT_BYTES) as u64)
    };
    Method::ALL.iter().filter(|_| scenario.is_device_memory()).map(draft).collect()
}

fn footprint(scenario: &Scenario) -> Footprint {
    let target = scenario.bytes / CHUNKS as u64 * 2 * MOST_SLOTS as u64;
    Footprint { heap: 2 * scenario.bytes, target, pinned: 2 * scenario.bytes }
}

fn measure(resources: &Resources, group: &Group, runner: &mut Runner) -> Result<(), Fault> {
    let (kernel, queue) = (resources.kernel(FILE, FILE.landmark)?, resources.queue()?);
    let chunk = || resources.allocate(&group.memory, group.len() / CHUNKS);
    let slots = (0..MOST_SLOTS).map(|_| Ok([chunk()?, chunk()?])).collect::<Result<_, Fault>>()?;
    let queues = [queue.clone(), queue.sibling()?, queue.sibling()?];
    let pinned = || Ok::<_, Fault>(resources.opencl(Placement::Shared, group.len())?.mapped()?);
    let heap = || Buffer::anonymous(group.len());
    let hosts = [[heap()?, heap()?], [pinned()?, pinned()?]];
    runner.measure(Pipeline { device: DeviceSide { kernel, queues, slots, rounds: None }, hosts });
    Ok(())
}

struct Pipeline {
    device: DeviceSide,
    /// Input and output on the heap, then pinned.
    hosts: [[Buffer; 2]; 2],
}

struct DeviceSide {
    kernel: Kernel,
    queues: [Queue; 3],
    slots: Vec<[Buffer; 2]>,
    /// The kernel's work, once it is matched to a transfer.
    rounds: Option<u32>,
}

impl DeviceSide {
    fn compute(
        &self,
        queue: &Queue,
        slot: usize,
        after: &[&Event],
    ) -> Result<Event<'static>, Fault> {
        let [input, output] = &self.slots[slot];
        let count = input.len() / ELEMENT_BYTES;
        let [count_arg, factor, rounds] =
            [count as u32, FACTOR, self.rounds.unwrap_or(1)].map(Arg::Word);
        let args = [arg(input), arg(output), count_arg, factor, rounds];
        Ok(self.kernel.launch(queue, &args, (count, GROUP), after)?)
    }

    fn pass(
        &self,
        plan: QueuePlan,
        [input, output]: &mut [Buffer; 2],
        watch: &mut Watch,
    ) -> Result<(), Fault> {
        let len = input.len() / CHUNKS;
        let (mut events, mut commands) = (Vec::<Event>::new(), Vec::new());
        let pieces = input.span().pieces(len).zip(output.span().pieces(len));
        for (chunk, (source, destination)) in pieces.enumerate() {
            let (slot, mut hosts) = (chunk % plan.slots, [source, destination].into_iter());
            for (stage, kind) in
                [EventKind::Write, EventKind::Kernel, EventKind::Read].into_iter().enumerate()
            {
                let after: Vec<_> = waits(plan, chunk, stage).map(|index| &events[index]).collect();
                let number = (plan.queue)(chunk, stage);
                let queue = &self.queues[number];
                let event = watch.call(|| match (kind, &self.slots[slot]) {
                    (EventKind::Kernel, _) => self.compute(queue, slot, &after),
                    (_, buffers) => {
                        let (direction, device) =
                            if stage == 0 { (Write, &buffers[0]) } else { (Read, &buffers[1]) };
                        let host = hosts.next().expect("a chunk has two transfers");
                        Ok(queue.start_transfer(direction, (mem(device), 0), host, &after)?)
                    }
                })?;
                queue.flush()?;
                events.push(event);
                commands.push(watch.command(kind, number as u32));
            }
        }
        self.queues.iter().try_for_each(Queue::finish)?;
        for (command, event) in commands.into_iter().zip(events) {
            watch.keep_in_table(command, event.wait()?);
        }
        Ok(())
    }
}

/// The commands on other queues that a stage must wait for, by their place in the pass: the stage
/// before it, and the one that last took data out of the buffer that it fills.
fn waits(plan: QueuePlan, chunk: usize, stage: usize) -> impl Iterator<Item = usize> {
    let producer = stage.checked_sub(1).map(|stage| (chunk, stage));
    let consumer =
        chunk.checked_sub(plan.slots).filter(|_| stage < 2).map(|chunk| (chunk, stage + 1));
    let own_queue = (plan.queue)(chunk, stage);
    let others =
        producer.into_iter().chain(consumer).filter(move |&(c, s)| (plan.queue)(c, s) != own_queue);
    others.map(|(chunk, stage)| 3 * chunk + stage)
}

impl Bench for Pipeline {
    type Case = QueuePlan;

    fn case(&mut self, key: &CaseKey) -> Result<QueuePlan, Fault> {
        Ok(queue_plan(key.planned()))
    }

    fn prepare(&mut self, plan: &QueuePlan, pattern: Pattern) -> Result<(), Fault> {
        fill(&mut self.hosts[usize::from(plan.pinned)][0], |n| pattern.word(n))
    }

    fn run(&mut self, plan: &mut QueuePlan, count: u64, watch: &mut Watch) -> Result<(), Fault> {
        let hosts = &mut self.hosts[usize::from(plan.pinned)];
        watch.repeat(count, |watch| self.device.pass(*plan, hosts, watch))
    }

    fn check(&mut self, plan: &mut QueuePlan, pattern: Pattern) -> Result<Verifier, Fault> {
        let round = |(factor, addend): (u32, u32), _| {
            (factor.wrapping_mul(FACTOR), addend.wrapping_mul(FACTOR).wrapping_add(1))
        };
        let (factor, addend) = (0..self.device.rounds.unwrap_or(1)).fold((1, 0), round);
        let output = &mut self.hosts[usize::from(plan.pinned)][1];
        expect(output, |n| pattern.word(n).wrapping_mul(factor).wrapping_add(addend))?;
        Ok(Verifier::Device)
    }

    /// Scales the kernel's rounds until it takes as long as a pinned write. A launch has a fixed
    /// cost too, so that takes a few steps.
    fn tune(&mut self, _: &mut QueuePlan, _: Duration) -> Result<(), Fault> {
        let Self { device, hosts: [_, [pinned, _]] } = self;
        let steps = if device.rounds.is_none() { 6 } else { 0 };
        let length = |event: Event| {
            let times = event.wait()?.times_ns().filter(|(start, end)| start < end);
            Ok::<_, Fault>(times.map(|(start, end)| (end - start) as f64))
        };
        for chunk in pinned.span().pieces(device.slots[0][0].len()).take(steps) {
            let queue = &device.queues[0];
            let write_ns = length(queue.transfer(Write, mem(&device.slots[0][0]), chunk)?)?;
            let kernel_ns = length(device.compute(queue, 0, &[])?)?;
            let scale = write_ns.zip(kernel_ns).map_or(1.0, |(write, kernel)| write / kernel);
            let rounds = f64::from(device.rounds.unwrap_or(1)) * scale.min(100.0);
            device.rounds = Some(rounds.round().clamp(1.0, MOST_ROUNDS) as u32);
        }
        Ok(())
    }

    fn describe(&self, _: &QueuePlan, result: &mut CaseResult) {
        result.routine = self.device.rounds.map(|rounds| format!("{rounds}-rounds"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commands_on_other_queues_are_waited_for() {
        let of = |method, chunk, stage| waits(queue_plan(method), chunk, stage).collect::<Vec<_>>();
        assert_eq!(
            [of(Method::ThreeQueues, 0, 0), of(Method::ThreeQueues, 0, 2)],
            [vec![], vec![1]]
        );
        // Chunk 4 uses the buffers of chunk 1, whose commands are 3, 4 and 5.
        assert_eq!(
            [of(Method::ThreeQueues, 4, 0), of(Method::ThreeQueues, 4, 1)],
            [vec![4], vec![12, 5]]
        );
        assert!((0..3).all(|stage| of(Method::TwoQueues, 4, stage).is_empty()
            && of(Method::Serial, 4, stage).is_empty()));
    }
}
