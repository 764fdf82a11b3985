//! The record of a run: the one document that `--format json`, the history and the socket carry.
//!
//! Stored records must open in every later version. So a new field has a default, names are
//! strings, and unknown fields are ignored.

mod case;
mod ceilings;
mod label;
mod need;
pub mod words;

use std::fmt;

pub use case::{CaseKey, CaseResult, Metric, Param, Status, Verifier, median};
pub use ceilings::Ceilings;
pub use label::{LabelError, check_label};
pub use need::{Access, Need};
use serde::{Deserialize, Serialize};

pub use crate::copy::MappingType;
pub use crate::memory::{Memory, MemoryKind, ProbeRates};
pub use crate::opencl::DeviceFacts;
use crate::report::{Finding, Id, Severity};
pub use crate::system::Host;

/// The version of the record's layout.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// Given by the daemon, counting up. A `bench` run has none.
    #[serde(default)]
    pub id: Option<u64>,
    /// The user's name for the run.
    #[serde(default)]
    pub label: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Selection>,
    /// RFC 3339, by a clock that may say 1970.
    #[serde(default)]
    pub started: String,
    #[serde(default)]
    pub state: State,
    /// The socmem that measured.
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub elapsed_ns: u64,
    /// Why the run could not do what was asked of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<RunError>,
    #[serde(default)]
    pub host: Host,
    #[serde(default)]
    pub device: Option<DeviceFacts>,
    #[serde(default)]
    pub ceilings: Ceilings,
    #[serde(default)]
    pub memories: Vec<Memory>,
    /// Why Altera's shared buffer could not be seen write-combined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view_obstacle: Option<String>,
    pub results: Vec<CaseResult>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Sentences for the foot of a report: where the sizes stop, what the runtime printed.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The record as it was read, if `stored::upgrade` had to add to it.
    #[serde(skip)]
    pub before_upgrade: Option<Box<Record>>,
}

/// What the run was asked for. An empty list means all, or the default sizes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub suites: Vec<String>,
    pub memory: Vec<String>,
    pub sizes: Vec<u64>,
    pub device: Option<String>,
    pub needs: Vec<Need>,
    pub read_only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Running,
    #[default]
    Done,
    Cancelled,
    Interrupted,
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunError {
    pub message: String,
    /// The request or the configuration is at fault, not the machine.
    #[serde(default)]
    pub bad_input: bool,
}

impl RunError {
    pub fn bad_input(cause: impl fmt::Display) -> Self {
        Self { message: cause.to_string(), bad_input: true }
    }

    pub fn unavailable(cause: impl fmt::Display) -> Self {
        Self { message: cause.to_string(), bad_input: false }
    }
}

impl Record {
    pub fn count(&self, status: Status) -> usize {
        self.results.iter().filter(|result| result.status == status).count()
    }

    /// The cases that were not skipped.
    pub fn tried(&self) -> impl Iterator<Item = &CaseResult> {
        self.results.iter().filter(|result| result.status != Status::Skipped)
    }

    /// With its present findings, but with nothing that loading it has filled in.
    pub fn as_stored(&self) -> Self {
        let stored = self.before_upgrade.as_deref().unwrap_or(self);
        Self { findings: self.findings.clone(), ..stored.clone() }
    }

    /// Whether the run earns exit status 0.
    pub fn succeeded(&self) -> bool {
        self.state == State::Done
            && self.error.is_none()
            && self.count(Status::Ok) > 0
            && self.count(Status::Failed) == 0
            && self.findings.iter().all(|finding| finding.severity != Severity::Error)
            && self.findings.iter().all(|finding| finding.id != Id::NeedUnmet)
    }
}
