//! A result that has a rate, and when two of them tie.

use crate::bench::record::{CaseKey, CaseResult, Memory};

/// Rates closer than this ratio tie.
const TIE: f64 = 1.08;

#[derive(Clone, Copy)]
pub struct Timed<'a> {
    pub result: &'a CaseResult,
    pub key: &'a CaseKey,
    pub median_ns: f64,
    pub fastest_ns: f64,
    pub rate: f64,
}

impl<'a> Timed<'a> {
    pub fn of(result: &'a CaseResult) -> Option<Self> {
        Some(Self {
            result,
            key: &result.key,
            median_ns: result.median_ns()?,
            fastest_ns: (*result.samples_ns.iter().min()?).max(1) as f64,
            rate: result.rate()?,
        })
    }

    pub fn fastest_rate(&self) -> f64 {
        self.rate * self.median_ns / self.fastest_ns
    }

    /// Whether the difference is too small to be worth a change of code, or is within the noise:
    /// each median lies in the middle half of the other's samples.
    pub fn ties_with(&self, other: &Self) -> bool {
        let covers = |case: &Self, ns: f64| {
            case.result.middle_half_ns().is_some_and(|(low, high)| (low..=high).contains(&ns))
        };
        self.rate.max(other.rate) < TIE * self.rate.min(other.rate)
            || covers(self, other.median_ns) && covers(other, self.median_ns)
    }

    pub fn beats(&self, other: &Self) -> bool {
        self.rate > other.rate && !self.ties_with(other)
    }

    pub fn is_on(&self, memory: &Memory) -> bool {
        self.key.memory == memory.name && self.key.mapping == memory.mapping
    }
}

pub fn fastest<'a>(cases: impl IntoIterator<Item = Timed<'a>>) -> Option<Timed<'a>> {
    cases.into_iter().max_by(|a, b| a.rate.total_cmp(&b.rate))
}
