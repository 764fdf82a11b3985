//! One small matrix a suite or case, at one size.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::headings::{
    Heading, case_heading, cases_in_a_cell, has_own_table, memory_heading, method_heading, place,
    subject, suite_rank, table_of,
};
use super::noise;
use crate::bench::findings::{InCache, above_ceiling, gflops, is_noisy};
use crate::bench::record::{CaseKey, CaseResult, Metric, Record, Status};
use crate::report::grid::Grid;
use crate::report::list;
use crate::units::{self, MIB, three_digits};

/// A memory that stops below this size is shown at its own, and does not hold the others down.
const LARGE_BYTES: u64 = MIB;

/// No run comes near this many rows or columns. A foreign record's others are left to CSV.
const MOST_LINES: usize = 64;

/// The results of one table, at the size shown.
pub struct Matrix<'a> {
    suite: &'a str,
    /// `None` where the suite's cases share the table.
    case: Option<&'a str>,
    metric: Metric,
    bytes: u64,
    pub results: Vec<&'a CaseResult>,
}

/// The matrices of a record, with all rates in one unit.
pub struct Matrices<'a> {
    pub all: Vec<Matrix<'a>>,
    pub noise_matters: bool,
    above_ceiling: HashSet<&'a CaseKey>,
    in_cache: InCache,
    in_gigabytes: bool,
}

impl<'a> Matrices<'a> {
    pub fn of(record: &'a Record) -> Self {
        let mut tables: BTreeMap<_, Vec<&CaseResult>> = BTreeMap::new();
        for result in record.tried() {
            let suite = result.key.suite.as_str();
            let case = has_own_table(result).then(|| case_heading(&result.key));
            tables.entry((suite_rank(suite), suite, case)).or_default().push(result);
        }
        let mut all = Vec::new();
        for ((_, suite, case), results) in tables {
            let first: &CaseResult = results[0];
            let (bytes, results) = at_one_size(results);
            let case = case.map(|_| first.key.case.as_str());
            all.push(Matrix { suite, case, metric: first.metric(), bytes, results });
        }
        let shown = all.iter().filter(|it| it.metric != Metric::Flops).flat_map(|it| &it.results);
        let rates = || shown.clone().filter_map(|result| result.rate());
        let in_gigabytes = rates().any(|rate| rate >= 10e9) && rates().all(|rate| rate >= 0.1e9);
        let noise_matters = noise::changes_the_answer(record, &Vec::from_iter(shown.copied()));
        Self {
            all,
            noise_matters,
            above_ceiling: above_ceiling(record),
            in_cache: InCache::of(record),
            in_gigabytes,
        }
    }

    pub fn shown(&self) -> impl Iterator<Item = &'a CaseResult> + Clone {
        self.all.iter().flat_map(|matrix| matrix.results.iter().copied())
    }

    /// How to read the figures: a sentence for each mark that is used, and no other.
    pub fn footnotes(&self) -> Vec<String> {
        let any = |test: &dyn Fn(&CaseResult) -> bool| self.shown().any(test);
        let notes = [
            (any(&|it| it.rate().is_some()), "Each rate is a median, and counts each byte once."),
            (
                any(&|it| it.clock_ns.is_some()),
                "The column \"clock\" is what it costs to read the clock once.",
            ),
            (
                any(&|it| self.is_marked_noisy(it)),
                "~ marks a rate that varied by more than 20% from sample to sample.",
            ),
            (
                any(&|it| self.above_ceiling.contains(&it.key)),
                "! marks a rate that is more than the memory or the link can carry.",
            ),
        ];
        let mut notes = Vec::from_iter(notes.iter().filter(|it| it.0).map(|it| it.1.to_owned()));
        let cached = || self.shown().filter(|it| self.in_cache.holds(it) && it.key.bytes > 0);
        let memories = BTreeSet::from_iter(cached().map(|it| it.key.memory_in_words()));
        notes.extend(cached().map(|it| it.key.bytes).max().map(|bytes| {
            format!(
                "In {}, up to {} fits in a cache, so those figures show the cache's speed.",
                list(&Vec::from_iter(memories)),
                units::size(bytes)
            )
        }));
        notes
    }

    /// Each table's title, which has the unit, and its figures. Writes and reads share a table
    /// where that fits a terminal.
    pub fn tables(&self, matrix: &Matrix) -> Vec<(String, Grid)> {
        let title = |unit: &str| {
            let mut title = vec![subject(matrix.suite, matrix.case)];
            title.extend((matrix.bytes > 0).then(|| units::size(matrix.bytes)));
            title.push(unit.to_owned());
            let note = table_of(matrix.suite).note.filter(|_| matrix.metric != Metric::Time);
            title.extend(note.map(str::to_owned));
            title.join(", ")
        };
        let unit = match matrix.metric {
            Metric::Time => return vec![(title("time for each"), times(matrix))],
            Metric::Flops => "GFLOPS",
            _ if self.in_gigabytes => "GB/s",
            _ => "MB/s",
        };
        let Some(all) = cases_in_a_cell(matrix.suite) else {
            return vec![(title(unit), self.rates(matrix, None))];
        };
        let has_run = |case: &&str| matrix.results.iter().any(|it| it.key.case == *case);
        let cases = Vec::from_iter(all.iter().copied().filter(has_run));
        let table = |cases: &[&str]| {
            (title(&format!("{unit} {}", cases.join("/"))), self.rates(matrix, Some(cases)))
        };
        let together = table(&cases);
        if together.1.fits() { vec![together] } else { cases.chunks(1).map(table).collect() }
    }

    /// A cell holds a figure for each of the `shared` cases.
    fn rates(&self, matrix: &Matrix, shared: Option<&[&str]>) -> Grid {
        let mut rows: BTreeMap<Heading, BTreeMap<Heading, Vec<&CaseResult>>> = BTreeMap::new();
        let mut columns = BTreeSet::new();
        for &result in &matrix.results {
            let (mut row, column) = place(&result.key);
            row.2 += &matrix.own_size(&result.key);
            columns.insert(column.clone());
            rows.entry(row).or_default().entry(column).or_default().push(result);
        }
        let columns = || columns.iter().take(MOST_LINES);
        let headings = [String::new()].into_iter();
        let mut grid = vec![headings.chain(columns().map(|column| column.2.clone())).collect()];
        for (heading, cells) in rows.into_iter().take(MOST_LINES) {
            let cell = |column| match (cells.get(column), shared) {
                (Some(results), Some(cases)) => {
                    let of = |case| self.figure(results.iter().filter(|it| it.key.case == case));
                    Vec::from_iter(cases.iter().copied().map(of)).join("/")
                }
                (results, _) => self.figure(results.into_iter().flatten()),
            };
            grid.push([heading.2].into_iter().chain(columns().map(cell)).collect());
        }
        Grid(grid)
    }

    fn figure<'r>(&self, results: impl Iterator<Item = &'r &'r CaseResult>) -> String {
        let time = |result: &CaseResult| result.median_ns().unwrap_or(f64::INFINITY);
        let Some(result) = results.min_by(|a, b| time(a).total_cmp(&time(b))) else {
            return "-".to_owned();
        };
        let figure = match (result.median_ns(), result.rate()) {
            _ if result.status == Status::Failed => return "FAIL".to_owned(),
            (None, _) => return "-".to_owned(),
            (Some(ns), None) => units::nanoseconds(ns),
            _ if result.metric() == Metric::Flops => three_digits(gflops(result).unwrap_or(0.0)),
            (_, Some(rate)) if self.in_gigabytes => three_digits(rate / 1e9),
            (_, Some(rate)) if rate >= 10e6 => format!("{:.0}", rate / 1e6),
            (_, Some(rate)) => three_digits(rate / 1e6),
        };
        let noisy = if self.is_marked_noisy(result) { "~" } else { "" };
        let above = if self.above_ceiling.contains(&result.key) { "!" } else { "" };
        format!("{noisy}{figure}{above}")
    }

    fn is_marked_noisy(&self, result: &CaseResult) -> bool {
        self.noise_matters && result.rate().is_some() && is_noisy(result)
    }
}

