//! What a user asks to have measured.

use std::sync::Arc;
use std::time::Duration;

use crate::bench::record::{Access, Host, MemoryKind, Record, Selection};
use crate::bench::suites::SUITES;
use crate::config::Config;
use crate::units::UnitError;

pub const LONGEST_RUN: Duration = Duration::from_secs(3600);
/// Starting a worker and probing take about this long on a board.
const SHORTEST_RUN: Duration = Duration::from_millis(100);
/// A need names a size, which slow memory takes long to move.
const TIME_FOR_NEEDS: Duration = Duration::from_secs(300);
const MOST_NAMES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub selection: Selection,
    pub time: Option<Duration>,
    /// The run whose cases to repeat.
    pub like: Option<Arc<Record>>,
    pub label: Option<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RequestError {
    #[error("unknown {what} {name:?}; choose from {}", known.join(", "))]
    Unknown { what: &'static str, name: String, known: Vec<String> },
    #[error("a run takes at most {MOST_NAMES} {0}, not {1}")]
    TooMany(&'static str, usize),
    #[error(transparent)]
    Size(UnitError),
    #[error("the time of a run must be from {SHORTEST_RUN:?} to {LONGEST_RUN:?}, not {0:?}")]
    Time(Duration),
    #[error("--read-only measures no writes, so it cannot answer a need to write")]
    NeedsWrites,
    #[error("--like repeats a run's cases, so it takes no suite, --memory, --size or --need")]
    LikeAndMore,
    #[error("--like names {0}, which measured nothing; name another run")]
    LikeNothing(String),
    #[error(
        "the run that --like names is another machine's: its {0} is {1:?}, and this one's is {2:?}"
    )]
    OtherMachine(&'static str, String, String),
}

impl Request {
    pub fn check(&self, config: &Config) -> Result<(), RequestError> {
        let counts = [
            ("suites", self.selection.suites.len()),
            ("memories", self.selection.memory.len()),
            ("sizes", self.selection.sizes.len()),
            ("needs", self.selection.needs.len()),
        ];
        if let Some((what, count)) = counts.into_iter().find(|&(_, count)| count > MOST_NAMES) {
            return Err(RequestError::TooMany(what, count));
        }
        check_names(
            "suite",
            &self.selection.suites,
            SUITES.iter().map(|suite| suite.names.suite).chain(["all"]),
        )?;
        let regions = config.regions.iter().map(|region| region.name.as_str());
        check_names(
            "memory",
            &self.selection.memory,
            MemoryKind::built_in().map(|(name, _)| name).chain(regions),
        )?;
        if self.selection.sizes.contains(&0) {
            return Err(RequestError::Size(UnitError::ZeroSize));
        }
        if self.selection.read_only
            && self.selection.needs.iter().any(|need| need.access == Access::Write)
        {
            return Err(RequestError::NeedsWrites);
        }
        match &self.like {
            Some(_) if counts.iter().any(|&(_, count)| count > 0) => {
                return Err(RequestError::LikeAndMore);
            }
            Some(earlier) if earlier.tried().next().is_none() => {
                let run = earlier.id.map_or("a run".to_owned(), |id| format!("run {id}"));
                return Err(RequestError::LikeNothing(run));
            }
            _ => {}
        }
        match self.time {
            Some(time) if !(SHORTEST_RUN..=LONGEST_RUN).contains(&time) => {
                Err(RequestError::Time(time))
            }
            _ => Ok(()),
        }
    }

    /// Fills in what the run to repeat was asked for, if that was this machine's.
    pub fn completed(&self, host: &Host) -> Result<Self, RequestError> {
        let Some(earlier) = &self.like else { return Ok(self.clone()) };
        let cpu = |host: &Host| Some(host.cpu.clone()).filter(|cpu| !cpu.is_empty());
        let facts = |host: &Host| [host.name.clone(), host.board.clone(), cpu(host)];
        let pairs = facts(&earlier.host).into_iter().zip(facts(host));
        for (what, pair) in ["host name", "board", "processor"].into_iter().zip(pairs) {
            match pair {
                (Some(theirs), Some(ours)) if theirs != ours => {
                    return Err(RequestError::OtherMachine(what, theirs, ours));
                }
                _ => {}
            }
        }
        let (mut selection, own) = (earlier.request.clone().unwrap_or_default(), &self.selection);
        // A named memory must be there, so one that the earlier run skipped is not named.
        selection.memory.retain(|name| earlier.tried().any(|it| it.key.memory == *name));
        selection.device = own.device.clone().or(selection.device);
        selection.read_only |= own.read_only;
        Ok(Self { selection, ..self.clone() })
    }

    /// The limit where no time is named.
    pub fn default_time(&self) -> Duration {
        match self.like {
            Some(_) => LONGEST_RUN,
            None if self.selection.needs.is_empty() => super::DEFAULT_TIME,
            None => TIME_FOR_NEEDS,
        }
    }

    pub fn wants(&self, memory: &str) -> bool {
        self.selection.memory.is_empty() || self.names(memory)
    }

    pub fn names(&self, memory: &str) -> bool {
        self.selection.memory.iter().any(|name| name == memory)
    }
}

fn check_names<'a>(
    what: &'static str,
    names: &[String],
    known: impl Iterator<Item = &'a str>,
) -> Result<(), RequestError> {
    let known: Vec<_> = known.map(str::to_owned).collect();
    match names.iter().find(|name| !known.contains(name)) {
        Some(name) => Err(RequestError::Unknown { what, name: name.clone(), known }),
        None => Ok(()),
    }
}
