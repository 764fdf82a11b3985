//! `host-idle`: the device mostly waits for the host.

use super::saving::{LONGEST_OVERHEAD_NS, Saving};
use crate::profile::observed::{CallKind, CallTotal, Observed};
use crate::profile::timeline::Timeline;
use crate::report::{Finding, Id};
use crate::units::nanoseconds;

pub fn finding(observed: &Observed, timeline: &Timeline) -> Option<Finding> {
    // The host is waiting during a transfer's call, even where no event shows what for.
    let unseen_ns = observed.unseen_ns(CallTotal::is_transfer);
    let idle_ns = timeline.idle_ns();
    if idle_ns.saturating_sub(unseen_ns) <= timeline.span_ns / 2 {
        return None;
    }
    let saving = Saving::of_timeline(idle_ns, observed, timeline);
    let shown = |ns: u64| nanoseconds(ns as f64);
    let mean_gap_ns = idle_ns / (timeline.commands as u64 - 1);
    let is_one_gap = timeline.longest_gap_ns > idle_ns / 2;
    let build_ns = observed.total(&[CallKind::Build], |call| call.wall_ns);
    let mut remedy = String::from(match is_one_gap || mean_gap_ns > LONGEST_OVERHEAD_NS {
        true => {
            "Find what the host does between commands, with a CPU profiler such as perf. Shorten \
             that, or do it while the device works."
        }
        false => {
            "The gaps are about what a call costs. Use fewer, larger commands, and enqueue \
             several before you wait."
        }
    });
    if build_ns > idle_ns / 2 {
        remedy += &format!(" Builds took {}; make each once, before the work.", shown(build_ns));
    }
    Some(Finding {
        id: Id::HostIdle,
        severity: saving.severity(),
        summary: format!("the device mostly waits for the host; a fix could {}", saving.words()),
        evidence: format!(
            "No command runs for {:.0}% of the {} from the first to the last. The longest gap \
             is {}, and the mean {}.",
            100.0 * idle_ns as f64 / timeline.span_ns as f64,
            shown(timeline.span_ns),
            shown(timeline.longest_gap_ns),
            shown(mean_gap_ns),
        ),
        remedy,
    })
}
