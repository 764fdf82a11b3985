//! The time that a run has, and how long a worker may stay silent.

use std::time::{Duration, Instant};

/// A turn may take this many times its estimate, on top of the patience.
const SLACK: f64 = 20.0;
const PATIENCE: Duration = Duration::from_secs(3);
const LEAST_PATIENCE: Duration = Duration::from_millis(500);
const COMPILING: Duration = Duration::from_secs(20);
/// How much longer everything takes on a Cortex-A9 or an emulator.
const SLOW_HOST: u32 = 8;

pub struct Budget {
    end: Instant,
    patience: Duration,
    /// What is left of the time that compilers may take. No probe can foresee it.
    compiling: Duration,
    /// The user named the time, so it is never extended.
    is_named: bool,
}

impl Budget {
    pub fn start(time: Option<Duration>, default: Duration, is_slow_host: bool) -> Self {
        let scale = if is_slow_host { SLOW_HOST } else { 1 };
        let limit = time.unwrap_or(default);
        Self {
            end: Instant::now() + limit,
            // One hang must leave most of the time to the other cases.
            patience: (PATIENCE * scale).min(limit / 6).max(LEAST_PATIENCE),
            compiling: time.map_or(COMPILING * scale, |time| time / 2),
            is_named: time.is_some(),
        }
    }

    pub fn left(&self) -> Duration {
        self.end.saturating_duration_since(Instant::now())
    }

    pub(super) fn for_turn(&self, estimate_s: f64) -> Duration {
        self.patience + Self::slack(estimate_s).min(self.left())
    }

    /// A turn that has taken longer than this did not merely run out of time.
    pub(super) fn slack(estimate_s: f64) -> Duration {
        Duration::try_from_secs_f64(SLACK * estimate_s).unwrap_or(Duration::MAX)
    }

    /// Once a runtime has hung, the next silence is likely a hang too.
    pub(super) fn lose_patience(&mut self) {
        self.patience = (self.patience * 3 / 4).max(2 * LEAST_PATIENCE).min(self.patience);
    }

    /// Whether a compiler's `time` is excused.
    pub(super) fn excuse_compiling(&mut self, time: Duration) -> bool {
        let Some(rest) = self.compiling.checked_sub(time) else { return false };
        self.compiling = rest;
        if !self.is_named {
            self.end += time;
        }
        true
    }
}
