//! `no-overlap` in a user's program: the cause that its events show, and a fix for its machine.

use super::saving::Saving;
use crate::platform::Platform;
use crate::profile::observed::Observed;
use crate::profile::timeline::overlap::{self, Cause, THREE_QUEUES, WORTHWHILE_GAIN};
use crate::profile::timeline::{EventKind, Timeline};
use crate::report::{Finding, Severity};

const TWO_SETS: &str = "use two sets of buffers, and start the kernel on one (on a second queue, \
    with clFlush) before you copy the other";

pub fn finding(observed: &Observed, timeline: &Timeline) -> Option<Finding> {
    let platform = observed.machine.platform();
    let saving_ns = observed.overlap_saving_ns(timeline);
    let saving = Saving::of_timeline(saving_ns, observed, timeline);
    if !saving.is_worthwhile()
        || platform == Platform::AlteraSoc && !overlap::hides_no_kernel(timeline)
    {
        return None;
    }
    let hidden_ns = timeline.total_ns() - timeline.covered_ns;
    let symptom = if overlap::takes_turns(timeline) {
        "nothing overlaps"
    } else if hidden_ns < saving_ns && timeline.gain(saving_ns) >= WORTHWHILE_GAIN {
        "little overlaps"
    } else {
        return None;
    };

    let remedy = match platform {
        Platform::AlteraSoc => format!("only a kernel can run while the CPU copies: {TWO_SETS}"),
        Platform::OtherSoc => TWO_SETS.to_owned(),
        Platform::HostMemory => "this device works in the host's memory, so map the buffers \
            instead of copying them; `socmem bench paths` shows the fastest way"
            .to_owned(),
        Platform::BehindLink => {
            format!("{THREE_QUEUES}; `socmem bench overlap` shows what that gains on your device")
        }
        Platform::Unknown => format!(
            "on a card behind PCIe, {THREE_QUEUES}. Do not do that on a Cyclone V SoC, where that \
             memory is uncached and slower. For advice on such a board, name it with --board"
        ),
    };
    let (name, evidence) = cause(observed, platform);
    let mut finding =
        overlap::finding(symptom, timeline, saving_ns, Cause { name, evidence, remedy });
    finding.summary += &format!("; overlap could {}", saving.words());
    // A CPU's transfers and kernels compete for the same cores.
    if observed.machine.device.as_ref().is_some_and(|device| device.kind == "cpu") {
        finding.severity = Severity::Info;
    }
    Some(finding)
}

fn cause(observed: &Observed, platform: Platform) -> (&'static str, String) {
    // Altera's calls always last as long as their copy, which holds no kernel back.
    let blocked = overlap::blocked_transfers(observed.events());
    if let Some(evidence) = blocked.filter(|_| platform != Platform::AlteraSoc) {
        return ("the enqueue calls block", evidence);
    }
    let first_queue = observed.events().next().and_then(|event| event.queue);
    let has_one_queue = observed.events().all(|it| it.queue.is_some() && it.queue == first_queue);
    let ran_alone = "a write ran ahead of the read before it, yet it ran alone";
    let (name, evidence) = if has_one_queue {
        ("all commands are on one queue", "an in-order queue runs one command at a time")
    } else if !writes_run_ahead(observed) {
        (
            "commands wait in their queue, or for a blocking call (inferred)",
            "each write starts only after the read before it has ended",
        )
    } else if matches!(platform, Platform::BehindLink | Platform::Unknown) {
        (
            "commands wait in their queue, the memory is not pinned, or the runtime runs one \
             command at a time (inferred)",
            ran_alone,
        )
    } else {
        ("commands wait in their queue, or the runtime runs one at a time (inferred)", ran_alone)
    };
    (name, evidence.to_owned())
}

/// Whether a chunk's first write ever comes before the last read of the chunk before.
fn writes_run_ahead(observed: &Observed) -> bool {
    let starts = |kind| {
        let of_kind = observed.events().filter(|event| event.kind == kind);
        let mut starts: Vec<u64> = of_kind.map(|event| event.start_ns).collect();
        starts.sort_unstable();
        starts
    };
    let (writes, reads) = (starts(EventKind::Write), starts(EventKind::Read));
    let chunks = writes.len().min(reads.len()).max(1);
    let (writes_each, reads_each) = ((writes.len() / chunks).max(1), (reads.len() / chunks).max(1));
    let first_writes = writes.iter().step_by(writes_each).skip(1);
    let last_reads = reads.iter().skip(reads_each - 1).step_by(reads_each);
    reads.is_empty() || first_writes.zip(last_reads).any(|(write, read)| write < read)
}
