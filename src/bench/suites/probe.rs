//! Quick looks at the machine, from which the plan budgets a run. None of them is a result.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Resources;
use super::array_kernel::{self, ArrayKernel, DIVISOR, mem};
use super::checker::{self, DataChecker};
use crate::bench::measure::Fault;
use crate::bench::measure::pattern::Pattern;
use crate::bench::record::{DeviceFacts, Memory, ProbeRates};
use crate::copy::{self, Direction};
use crate::memory::{Buffer, Heap, read_registers};
use crate::opencl::{OpenError, Placement};
use crate::system::{self, System};
use crate::units::{KIB, MIB};

/// A pass of this takes 65 ms at 4 MB/s.
const SMALL: u64 = 256 * KIB;
/// Where `SMALL` is quick it ran from a cache, or timed a launch, so this is tried too.
const LARGE: u64 = 16 * MIB;
const QUICK: Duration = Duration::from_micros(500);
const MOST_PASSES: u32 = 8;
/// Several turns of the scheduler.
const PATIENCE: Duration = Duration::from_millis(30);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    Host,
    /// The chip's status registers.
    Registers,
    Device,
    /// Why can Altera's buffers not be seen write-combined, if they cannot?
    ViewObstacle,
    /// Are the kernels of kernels/socmem.cl there?
    Kernels,
    /// Does the device fill and check buffers rightly?
    DeviceChecks,
    /// Each of these three may hold buffers of at most that many bytes.
    KernelRates(u64),
    Mapped(Memory, u64),
    Enqueued(Memory, u64),
}

