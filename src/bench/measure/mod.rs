//! The one runner that warms up, times, verifies and sums up.
//!
//! A suite says what one operation is. Everything about timing it is here, so that every figure
//! is taken by the same rules: CONTRIBUTING.md lists them.

mod clock;
mod control;
mod fault;
pub mod pattern;
mod runner;
mod tally;
#[cfg(test)]
mod tests;
mod watch;

use std::time::Duration;

pub use clock::{Clock, SystemClock};
pub use control::Control;
pub use fault::Fault;
pub use runner::{Observer, Runner, SAMPLES_A_ROUND, Step, Stopped};
pub use tally::join_rounds;
pub use watch::Watch;

use crate::bench::measure::pattern::Pattern;
use crate::bench::record::{CaseKey, CaseResult, Verifier};

/// Reading the clock takes about 1 us on a Cortex-A9, which is half a percent of this.
pub const LEAST_SAMPLE: Duration = Duration::from_micros(200);

/// The buffers that a group of cases shares, and what each case does with them.
pub trait Bench {
    type Case;

    const LEAST_SAMPLE: Duration = LEAST_SAMPLE;

    /// Sets up whatever this case alone needs.
    fn case(&mut self, key: &CaseKey) -> Result<Self::Case, Fault>;

    /// Only cases of one image take turns, since each change of image may reprogram an FPGA.
    fn image(_key: &CaseKey) -> &'static str {
        ""
    }

    /// Puts `pattern` into the case's input, for a pass that will be checked.
    fn prepare(&mut self, case: &Self::Case, pattern: Pattern) -> Result<(), Fault>;

    /// Does `count` operations, and returns when all their work is finished.
    fn run(&mut self, case: &mut Self::Case, count: u64, watch: &mut Watch) -> Result<(), Fault>;

    /// Checks all of the output against what `pattern` must give.
    fn check(&mut self, case: &mut Self::Case, pattern: Pattern) -> Result<Verifier, Fault>;

    /// Adapts the case to this machine. It comes after the cold pass, which it would warm.
    fn tune(&mut self, _case: &mut Self::Case, _budget: Duration) -> Result<(), Fault> {
        Ok(())
    }

    /// Adds what only the suite knows to a finished result.
    fn describe(&self, _case: &Self::Case, _result: &mut CaseResult) {}
}
