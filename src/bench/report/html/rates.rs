//! The page's charts of rate against size: one for each memory, suite and case.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use maud::{Markup, html};

use super::chart::{Axes, Chart, Line};
use crate::bench::findings::{InCache, rate_ceilings};
use crate::bench::record::{CaseKey, CaseResult, Record};
use crate::bench::report::headings::{
    Heading, case_heading, case_name, memory_heading, method_heading, subject,
};
use crate::bench::suites::{SUITES, paths};

pub fn section(record: &Record) -> Markup {
    let ceilings = rate_ceilings(record);
    let plotted = SUITES.iter().filter_map(|it| Some((it.names.suite, it.table.plot?)));
    let mut suites = Vec::from_iter(
        plotted.map(|(suite, about)| (suite, about, charts(record, suite, &ceilings))),
    );
    // The whole job comes last, next to the bars of its stages.
    suites.sort_by_key(|(suite, ..)| *suite == paths::NAMES.suite);
    html! {
        @if suites.iter().any(|(.., charts)| !charts.is_empty()) {
            section #rates {
                h2 { "Rate against size" }
                @if ceilings.is_empty() {
                    p.hint { "The peak rate of this memory is unknown. Give it with --ceiling RATE to have it drawn." }
                }
                @for (suite, about, charts) in suites.iter().filter(|it| !it.2.is_empty()) {
                    @let axes = Axes::around(charts);
                    h3 { (subject(suite, None)) " " span.hint { (about) } }
                    .charts { @for chart in charts { (chart.draw(&axes)) } }
                }
            }
        }
    }
}

fn charts(
    record: &Record,
    suite: &str,
    ceilings: &HashMap<&CaseKey, (f64, &'static str)>,
) -> Vec<Chart> {
    let results =
        || record.results.iter().filter(|it| it.key.suite == suite && it.rate().is_some());
    let is_cpu = |result: &CaseResult| result.key.is(paths::Method::Cpu);
    let methods: BTreeSet<Heading> = results().map(|it| method_heading(&it.key)).collect();

    let mut groups: BTreeMap<_, Vec<&CaseResult>> = BTreeMap::new();
    for result in results().filter(|result| !is_cpu(result)) {
        let key = &result.key;
        groups.entry((memory_heading(key), case_heading(key))).or_default().push(result);
    }
    // The CPU's own division is the line to beat in every chart of that job.
    let on_cpu: Vec<&CaseResult> = results().filter(|result| is_cpu(result)).collect();
    let in_cache = InCache::of(record);
    let chart = |((memory, case), own): ((Heading, Heading), Vec<&CaseResult>)| {
        let rivals = on_cpu.iter().filter(|result| result.key.case == case.2);
        let limits = own.iter().filter_map(|result| ceilings.get(&result.key).copied());
        Chart {
            title: format!("{}: {}", memory.2, case_name(&own[0].key)),
            lines: lines(own.iter().chain(rivals).copied(), &methods),
            ceiling: limits.min_by(|a, b| a.0.total_cmp(&b.0)),
            cached_bytes: own.iter().filter(|it| in_cache.holds(it)).map(|it| it.key.bytes).max(),
        }
    };
    groups.into_iter().map(chart).collect()
}

fn lines<'a>(
    results: impl Iterator<Item = &'a CaseResult>,
    methods: &BTreeSet<Heading>,
) -> Vec<Line> {
    let mut points: BTreeMap<Heading, BTreeMap<u64, f64>> = BTreeMap::new();
    for result in results {
        let of_method = points.entry(method_heading(&result.key)).or_default();
        of_method.extend(result.rate().map(|rate| (result.key.bytes, rate)));
    }
    let line = |(method, points): (Heading, BTreeMap<_, _>)| Line {
        style: methods.range(..&method).count(),
        name: method.2,
        points: Vec::from_iter(points),
    };
    points.into_iter().map(line).collect()
}
