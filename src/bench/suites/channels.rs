//! `channels`: a reader and a writer task joined by a channel of Altera's, against one merged task.

use std::time::Duration;

use super::array_kernel::arg;
use super::checker::{expect, fill};
use super::names::names;
use super::{
    Axis, Draft, Footprint, Group, LARGEST_DEFAULT, Resources, Scenario, Suite, Table, Work,
};
use crate::bench::measure::pattern::Pattern;
use crate::bench::measure::{Bench, Fault, Runner, Watch};
use crate::bench::record::{CaseKey, Metric, Param, Verifier};
use crate::copy::Direction::{Read, Write};
use crate::memory::Buffer;
use crate::opencl::{Arg, Kernel, KernelError, KernelFile, Queue};

names! {
    suite "channels",
    cases {
        Stream = "stream",
    },
    methods {
        Merged = "merged",
        Channel = "channel",
    }
}

pub const SUITE: Suite = Suite {
    names: NAMES,
    metric: Metric::Rate,
    work: Work::Kernels,
    table: Table::of(
        Axis::MethodAnd(Param::Depth),
        Axis::Param(Param::Width, |bytes| format!("{bytes} B wide")),
    ),
    is_default: false,
    every_size: false,
    largest_default: LARGEST_DEFAULT,
    cases,
    footprint: |scenario| Footprint { target: 2 * scenario.bytes, ..Footprint::default() },
    measure,
};

const FILE: KernelFile = KernelFile {
    image: "channels",
    source: include_str!("../../../kernels/channels.cl"),
    landmark: "socmem_merged_4",
};

const WIDTHS: [u64; 5] = [4, 32, 64, 128, 512];
const DEPTHS: [u64; 3] = [0, 16, 256];
/// A Cyclone V launches a kernel in about 0.2 ms, and these are two.
const LEAST_SAMPLE: Duration = Duration::from_millis(100);
const TASK: (usize, usize) = (1, 1);

fn cases(scenario: &Scenario) -> Vec<Draft> {
    // A task moves an element a clock on an FPGA. A GPU waits for memory each time, and an
    // emulator for another thread.
    let element_s = match scenario.device {
        Some(device) if device.emulated => 2e-6,
        Some(device) if device.kind == "gpu" => 5e-7,
        Some(device) if device.is_fpga() => 1e-8,
        _ => 0.0,
    };
    let no_channels = scenario
        .device
        .filter(|device| !device.has_channels)
        .map(|_| KernelError::NoChannels.into());
    let mut drafts = Vec::new();
    for width in WIDTHS.into_iter().filter(|_| scenario.is_device_memory()) {
        let pass_s = (element_s * (scenario.bytes / width) as f64).max(2.0 * scenario.dividing());
        let sample_s = pass_s.max(1.25 * LEAST_SAMPLE.as_secs_f64());
        let draft = |method| {
            let draft = scenario
                .draft(Case::Stream, method)
                .param(Param::Width, width)
                .in_multiples_of(width);
            draft.costs(sample_s, scenario.mapped(Write) + scenario.mapped(Read))
        };
        drafts.push(draft(Method::Merged));
        drafts.extend(DEPTHS.map(|depth| {
            draft(Method::Channel).param(Param::Depth, depth).unless(no_channels.as_ref())
        }));
    }
    drafts
}

fn measure(resources: &Resources, group: &Group, runner: &mut Runner) -> Result<(), Fault> {
    resources.kernel(FILE, FILE.landmark)?;
    let (queue, allocate) = (resources.queue()?, || resources.allocate(&group.memory, group.len()));
    runner.measure(Stream {
        resources,
        queues: [queue.clone(), queue.sibling()?],
        input: allocate()?,
        output: allocate()?,
    });
    Ok(())
}

struct Stream<'a> {
    resources: &'a Resources,
    queues: [Queue; 2],
    input: Buffer,
    output: Buffer,
}

struct Tasks {
    /// The merged task, or the reader and the writer.
    kernels: Vec<Kernel>,
    width: usize,
}

impl Bench for Stream<'_> {
    type Case = Tasks;

    const LEAST_SAMPLE: Duration = LEAST_SAMPLE;

    fn case(&mut self, key: &CaseKey) -> Result<Tasks, Fault> {
        let width = key.param(Param::Width).unwrap_or(4) as usize;
        let names = match key.param(Param::Depth) {
            None => vec![format!("socmem_merged_{width}")],
            Some(depth) => {
                ["reader", "writer"].map(|task| format!("socmem_{task}_{width}_{depth}")).into()
            }
        };
        let kernels =
            names.iter().map(|name| self.resources.kernel(FILE, name)).collect::<Result<_, _>>()?;
        Ok(Tasks { kernels, width })
    }

    fn prepare(&mut self, _: &Tasks, pattern: Pattern) -> Result<(), Fault> {
        fill(&mut self.input, |n| pattern.word(n))
    }

    /// The tasks loop over the batch themselves, so that a sample has one launch.
    fn run(&mut self, tasks: &mut Tasks, count: u64, watch: &mut Watch) -> Result<(), Fault> {
        watch.covers(count);
        let buffers = [arg(&self.input), arg(&self.output)];
        let counts = [(self.input.len() / tasks.width) as u32, count as u32].map(Arg::Word);
        let own_buffers = buffers.chunks(buffers.len() / tasks.kernels.len());
        for ((kernel, own), queue) in tasks.kernels.iter().zip(own_buffers).zip(&self.queues) {
            let event = watch.call(|| kernel.launch(queue, &[own, &counts].concat(), TASK, &[]))?;
            watch.keep([event]);
        }
        // Each task waits for the other, so both must be under way before either is waited for.
        self.queues.iter().try_for_each(Queue::flush)?;
        Ok(self.queues.iter().try_for_each(Queue::finish)?)
    }

    fn check(&mut self, _: &mut Tasks, pattern: Pattern) -> Result<Verifier, Fault> {
        expect(&mut self.output, |n| pattern.word(n)).map(|()| Verifier::Device)
    }
}
