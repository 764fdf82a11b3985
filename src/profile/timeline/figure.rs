//! Lanes over a time axis, as HTML.

use maud::{Markup, html};

use super::lanes::{self, KINDS, Span};
use super::{Event, Timeline};
use crate::report::printable;
use crate::units;

/// About one for each pixel of a wide window.
const SLICES: usize = 900;

/// Shades for a slice that is partly busy.
const SHADES: u8 = 4;

const MOST_STEPS: u64 = 7;

#[derive(Default)]
pub struct Lane {
    pub name: String,
    pub busy_ns: u64,
    /// Counted from the figure's start, and indexed by `EventKind`. Each kind gets a band of the lane.
    pub spans: [Vec<Span>; 4],
}

/// A lane for each kind of command.
pub fn by_kind<'a>(events: impl Iterator<Item = &'a Event> + Clone, sums: &Timeline) -> Vec<Lane> {
    let lane = |(kind, name): (_, &str)| {
        let mut lane = Lane { name: name.into(), busy_ns: sums.busy_ns(kind), ..Lane::default() };
        lane.spans[kind as usize] = lanes::spans(events.clone(), kind, sums);
        (!lane.spans[kind as usize].is_empty()).then_some(lane)
    };
    KINDS.into_iter().filter_map(lane).collect()
}

pub fn html(title: &str, hint: &str, lanes: Vec<Lane>) -> Markup {
    let spans = lanes.iter().flat_map(|lane| lane.spans.iter().flatten());
    let length_ns = spans.map(|&(start, end)| start.max(end)).max().unwrap_or(0).max(1);
    let ticks = ticks(length_ns);
    let share = |ns: u64| ns as f64 / length_ns as f64;
    let rules = String::from_iter(
        ticks.iter().skip(1).map(|&ns| format!("M{:.1} 0v4", share(ns) * SLICES as f64)),
    );
    // A lane that is named for its one kind needs no legend.
    let is_unnamed = |&(kind, name): &(_, &str)| {
        lanes.iter().any(|lane| lane.name != name && !lane.spans[kind as usize].is_empty())
    };
    let legend = Vec::from_iter(KINDS.into_iter().filter(is_unnamed));
    html! {
        figure.card {
            figcaption { (printable(title)) " " span.hint { (hint) } }
            .bars.lanes {
                @for Lane { name, busy_ns, spans } in lanes {
                    @let bands = Vec::from_iter(KINDS.iter().zip(spans).filter(|it| !it.1.is_empty()));
                    span { (name) }
                    svg.track viewBox={ "0 0 " (SLICES) " " (bands.len()) } preserveAspectRatio="none"
                        style={ "height:" (10 + 10 * bands.len()) "px" }
                        role="img" aria-label={ (name) ", against time" } {
                        path.rule d=(rules) {}
                        @for (row, ((_, kind), spans)) in bands.into_iter().enumerate() {
                            g class=(kind) { (band(row, &lanes::slices(spans, length_ns, SLICES))) }
                        }
                    }
                    span.time { (units::nanoseconds(busy_ns as f64)) }
                }
                .axis {
                    @for &ns in &ticks {
                        span style={ "left:" (format!("{:.2}", 100.0 * share(ns))) "%" } {
                            @if ns == 0 { "0" } @else { (units::nanoseconds(ns as f64)) }
                        }
                    }
                }
            }
            @if !legend.is_empty() {
                ul.legend { @for (_, name) in legend { li { i class=(name) {} (name) } } }
            }
        }
    }
}

/// From 0, in steps of 1, 2 or 5 times a power of ten.
fn ticks(length_ns: u64) -> Vec<u64> {
    let mut steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    let step = steps.find(|step| length_ns / step <= MOST_STEPS).unwrap_or(length_ns);
    (0..=length_ns / step).map(|nth| nth * step).collect()
}

/// A path for each shade, with a rectangle for each run of slices.
fn band(row: usize, slices: &[f64]) -> Markup {
    let shade = |share: &f64| ((share * f64::from(SHADES) - 1e-6).ceil() as u8).min(SHADES);
    let shades = Vec::from_iter(slices.iter().map(shade).enumerate());
    let outline = |shade| {
        let runs = shades.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1 == shade);
        String::from_iter(runs.map(|run| format!("M{} {row}h{1}v1h-{1}z", run[0].0, run.len())))
    };
    html! {
        @for (shade, outline) in (1..=SHADES).map(|it| (it, outline(it))).filter(|it| !it.1.is_empty()) {
            path d=(outline) opacity=(f64::from(shade) / f64::from(SHADES)) {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_few() {
        assert_eq!(ticks(60_600), [0, 10_000, 20_000, 30_000, 40_000, 50_000, 60_000]);
        assert_eq!(ticks(90), [0, 20, 40, 60, 80]);
        assert_eq!((ticks(1), ticks(u64::MAX).len()), (vec![0, 1], 4));
    }
}
