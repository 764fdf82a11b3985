//! How far a device's commands overlapped, and how far they could have.

mod event;
pub mod figure;
pub mod lanes;
pub mod overlap;
pub mod unusable;

pub use event::{Event, EventKind};
use serde::Serialize;

/// The sums of an event table. The fields that serialize are part of `analyze`'s output.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Timeline {
    pub commands: usize,
    /// From the first start to the last end.
    pub span_ns: u64,
    /// 1 - time covered / sum of durations.
    pub overlap_fraction: f64,
    /// The span with each chunk's writes, kernels and reads in order, and each kind on an engine of
    /// its own.
    pub ideal_ns: u64,
    /// The first start, by the device's clock.
    #[serde(skip)]
    pub start_ns: u64,
    /// The time during which at least one command ran.
    #[serde(skip)]
    pub covered_ns: u64,
    /// The longest time between two commands.
    #[serde(skip)]
    pub longest_gap_ns: u64,
    /// The sum of each kind's durations, indexed by `EventKind`.
    #[serde(skip)]
    busy_ns: [u64; 4],
}

impl Timeline {
    /// Events may come in any order. One that ends before it starts takes no time.
    pub fn of<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut lanes: [Vec<Interval>; 4] = Default::default();
        for event in events {
            lanes[event.kind as usize].push((event.start_ns, event.end_ns.max(event.start_ns)));
        }
        lanes.iter_mut().for_each(|lane| lane.sort_unstable());

        let start_ns = by_start(&lanes).next().map_or(0, |(start, _)| start);
        let (mut reached, mut covered_ns, mut longest_gap_ns) = (start_ns, 0, 0);
        for (start, end) in by_start(&lanes) {
            longest_gap_ns = start.saturating_sub(reached).max(longest_gap_ns);
            covered_ns += end.saturating_sub(start.max(reached));
            reached = reached.max(end);
        }

        let busy_ns = lanes.each_ref().map(|lane| sum(lane.iter().map(|(start, end)| end - start)));
        let total_ns = sum(busy_ns);
        let overlapped_ns = total_ns - covered_ns;
        Self {
            commands: lanes.iter().map(Vec::len).sum(),
            span_ns: reached - start_ns,
            overlap_fraction: overlapped_ns as f64 / total_ns.max(1) as f64,
            ideal_ns: pipeline_ns(&mut lanes[..3]).max(busy_ns[EventKind::Other as usize]),
            start_ns,
            covered_ns,
            longest_gap_ns,
            busy_ns,
        }
    }

    /// The sum of the durations of one kind of command.
    pub fn busy_ns(&self, kind: EventKind) -> u64 {
        self.busy_ns[kind as usize]
    }

    /// The sum of all durations.
    pub fn total_ns(&self) -> u64 {
        sum(self.busy_ns)
    }

    /// The part of the span in which no command ran.
    pub fn idle_ns(&self) -> u64 {
        self.span_ns - self.covered_ns
    }

    /// What overlapping the commands could save, while the host takes as long between them.
    pub fn overlap_saving_ns(&self) -> u64 {
        self.covered_ns.saturating_sub(self.ideal_ns)
    }

    /// How many times faster the span would be if it were `saving_ns` shorter.
    pub fn gain(&self, saving_ns: u64) -> f64 {
        self.span_ns.max(1) as f64 / self.span_ns.saturating_sub(saving_ns).max(1) as f64
    }

    /// For socmem's own runs, whose host does nothing between commands: all that the ideal saves.
    pub fn ideal_saving_ns(&self) -> u64 {
        self.span_ns.saturating_sub(self.ideal_ns)
    }
}

/// A start and an end.
type Interval = (u64, u64);

fn sum(durations: impl IntoIterator<Item = u64>) -> u64 {
    durations.into_iter().fold(0, u64::saturating_add)
}

/// Merges sorted lanes, with no second copy of a long trace.
fn by_start(lanes: &[Vec<Interval>; 4]) -> impl Iterator<Item = Interval> {
    let mut rests = lanes.each_ref().map(Vec::as_slice);
    std::iter::from_fn(move || {
        let rest = rests.iter_mut().filter(|rest| !rest.is_empty()).min_by_key(|rest| rest[0])?;
        let first = rest[0];
        *rest = &rest[1..];
        Some(first)
    })
}

/// A stage takes a command once it is free and the stage before it has made its inputs. Each end
/// is overwritten with the ideal one.
fn pipeline_ns(stages: &mut [Vec<Interval>]) -> u64 {
    let (mut before, mut last_ns): (&[Interval], u64) = (&[], 0);
    for stage in stages.iter_mut().filter(|stage| !stage.is_empty()) {
        let (count, mut free_at) = (stage.len(), 0);
        for (nth, (start, end)) in stage.iter_mut().enumerate() {
            let ready_at = inputs(before, nth, count, *start).last().map_or(0, |input| input.1);
            free_at = ready_at.max(free_at).saturating_add(*end - *start);
            *end = free_at;
        }
        (before, last_ns) = (stage, last_ns.max(free_at));
    }
    last_ns
}

