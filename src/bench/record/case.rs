//! One measured case: its key, its times and its device events.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::config::Mapping;
use crate::profile::timeline::Event;
use crate::units;

/// What tells one result from every other in a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CaseKey {
    pub suite: String,
    pub case: String,
    pub memory: String,
    #[serde(default)]
    pub mapping: Option<Mapping>,
    pub method: String,
    #[serde(default)]
    pub params: BTreeMap<String, u64>,
    /// The size of the input.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Param {
    Threads,
    /// In bytes.
    Width,
    Depth,
    Unroll,
    Chunks,
    Pinned,
    /// 0 alone, and 1 while the other side streams.
    Load,
}

impl Param {
    pub const ALL: [Self; 7] = [
        Self::Threads,
        Self::Width,
        Self::Depth,
        Self::Unroll,
        Self::Chunks,
        Self::Pinned,
        Self::Load,
    ];

    pub fn name(self) -> &'static str {
        ["threads", "width", "depth", "unroll", "chunks", "pinned", "load"][self as usize]
    }
}

/// What a result's figure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    Rate,
    Time,
    Flops,
    #[serde(other)]
    Unknown,
}

impl CaseKey {
    pub fn param(&self, param: Param) -> Option<u64> {
        self.params.get(param.name()).copied()
    }

    /// `memfd`, or `ddr-share/sync` for a region.
    pub fn memory_label(&self) -> String {
        match &self.mapping {
            Some(mapping) => format!("{}/{mapping}", self.memory),
            None => self.memory.clone(),
        }
    }
}

impl fmt::Display for CaseKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {} {} {}", self.suite, self.case, self.memory_label(), self.method)?;
        for (name, value) in &self.params {
            write!(out, " {name}={value}")?;
        }
        if self.bytes > 0 {
            write!(out, " {}", units::size(self.bytes))?;
        }
        Ok(())
    }
}

/// Every time is that of one operation, and all but `samples_ns` and `first_ns` are medians.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    #[serde(flatten)]
    pub key: CaseKey,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metric: Option<Metric>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified_by: Option<Verifier>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub routine: Option<String>,
    /// The case's buffers fit in a cache, so its rate says nothing of the memory.
    #[serde(default)]
    pub in_cache: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes_per_s: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flops_per_s: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "rounded_list")]
    pub samples_ns: Vec<u64>,
    /// The same fixed work, timed in turns with those samples.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "rounded_list")]
    pub control_ns: Vec<u64>,
    /// A `time` result's single operations: the median, the 99th percentile and the longest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub p50_ns: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub p99_ns: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_ns: Option<f64>,
    /// What reading the clock costs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_ns: Option<f64>,
    /// Operations timed together for each sample.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<u64>,
    /// The first, cold pass, which is not among the samples.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "rounded")]
    pub first_ns: Option<u64>,
    /// CPU time of all threads, the runtime's included.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "rounded")]
    pub cpu_ns: Option<u64>,
    /// By the runtime's profiling clock.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "rounded")]
    pub event_ns: Option<u64>,
    /// Until the enqueue call returned.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "rounded")]
    pub call_ns: Option<u64>,
    /// `paths`: `produce`, `to_device`, `compute`, `from_device` and `consume`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub stages_ns: BTreeMap<String, u64>,
    /// `overlap`: the device's commands in the sample nearest the median.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
}

impl CaseResult {
    pub fn metric(&self) -> Metric {
        self.metric.unwrap_or(Metric::Rate)
    }

    pub fn skipped(key: CaseKey, reason: impl Into<String>) -> Self {
        Self { key, status: Status::Skipped, reason: Some(reason.into()), ..Self::default() }
    }

    pub fn failed(key: CaseKey, reason: impl Into<String>) -> Self {
        Self { status: Status::Failed, ..Self::skipped(key, reason) }
    }

    /// The median wall time of a case that was verified.
    pub fn median_ns(&self) -> Option<f64> {
        let samples = self.samples_ns.iter().map(|&ns| ns as f64);
        median(samples).filter(|&ns| self.status == Status::Ok && ns > 0.0)
    }

    /// The times between which the middle half of the samples lie.
    pub fn middle_half_ns(&self) -> Option<(f64, f64)> {
        let mut samples = self.samples_ns.clone();
        samples.sort_unstable();
        let quarter = samples.len() / 4;
        Some((*samples.get(quarter)? as f64, *samples.iter().nth_back(quarter)? as f64))
    }

    /// Payload bytes per second, from the samples. `launch` has no payload, and so no rate.
    pub fn rate(&self) -> Option<f64> {
        let bytes = self.key.bytes as f64;
        self.median_ns()
            .filter(|_| bytes > 0.0 && self.metric != Some(Metric::Time))
            .map(|ns| bytes * 1e9 / ns)
    }
}

/// A record that a script wrote may have fractions of a nanosecond.
fn rounded<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    Option::deserialize(from)?.map(whole_ns).transpose()
}

fn rounded_list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u64>, D::Error> {
    Vec::deserialize(from)?.into_iter().map(whole_ns).collect()
}

fn whole_ns<E: de::Error>(ns: f64) -> Result<u64, E> {
    if ns < 0.0 { Err(E::custom("a time is negative")) } else { Ok(ns.round() as u64) }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some((values[(values.len() - 1) / 2] + upper) / 2.0)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Ok,
    Skipped,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verifier {
    Host,
    Device,
}
