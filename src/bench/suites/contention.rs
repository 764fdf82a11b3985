//! `contention`: what the CPU and the device each lose while the other streams.
//!
//! The CPU copies within the heap, on a thread of its own, since only the main thread may call
//! OpenCL. The load starts before the timed work and ends after it, within one `run`.

use std::collections::VecDeque;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use super::array_kernel::ArrayKernel;
use super::checker::{DataChecker, expect, fill};
use super::names::names;
use super::{
    Axis, Draft, Footprint, Group, LARGEST_DEFAULT, Resources, Scenario, Suite, Table, Work,
};
use crate::bench::measure::pattern::Pattern;
use crate::bench::measure::{Bench, Fault, Runner, Watch};
use crate::bench::record::{CaseKey, CaseResult, Metric, Param, Verifier};
use crate::copy::Direction::{Read, Write};
use crate::memory::{Buffer, Heap};
use crate::opencl::{Event, Queue};

names! {
    suite "contention",
    cases {
        Cpu = "cpu",
        Device = "device",
    },
    methods {
        Memcpy = "memcpy",
        Global = "global",
    }
}

pub const SUITE: Suite = Suite {
    names: NAMES,
    metric: Metric::Rate,
    work: Work::Kernels,
    table: Table::of(
        Axis::CaseAndMemory,
        Axis::Param(Param::Load, |load| Param::Load.in_words(load)),
    ),
    is_default: false,
    every_size: false,
    largest_default: LARGEST_DEFAULT,
    cases,
    footprint: |scenario| Footprint {
        heap: 2 * scenario.bytes,
        target: 2 * scenario.bytes,
        pinned: 0,
    },
    measure,
};

/// The widest access that every image has.
const WIDTH: usize = 16;
/// The device still has two launches to work on while the host wakes to add one.
const IN_FLIGHT: usize = 3;
/// Several turns of the scheduler.
const LEAST_SAMPLE: Duration = Duration::from_millis(20);

/// A plain buffer tells more than a shared one only where the device has memory of its own.
fn cases(scenario: &Scenario) -> Vec<Draft> {
    let has_own_memory =
        scenario.is_behind_a_link() || scenario.device.is_some_and(|device| device.two_banks);
    if !scenario.is_runtimes() || scenario.is_device_memory() && !has_own_memory {
        return Vec::new();
    }
    let (cpu_s, device_s) = (scenario.on_heap(), 2.0 * scenario.in_kernel());
    let checks_s =
        [2.0 * cpu_s, scenario.filling_or_checking(Write) + scenario.filling_or_checking(Read)];
    let sides = [
        (Case::Cpu, Method::Memcpy, cpu_s, (IN_FLIGHT + 1) as f64 * device_s, checks_s[0]),
        (Case::Device, Method::Global, device_s, cpu_s, checks_s[1]),
    ];
    let mut drafts = Vec::new();
    for (case, method, pass_s, load_s, check_s) in sides {
        let sample_s = pass_s.max(1.5 * LEAST_SAMPLE.as_secs_f64());
        let draft = |load| scenario.draft(case, method).param(Param::Load, load);
        drafts.push(draft(0).costs(sample_s, check_s));
        drafts.push(draft(1).costs(sample_s + load_s, checks_s[0] + checks_s[1]));
    }
    let runnable = |draft: Draft| draft.unless(scenario.no_kernels).in_multiples_of(WIDTH as u64);
    drafts.into_iter().map(runnable).collect()
}

fn measure(resources: &Resources, group: &Group, runner: &mut Runner) -> Result<(), Fault> {
    runner.measure(Sides {
        cpu: CpuSide { from: Heap::new(group.len())?, to: Heap::new(group.len())? },
        device: DeviceSide {
            queue: resources.queue()?.clone(),
            kernel: ArrayKernel::new(resources, "copy", WIDTH)?,
            from: resources.allocate(&group.memory, group.len())?,
            to: resources.allocate(&group.memory, group.len())?,
        },
        checker: DataChecker::of(resources, group)?,
    });
    Ok(())
}

struct CpuSide {
    from: Heap,
    to: Heap,
}

impl CpuSide {
    /// Copies on another thread, at least once, until `is_done` says so of the count. The thread
    /// is running when this returns, and gives the time of its copies.
    fn start<'scope>(
        &'scope mut self,
        scope: &'scope Scope<'scope, '_>,
        is_done: &'scope (dyn Fn(u64) -> bool + Sync),
    ) -> Result<ScopedJoinHandle<'scope, Duration>, Fault> {
        let running = Arc::new(Barrier::new(2));
        let meeting = Arc::clone(&running);
        let copy = move || {
            meeting.wait();
            let start = Instant::now();
            for count in 1.. {
                black_box(self.to.bytes_mut()).copy_from_slice(self.from.bytes_mut());
                if is_done(count) {
                    break;
                }
            }
            start.elapsed()
        };
        let thread = thread::Builder::new()
            .spawn_scoped(scope, copy)
            .map_err(|error| Fault::Skip(format!("cannot start a thread to copy on: {error}")))?;
        running.wait();
        Ok(thread)
    }
}

