//! `no-overlap` in the suite `overlap`, and its cause.

use super::events;
use crate::bench::record::{CaseResult, Record};
use crate::bench::suites::overlap::Method;
use crate::opencl::DeviceFacts;
use crate::profile::timeline::Timeline;
use crate::profile::timeline::overlap::{
    Cause, THREE_QUEUES, blocked_transfers, finding, hides_no_kernel, is_mostly_idle, takes_turns,
};
use crate::report::{Finding, Severity};
use crate::units::three_digits;

/// For the `overlap` suite, at its largest size. `serial` is meant to take turns.
pub fn from_record(record: &Record) -> Vec<Finding> {
    let largest = |method: Method| {
        let results =
            record.results.iter().filter(|result| result.key.is(method) && result.rate().is_some());
        results.max_by_key(|result| result.key.bytes)
    };
    let (two, three) = (largest(Method::TwoQueues), largest(Method::ThreeQueues));
    let device = record.device.clone().unwrap_or_default();
    let is_serial = if device.is_altera_soc() { hides_no_kernel } else { takes_turns };
    let stalled = |result: &&CaseResult| is_serial(&Timeline::of(&result.events));
    let (result, cause) = match (two.filter(stalled), three.filter(stalled)) {
        _ if device.emulated || events::from_record(record).is_some() => return Vec::new(),
        // Commands that are shorter than the gaps between them time the calls, not the device.
        (_, Some(three)) if is_mostly_idle(&Timeline::of(&three.events)) => return Vec::new(),
        (_, Some(three)) => (three, cause_in_runtime(three, &device)),
        (Some(two), None) if device.is_altera_soc() => (two, cause_in_runtime(two, &device)),
        (Some(two), None) => (two, cause_in_two_queues(two, three)),
        (None, None) => return Vec::new(),
    };
    let symptom = format!("nothing overlaps with {}", result.key.method_name());
    let timeline = Timeline::of(&result.events);
    let mut finding = finding(&symptom, &timeline, timeline.ideal_saving_ns(), cause);
    // A warning is for a device that has a link to hide, and cannot hide it.
    if device.kind == "cpu" || three.is_some_and(|three| !stalled(&three)) {
        finding.severity = Severity::Info;
    }
    vec![finding]
}

/// `three-queues` leaves the runtime no excuse: its memory is pinned and its commands are free.
fn cause_in_runtime(three: &CaseResult, device: &DeviceFacts) -> Cause {
    let remedy = if device.two_banks {
        "create the buffers with CL_MEM_ALLOC_HOST_PTR, and map them instead of copying them; \
         `socmem bench paths` shows the fastest way"
    } else if device.shares_host_memory {
        "this device works in the host's memory, so map the buffers instead of copying them; \
         `socmem bench paths` shows the fastest way"
    } else {
        "more queues will not help with this runtime; move less data, or shorten the kernel"
    };
    let (name, evidence) = match blocked_transfers(&three.events) {
        // Its calls always last as long as their copy, which holds no kernel back.
        _ if device.is_altera_soc() => (
            "no kernel ran while the CPU copied",
            "this runtime has no DMA, so only a kernel can overlap a transfer".to_owned(),
        ),
        Some(evidence) => ("the enqueue calls block, even with CL_FALSE", evidence),
        None if device.kind == "cpu" => (
            "the device is the host's own cores",
            "its transfers and its kernels compete for them".to_owned(),
        ),
        None => (
            "the runtime runs one command at a time (inferred)",
            "the calls did not block, the memory was pinned and each kind of command had a queue"
                .to_owned(),
        ),
    };
    Cause { name, evidence, remedy: remedy.to_owned() }
}

fn cause_in_two_queues(two: &CaseResult, three: Option<&CaseResult>) -> Cause {
    let gain = three.and_then(|three| Some(three.rate()? / two.rate()?));
    let blocked = blocked_transfers(&two.events);
    let pinned_blocks = three.is_none_or(|three| blocked_transfers(&three.events).is_some());
    let name = match (&blocked, pinned_blocks) {
        (Some(_), false) => "the enqueue calls block because the memory is not pinned (inferred)",
        (Some(_), true) => "the enqueue calls block, even with CL_FALSE",
        (None, _) => "commands wait behind others in their queue (inferred)",
    };
    let mut evidence = blocked.unwrap_or_else(|| "the enqueue calls did not block".to_owned());
    if let Some(gain) = gain {
        evidence +=
            &format!(". With three queues they do overlap, at {}x the rate", three_digits(gain));
    }
    Cause { name, evidence, remedy: THREE_QUEUES.to_owned() }
}

#[cfg(test)]
mod tests {
    use EventKind::{Kernel, Read, Write};

    use super::*;
    use crate::bench::record::CaseKey;
    use crate::profile::observed::{Command, Observed};
    use crate::profile::timeline::tests::{events, stratix_events};
    use crate::profile::timeline::{Event, EventKind};

    fn from_trace(events: &[Event]) -> Vec<Finding> {
        let commands = events.iter().map(|&event| Command { event, call: 0, bytes: 0 }).collect();
        crate::profile::findings::findings(&Observed { commands, ..Observed::default() })
    }

    /// Four chunks with stages of 1 us, a new chunk every `period` of them.
    fn pipeline(period: u64, call_ns: u64) -> Vec<Event> {
        let stage = |nth: u64| {
            let start_ns = (nth / 3 * period + nth % 3) * 1000;
            let (kind, queue) = ([Write, Kernel, Read][nth as usize % 3], Some(nth as u32 % 3));
            Event { kind, queue, start_ns, end_ns: start_ns + 1000, call_ns: Some(call_ns) }
        };
        (0..12).map(stage).collect()
    }

