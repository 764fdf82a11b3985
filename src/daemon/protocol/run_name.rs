//! How a user names one of the daemon's runs.

use std::fmt;
use std::str::FromStr;

use crate::bench::record::{LabelError, check_label};

#[derive(Clone, Debug, PartialEq)]
pub enum RunName {
    Id(u64),
    Latest,
    /// The run before `Latest`.
    Previous,
    /// The pinned run that has it, or else the newest that does.
    Label(String),
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("name one of the daemon's runs by its id, its label, latest or previous; {0}")]
pub struct RunNameError(LabelError);

impl FromStr for RunName {
    type Err = RunNameError;

    fn from_str(text: &str) -> Result<Self, RunNameError> {
        match (text, text.parse()) {
            (_, Ok(id)) => Ok(Self::Id(id)),
            ("latest", _) => Ok(Self::Latest),
            ("previous", _) => Ok(Self::Previous),
            _ => check_label(text).map(|()| Self::Label(text.to_owned())).map_err(RunNameError),
        }
    }
}

/// As it is parsed.
impl fmt::Display for RunName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(out),
            Self::Latest => out.pad("latest"),
            Self::Previous => out.pad("previous"),
            Self::Label(label) => out.pad(label),
        }
    }
}
