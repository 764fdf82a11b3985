//! The data that every case moves, and the checks on it.

use std::fmt;
use std::hash::{BuildHasher, RandomState};

use crate::copy::{self, Direction};
use crate::memory::{Buffer, Error};

/// Small enough to stay in the first-level cache of a Cortex-A9, beside its twin.
const CHUNK_BYTES: usize = 8 << 10;

/// Words that depend on their position, so that data in the wrong place is wrong data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pattern {
    pub seed: u32,
}

impl Pattern {
    /// Random, so that what an earlier run left in a region cannot pass for this run's data.
    pub fn random() -> Self {
        Self { seed: RandomState::new().hash_one(()) as u32 }
    }

    /// A pattern that differs in every byte from this one and from the 254 before it.
    pub fn next(self) -> Self {
        Self { seed: u32::from_le_bytes(self.seed.to_le_bytes().map(|byte| byte.wrapping_add(1))) }
    }

    /// As `PATTERN` in kernels/socmem.cl.
    #[inline]
    pub fn word(self, index: usize) -> u32 {
        (index as u32).wrapping_mul(0x9e37_79b1) ^ self.seed
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mismatch {
    pub offset: usize,
    pub found: u8,
    pub expected: u8,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, found, expected } = self;
        write!(
            out,
            "wrong data at offset {offset} ({offset:#x}): {found:#04x}, not {expected:#04x}"
        )
    }
}

/// Sets word `n` of a mapped buffer to `word(n)`, with wide accesses, since it may be uncached.
pub fn fill(buffer: &mut Buffer, word: impl Fn(usize) -> u32) -> Result<(), Error> {
    let mut chunk = [0; CHUNK_BYTES];
    for (offset, len) in chunks(buffer.len()) {
        spell_out(&mut chunk, offset, &word);
        buffer.copy_with(copy::vector(), Direction::Write, offset, &mut chunk[..len])?;
    }
    Ok(())
}

/// The first byte of a mapped buffer that is not as `fill` would leave it.
pub fn first_mismatch(
    buffer: &mut Buffer,
    word: impl Fn(usize) -> u32,
) -> Result<Option<Mismatch>, Error> {
    let mut expected = [0; CHUNK_BYTES];
    search(buffer, |offset, found| {
        spell_out(&mut expected, offset, &word);
        if *found == expected[..found.len()] {
            return None;
        }
        let at = found.iter().zip(&expected).position(|(found, expected)| found != expected)?;
        Some(Mismatch { offset: offset + at, found: found[at], expected: expected[at] })
    })
}

/// The first word of a mapped buffer that `is_right` rejects: its index and its value.
pub fn first_rejected(
    buffer: &mut Buffer,
    is_right: impl Fn(usize, u32) -> bool,
) -> Result<Option<(usize, u32)>, Error> {
    search(buffer, |offset, found| {
        let words = found.chunks_exact(4).map(|b| u32::from_le_bytes([b[0], b[1], b[2], b[3]]));
        (offset / 4..).zip(words).find(|&(index, word)| !is_right(index, word))
    })
}

fn search<T>(
    buffer: &mut Buffer,
    mut find: impl FnMut(usize, &[u8]) -> Option<T>,
) -> Result<Option<T>, Error> {
    let mut chunk = [0; CHUNK_BYTES];
    for (offset, len) in chunks(buffer.len()) {
        buffer.copy_with(copy::vector(), Direction::Read, offset, &mut chunk[..len])?;
        if let Some(found) = find(offset, &chunk[..len]) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn chunks(len: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..len).step_by(CHUNK_BYTES).map(move |offset| (offset, CHUNK_BYTES.min(len - offset)))
}

fn spell_out(chunk: &mut [u8; CHUNK_BYTES], offset: usize, word: impl Fn(usize) -> u32) {
    for (n, bytes) in chunk.chunks_exact_mut(4).enumerate() {
        bytes.copy_from_slice(&word(offset / 4 + n).to_le_bytes());
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]

        #[test]
        fn finds_the_one_wrong_byte(len in 1..3 * CHUNK_BYTES, place: prop::sample::Index, seed: u32) {
            let (mut buffer, word) = (Buffer::anonymous(len).unwrap(), |n| Pattern { seed }.word(n));
            fill(&mut buffer, word).unwrap();
            prop_assert_eq!(first_mismatch(&mut buffer, word).unwrap(), None);

            let offset = place.index(len);
            let expected: u8 = buffer.load(offset).unwrap();
            buffer.store(offset, !expected).unwrap();
            let mismatch = Mismatch { offset, found: !expected, expected };
            prop_assert_eq!(first_mismatch(&mut buffer, word).unwrap(), Some(mismatch));
        }

        #[test]
        fn the_next_pattern_differs_in_every_byte(seed: u32, index: usize) {
            let pattern = Pattern { seed };
            let changed = pattern.word(index) ^ pattern.next().word(index);
            prop_assert!(!changed.to_le_bytes().contains(&0));
        }
    }
}
