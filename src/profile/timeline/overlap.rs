//! `no-overlap`: writes, kernels and reads took turns where they could have run at once, and why.

use crate::profile::timeline::{Event, EventKind, Timeline};
use crate::report::{Finding, Id, Severity, sentence};
use crate::units::{nanoseconds, three_digits};

/// Commands overlap once they hide this share of the time that the ideal hides.
const ENOUGH_OVERLAP: f64 = 0.25;

/// A smaller gain is within the noise of a run, and not worth another queue.
pub const WORTHWHILE_GAIN: f64 = 1.1;

pub const THREE_QUEUES: &str = "give writes, kernels and reads a queue each, join them with events, \
    and transfer with CL_FALSE from pinned memory (a mapped CL_MEM_ALLOC_HOST_PTR buffer)";

pub struct Cause {
    pub name: &'static str,
    pub evidence: String,
    pub remedy: String,
}

/// One chunk, or one kind of command, has nothing to overlap with.
pub fn takes_turns(timeline: &Timeline) -> bool {
    let hidden_ns = timeline.total_ns() - timeline.covered_ns;
    let could_hide_ns = timeline.total_ns() - timeline.ideal_ns;
    (hidden_ns as f64) < ENOUGH_OVERLAP * could_hide_ns as f64
}

/// Where the CPU makes every copy, no two overlap. All that can be hidden is a kernel behind one.
pub fn hides_no_kernel(timeline: &Timeline) -> bool {
    let hidden_ns = timeline.total_ns() - timeline.covered_ns;
    (hidden_ns as f64) < ENOUGH_OVERLAP * hideable_kernel_ns(timeline) as f64
}

pub fn hideable_kernel_ns(timeline: &Timeline) -> u64 {
    let kernel_ns = timeline.busy_ns(EventKind::Kernel);
    kernel_ns.min(timeline.total_ns() - kernel_ns)
}

pub fn is_mostly_idle(timeline: &Timeline) -> bool {
    timeline.idle_ns() > timeline.covered_ns
}

/// A call that lasts for most of its transfer did not just queue it.
pub fn blocked_transfers<'a>(events: impl IntoIterator<Item = &'a Event>) -> Option<String> {
    let (mut timed, mut blocked) = (0, 0);
    for event in events.into_iter().filter(|event| is_transfer(event)) {
        let Some(call_ns) = event.call_ns else { continue };
        timed += 1;
        blocked += usize::from(call_ns > event.end_ns.saturating_sub(event.start_ns) / 4 * 3);
    }
    (blocked > 0 && 2 * blocked >= timed)
        .then(|| format!("{blocked} of {timed} enqueue calls lasted as long as their transfer"))
}

fn is_transfer(event: &Event) -> bool {
    matches!(event.kind, EventKind::Write | EventKind::Read)
}

pub fn finding(symptom: &str, timeline: &Timeline, saving_ns: u64, cause: Cause) -> Finding {
    let percent = |ns: u64| format!("{:.0}%", 100.0 * ns as f64 / timeline.span_ns as f64);
    let kernel_ns = timeline.busy_ns(EventKind::Kernel);
    let transfer_ns =
        timeline.busy_ns(EventKind::Write).saturating_add(timeline.busy_ns(EventKind::Read));
    let gain = timeline.gain(saving_ns);

    let mut summary = format!("{symptom}: {}", cause.name);
    let mut evidence = format!(
        "{} commands take {} and overlap by {:.0}%. Fully overlapped they would take \
         {}, so overlap is worth at most {}x. Kernels run for {} of the time, and transfers for {}",
        timeline.commands,
        nanoseconds(timeline.span_ns as f64),
        100.0 * timeline.overlap_fraction,
        nanoseconds((timeline.span_ns - saving_ns) as f64),
        three_digits(gain),
        percent(kernel_ns),
        percent(transfer_ns),
    );
    let other_ns = timeline.busy_ns(EventKind::Other);
    if other_ns > timeline.span_ns / 100 {
        evidence += &format!(". Other commands run for {}", percent(other_ns));
    }
    let mut remedy = cause.remedy;
    if is_mostly_idle(timeline) {
        evidence += &format!(". The device is idle for {}", percent(timeline.idle_ns()));
        remedy = format!("first find what the host does between commands. Then {remedy}");
    }
    if kernel_ns > transfer_ns {
        summary += "; the kernel is the larger cost";
        remedy += ". Overlap cannot hide the kernel's own time: `socmem bench kernel` shows what \
                   wider accesses gain";
    }
    Finding {
        id: Id::NoOverlap,
        severity: if gain >= WORTHWHILE_GAIN { Severity::Warning } else { Severity::Info },
        summary,
        evidence: format!("{evidence}. {}", sentence(&cause.evidence)),
        remedy: sentence(&remedy),
    }
}
