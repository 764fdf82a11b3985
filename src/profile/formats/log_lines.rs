//! The Intercept Layer's `Device Timeline for` lines, among any other text.

use std::borrow::Cow;

use super::collector::Collector;
use super::error::{Problem, TraceError};
use super::number::{Mark, Time};
use super::{Observed, command, kind};

pub const MARKER: &[u8] = b"Device Timeline for";

#[derive(Default)]
pub struct Reader {
    collector: Collector,
    saw_differences: bool,
    untimed: u64,
    lower_case: String,
}

impl Reader {
    pub fn is_empty(&self) -> bool {
        self.collector.commands.is_empty()
    }

    pub fn take(&mut self, line: &str) -> Result<(), Problem> {
        line.clone_into(&mut self.lower_case);
        self.lower_case.make_ascii_lowercase();
        if !self.lower_case.contains("device") {
            return Ok(());
        }
        // A paste may have tabs or no-break spaces where the log had spaces.
        let mut line = Cow::from(line);
        if !line.is_ascii() || line.contains('\t') || line.contains("  ") {
            line = line.split_whitespace().collect::<Vec<_>>().join(" ").into();
            self.lower_case = line.to_ascii_lowercase();
        }
        let entry = self.lower_case.split_once("device timeline for ");
        let Some((name, times)) = entry.and_then(|(_, entry)| entry.rsplit_once('=')) else {
            self.saw_differences |= self.lower_case.contains("device time for ");
            return Ok(());
        };
        let (start_ns, end_ns) = (time(times, "start")?, time(times, "end")?);
        // Some runtimes give no times for markers and maps. Time 0 would stretch the span.
        if (start_ns, end_ns) == (0, 0) {
            self.untimed += 1;
            return Ok(());
        }
        let name_end = line.len() - times.len() - 1;
        let text = line[name_end - name.len()..name_end].trim();
        let (name, bytes) = kind::split_intercepted(text);
        self.collector.add(name, command(kind::of_intercepted(text), start_ns, end_ns)?, bytes)
    }

    pub fn finish(self) -> Result<Option<Observed>, TraceError> {
        if self.untimed > 0 {
            log::warn!("commands left out, since the runtime gave them no times: {}", self.untimed);
        }
        match (self.is_empty(), self.saw_differences) {
            (false, _) => Ok(Some(self.collector.finish())),
            (true, true) => Err(TraceError::OnlyDifferences),
            (true, false) => Ok(None),
        }
    }
}

/// From `1200 ns (submit), 1500 ns (start), ...`.
fn time(times: &str, stage: &'static str) -> Result<u64, Problem> {
    let mut fields = times.split(')').filter_map(|field| field.split_once('('));
    let (text, _) = fields.find(|&(_, name)| name == stage).ok_or(Problem::Missing(stage))?;
    let text = text.trim_start_matches([',', ';']).trim();
    Ok(Time::parse(text, None)?.ns(Mark::Point))
}
