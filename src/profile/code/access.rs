//! Finds the load or store that a sample or a fault is due to.

use super::thread::Thread;
use super::values::Evaluator;
use super::window::Window;
use crate::preload::capture::Snapshot;

/// How many instructions to look at, before the sample and from it on. On x86 a sample lands just
/// after the slow load, or on a `rep movs` itself.
const X86_REACH: (usize, usize) = (3, 1);
/// ARM stalls at the load, at its first use or a little later, and QEMU stops at a block's start.
const ARM_REACH: (usize, usize) = (6, 8);
/// Fewer samples than this could have the same address by chance.
const LEAST_STEADY_SAMPLES: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// As in `Pointed`.
    pub mapping: u32,
    pub is_store: bool,
    /// That instruction's address less the next instruction's.
    pub distance: i64,
    /// It is a load that always had the same address, as in a wait on a flag.
    pub is_polling: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub is_store: bool,
    /// The size of one access, which the address must be a multiple of. `dc zva` has none.
    pub bytes: Option<u32>,
    pub text: String,
}

/// `None` unless the code there accesses one of the snapshot's mappings. The last two arguments are
/// from the sample's counters.
pub fn sampled_access(snapshot: &Snapshot, varying: u32, count: u32) -> Option<Access> {
    Thread::of(snapshot).sampled_access(varying, count)
}

/// `None` if the next instruction is unknown, or accesses no memory.
pub fn faulting_instruction(snapshot: &Snapshot) -> Option<Instruction> {
    Thread::of(snapshot).next_instruction()
}

impl Thread<'_> {
    pub fn sampled_access(&self, varying: u32, count: u32) -> Option<Access> {
        let window = Window::around(self);
        let (back, ahead) = if self.set.is_arm() { ARM_REACH } else { X86_REACH };
        let mut path = window.past();
        path.reverse();
        let past = path.len();
        path.extend(window.future().into_iter().take(ahead));
        let evaluator = Evaluator { thread: self, varying, loop_body: window.loop_body() };
        let states = evaluator.registers_along(&path, past);

        let mut found = Vec::new();
        for (at, step) in path.iter().enumerate().skip(past.saturating_sub(back)) {
            let remoteness =
                if at >= past && !self.set.is_arm() { usize::MAX } else { at.abs_diff(past) };
            for transfer in &step.operation.transfers {
                let Some(address) = evaluator.evaluate(transfer.address, &states[at]) else {
                    continue;
                };
                let Some(mapping) = self.mapping_at(address.number) else { continue };
                let is_steady = address.is_steady && count >= LEAST_STEADY_SAMPLES;
                // A busy loop may touch a device's register now and then, under a condition.
                if is_steady && at < past && window.may_have_skipped(step) {
                    continue;
                }
                let (is_store, distance) = (transfer.is_store, step.distance);
                found.push((
                    remoteness,
                    Access { mapping, is_store, distance, is_polling: is_steady && !is_store },
                ));
            }
        }
        // A store is buffered, so a load is the likelier to stall.
        found.into_iter().min_by_key(|(remoteness, it)| (it.is_store, *remoteness)).map(|it| it.1)
    }

    pub fn next_instruction(&self) -> Option<Instruction> {
        let operation = self.set.decode(self.code.get(self.next..)?)?;
        let evaluator = Evaluator { thread: self, varying: 0, loop_body: &[] };
        let registers = evaluator.registers_along(&[], 0)[0];
        let mapping = |address| self.mapping_at(evaluator.evaluate(address, &registers)?.number);
        let transfer = operation.transfers.iter().min_by_key(|it| mapping(it.address).is_none())?;
        Some(Instruction {
            is_store: transfer.is_store,
            bytes: transfer.bytes,
            text: operation.text,
        })
    }
}
