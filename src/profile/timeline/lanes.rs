//! An event table drawn against time, with a lane for each kind of command.

use maud::{Markup, html};

use crate::profile::timeline::{Event, EventKind, Timeline};
use crate::report::printable;
use crate::units;

const COLUMNS: usize = 56;

/// About one for each pixel of a wide window.
const SLICES: usize = 900;

/// Shades for a slice that is partly busy.
const SHADES: f64 = 4.0;

pub const MARKS: &str = "  Time runs to the right; # is busy, and - is partly busy.\n";

pub const KINDS: [(EventKind, &str); 4] = [
    (EventKind::Write, "write"),
    (EventKind::Kernel, "kernel"),
    (EventKind::Read, "read"),
    (EventKind::Other, "other"),
];

/// One kind of command over equal slices of the span, so a drawing's size never grows with a trace.
pub struct Lane {
    pub name: &'static str,
    pub busy_ns: u64,
    /// The share of each slice, from 0 to 1, during which a command of this kind ran.
    pub slices: Vec<f64>,
}

pub fn lanes<'a>(
    events: impl Iterator<Item = &'a Event> + Clone,
    timeline: &Timeline,
    slices: usize,
) -> Vec<Lane> {
    let position =
        |ns: u64| (ns - timeline.start_ns) as f64 / timeline.span_ns.max(1) as f64 * slices as f64;
    let lane = |(kind, name)| {
        let of_kind = events.clone().filter(|event| event.kind == kind);
        let mut spans: Vec<_> = of_kind.map(|event| (event.start_ns, event.end_ns)).collect();
        spans.sort_unstable();
        let mut lane = Lane { name, busy_ns: timeline.busy_ns(kind), slices: vec![0.0; slices] };
        let mut reached = spans.first()?.0;
        for (start, end) in spans {
            let from = reached.max(start);
            reached = from.max(end);
            cover(&mut lane.slices, position(from), position(reached));
        }
        Some(lane)
    };
    KINDS.into_iter().filter_map(lane).collect()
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
    let idle = match timeline.ideal_saving_ns().saturating_sub(saving_ns) {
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
        // Kernels that run side by side beat the ideal, which has one engine for them all.
        units::nanoseconds(timeline.ideal_ns.min(timeline.span_ns) as f64),
        timeline.gain(saving_ns),
    )
}

/// `#` where a kind ran for most of a column, `-` for less.
pub fn text<'a>(events: impl Iterator<Item = &'a Event> + Clone, timeline: &Timeline) -> String {
    let mut text = String::new();
    for Lane { name, busy_ns, slices } in lanes(events, timeline, COLUMNS) {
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

pub fn html<'a>(
    title: &str,
    events: impl Iterator<Item = &'a Event> + Clone,
    sums: &Timeline,
    saving_ns: u64,
) -> Markup {
    html! {
        figure.card {
            figcaption { (printable(title)) " " span.hint { (summary(sums, saving_ns)) } }
            .bars.lanes {
                @for lane in lanes(events, sums, SLICES) {
                    span { (lane.name) }
                    svg class={ "track " (lane.name) } viewBox={ "0 0 " (SLICES) " 1" }
                        preserveAspectRatio="none" role="img" aria-label={ "when a " (lane.name) " ran" } {
                        (runs(&lane.slices))
                    }
                    span.time { (units::nanoseconds(lane.busy_ns as f64)) }
                }
            }
        }
    }
}

/// One rectangle for each run of slices of one shade.
fn runs(slices: &[f64]) -> Markup {
    let shade = |share: &f64| (share * SHADES - 1e-6).ceil() / SHADES;
    let shades: Vec<(usize, f64)> = slices.iter().map(shade).enumerate().collect();
    html! {
        @for run in shades.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1 > 0.0) {
            rect x=(run[0].0) width=(run.len()) height="1" opacity=(run[0].1) {}
        }
    }
}