    fn record(device_kind: &str, two: Vec<Event>, three: Vec<Event>) -> Record {
        let result = |(method, events): (&str, Vec<Event>)| CaseResult {
            key: CaseKey {
                suite: "overlap".into(),
                method: method.into(),
                bytes: 4096,
                ..CaseKey::default()
            },
            samples_ns: vec![Timeline::of(&events).span_ns],
            events,
            ..CaseResult::default()
        };
        let methods = [("serial", pipeline(3, 0)), ("two-queues", two), ("three-queues", three)];
        let device = Some(DeviceFacts { kind: device_kind.into(), ..DeviceFacts::default() });
        Record { results: methods.map(result).into(), device, ..Record::default() }
    }

    #[track_caller]
    fn assert_says(findings: Vec<Finding>, severity: Severity, words: &str) {
        let [finding] = &findings[..] else { panic!("{findings:?}") };
        assert!(format!("{finding:?}").contains(words), "{finding:?}");
        assert_eq!(finding.severity, severity);
    }

    #[test]
    fn what_overlaps_or_has_nothing_to_overlap_gets_no_finding() {
        assert_eq!(from_trace(&pipeline(1, 0)), []);
        assert_eq!(from_trace(&pipeline(3, 0)[..3]), []);
        assert_eq!(from_trace(&events(&[(Kernel, 0, 5), (Kernel, 6, 9)])), []);
        assert_eq!(from_record(&record("gpu", pipeline(2, 0), pipeline(1, 0))), []);
    }

    #[test]
    fn a_run_whose_commands_are_shorter_than_their_calls_names_no_cause() {
        assert_eq!(from_record(&record("gpu", pipeline(30, 9000), pipeline(30, 9000))), []);
    }

    #[test]
    fn a_trace_gives_its_cause() {
        let mut one_queue = pipeline(3, 0);
        one_queue.iter_mut().for_each(|event| event.queue = Some(4));
        for (events, cause) in [
            (pipeline(3, 1100), "8 of 8 enqueue calls"),
            (one_queue, "on one queue"),
            (pipeline(3, 10), "only after the read before it"),
            (stratix_events(), "the kernel is the larger cost"),
        ] {
            assert_says(from_trace(&events), Severity::Warning, cause);
        }
    }

    #[test]
    fn an_idle_device_is_the_hosts_fault_and_no_gain_from_overlap() {
        let mut findings = from_trace(&pipeline(30, 10));
        let overlap = findings.split_off(1);
        assert_says(findings, Severity::Warning, "HostIdle");
        assert_says(overlap.clone(), Severity::Info, "The device is idle for 87%");
        assert_says(overlap, Severity::Info, "at most 1.07x");
    }

    #[test]
    fn some_overlap_does_not_hide_that_more_is_to_be_had() {
        let rows = [(Write, 0, 10), (Kernel, 10, 20), (Write, 17, 27), (Kernel, 27, 37)];
        assert_says(from_trace(&events(&rows)), Severity::Warning, "little overlaps");
    }

    #[test]
    fn overlap_that_gains_little_is_not_advised() {
        let rows = [(Write, 0, 1), (Kernel, 1, 100), (Write, 100, 101), (Kernel, 101, 200)];
        assert_eq!(from_trace(&events(&rows)), []);
    }

    #[test]
    fn where_the_cpu_copies_a_short_kernel_behind_a_copy_is_all_the_overlap_there_is() {
        let on_soc = |rows: &[(EventKind, u64, u64)]| {
            let mut record = record("accelerator", events(rows), events(rows));
            let device = record.device.as_mut().unwrap();
            (device.vendor_runtime, device.shares_host_memory) = (true, true);
            from_record(&record)
        };
        let copies = [(Write, 0, 100), (Write, 100, 200), (Read, 210, 310), (Read, 320, 420)];
        assert_eq!(on_soc(&[&copies[..], &[(Kernel, 100, 110), (Kernel, 210, 220)]].concat()), []);
        let in_turns = on_soc(&[&copies[..], &[(Kernel, 200, 210), (Kernel, 310, 320)]].concat());
        assert_says(in_turns, Severity::Warning, "no kernel ran while the CPU copied");
    }

    #[test]
    fn a_trace_of_empty_events_gets_no_verdict_on_overlap() {
        let empty = events(&[(Write, 0, 0), (Kernel, 5, 5), (Write, 9, 9), (Kernel, 12, 13)]);
        assert_says(from_trace(&empty), Severity::Warning, "3 of 4 events last 0 ns");
    }

    #[test]
    fn the_suite_tells_the_causes_apart() {
        let (blocking, waiting, overlapping) = (pipeline(3, 1000), pipeline(3, 9), pipeline(1, 9));
        for (kind, two, three, severity, cause) in [
            ("gpu", &blocking, &overlapping, Severity::Info, "memory is not pinned"),
            ("gpu", &waiting, &overlapping, Severity::Info, "at 2.00x the rate"),
            ("gpu", &waiting, &waiting, Severity::Warning, "one command at a time"),
            ("accelerator", &blocking, &blocking, Severity::Warning, "even with CL_FALSE"),
            ("cpu", &waiting, &waiting, Severity::Info, "own cores"),
        ] {
            assert_says(from_record(&record(kind, two.clone(), three.clone())), severity, cause);
        }
    }
}
