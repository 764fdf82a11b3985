//! A comparison in every format.

use std::collections::{BTreeMap, BTreeSet};

use maud::html;

use super::{Change, Comparison, Difference, Verdict};
use crate::bench::record::{CaseKey, median};
use crate::bench::report::csv::{key_cells, load_cell};
use crate::bench::report::headings::{memory_heading, suite_rank};
use crate::bench::report::outline;
use crate::bench::report::prometheus::case_labels;
use crate::report::grid::Grid;
use crate::report::text::{paragraph, wrap};
use crate::report::{Format, csv, html, json, printable, prometheus};
use crate::units;

/// The terminal lists every case up to this many, and else this many of those that changed.
const MOST_LISTED: usize = 20;

impl Comparison<'_> {
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Table => self.text(),
            Format::Json => json::document(self),
            Format::Csv => self.sheet(),
            Format::Html => self.page(),
            Format::Prometheus => self.metrics(),
        }
    }

    fn changed(&self) -> impl Iterator<Item = &Change<'_>> {
        self.cases.iter().filter(|case| case.beyond_noise || case.fails)
    }

    /// Which runs these are, and how their systems differ.
    fn setting(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (name, run) in ["A", "B"].into_iter().zip(self.runs) {
            lines.push(format!(
                "{name}: {}. {}",
                outline::title(run),
                outline::date_and_label(run)
            ));
            lines.extend(outline::caveats(run).iter().map(|caveat| format!("{name}: {caveat}")));
        }
        let shown = |value: &str| if value.is_empty() { "none" } else { value }.to_owned();
        lines.extend(self.differences.iter().map(|Difference { name, a, b }| {
            format!("Differs in {name}: {} -> {}", shown(a), shown(b))
        }));
        if self.differences.is_empty() {
            lines.push("The records show no difference between the two systems.".to_owned());
        }
        lines
    }

    fn unmatched(&self) -> Vec<String> {
        let lists = [
            ("Failed in B", &self.failed_in_b),
            ("Measured only in A", &self.only_in_a),
            ("Measured only in B", &self.only_in_b),
        ];
        let line = |(what, keys): (&str, &Vec<&CaseKey>)| {
            Some(format!(
                "{what}: {}, such as {}",
                outline::cases(keys.len()),
                keys.first()?.in_words()
            ))
        };
        lists.into_iter().filter_map(line).collect()
    }

    /// The median ratio of each suite on each memory.
    fn medians(&self) -> Grid {
        let mut rows: BTreeMap<_, BTreeMap<&str, Vec<f64>>> = BTreeMap::new();
        let mut suites = BTreeSet::new();
        for Change { key, ratio, .. } in &self.cases {
            suites.insert((suite_rank(&key.suite), key.suite.as_str()));
            rows.entry(memory_heading(key))
                .or_default()
                .entry(&key.suite)
                .or_default()
                .push(*ratio);
        }
        let suites = || suites.iter().map(|&(_, suite)| suite).take(MOST_LISTED);
        let mut grid =
            vec![["B's speed over A's"].into_iter().chain(suites()).map(String::from).collect()];
        for (memory, ratios) in rows {
            let cell = |suite| {
                let ratio = ratios.get(suite).and_then(|ratios| median(ratios.iter().copied()));
                ratio.map_or("-".to_owned(), times)
            };
            grid.push([memory.2].into_iter().chain(suites().map(cell)).collect());
        }
        Grid(grid)
    }

    fn text(&self) -> String {
        let lines = |lines: Vec<String>| lines.iter().map(|it| paragraph(it)).collect::<String>();
        let mut listed: Vec<&Change> = match self.cases.len() {
            ..=MOST_LISTED => self.cases.iter().collect(),
            _ => self.changed().collect(),
        };
        let change = |case: &Change| (case.fails, case.ratio.ln().abs());
        listed.sort_by(|a, b| change(b).partial_cmp(&change(a)).expect("ratios are numbers"));
        let mut list = String::new();
        for case in listed.iter().take(MOST_LISTED) {
            let [key, a, b, ratio, _, verdict] = case.cells();
            let lead = format!("{ratio:>7} {verdict:<10}");
            list += &wrap(&lead, &" ".repeat(lead.len()), &format!("{key}: {a} -> {b}"));
        }
        if listed.len() > MOST_LISTED {
            list += &format!("        and {} more\n", listed.len() - MOST_LISTED);
        }
        let blocks = [
            lines([self.answer()].into_iter().chain(self.gate()).collect()),
            lines(self.advice()),
            lines(self.setting()),
            self.medians().text(),
            list,
            lines(self.unmatched()) + "Every case: --format csv.\n",
        ];
        blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn page(&self) -> String {
        let table = |cases: &mut dyn Iterator<Item = &Change>| {
            let headings = ["case", "A", "B", "B's speed over A's", "likely range", "verdict"]
                .map(String::from)
                .to_vec();
            let rows = cases.map(|case| case.cells().to_vec());
            html::table(&Grid([headings].into_iter().chain(rows).collect()))
        };
        let body = html! {
            @if let Some(gate) = self.gate() { p.card.notice[!self.passed] { (gate) } }
            .card {
                @for line in self.advice().iter().chain(&self.setting()).chain(&self.unmatched()) { p { (printable(line)) } }
            }
            (html::table(&self.medians()))
            @if self.changed().next().is_some() { h2 { "Cases that changed" } (table(&mut self.changed())) }
            h2 { "Every case" }
            (table(&mut self.cases.iter()))
        };
        html::page("socmem compare", &self.answer(), body)
    }

    fn sheet(&self) -> String {
        let unmatched = [
            ("failed", &self.failed_in_b),
            ("only-a", &self.only_in_a),
            ("only-b", &self.only_in_b),
        ];
        let mut rows: Vec<_> =
            self.cases.iter().map(|it| (it.key, Some(it), it.in_sheet())).collect();
        for (verdict, keys) in unmatched {
            rows.extend(keys.iter().map(|&key| (key, None, verdict)));
        }
        csv::sheet(&rows, &(&CaseKey::default(), None, ""), |&(key, case, verdict)| {
            let mut row = key_cells(key);
            row.extend([
                csv::number("a_ns", case.map(|case| case.a_ns.round())),
                csv::number("b_ns", case.map(|case| case.b_ns.round())),
                csv::number("ratio", case.map(|case| format!("{:.4}", case.ratio))),
                csv::number("noise", case.map(|case| format!("{:.4}", case.noise))),
                csv::text("verdict", verdict),
                csv::number("ratio_low", case.map(|case| format!("{:.4}", case.ratio_low))),
                csv::number("ratio_high", case.map(|case| format!("{:.4}", case.ratio_high))),
                csv::text("outcome", case.map_or("", |case| case.verdict.name())),
                load_cell(key),
            ]);
            row
        })
    }

    fn metrics(&self) -> String {
        let per_case = |name, help, value: fn(&Change) -> f64| {
            let series = self.cases.iter().map(|it| (case_labels(it.key), value(it)));
            prometheus::gauge(name, help, series)
        };
        let passed = Some(f64::from(u8::from(self.passed)));
        prometheus::single("compare_passed", "0 if --fail-below found a slower case.", passed)
            + &prometheus::single(
                "compare_undecided",
                "Cases that the runs cannot judge.",
                Some(self.count(Verdict::Undecided) as f64),
            )
            + &per_case("compare_ratio", "B's rate over A's.", |case| case.ratio)
            + &per_case("compare_noise_ratio", "What noise could explain.", |case| case.noise)
    }
}

impl Change<'_> {
    /// The sheet's column `verdict`, whose words were released before JSON's.
    fn in_sheet(&self) -> &'static str {
        match (self.fails, self.beyond_noise, self.ratio < 1.0) {
            (true, ..) => "under",
            (_, false, _) => "noise",
            (_, _, true) => "slower",
            _ => "faster",
        }
    }

    fn cells(&self) -> [String; 6] {
        let [a, b] = [self.a_ns, self.b_ns].map(|ns| match self.has_rate {
            true => units::rate(self.key.bytes as f64 * 1e9 / ns),
            false => units::nanoseconds(ns),
        });
        let range = format!("{} to {}", times(self.ratio_low), times(self.ratio_high.min(1e3)));
        [self.key.in_words(), a, b, times(self.ratio), range, self.verdict.name().into()]
    }
}

fn times(ratio: f64) -> String {
    units::three_digits(ratio) + "x"
}
