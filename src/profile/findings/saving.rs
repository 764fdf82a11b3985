//! The most that a fix could save, and whether that is worth a warning.

use crate::profile::observed::Observed;
use crate::profile::timeline::Timeline;
use crate::report::Severity;
use crate::units::nanoseconds;

/// A smaller share of the run is lost in its noise.
pub const WORTHWHILE_SHARE: f64 = 0.05;

/// The most that a call itself costs: a published launch takes 201 us on a Cyclone V.
pub const LONGEST_OVERHEAD_NS: u64 = 250_000;

pub struct Saving {
    ns: u64,
    /// The run's time, or the commands' span where that is all there is.
    whole_ns: u64,
    is_emulated: bool,
    /// It is known only for the first commands.
    is_partial: bool,
}

impl Saving {
    /// From the exact totals.
    pub fn of_run(ns: u64, observed: &Observed, timeline: &Timeline) -> Self {
        let whole_ns = observed.program.as_ref().map_or(timeline.span_ns, |it| it.wall_ns);
        let is_emulated = observed.machine.is_emulated();
        Self { ns: ns.min(whole_ns), whole_ns, is_emulated, is_partial: false }
    }

    /// From the commands that were kept.
    pub fn of_timeline(ns: u64, observed: &Observed, timeline: &Timeline) -> Self {
        let of_run = Self::of_run(ns, observed, timeline);
        match observed.commands_left_out {
            0 => of_run,
            _ => Self { whole_ns: timeline.span_ns, is_partial: true, ..of_run },
        }
    }

    pub fn is_worthwhile(&self) -> bool {
        self.ns as f64 >= WORTHWHILE_SHARE * self.whole_ns as f64
    }

    pub fn severity(&self) -> Severity {
        if self.is_worthwhile() { Severity::Warning } else { Severity::Info }
    }

    /// `save at most 1.51 s of 1.65 s`.
    pub fn words(&self) -> String {
        format!(
            "save at most {} of {}{}{}",
            nanoseconds(self.ns as f64),
            if self.is_partial { "the first " } else { "" },
            nanoseconds(self.whole_ns as f64),
            if self.is_emulated { " here" } else { "" },
        )
    }
}