/// What the nth of `count` commands needs of the stage before: its share, such as two writes for
/// each kernel. Where the counts differ, only what really started before it can be its input.
fn inputs(before: &[Interval], nth: usize, count: usize, start_ns: u64) -> &[Interval] {
    let share = ((nth as u64 + 1) * before.len() as u64).div_ceil(count as u64);
    let inputs = &before[..share as usize];
    match before.len() == count {
        true => inputs,
        false => &inputs[..inputs.partition_point(|input| input.0 <= start_ns)],
    }
}

#[cfg(test)]
pub mod tests {
    use EventKind::{Kernel, Other, Read, Write};
    use proptest::prelude::*;

    use super::*;

    pub fn events(rows: &[(EventKind, u64, u64)]) -> Vec<Event> {
        let event = |&(kind, start_ns, end_ns)| Event {
            kind,
            queue: None,
            start_ns,
            end_ns,
            call_ns: None,
        };
        rows.iter().map(event).collect()
    }

    /// A Stratix V over PCIe, as its user posted it.
    pub fn stratix_events() -> Vec<Event> {
        events(&[
            (Write, 0, 391938194),
            (Kernel, 392105739, 2001510415),
            (Read, 2474213273, 2768932996),
            (Write, 2001533350, 2289509772),
            (Kernel, 2768969091, 3323809512),
            (Read, 4051312696, 4233617466),
            (Write, 2289595551, 2474174001),
            (Kernel, 3323830854, 4051289376),
            (Read, 4233661025, 4415740370),
        ])
    }

    #[test]
    fn sums_up_a_serial_table() {
        let timeline = Timeline::of(&stratix_events());
        assert_eq!((timeline.commands, timeline.span_ns), (9, 4_415_740_370));
        assert_eq!((timeline.overlap_fraction, timeline.ideal_ns), (0.0, 3_465_721_158));
    }

    #[test]
    fn time_that_commands_share_is_covered_once() {
        let timeline = Timeline::of(&events(&[(Kernel, 10, 40), (Write, 20, 30), (Read, 50, 60)]));
        assert_eq!((timeline.span_ns, timeline.covered_ns), (50, 40));
        assert_eq!(timeline.overlap_fraction, 0.2);
    }

    #[test]
    fn a_read_waits_for_its_write_where_there_is_no_kernel() {
        let rows = [(Write, 0, 10), (Read, 10, 20), (Write, 20, 30), (Read, 30, 40)];
        assert_eq!(Timeline::of(&events(&rows)).ideal_ns, 30);
    }

    #[test]
    fn a_kernel_with_two_inputs_waits_for_both() {
        let chunk = |at| {
            [
                (Write, at, at + 3),
                (Write, at + 3, at + 6),
                (Kernel, at + 6, at + 7),
                (Read, at + 7, at + 10),
            ]
        };
        assert_eq!(Timeline::of(&events(&chunk(0))).ideal_ns, 10);
        assert_eq!(Timeline::of(&events(&[0, 10, 20, 30].map(chunk).concat())).ideal_ns, 28);
    }

    #[test]
    fn a_read_does_not_wait_for_a_kernel_that_ran_after_it() {
        let rows =
            [(Write, 0, 4), (Kernel, 4, 9), (Read, 9, 11), (Write, 11, 15), (Kernel, 15, 20)];
        assert_eq!(Timeline::of(&events(&rows)).ideal_ns, 14);
    }

    #[test]
    fn the_hosts_time_between_commands_is_no_gain_from_overlap() {
        let rows = [(Write, 0, 2), (Kernel, 900, 950), (Write, 950, 952), (Kernel, 952, 1000)];
        let timeline = Timeline::of(&events(&rows));
        assert_eq!((timeline.ideal_ns, timeline.overlap_saving_ns()), (100, 2));
        assert_eq!((timeline.idle_ns(), timeline.longest_gap_ns), (898, 898));
    }

    #[test]
    fn no_events_sum_to_zero() {
        assert_eq!(Timeline::of(&[]), Timeline::default());
    }

    fn any_kind() -> impl Strategy<Value = EventKind> {
        prop::sample::select(&[Write, Kernel, Read, Other][..])
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn coverage_agrees_with_counting_each_nanosecond(
            rows in prop::collection::vec((any_kind(), 0..60u64, 0..60u64), 0..12),
        ) {
            let running = |&ns: &u64| rows.iter().any(|&(_, start, end)| (start..end).contains(&ns));
            let covered_ns = (0..60).filter(running).count() as u64;
            prop_assert_eq!(Timeline::of(&events(&rows)).covered_ns, covered_ns);
        }

        #[test]
        fn any_times_in_any_order_keep_their_bounds(
            mut rows in prop::collection::vec((any_kind(), any::<u64>(), any::<u64>()), 0..12),
        ) {
            let timeline = Timeline::of(&events(&rows));
            prop_assert!((0.0..1.0).contains(&timeline.overlap_fraction));
            prop_assert!(timeline.ideal_ns <= timeline.total_ns());
            prop_assert!(timeline.busy_ns.iter().all(|&ns| ns <= timeline.ideal_ns));
            rows.reverse();
            prop_assert_eq!(Timeline::of(&events(&rows)), timeline);
        }
    }
}
