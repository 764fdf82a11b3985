//! Rows like `Max` under a table. Kernels have such names too, so the numbers must bear it out.

use super::row_format::Row;
use crate::profile::formats::collector::Collector;
use crate::profile::formats::number::Mark;

const STATISTICS: [&str; 10] =
    ["max", "maximum", "min", "minimum", "sum", "mean", "avg", "median", "stdev", "stddev"];

/// `total_line` is that of the last row called `Total` or the like.
pub fn drop_rows(rows: &mut Vec<Row>, names: &Collector, total_line: u32, mark: Mark) {
    let name = |row: &Row| names.name(row.call).to_lowercase();
    let body = rows.iter().rposition(|row| !STATISTICS.contains(&&*name(row))).map(|last| last + 1);
    let Some(body) = body else { return };
    let is_summary = |row: &Row| {
        let follows_total = (rows[body - 1].line..row.line).contains(&total_line);
        follows_total || sums_up(&name(row), row, &rows[..body], mark)
    };
    let last_few = body.max(rows.len().saturating_sub(STATISTICS.len()))..rows.len();
    if let Some(first) = last_few.into_iter().find(|&index| is_summary(&rows[index])) {
        for row in rows.drain(first..) {
            log::warn!("line {} is taken for a summary of the rows, and left out", row.line);
        }
    }
}

/// Whether each time of the row is that statistic of its column.
fn sums_up(statistic: &str, row: &Row, body: &[Row], mark: Mark) -> bool {
    row.times().enumerate().all(|(column, time)| {
        let times = body.iter().filter_map(|row| row.times().nth(column));
        let mut values = Vec::from_iter(times.map(|time| u128::from(time.ns(mark))));
        values.sort_unstable();
        let (count, sum) = (values.len(), values.iter().sum::<u128>());
        let expected = match statistic {
            _ if count == 0 => return false,
            "max" | "maximum" => values[count - 1],
            "min" | "minimum" => values[0],
            "sum" => sum,
            "mean" | "avg" => sum / count as u128,
            "median" => (values[(count - 1) / 2] + values[count / 2]) / 2,
            _ => return false,
        };
        let is_rounded = matches!(statistic, "mean" | "avg" | "median");
        let slack_ns = if is_rounded { time.grain_ns(mark) } else { 0 };
        expected.abs_diff(time.ns(mark).into()) <= slack_ns.into()
    })
}