/// Sets its flag however its scope is left.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

struct DeviceSide {
    queue: Queue,
    kernel: ArrayKernel,
    from: Buffer,
    to: Buffer,
}

/// Launches with no gap between them. Dropping it waits for those that are left.
struct Stream<'a>(&'a DeviceSide, VecDeque<Event<'static>>);

impl Stream<'_> {
    /// Adds a launch, and waits for the oldest once enough are in flight.
    fn advance(&mut self) -> Result<(), Fault> {
        let Self(DeviceSide { queue, kernel, from, to }, in_flight) = self;
        in_flight.push_back(kernel.launch(queue, &[from, to], None)?);
        queue.flush()?;
        if in_flight.len() == IN_FLIGHT {
            in_flight.pop_front().map(Event::wait).transpose()?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Fault> {
        self.0.queue.finish()?;
        self.1.clear();
        Ok(())
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        if !self.1.is_empty() {
            // An error is already on its way.
            let _ = self.finish();
        }
    }
}

struct Sides {
    cpu: CpuSide,
    device: DeviceSide,
    checker: DataChecker,
}

impl Sides {
    fn time_cpu(&mut self, count: u64, has_load: bool) -> Result<Duration, Fault> {
        let mut stream = Stream(&self.device, VecDeque::new());
        if has_load {
            // One launch ends, so the next is running.
            (0..IN_FLIGHT).try_for_each(|_| stream.advance())?;
        }
        let is_done = |done| done == count;
        thread::scope(|scope| {
            let copies = self.cpu.start(scope, &is_done)?;
            while has_load && !copies.is_finished() {
                stream.advance()?;
            }
            let spent = copies.join().expect("a copy does not panic");
            stream.finish().map(|()| spent)
        })
    }

    fn time_device(&mut self, count: u64, has_load: bool) -> Result<Duration, Fault> {
        let stop = AtomicBool::new(false);
        let is_done = |_| stop.load(Ordering::Relaxed);
        thread::scope(|scope| {
            let _stop = StopOnDrop(&stop);
            if has_load {
                self.cpu.start(scope, &is_done)?;
            }
            let (mut stream, start) = (Stream(&self.device, VecDeque::new()), Instant::now());
            (0..count).try_for_each(|_| stream.advance())?;
            stream.finish().map(|()| start.elapsed())
        })
    }
}

struct Contest {
    timed: Case,
    has_load: bool,
}

impl Contest {
    fn has_busy(&self, side: Case) -> bool {
        self.has_load || self.timed == side
    }
}

impl Bench for Sides {
    type Case = Contest;

    const LEAST_SAMPLE: Duration = LEAST_SAMPLE;

    fn case(&mut self, key: &CaseKey) -> Result<Contest, Fault> {
        let has_load = key.param(Param::Load) == Some(1);
        Ok(Contest { timed: key.planned(), has_load })
    }

    fn prepare(&mut self, contest: &Contest, pattern: Pattern) -> Result<(), Fault> {
        if contest.has_busy(Case::Cpu) {
            fill(self.cpu.from.as_buffer(), |n| pattern.word(n))?;
        }
        if contest.has_busy(Case::Device) {
            self.checker.fill(&mut self.device.from, pattern)?;
        }
        Ok(())
    }

    fn run(&mut self, contest: &mut Contest, count: u64, watch: &mut Watch) -> Result<(), Fault> {
        // The start and the end of the load last several launches, and would pass for a loss.
        watch.counts_only(match contest.timed {
            Case::Cpu => self.time_cpu(count, contest.has_load),
            Case::Device => self.time_device(count, contest.has_load),
        }?);
        Ok(())
    }

    /// The load's output is checked too, since a load that did nothing would cost nothing.
    fn check(&mut self, contest: &mut Contest, pattern: Pattern) -> Result<Verifier, Fault> {
        if contest.has_busy(Case::Cpu) {
            expect(self.cpu.to.as_buffer(), |n| pattern.word(n))?;
        }
        if contest.has_busy(Case::Device) {
            self.checker.check(&mut self.device.to, pattern)?;
        }
        Ok(if contest.timed == Case::Cpu { Verifier::Host } else { Verifier::Device })
    }

    /// The load's time on the CPU would pass for the case's own.
    fn describe(&self, contest: &Contest, result: &mut CaseResult) {
        if contest.has_load {
            result.cpu_ns = None;
        }
    }
}
