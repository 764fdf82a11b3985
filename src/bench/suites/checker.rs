//! Fills and checks buffers: through the device where it can, since a CPU that reads back its own
//! writes cannot see a stale cache, nor a transfer that never crossed the link.

use super::array_kernel::{self, ArrayKernel, CHECKS_PER_ITEM};
use super::{Group, Resources};
use crate::bench::measure::Fault;
use crate::bench::measure::pattern::{self, Pattern};
use crate::bench::record::Verifier;
use crate::copy::Direction;
use crate::memory::Buffer;
use crate::opencl::{Access, Placement, Queue};

/// Either way, a buffer goes back to whoever had it.
pub enum DataChecker {
    Host,
    Device { queue: Queue, write: ArrayKernel, check: ArrayKernel, verdicts: Box<Buffer> },
}

impl DataChecker {
    pub fn of(resources: &Resources, group: &Group) -> Result<Self, Fault> {
        let on_device =
            group.device_checks && group.memory.kind.is_opencl() && group.bytes % 4 == 0;
        if on_device { Self::on_device(resources, group.len()) } else { Ok(Self::Host) }
    }

    pub fn on_device(resources: &Resources, len: usize) -> Result<Self, Fault> {
        let verdict_bytes = 4 * array_kernel::items(len / 4, CHECKS_PER_ITEM);
        Ok(Self::Device {
            queue: resources.queue()?.clone(),
            write: ArrayKernel::new(resources, "write", 4)?,
            check: ArrayKernel::checker(resources)?,
            verdicts: Box::new(resources.opencl(Placement::Device, verdict_bytes)?),
        })
    }

    /// Fills the source of a copy between `host` and `target`.
    pub fn prepare_copy(
        &self,
        direction: Direction,
        [host, target]: [&mut Buffer; 2],
        pattern: Pattern,
    ) -> Result<(), Fault> {
        match direction {
            Direction::Write => fill(host, |n| pattern.word(n)),
            Direction::Read => self.fill(target, pattern),
        }
    }

    /// Checks the destination of that copy.
    pub fn check_copy(
        &mut self,
        direction: Direction,
        [host, target]: [&mut Buffer; 2],
        pattern: Pattern,
    ) -> Result<Verifier, Fault> {
        match (direction, &self) {
            (Direction::Write, _) => self.check(target, pattern),
            (Direction::Read, Self::Host) => {
                expect(host, |n| pattern.word(n)).map(|()| Verifier::Host)
            }
            (Direction::Read, _) => expect(host, |n| pattern.word(n)).map(|()| Verifier::Device),
        }
    }

    pub fn fill(&self, buffer: &mut Buffer, pattern: Pattern) -> Result<(), Fault> {
        match self {
            Self::Host => fill(buffer, |n| pattern.word(n)),
            Self::Device { queue, write, .. } => on_device(buffer, |buffer| {
                Ok(write.launch(queue, &[buffer], Some(pattern.seed))?.wait().map(drop)?)
            }),
        }
    }

    pub fn check(&mut self, buffer: &mut Buffer, pattern: Pattern) -> Result<Verifier, Fault> {
        let Self::Device { queue, check, verdicts, .. } = self else {
            return expect(buffer, |n| pattern.word(n)).map(|()| Verifier::Host);
        };
        on_device(buffer, |buffer| {
            Ok(check.launch(queue, &[buffer, verdicts], Some(pattern.seed))?.wait().map(drop)?)
        })?;
        let objects = |_, verdict| verdict == !pattern.seed;
        let objection =
            on_host(verdicts, Access::Read, |all| Ok(pattern::first_rejected(all, objects)?))?;
        let Some((_, verdict)) = objection else { return Ok(Verifier::Device) };
        // The host can name the very byte, if it sees the same as the device.
        expect(buffer, |n| pattern.word(n))?;
        let offset = u64::from(verdict ^ pattern.seed) * 4;
        Err(Fault::Fail(if offset < buffer.len() as u64 {
            format!(
                "wrong data at offset {offset} ({offset:#x}) for the device, but not for the CPU: a stale cache"
            )
        } else {
            "the kernel that checks the data did not run".to_owned()
        }))
    }
}

/// The host sets word `n` to `word(n)`.
pub fn fill(buffer: &mut Buffer, word: impl Fn(usize) -> u32) -> Result<(), Fault> {
    on_host(buffer, Access::Overwrite, |buffer| {
        pattern::fill(buffer, word)?;
        Ok(buffer.flush()?)
    })
}

/// The host checks that word `n` is `word(n)`.
pub fn expect(buffer: &mut Buffer, word: impl Fn(usize) -> u32) -> Result<(), Fault> {
    let mismatch =
        on_host(buffer, Access::Read, |buffer| Ok(pattern::first_mismatch(buffer, word)?))?;
    mismatch.map_or(Ok(()), |mismatch| Err(mismatch.into()))
}

pub fn on_host<T>(
    buffer: &mut Buffer,
    access: Access,
    work: impl FnOnce(&mut Buffer) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let was_mapped = buffer.is_mapped();
    buffer.acquire(access)?;
    let outcome = work(buffer);
    if !was_mapped {
        buffer.release()?;
    }
    outcome
}

fn on_device(
    buffer: &mut Buffer,
    work: impl FnOnce(&Buffer) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let was_mapped = buffer.is_mapped();
    buffer.release()?;
    let outcome = work(buffer);
    if was_mapped {
        buffer.acquire(Access::Modify)?;
    }
    outcome
}
