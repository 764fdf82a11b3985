//! What a load or a store does to a thread's registers and to memory.

use super::decode::{Indexing, Instruction, LAST_REGISTER, Layout, Offset};

/// Four vectors.
pub const MOST_BYTES: usize = 64;

/// `x0` to `x30`, and the stack pointer.
pub type General = [u64; 32];
pub type Vectors = [[u8; 16]; 32];

/// Each gives `None` after a bus error.
pub trait Memory {
    fn load(&mut self, address: usize, into: &mut [u8]) -> Option<()>;
    fn store(&mut self, address: usize, from: &[u8]) -> Option<()>;
}

fn value_of(general: &General, number: usize) -> u64 {
    if number == LAST_REGISTER { 0 } else { general[number] }
}

impl Instruction {
    /// The lowest that it accesses.
    pub fn address(&self, general: &General) -> usize {
        (match (self.layout, self.indexing) {
            (Layout::Zeros, _) => value_of(general, self.base) & !(self.bytes() as u64 - 1),
            (_, Indexing::Post) => general[self.base],
            _ => self.base_with_offset(general),
        }) as usize
    }

    fn base_with_offset(&self, general: &General) -> u64 {
        general[self.base].wrapping_add(match self.offset {
            Offset::Fixed(offset) => offset as u64,
            Offset::Register { number, is_32_bit, is_signed, shift } => {
                let index = match (value_of(general, number), is_32_bit, is_signed) {
                    (value, true, true) => value as i32 as u64,
                    (value, true, false) => value as u32 as u64,
                    (value, false, _) => value,
                };
                index << shift
            }
        })
    }

    fn numbers(&self) -> impl Iterator<Item = usize> {
        self.registers[..self.count].iter().map(|&number| number.into())
    }

    pub fn loaded_vectors(&self) -> impl Iterator<Item = usize> {
        let is_integer = matches!(self.layout, Layout::Unsigned | Layout::Signed { .. });
        self.numbers().filter(move |_| self.is_load && !is_integer)
    }

    /// If the memory fails, no register changes.
    pub fn execute(
        &self,
        general: &mut General,
        vectors: &mut Vectors,
        memory: &mut impl Memory,
    ) -> Option<()> {
        let (address, new_base) = (self.address(general), self.base_with_offset(general));
        let data = &mut [0; MOST_BYTES][..self.bytes().min(MOST_BYTES)];
        if self.layout == Layout::Zeros {
            let mut parts = (0..self.bytes()).step_by(MOST_BYTES);
            parts.try_for_each(|part| memory.store(address + part, data))?;
        } else if self.is_load {
            memory.load(address, data)?;
            self.spread(data, general, vectors);
        } else {
            self.gather(data, general, vectors);
            memory.store(address, data)?;
        }
        if self.indexing != Indexing::Plain {
            general[self.base] = new_base;
        }
        Some(())
    }

    /// Where in memory a byte of the `nth` register lies.
    fn position(&self, nth: usize, byte: usize) -> usize {
        match self.layout {
            Layout::Interleaved { element_bytes: size } => {
                (byte / size * self.count + nth) * size + byte % size
            }
            _ => nth * self.bytes_each + byte,
        }
    }

    fn gather(&self, data: &mut [u8], general: &General, vectors: &Vectors) {
        for (nth, number) in self.numbers().enumerate() {
            let integer = value_of(general, number).to_le_bytes();
            let bytes = match self.layout {
                Layout::Unsigned => &integer[..],
                Layout::Lane { first_byte } => &vectors[number][first_byte..],
                _ => &vectors[number],
            };
            (0..self.bytes_each).for_each(|byte| data[self.position(nth, byte)] = bytes[byte]);
        }
    }

    fn spread(&self, data: &[u8], general: &mut General, vectors: &mut Vectors) {
        let len = self.bytes_each;
        for (nth, number) in self.numbers().enumerate() {
            let mut bytes = [0; 16];
            (0..len).for_each(|byte| bytes[byte] = data[self.position(nth, byte)]);
            let integer = u128::from_le_bytes(bytes) as u64;
            match self.layout {
                Layout::Unsigned | Layout::Signed { .. } if number == LAST_REGISTER => {}
                Layout::Unsigned => general[number] = integer,
                Layout::Signed { register_bytes } => {
                    let extended = (integer as i64) << (64 - 8 * len) >> (64 - 8 * len);
                    general[number] = extended as u64 & u64::MAX >> (64 - 8 * register_bytes);
                }
                Layout::Lane { first_byte } => {
                    vectors[number][first_byte..][..len].copy_from_slice(&bytes[..len])
                }
                Layout::Replicated { register_bytes } => {
                    (len..register_bytes).for_each(|byte| bytes[byte] = bytes[byte - len]);
                    vectors[number] = bytes;
                }
                _ => vectors[number] = bytes,
            }
        }
    }
}
