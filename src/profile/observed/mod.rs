//! What was seen of a program, live or in a file. Findings and reports know nothing else of it.

mod clock;
mod mapping;
mod site;
mod work;

use serde::{Deserialize, Serialize};

pub use mapping::DeviceMapping;
pub use site::{Fault, HostCall, PassedOn, Site};

use crate::opencl::DeviceFacts;
use crate::platform::Platform;
pub use crate::preload::capture::CallKind;
use crate::profile::timeline::{Event, EventKind};
use crate::system::Chip;

/// `--save` keeps every field. Those that serde skips get an event for each row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observed {
    /// `None` for other tools' traces.
    pub program: Option<Program>,
    pub machine: Machine,
    /// Exact totals, one row for each kind and name.
    #[serde(skip)]
    pub calls: Vec<CallTotal>,
    /// In any order. A live trace keeps only the first ones, and may have none.
    #[serde(skip)]
    pub commands: Vec<Command>,
    pub commands_left_out: u64,
    #[serde(skip)]
    pub mappings: Vec<DeviceMapping>,
    /// The costliest first.
    #[serde(skip)]
    pub sites: Vec<Site>,
    /// The first of the calls that were timed. Of short calls, only one in many is.
    #[serde(skip)]
    pub host_calls: Vec<HostCall>,
    /// The host's clock less the device's.
    pub device_clock_lag_ns: Option<i64>,
    pub fault: Option<Fault>,
    pub is_boosted: bool,
    /// Of the OpenCL transfers that `boost` took, if it timed the runtime's own way too.
    pub opencl_gain: Option<Gain>,
    /// Whole sentences, for the foot of the report.
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    pub name: String,
    pub arguments: Vec<String>,
    /// 128 + N after signal N.
    pub exit: i32,
    pub signal: Option<i32>,
    pub wall_ns: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    /// A chip's id.
    pub soc: Option<String>,
    pub board: Option<String>,
    pub device: Option<DeviceFacts>,
    pub link_bytes_per_s: Option<f64>,
    pub memory_bytes_per_s: Option<f64>,
    /// Why `boost` cannot take a write-combined mapping of Altera's buffers. It follows "since".
    pub view_obstacle: Option<String>,
    pub emulated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallTotal {
    pub kind: CallKind,
    /// The call's, or a kernel's own.
    pub name: String,
    pub count: u64,
    pub bytes: u64,
    /// Inside the calls.
    pub wall_ns: u64,
    /// By the events.
    pub device_ns: u64,
    /// How many of the calls took socmem's path.
    pub boosted: u64,
    pub boosted_bytes: u64,
    /// The bytes that `boost` took, or would take. Other tools' traces do not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boostable_bytes: Option<u64>,
    /// How many returned an error.
    pub failed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gain {
    pub saved_ns: u64,
    /// What the calls took under `boost`.
    pub taken_ns: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Command {
    pub event: Event,
    /// An index into `Observed::calls`.
    pub call: u32,
    /// 0 if unknown.
    pub bytes: u64,
}

impl Observed {
    pub fn events(&self) -> impl Iterator<Item = &Event> + Clone {
        self.commands.iter().map(|command| &command.event)
    }

    /// The sum of one field, over the calls of these kinds.
    pub fn total(&self, kinds: &[CallKind], field: impl Fn(&CallTotal) -> u64) -> u64 {
        let calls = self.calls.iter().filter(|call| kinds.contains(&call.kind));
        calls.map(field).fold(0, u64::saturating_add)
    }

    /// The command that would boost the program.
    pub fn boost_command(&self) -> String {
        let program = self.program.as_ref().map_or("PROGRAM".to_owned(), Program::command);
        format!("socmem boost -- {program}")
    }

    /// The program's time outside OpenCL's calls.
    pub fn own_ns(&self) -> Option<u64> {
        let in_calls_ns = self.total(&CallKind::ALL, |call| call.wall_ns);
        Some(self.program.as_ref()?.wall_ns.saturating_sub(in_calls_ns))
    }
}

impl Program {
    /// As it would be typed into a shell, unless that takes too long a line.
    pub fn command(&self) -> String {
        const LONGEST: usize = 200;
        let words = || std::iter::once(&self.name).chain(&self.arguments).map(String::as_str);
        let is_one_line = words()
            .all(|word| crate::report::printable(word) == word && !word.contains('\u{fffd}'));
        let typed = shlex::try_join(words()).ok().filter(|it| is_one_line && it.len() <= LONGEST);
        typed.unwrap_or_else(|| "PROGRAM".to_owned())
    }
}

impl Machine {
    pub fn chip(&self) -> Option<&'static Chip> {
        Chip::named(self.soc.as_deref()?)
    }

    pub fn platform(&self) -> Platform {
        Platform::of(self.chip(), self.device.as_ref())
    }

    pub fn has_two_banks(&self) -> bool {
        self.device.as_ref().is_some_and(|device| device.two_banks)
    }

    pub fn is_emulated(&self) -> bool {
        self.emulated || self.device.as_ref().is_some_and(|device| device.emulated)
    }
}

impl From<EventKind> for CallKind {
    fn from(kind: EventKind) -> Self {
        match kind {
            EventKind::Write => Self::Write,
            EventKind::Kernel => Self::Kernel,
            EventKind::Read => Self::Read,
            EventKind::Other => Self::Other,
        }
    }
}
