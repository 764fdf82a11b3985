//! Works out what the registers held at instructions before and after a sample.

use super::decode::{Operation, Source, Sum, Width};
use super::thread::Thread;
use super::window::Step;

#[derive(Clone, Copy)]
pub struct Value {
    pub number: u64,
    /// It was the same in every sample.
    pub is_steady: bool,
}

impl Value {
    fn constant(number: u64) -> Self {
        Self { number, is_steady: true }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            number: self.number.wrapping_add(other.number),
            is_steady: self.is_steady && other.is_steady,
        }
    }

    fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self { number: change(self.number), ..self }
    }
}

/// The last is `UNKNOWN`.
pub type Registers = [Option<Value>; 33];

pub struct Evaluator<'a> {
    pub thread: &'a Thread<'a>,
    /// A bit for each register that has differed between samples.
    pub varying: u32,
    pub loop_body: &'a [Step],
}

impl Evaluator<'_> {
    /// The registers before each of those steps, of which the first `past` ran before the sample.
    pub fn registers_along(&self, path: &[&Step], past: usize) -> Vec<Registers> {
        let mut states = vec![[None; 33]; path.len() + 1];
        for (at, &number) in self.thread.registers.iter().enumerate() {
            states[past][at] = Some(Value { number, is_steady: self.varying >> at & 1 == 0 });
        }
        for at in (0..past).rev() {
            states[at] = self.undo(&path[at].operation, &states[at + 1]);
        }
        // What was overwritten can often be computed again from where it came from.
        for (at, step) in path.iter().enumerate() {
            let computed = self.run(&step.operation, &states[at]);
            for (known, computed) in states[at + 1].iter_mut().zip(computed) {
                *known = known.or(computed);
            }
        }
        states
    }

    pub fn evaluate(&self, sum: Sum, registers: &Registers) -> Option<Value> {
        let base = sum.base.map_or(Some(Value::constant(0)), |it| registers[usize::from(it)]);
        let total = |terms: Value| self.wrap(terms.plus(Value::constant(sum.offset as u64)));
        match (base, index_term(sum, registers)) {
            (Some(base), Some(index)) => Some(total(base.plus(index))),
            // A pointer into a mapping plus an unknown index stays in it. A difference does not.
            (Some(known), None) | (None, Some(known))
                if sum.index.is_some_and(|it| it.scale > 0) =>
            {
                self.thread.mapping_at(self.wrap(known).number)?;
                Some(Value { is_steady: false, ..total(known) })
            }
            _ => None,
        }
    }

    fn wrap(&self, value: Value) -> Value {
        if self.thread.set.is_32_bit() {
            value.map(|it| Width::Unsigned32.apply(it))
        } else {
            value
        }
    }

    fn run(&self, operation: &Operation, before: &Registers) -> Registers {
        let mut after = *before;
        for &(register, source) in &operation.writes {
            after[usize::from(register)] = match source {
                Source::Sum(sum, width) => {
                    self.evaluate(sum, before).map(|it| it.map(|it| width.apply(it)))
                }
                Source::Loaded(address, width) => self.load(address, width, before),
                Source::Unknown => None,
            };
        }
        after[32] = None;
        after
    }

    /// Only the first sample's stack is kept, so a slot is steady only if the loop cannot change it.
    fn load(&self, address: Sum, width: Width, registers: &Registers) -> Option<Value> {
        let slot = self.evaluate(address, registers)?;
        let mut transfers = self.loop_body.iter().flat_map(|it| &it.operation.transfers);
        let is_kept =
            !self.loop_body.is_empty() && !transfers.any(|it| it.is_store && it.address == address);
        Some(Value {
            number: self.thread.stack_value(slot.number, width)?,
            is_steady: slot.is_steady && is_kept,
        })
    }

    fn undo(&self, operation: &Operation, after: &Registers) -> Registers {
        let mut before = *after;
        operation.writes.iter().for_each(|write| before[usize::from(write.0)] = None);
        for &(register, source) in &operation.writes {
            let Source::Sum(sum @ Sum { base: Some(base @ ..32), .. }, width) = source else {
                continue;
            };
            // A narrow copy says nothing of the upper half of its source.
            if width != Width::Whole && base != register {
                continue;
            }
            let rest =
                index_term(sum, &before).map(|it| it.plus(Value::constant(sum.offset as u64)));
            let found = after[usize::from(register)].zip(rest).map(|(result, rest)| {
                self.wrap(result.plus(rest.map(u64::wrapping_neg))).map(|it| width.apply(it))
            });
            before[usize::from(base)] = before[usize::from(base)].or(found);
        }
        before
    }
}

fn index_term(sum: Sum, registers: &Registers) -> Option<Value> {
    let Some(index) = sum.index else { return Some(Value::constant(0)) };
    let value = registers[usize::from(index.register)]?;
    Some(value.map(|it| index.width.apply(it).wrapping_mul(index.scale as u64)))
}
