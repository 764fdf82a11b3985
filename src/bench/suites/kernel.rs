//! `kernel`: what the device itself reads and writes, by the width of its accesses.

use super::array_kernel::{self, ArrayKernel, DIVISOR, READS_PER_ITEM, arg};
use super::checker::{DataChecker, expect};
use super::names::names;
use super::{
    Axis, Draft, Footprint, Group, LARGEST_DEFAULT, Resources, Scenario, Suite, Table, Work,
};
use crate::bench::measure::pattern::Pattern;
use crate::bench::measure::{Bench, Fault, Runner, Watch};
use crate::bench::record::{CaseKey, Metric, Param, Verifier};
use crate::copy::Direction::{Read, Write};
use crate::memory::Buffer;
use crate::opencl::{Arg, Kernel, Placement, Queue};

names! {
    suite "kernel",
    cases {
        Read = "read",
        Write = "write",
        Copy = "copy",
        Divide = "divide",
        ReadWrite = "read-write",
        Launch = "launch",
    },
    methods {
        Global = "global",
    }
}

pub const SUITE: Suite = Suite {
    names: NAMES,
    metric: Metric::Rate,
    work: Work::Kernels,
    table: Table { note: Some("best kernel width"), ..Table::of(Axis::Memory, Axis::Case) },
    is_default: true,
    // Smaller sizes would time the launch, which has a case of its own.
    every_size: false,
    largest_default: LARGEST_DEFAULT,
    cases,
    footprint,
    measure,
};

const CASES: [(Case, &[u64]); 5] = [
    (Case::Read, &[4, 16, 64]),
    (Case::Write, &[4, 16, 64]),
    (Case::Copy, &[4, 16, 64]),
    (Case::Divide, &[4, 16]),
    (Case::ReadWrite, &[4, 16, 64]),
];

fn cases(scenario: &Scenario) -> Vec<Draft> {
    if !scenario.is_runtimes() {
        return Vec::new();
    }
    let mut drafts = Vec::new();
    for (case, widths) in CASES {
        // The host works out the sums and the quotients itself.
        let (pass_s, checking_s) = match case {
            Case::Read => (scenario.in_kernel(), scenario.on_heap()),
            Case::ReadWrite => (
                2.0 * scenario.in_kernel(),
                scenario.on_heap() + scenario.filling_or_checking(Read),
            ),
            Case::Divide => (scenario.dividing(), scenario.on_heap() + scenario.mapped(Read)),
            _ => (scenario.in_kernel(), scenario.filling_or_checking(Read)),
        };
        let check_s = scenario.filling_or_checking(Write) + checking_s;
        drafts.extend(widths.iter().map(|&width| {
            scenario
                .draft(case, Method::Global)
                .param(Param::Width, width)
                .costs(pass_s, check_s)
                .in_multiples_of(width)
        }));
    }
    let mut launch = scenario.draft(Case::Launch, Method::Global).costs(0.0, 0.0);
    launch.key.bytes = 0;
    drafts.push(launch);
    drafts.into_iter().map(|draft| draft.unless(scenario.no_kernels)).collect()
}

fn footprint(scenario: &Scenario) -> Footprint {
    Footprint {
        target: 2 * scenario.bytes + scenario.bytes / READS_PER_ITEM as u64,
        ..Footprint::default()
    }
}

fn measure(resources: &Resources, group: &Group, runner: &mut Runner) -> Result<(), Fault> {
    let queue = resources.queue()?;
    runner.measure(Arrays {
        resources,
        group,
        queues: [queue.clone(), queue.sibling()?],
        input: resources.allocate(&group.memory, group.len())?,
        output: resources.allocate(&group.memory, group.len())?,
        checker: DataChecker::of(resources, group)?,
        pattern: Pattern::random(),
    });
    Ok(())
}

struct Arrays<'a> {
    resources: &'a Resources,
    group: &'a Group,
    queues: [Queue; 2],
    input: Buffer,
    output: Buffer,
    checker: DataChecker,
    pattern: Pattern,
}