/// Bytes per second.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct HostRates {
    pub allocate: f64,
    pub pattern: f64,
    pub divide: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct KernelRates {
    /// The mean of filling and checking.
    pub pattern: f64,
    pub divide: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TwoWay {
    pub write: f64,
    pub read: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Opened {
    Device {
        facts: DeviceFacts,
        pci_address: Option<String>,
    },
    /// The user named a library or a device that is not there.
    BadName(String),
    Unavailable(String),
}

/// The answer's type depends on the question, so it travels as JSON.
pub fn answer(resources: &Resources, question: &Question) -> Result<serde_json::Value, Fault> {
    fn json(answer: impl Serialize) -> serde_json::Value {
        serde_json::to_value(answer).expect("answers are plain data")
    }
    match question {
        Question::Host => host().map(json),
        Question::Registers => {
            read_registers(&System::read(&system::root())).map(json).map_err(Fault::Fail)
        }
        Question::Device => Ok(json(device(resources))),
        Question::ViewObstacle => {
            Ok(json(resources.try_view(4 * KIB as usize)?.err().map(|why| why.to_string())))
        }
        Question::Kernels => {
            resources.kernel(array_kernel::FILE, array_kernel::FILE.landmark).map(drop).map(json)
        }
        Question::DeviceChecks => device_checks(resources).map(json),
        Question::KernelRates(most) => {
            sized(*most, |len| kernel_rates(resources, len), |rates| rates.divide).map(json)
        }
        Question::Mapped(memory, most) => sized(
            *most,
            |len| mapped(resources, memory, len),
            |rates| rates.write_u8.min(rates.read_u8),
        )
        .map(json),
        Question::Enqueued(memory, most) => sized(
            *most,
            |len| enqueued(resources, memory, len),
            |rates| rates.write.min(rates.read),
        )
        .map(json),
    }
}

fn sized<T>(
    most: u64,
    probe: impl Fn(usize) -> Result<T, Fault>,
    slowest: impl Fn(&T) -> f64,
) -> Result<T, Fault> {
    let small = probe(SMALL.min(most) as usize)?;
    let was_quick = SMALL as f64 / slowest(&small) < QUICK.as_secs_f64();
    Ok(if was_quick && most > SMALL {
        probe(LARGE.min(most) as usize).unwrap_or(small)
    } else {
        small
    })
}

/// The best of a few passes: the first is cold, and another program can hold up any short one.
fn rate(len: usize, mut pass: impl FnMut() -> Result<(), Fault>) -> Result<f64, Fault> {
    let (first_start, mut best) = (Instant::now(), Duration::MAX);
    for done in 0..if len as u64 <= MIB { MOST_PASSES } else { 2 } {
        if done >= 2 && first_start.elapsed() > PATIENCE {
            break;
        }
        let start = Instant::now();
        pass()?;
        best = best.min(start.elapsed());
    }
    Ok(len as f64 / best.as_secs_f64().max(1e-9))
}

fn host() -> Result<HostRates, Fault> {
    let (len, pattern) = (MIB as usize, Pattern::random());
    let (mut input, mut output) = (Heap::new(len)?, Heap::new(len)?);
    Ok(HostRates {
        allocate: rate(len, || Ok(Heap::new(len).map(drop)?))?,
        pattern: rate(len, || checker::fill(input.as_buffer(), |n| pattern.word(n)))?,
        divide: rate(len, || {
            array_kernel::divide_on_cpu(input.bytes_mut(), output.bytes_mut());
            Ok(())
        })?,
    })
}

fn device(resources: &Resources) -> Opened {
    match resources.open().map(|session| session.queue.device()) {
        Ok(device) => {
            Opened::Device { facts: device.facts.clone(), pci_address: device.pci_address.clone() }
        }
        Err(error @ (OpenError::Library(_) | OpenError::NoSuchDevice { .. })) => {
            Opened::BadName(error.to_string())
        }
        Err(error) => Opened::Unavailable(error.to_string()),
    }
}

fn device_checks(resources: &Resources) -> Result<(), Fault> {
    let (len, pattern) = (4 * KIB as usize, Pattern::random());
    let (mut buffer, mut checker) =
        (resources.opencl(Placement::Device, len)?, DataChecker::on_device(resources, len)?);
    checker.fill(&mut buffer, pattern)?;
    checker::expect(&mut buffer, |n| pattern.word(n))?;
    checker.check(&mut buffer, pattern)?;
    match checker.check(&mut buffer, pattern.next()) {
        Ok(_) => Err(Fault::Fail("the kernel that checks data passed wrong data".into())),
        Err(_) => Ok(()),
    }
}

fn kernel_rates(resources: &Resources, len: usize) -> Result<KernelRates, Fault> {
    let (queue, buffer) = (resources.queue()?, || resources.opencl(Placement::Device, len));
    let (input, output) = (buffer()?, buffer()?);
    let rate_of = |kernel: ArrayKernel, buffers: &[&Buffer]| {
        rate(len, || Ok(kernel.launch(queue, buffers, Some(DIVISOR))?.wait().map(drop)?))
    };
    let fill = rate_of(ArrayKernel::new(resources, "write", 4)?, &[&input])?;
    let check = rate_of(ArrayKernel::checker(resources)?, &[&input, &output])?;
    Ok(KernelRates {
        pattern: 2.0 / (fill.recip() + check.recip()),
        divide: rate_of(ArrayKernel::new(resources, "divide", 4)?, &[&input, &output])?,
    })
}

fn mapped(resources: &Resources, memory: &Memory, len: usize) -> Result<ProbeRates, Fault> {
    // A region that cannot be opened at all is unavailable. Only later is that a failure.
    let target =
        resources.allocate(memory, len).map_err(|fault| Fault::Skip(fault.reason().to_owned()))?;
    let (mut target, mut heap) = (target.mapped()?, Heap::new(len)?);
    let mut rate_of = |copy: fn(&mut Buffer, &mut [u8]) -> Result<(), crate::Error>| {
        rate(len, || Ok(copy(&mut target, heap.bytes_mut()).and_then(|()| target.flush())?))
    };
    let may_write = !resources.is_read_only(memory);
    let write = may_write.then(|| rate_of(|target, heap| target.write(0, heap))).transpose()?;
    let read = rate_of(|target, heap| target.read(0, heap))?;
    let write_u8 = may_write
        .then(|| rate_of(|target, heap| target.copy_with(&copy::U8, Direction::Write, 0, heap)))
        .transpose()?;
    let read_u8 = rate_of(|target, heap| target.copy_with(&copy::U8, Direction::Read, 0, heap))?;
    let (write, write_u8) = (write.unwrap_or(read), write_u8.unwrap_or(read_u8));
    Ok(ProbeRates { bytes: len as u64, write, read, write_u8, read_u8 })
}

fn enqueued(resources: &Resources, memory: &Memory, len: usize) -> Result<TwoWay, Fault> {
    let (queue, target, mut heap) =
        (resources.queue()?, resources.allocate(memory, len)?, Heap::new(len)?);
    queue.make_resident(mem(&target))?;
    let mut rate_of = |direction| {
        rate(len, || {
            Ok(queue
                .transfer(direction, mem(&target), heap.as_buffer().span())?
                .wait()
                .map(drop)?)
        })
    };
    Ok(TwoWay { write: rate_of(Direction::Write)?, read: rate_of(Direction::Read)? })
}