impl Matrix<'_> {
    /// For the label of a row that is not at the table's size.
    fn own_size(&self, key: &CaseKey) -> String {
        match [0, self.bytes].contains(&key.bytes) {
            true => String::new(),
            false => format!(" at {}", units::size(key.bytes)),
        }
    }
}

/// A row a result, with the columns that any of them has.
fn times(matrix: &Matrix) -> Grid {
    type Column = (&'static str, fn(&CaseResult) -> Option<f64>);
    let all: [Column; 4] = [
        ("median", |it| it.p50_ns.or(it.median_ns())),
        ("99% within", |it| it.p99_ns),
        ("longest", |it| it.max_ns),
        ("clock", |it| it.clock_ns),
    ];
    let is_used = |(name, of): &Column| {
        *name == "median" || matrix.results.iter().any(|result| of(result).is_some())
    };
    let columns = Vec::from_iter(all.into_iter().filter(is_used));
    let mut results = matrix.results.clone();
    results.sort_by_key(|it| (memory_heading(&it.key), method_heading(&it.key)));
    let has_methods = results.iter().any(|it| it.key.method != results[0].key.method);

    let mut grid = vec![vec![String::new()]];
    grid[0].extend(columns.iter().map(|column| column.0.to_owned()));
    for result in results.into_iter().take(MOST_LINES) {
        let key = &result.key;
        let method = if has_methods { format!(": {}", key.method_name()) } else { String::new() };
        let mut row = vec![key.memory_name() + &method + &matrix.own_size(key)];
        row.extend(columns.iter().map(|(_, of)| match result.status {
            Status::Failed => "FAIL".to_owned(),
            _ => of(result).map_or("-".to_owned(), units::nanoseconds),
        }));
        grid.push(row);
    }
    Grid(grid)
}

/// The largest size that the rows have in common, and each row's results nearest to it.
fn at_one_size(mut results: Vec<&CaseResult>) -> (u64, Vec<&CaseResult>) {
    let row = |result: &CaseResult| place(&result.key).0;
    let mut sizes: BTreeMap<Heading, BTreeSet<u64>> = BTreeMap::new();
    for result in results.iter().filter(|result| result.key.bytes > 0) {
        sizes.entry(row(result)).or_default().insert(result.key.bytes);
    }
    let largest = || sizes.values().filter_map(|sizes| sizes.last().copied());
    let common = largest().filter(|&bytes| bytes >= LARGE_BYTES).min();
    let common = common.or(largest().max()).unwrap_or(0);
    results.retain(|result| {
        let nearest =
            sizes.get(&row(result)).and_then(|it| it.range(..=common).last().or(it.first()));
        result.key.bytes == 0 || nearest == Some(&result.key.bytes)
    });
    (common, results)
}
