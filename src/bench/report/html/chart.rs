//! Rate against size on two logarithmic axes, as inline SVG that takes the page's colours.

use std::ops::RangeInclusive;

use maud::{Markup, html};

use crate::report::printable;
use crate::units;

const VIEW_BOX: &str = "0 0 420 250";
const LEFT: f64 = 68.0;
const RIGHT: f64 = 396.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 224.0;

/// Labels that fit along an axis.
const MOST_TICKS: usize = 6;

/// The style sheet has a colour and a dash pattern for this many lines.
const STYLES: usize = 8;

pub struct Line {
    pub name: String,
    /// Picks the colour and the dashes.
    pub style: usize,
    /// Sizes, smallest first, with their rates.
    pub points: Vec<(u64, f64)>,
}

pub struct Chart {
    pub title: String,
    pub lines: Vec<Line>,
    /// A rate, and what it is.
    pub ceiling: Option<(f64, &'static str)>,
    /// The largest size that fits in a cache.
    pub cached_bytes: Option<u64>,
}

/// Shared by the charts of a section, so that they compare at a glance.
pub struct Axes {
    /// Powers of two of the size.
    sizes: RangeInclusive<i32>,
    /// Powers of ten of the rate.
    rates: RangeInclusive<i32>,
}

impl Axes {
    pub fn around(charts: &[Chart]) -> Self {
        let points = || charts.iter().flat_map(|chart| &chart.lines).flat_map(|line| &line.points);
        let ceilings = charts.iter().filter_map(|chart| Some(chart.ceiling?.0));
        let sizes = whole_range(points().map(|&(bytes, _)| (bytes as f64).log2()));
        let (low, high) = (*sizes.start(), *sizes.end());
        Self {
            // A run of one size has it in the middle.
            sizes: if high - low > 1 { sizes } else { (low - 2).max(0)..=low + 2 },
            rates: whole_range(points().map(|point| point.1).chain(ceilings).map(f64::log10)),
        }
    }

    fn x(&self, bytes: f64) -> f64 {
        along(&self.sizes, bytes.log2(), LEFT, RIGHT)
    }

    fn y(&self, rate: f64) -> f64 {
        along(&self.rates, rate.log10(), BOTTOM, TOP)
    }

    fn grid(&self) -> Markup {
        let sizes = ticks(&self.sizes, 2).map(|power| 2f64.powi(power));
        let decades = ticks(&self.rates, 1).map(|power| 10f64.powi(power));
        let is_roomy = self.rates.end() - self.rates.start() <= 2;
        let steps: &[f64] = if is_roomy { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let rates = decades.flat_map(|decade| steps.iter().map(move |step| decade * step));
        html! {
            @for rate in rates.filter(|&rate| self.y(rate) >= TOP) {
                @let y = self.y(rate);
                line.rule x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                text x=(LEFT - 6.0) y=(y + 4.0) text-anchor="end" { (round_rate(rate)) }
            }
            @for bytes in sizes {
                @let x = self.x(bytes);
                line.rule x1=(x) x2=(x) y1=(TOP) y2=(BOTTOM) {}
                text x=(x) y=(BOTTOM + 17.0) text-anchor="middle" { (units::size(bytes as u64)) }
            }
        }
    }
}

/// At least one unit long, since a run may have one size.
fn whole_range(values: impl Iterator<Item = f64>) -> RangeInclusive<i32> {
    let finite = values.filter(|value| value.is_finite());
    let (low, high) = finite.fold((64f64, 0f64), |(low, high), it| (low.min(it), high.max(it)));
    let low = low.floor() as i32;
    low..=(high.ceil() as i32).max(low + 1)
}

fn along(range: &RangeInclusive<i32>, value: f64, from: f64, to: f64) -> f64 {
    let share = (value - f64::from(*range.start())) / f64::from(range.end() - range.start());
    ((from + share * (to - from)) * 10.0).round() / 10.0
}

fn ticks(range: &RangeInclusive<i32>, unit: usize) -> impl Iterator<Item = i32> {
    range.clone().step_by(unit * range.clone().count().div_ceil(unit * MOST_TICKS))
}

fn round_rate(rate: f64) -> String {
    units::rate(rate).replace(".00 ", " ").replace(".0 ", " ")
}

impl Chart {
    pub fn draw(&self, axes: &Axes) -> Markup {
        let title = printable(&self.title);
        html! {
            figure.card {
                figcaption { (title) }
                svg.chart viewBox=(VIEW_BOX) role="img" aria-label={ (title) ", rate against size" } {
                    @if let Some(bytes) = self.cached_bytes {
                        @let width = (axes.x(2.0 * bytes as f64).min(RIGHT) - LEFT).round();
                        rect.cached x=(LEFT) y=(TOP) width=(width) height=(BOTTOM - TOP) {}
                        text x=(LEFT + 5.0) y=(BOTTOM - 6.0) { "fits in cache" }
                    }
                    (axes.grid())
                    @for line in &self.lines { (line.draw(axes)) }
                    @if let Some((rate, _)) = self.ceiling {
                        line.ceiling x1=(LEFT) x2=(RIGHT) y1=(axes.y(rate)) y2=(axes.y(rate)) {}
                    }
                }
                ul.legend {
                    @for line in &self.lines { (key(&line.class(), &printable(&line.name))) }
                    @if let Some((rate, name)) = self.ceiling {
                        (key("ceiling", &format!("{name}: {}", units::rate(rate))))
                    }
                }
            }
        }
    }
}

fn key(class: &str, name: &str) -> Markup {
    html! { li { svg viewBox="0 0 26 8" { line class=(class) x2="26" y1="4" y2="4" {} } (name) } }
}

impl Line {
    fn class(&self) -> String {
        format!("series s{}", self.style % STYLES)
    }

    fn draw(&self, axes: &Axes) -> Markup {
        let at = |&(bytes, rate): &(u64, f64)| (axes.x(bytes as f64), axes.y(rate));
        let path: String = self.points.iter().map(at).map(|(x, y)| format!("{x},{y} ")).collect();
        html! {
            g class=(self.class()) {
                polyline points=(path.trim_end()) {}
                @for point in &self.points {
                    @let (x, y) = at(point);
                    circle cx=(x) cy=(y) r="2.6" {
                        title { (printable(&self.name)) ", " (units::size(point.0)) ": " (units::rate(point.1)) }
                    }
                }
            }
        }
    }
}
