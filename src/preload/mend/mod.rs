//! Mends an alignment fault on 64-bit ARM: carries out that one load or store in aligned pieces.
//!
//! It runs in a signal handler, so it allocates nothing and uses little stack.

mod decode;
mod execute;
#[cfg(layer)]
mod fault;
mod frame;
mod pieces;
#[cfg(layer)]
mod tally;
#[cfg(test)]
mod tests;

#[cfg(layer)]
pub use {
    fault::{mend, prospect},
    tally::time_a_fault,
};
