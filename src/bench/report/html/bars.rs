//! Time drawn as bars: the stages of each path.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::bench::record::CaseResult;
use crate::bench::report::csv::STAGES;
use crate::bench::report::headings::case_name;
use crate::bench::report::matrix::Matrices;
use crate::bench::suites::paths;
use crate::report::printable;
use crate::units::{self, nanoseconds};

pub fn paths(matrices: &Matrices) -> Markup {
    let mut jobs: BTreeMap<_, Vec<(&CaseResult, f64)>> = BTreeMap::new();
    for result in matrices.shown().filter(|result| result.key.is_in(&paths::NAMES)) {
        if let Some(ns) = result.median_ns() {
            jobs.entry((&result.key.case, result.key.bytes)).or_default().push((result, ns));
        }
    }
    html! {
        @if !jobs.is_empty() {
            section #paths {
                h2 { "Where the time goes" }
                @for ((_, bytes), paths) in jobs {
                    (job(&format!("{}, {}", case_name(&paths[0].0.key), units::size(bytes)), paths))
                }
            }
        }
    }
}

fn job(title: &str, mut paths: Vec<(&CaseResult, f64)>) -> Markup {
    paths.sort_by(|a, b| a.1.total_cmp(&b.1));
    let longest_ns = paths.last().map_or(1.0, |path| path.1);
    html! {
        figure.card {
            figcaption { (printable(title)) }
            .bars {
                @for (path, ns) in paths {
                    span { b { (printable(path.key.method_name())) } " " (printable(&path.key.memory_name())) }
                    .track { .stack style={ "width:" (format!("{:.1}%", 100.0 * ns / longest_ns)) } { (stages(path)) } }
                    span.time { (nanoseconds(ns)) }
                }
            }
            ul.legend {
                @for stage in STAGES { li { i class=(stage) {} (stage.replace('_', " ")) } }
            }
        }
    }
}

fn stages(path: &CaseResult) -> Markup {
    let stages = STAGES.iter().filter_map(|&stage| Some((stage, *path.stages_ns.get(stage)?)));
    html! {
        @for (stage, ns) in stages.filter(|&(_, ns)| ns > 0) {
            i class=(stage) style={ "flex:" (ns) }
                title={ (stage.replace('_', " ")) ": " (nanoseconds(ns as f64)) } {}
        }
    }
}
