//! The clocks that the runner reads, which tests replace with a script.

use std::time::Duration;

use nix::time::ClockId;

pub trait Clock {
    fn wall(&self) -> Duration;
    /// CPU time of the whole process.
    fn cpu(&self) -> Duration;
    /// The wall clock's step: 10 ms on a kernel without high-resolution timers.
    fn grain(&self) -> Duration;
}

pub struct SystemClock;

const ALWAYS_THERE: &str = "Linux has had this clock since 2.6";

impl Clock for SystemClock {
    fn wall(&self) -> Duration {
        ClockId::CLOCK_MONOTONIC.now().expect(ALWAYS_THERE).into()
    }

    fn cpu(&self) -> Duration {
        ClockId::CLOCK_PROCESS_CPUTIME_ID.now().expect(ALWAYS_THERE).into()
    }

    fn grain(&self) -> Duration {
        ClockId::CLOCK_MONOTONIC.res().expect(ALWAYS_THERE).into()
    }
}
