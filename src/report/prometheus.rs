//! Prometheus' text format, for node_exporter's textfile collector. Every metric is a gauge.

use std::collections::BTreeMap;

use super::text::{printable, severity_name};
use crate::report::Finding;

pub fn findings(findings: &[Finding]) -> String {
    let mut counts = BTreeMap::new();
    for Finding { id, severity, .. } in findings {
        let series = labels(&[("id", id.name()), ("severity", severity_name(*severity))]);
        *counts.entry(series).or_default() += 1.0;
    }
    gauge("findings", "Findings, by id and severity.", counts)
}

pub fn single(name: &str, help: &str, value: Option<f64>) -> String {
    gauge(name, help, value.map(|value| (String::new(), value)))
}

/// A collector drops a whole file that has one series twice, so repeats are merged.
pub fn gauge(name: &str, help: &str, series: impl IntoIterator<Item = (String, f64)>) -> String {
    let series = BTreeMap::from_iter(series);
    if series.is_empty() {
        return String::new();
    }
    let mut text = format!("# HELP socmem_{name} {help}\n# TYPE socmem_{name} gauge\n");
    for (labels, value) in series {
        text += &format!("socmem_{name}{labels} {value}\n");
    }
    text
}

/// To Prometheus, an empty label is the same as none.
pub fn labels(pairs: &[(&str, &str)]) -> String {
    let pairs = pairs.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| {
        format!("{name}=\"{}\"", printable(value).replace('\\', r"\\").replace('"', r#"\""#))
    });
    format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
}
