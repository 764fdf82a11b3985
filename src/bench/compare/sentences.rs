//! What a comparison found, in the sentences that the table and the page open with.

use super::{Comparison, Verdict};
use crate::bench::measure::SAMPLES_A_ROUND;
use crate::bench::record::{CaseKey, CaseResult};
use crate::bench::report::outline::cases;
use crate::units::{size, three_digits};

impl Verdict {
    pub(super) fn name(self) -> &'static str {
        ["slower", "undecided", "faster", "same"][self as usize]
    }
}

impl Comparison<'_> {
    pub(super) fn count(&self, verdict: Verdict) -> usize {
        self.cases.iter().filter(|case| case.verdict == verdict).count()
    }

    pub(super) fn answer(&self) -> String {
        let lost = format!("B has lost {}", cases(self.lost()));
        let in_some = |way, verdict| match self.count(verdict) {
            count if 2 * count > self.cases.len() => format!("B is {way} than A"),
            count => format!(
                "{} {} {way} in B than in A",
                cases(count),
                if count == 1 { "is" } else { "are" }
            ),
        };
        let answer = match self.verdict {
            Verdict::Undecided if self.lost() > 0 => lost,
            Verdict::Slower => in_some("slower", Verdict::Slower),
            Verdict::Undecided => "These runs cannot tell whether B is slower than A".to_owned(),
            Verdict::Faster => in_some("faster", Verdict::Faster),
            Verdict::Same => "B is as fast as A".to_owned(),
        };
        let counts = [Verdict::Slower, Verdict::Faster, Verdict::Same, Verdict::Undecided]
            .map(|verdict| format!("{} {}", self.count(verdict), verdict.name()));
        format!("{answer}. Of {}: {}.", cases(self.cases.len()), counts.join(", "))
    }

    fn lost(&self) -> usize {
        self.failed_in_b.len() + self.missing_in_b.len()
    }

    pub(super) fn gate(&self) -> Option<String> {
        let limit = self.fail_below?;
        let under = cases(self.cases.iter().filter(|case| case.fails).count());
        let word = if self.passed { "Passed" } else { "FAILED" };
        let (lost, undecided) = (self.lost(), self.count(Verdict::Undecided));
        Some(format!(
            "{word}: {under} shown to be under {limit}% of A, {lost} failed or missing in B, and \
             {undecided} undecided."
        ))
    }

    /// Causes, and what to do next.
    pub(super) fn advice(&self) -> Vec<String> {
        let machine = self.control_ratio.filter(|_| self.machine_changed).map(|ratio| {
            format!(
                "The whole machine changed: a fixed loop that took turns with the cases ran {} \
                 times as fast in B. Look for other work, another clock rate or CPU governor, or heat.",
                three_digits(ratio)
            )
        });
        [machine, self.on_missing(), self.on_undecided()].into_iter().flatten().collect()
    }

    fn on_missing(&self) -> Option<String> {
        let any_size = |key: &CaseKey| CaseKey { bytes: 0, ..key.clone() };
        let first = *self.missing_in_b.first()?;
        let skip = self.runs[1].results.iter().find(|result| result.key == *first);
        let other_size = self.only_in_b.iter().find(|key| any_size(key) == any_size(first));
        let cause = match (skip.and_then(|it| it.reason.as_ref()), other_size) {
            (Some(reason), _) => format!("B skipped it: {reason}"),
            (None, Some(key)) => {
                format!("B measured {} instead, as a slower run may", size(key.bytes))
            }
            (None, None) => "B does not have it".to_owned(),
        };
        Some(format!(
            "B lacks {} of A, such as the {}. {cause}. To measure exactly A's cases, make B with --like A.",
            cases(self.missing_in_b.len()),
            first.in_words()
        ))
    }

    fn on_undecided(&self) -> Option<String> {
        let undecided = || self.cases.iter().filter(|case| case.verdict == Verdict::Undecided);
        let worst = undecided().next()?;
        let has_one_round = |result: &CaseResult| {
            result.key == *worst.key && result.samples_ns.len() <= SAMPLES_A_ROUND as usize
        };
        let fix = match self.runs.iter().any(|run| run.results.iter().any(has_one_round)) {
            true => "Make both runs with --like A, which leaves time for more samples",
            false => {
                "Make both runs again while nothing else runs on the machine, or with fewer cases"
            }
        };
        Some(format!(
            "The samples of {} vary too much to rule out chance. The slowest of them is the {}, at {} to {} times \
             A's speed. {fix}.",
            cases(undecided().count()),
            worst.key.in_words(),
            three_digits(worst.ratio_low),
            three_digits(worst.ratio_high.min(1e3))
        ))
    }
}