/// A `read` kernel, and the buffer for the sum of each of its work-items.
struct Reader(ArrayKernel, Box<Buffer>);

enum Kernels {
    Read(Reader),
    Write(ArrayKernel),
    Copy(ArrayKernel),
    Divide(ArrayKernel),
    /// A reader and a writer at once, on a queue each.
    ReadWrite(Reader, ArrayKernel),
    Launch(Kernel, Box<Buffer>),
}

impl Arrays<'_> {
    fn reader(&self, width: usize) -> Result<Reader, Fault> {
        let kernel = ArrayKernel::new(self.resources, "read", width)?;
        let sum_bytes = 4 * array_kernel::items(self.input.len() / width, READS_PER_ITEM);
        Ok(Reader(kernel, Box::new(self.resources.opencl(Placement::Device, sum_bytes)?)))
    }

    fn launch(&self, work: &Kernels, watch: &mut Watch) -> Result<(), Fault> {
        let Self { queues: [first, second], input, output, .. } = self;
        let seed = self.pattern.seed;
        let event = watch.call(|| match work {
            Kernels::Read(Reader(read, sums)) | Kernels::ReadWrite(Reader(read, sums), _) => {
                read.launch(first, &[input, sums], None)
            }
            Kernels::Write(write) => write.launch(first, &[output], Some(seed)),
            Kernels::Copy(copy) => copy.launch(first, &[input, output], None),
            Kernels::Divide(divide) => divide.launch(first, &[input, output], Some(DIVISOR)),
            Kernels::Launch(kernel, word) => {
                Ok(kernel.launch(first, &[arg(word), Arg::Word(seed)], (1, 1), &[])?)
            }
        })?;
        if let Kernels::ReadWrite(_, write) = work {
            let beside = watch.call(|| write.launch(second, &[output], Some(seed)))?;
            first.flush()?;
            second.finish()?;
            watch.keep([beside]);
        }
        first.finish()?;
        watch.keep([event]);
        Ok(())
    }
}

impl Bench for Arrays<'_> {
    type Case = Kernels;

    fn case(&mut self, key: &CaseKey) -> Result<Kernels, Fault> {
        let width = key.param(Param::Width).unwrap_or(4) as usize;
        let kernel = |case| ArrayKernel::new(self.resources, case, width);
        Ok(match key.planned() {
            Case::Read => Kernels::Read(self.reader(width)?),
            Case::Write => Kernels::Write(kernel("write")?),
            Case::Copy => Kernels::Copy(kernel("copy")?),
            Case::Divide => Kernels::Divide(kernel("divide")?),
            Case::ReadWrite => Kernels::ReadWrite(self.reader(width)?, kernel("write")?),
            Case::Launch => Kernels::Launch(
                self.resources.kernel(array_kernel::FILE, "socmem_launch")?,
                Box::new(self.resources.allocate(&self.group.memory, 4)?),
            ),
        })
    }

    fn prepare(&mut self, work: &Kernels, pattern: Pattern) -> Result<(), Fault> {
        self.pattern = pattern;
        match work {
            Kernels::Write(_) | Kernels::Launch(..) => Ok(()),
            _ => self.checker.fill(&mut self.input, pattern),
        }
    }

    fn run(&mut self, work: &mut Kernels, count: u64, watch: &mut Watch) -> Result<(), Fault> {
        watch.repeat(count, |watch| self.launch(work, watch))
    }

    fn check(&mut self, work: &mut Kernels, pattern: Pattern) -> Result<Verifier, Fault> {
        if let Kernels::Read(Reader(read, sums)) | Kernels::ReadWrite(Reader(read, sums), _) = work
        {
            expect(sums, |item| read.sum_of_item(pattern, self.input.len(), item))?;
        }
        match work {
            Kernels::Read(_) => {}
            Kernels::Divide(_) => expect(&mut self.output, |n| pattern.word(n) / DIVISOR)?,
            Kernels::Launch(_, word) => expect(word, |n| pattern.word(n))?,
            _ => self.checker.check(&mut self.output, pattern).map(drop)?,
        }
        Ok(Verifier::Device)
    }
}
