//! An event table drawn against time, with a lane for each kind of command.

use crate::profile::timeline::{Event, EventKind, Timeline};
use crate::units;

const COLUMNS: usize = 56;

pub const MARKS: &str = "  Time runs to the right; # is busy, and - is partly busy.\n";

pub const KINDS: [(EventKind, &str); 4] = [
    (EventKind::Write, "write"),
    (EventKind::Kernel, "kernel"),
    (EventKind::Read, "read"),
    (EventKind::Other, "other"),
];

/// A start and an end.
pub type Span = (u64, u64);

/// The share, from 0 to 1, that these spans cover of each of `count` equal slices of `length_ns`.
/// So a drawing's size never grows with a trace.
pub fn slices(mut spans: Vec<Span>, length_ns: u64, count: usize) -> Vec<f64> {
    let position = |ns: u64| ns as f64 / length_ns.max(1) as f64 * count as f64;
    let (mut slices, mut reached) = (vec![0.0; count], 0);
    spans.sort_unstable();
    for (start, end) in spans {
        let from = reached.max(start);
        reached = from.max(end);
        cover(&mut slices, position(from), position(reached));
    }
    slices
}

/// The commands of one kind, counted from the timeline's start.
pub fn spans<'a>(
    events: impl Iterator<Item = &'a Event>,
    kind: EventKind,
    timeline: &Timeline,
) -> Vec<Span> {
    let since = |ns: u64| ns.saturating_sub(timeline.start_ns);
    events.filter(|it| it.kind == kind).map(|it| (since(it.start_ns), since(it.end_ns))).collect()
}

fn cover(slices: &mut [f64], from: f64, to: f64) {
    for (index, slice) in slices.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize)
    {
        *slice += to.min(index as f64 + 1.0) - from.max(index as f64);
    }
}

/// The overlap reached, against the most that it could save.
pub fn summary(timeline: &Timeline, saving_ns: u64) -> String {
    // Time in which the device waits for the host is no gain, so it is shown beside the ideal.
    let idle_ns = timeline.ideal_saving_ns().saturating_sub(saving_ns).min(timeline.idle_ns());
    let idle = match idle_ns {
        ns if ns > timeline.span_ns / 100 => {
            format!(", plus {} of waiting for the host", units::nanoseconds(ns as f64))
        }
        _ => String::new(),
    };
    format!(
        "{} commands took {} and overlapped by {:.0}%. At best they would take {}{idle}, \
         which is {:.2}x as fast.",
        timeline.commands,
        units::nanoseconds(timeline.span_ns as f64),
        timeline.overlap_fraction * 100.0,
        units::nanoseconds(timeline.span_ns.saturating_sub(saving_ns + idle_ns) as f64),
        timeline.gain(saving_ns),
    )
}

/// `#` where a kind ran for most of a column, `-` for less.
pub fn text<'a>(events: impl Iterator<Item = &'a Event> + Clone, timeline: &Timeline) -> String {
    let mut text = String::new();
    for (kind, name) in KINDS {
        let spans = spans(events.clone(), kind, timeline);
        if spans.is_empty() {
            continue;
        }
        let (slices, busy_ns) = (slices(spans, timeline.span_ns, COLUMNS), timeline.busy_ns(kind));
        let mark = |&share: &f64| match share {
            0.5.. => '#',
            0.000_001.. => '-',
            _ => ' ',
        };
        let marks: String = slices.iter().map(mark).collect();
        text += &format!("  {name:<7}|{marks}|{:>9}\n", units::nanoseconds(busy_ns as f64));
    }
    text
}
