//! The range in which a case's true ratio lies, by its own samples.
//!
//! It is the two-sample trimmed t interval (Yuen and Dixon, Biometrika 60, 1973) on the logarithms
//! of the times, with Bonferroni's allowance for the number of cases.

use distrs::StudentsT;

/// The chance that any one of a set of intervals misses its true ratio.
const RISK: f64 = 0.05;
/// This share is cut from each end, so that one interrupted sample in five does no harm.
const TRIMMED: f64 = 0.2;
/// On a busy PC, one case in a thousand moves by 2.5 times between runs.
pub const WIDEST_NOISE: f64 = 4.0;

/// Of B's rate over A's.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

struct Trimmed {
    mean: f64,
    kept: f64,
    /// The sum of squared deviations, with each cut sample moved to the nearest that is kept.
    squares: f64,
}

impl Trimmed {
    fn of(samples_ns: &[u64]) -> Self {
        let mut sorted = samples_ns.to_vec();
        sorted.sort_unstable();
        let logs = Vec::from_iter(sorted.iter().map(|&ns| (ns.max(1) as f64).ln()));
        let cut = (TRIMMED * logs.len() as f64) as usize;
        let kept = &logs[cut..logs.len() - cut];
        let moved = Vec::from_iter(logs.iter().map(|it| it.clamp(kept[0], kept[kept.len() - 1])));
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let middle = mean(&moved);
        let squares = moved.iter().map(|it| (it - middle).powi(2)).sum();
        Self { mean: mean(kept), kept: kept.len() as f64, squares }
    }
}

impl Interval {
    /// Neither list is empty. `cases` is how many intervals must hold together.
    pub fn of(a_ns: &[u64], b_ns: &[u64], cases: usize) -> Self {
        let (a, b) = (Trimmed::of(a_ns), Trimmed::of(b_ns));
        let freedom = a.kept + b.kept - 2.0;
        let reach = if freedom < 1.0 {
            WIDEST_NOISE.ln()
        } else {
            let variance = (a.squares + b.squares) / freedom * (a.kept.recip() + b.kept.recip());
            StudentsT::ppf(1.0 - RISK / 2.0 / cases as f64, freedom) * variance.sqrt()
        };
        // JSON has no infinity.
        let ratio = |log: f64| log.clamp(-200.0, 200.0).exp();
        Self { low: ratio(a.mean - b.mean - reach), high: ratio(a.mean - b.mean + reach) }
    }

    /// Also takes in what the ratio would be, had `factor` of it come from elsewhere.
    pub fn allowing_for(self, factor: f64) -> Self {
        Self { low: self.low.min(self.low / factor), high: self.high.max(self.high / factor) }
    }

    pub fn including(self, ratio: f64) -> Self {
        Self { low: self.low.min(ratio), high: self.high.max(ratio) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are SciPy's: `ttest_ind(log(a), log(b), trim=0.2)` and `t.ppf`.
    #[test]
    fn agrees_with_scipy() {
        let (a, b) = ([100, 104, 98, 101, 250, 99, 103, 97, 102], [131, 126, 140, 128, 133]);
        for (cases, low, high) in [(1, 0.73996, 0.80731), (300, 0.68212, 0.87577)] {
            let interval = Interval::of(&a, &b, cases);
            assert!(
                (interval.low - low).abs() + (interval.high - high).abs() < 1e-4,
                "{interval:?}"
            );
        }
    }
}
