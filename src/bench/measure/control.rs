//! Fixed work that takes turns with every case. When its time moves, the machine has changed, and
//! not the case. Stored runs are compared by it, so it must never change.

use std::hint::black_box;

/// Four times a Cyclone V's cache.
const WORDS: usize = (2 << 20) / 4;
const WORDS_A_TURN: usize = (128 << 10) / 4;

pub struct Control {
    words: Vec<u32>,
    start: usize,
}

impl Control {
    pub fn new() -> Self {
        Self { words: vec![1; WORDS], start: 0 }
    }

    /// Reads and rewrites the next words. Each depends on the last, so no compiler can hurry it.
    pub fn work(&mut self) {
        self.start = (self.start + WORDS_A_TURN) % WORDS;
        let mut last = 1u32;
        for word in black_box(&mut self.words[self.start..][..WORDS_A_TURN]) {
            last = (last ^ *word).wrapping_mul(0x9e37_79b1);
            *word = last;
        }
    }
}
