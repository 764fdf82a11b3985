//! The daemon's replies. io.socmem.varlink says what their fields mean.

use serde::{Deserialize, Serialize};

use super::LARGEST_CALL;
use crate::daemon::store::Summary;
use crate::report::Finding;

#[derive(Serialize, Deserialize)]
pub struct Reply<T> {
    pub parameters: T,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continues: bool,
}

/// A typed error. It serialises as a whole message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "error", content = "parameters")]
pub enum Refusal {
    #[serde(rename = "io.socmem.NoSuchRun")]
    #[error("{message}")]
    NoSuchRun { message: String },
    #[serde(rename = "io.socmem.BadRequest")]
    #[error("{message}")]
    BadRequest { message: String },
    #[serde(rename = "io.socmem.Busy")]
    #[error("{message}")]
    Busy { message: String },
    #[serde(rename = "org.varlink.service.InterfaceNotFound")]
    #[error("the service on this socket has no interface {interface:?}; name socmem's socket")]
    InterfaceNotFound { interface: String },
    #[serde(rename = "org.varlink.service.MethodNotFound")]
    #[error("the daemon has no method {method:?}; upgrade it")]
    MethodNotFound { method: String },
    #[serde(rename = "org.varlink.service.InvalidParameter")]
    #[error("the daemon does not take the parameter {parameter:?}; upgrade it")]
    InvalidParameter { parameter: String },
}

impl Refusal {
    pub fn no_such_run(message: impl ToString) -> Self {
        Self::NoSuchRun { message: message.to_string() }
    }

    pub fn bad_request(message: impl ToString) -> Self {
        Self::BadRequest { message: message.to_string() }
    }

    pub fn too_large() -> Self {
        Self::bad_request(format!("a message has at most {LARGEST_CALL} bytes"))
    }

    pub fn busy(message: impl ToString) -> Self {
        Self::Busy { message: message.to_string() }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct StatusReply {
    pub version: String,
    pub running: Option<u64>,
    pub done: usize,
    pub total: usize,
    pub queued: usize,
    pub queued_ids: Vec<u64>,
    pub waiting_for: Option<String>,
}

/// `R` is the record: borrowed in the daemon, and not yet checked in a client.
#[derive(Serialize, Deserialize)]
pub struct RunReply<R> {
    pub id: u64,
    pub done: usize,
    pub total: usize,
    pub waiting_for: Option<String>,
    #[serde(flatten)]
    pub ended: Option<GetReply<R>>,
}

#[derive(Serialize, Deserialize)]
pub struct GetReply<R> {
    pub run: R,
    pub stored: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub store_error: Option<String>,
}

/// The run that was cancelled, pinned or unpinned.
#[derive(Serialize, Deserialize)]
pub struct IdReply {
    pub id: u64,
}

#[derive(Serialize, Deserialize)]
pub struct ListReply {
    pub runs: Vec<Summary>,
}

#[derive(Serialize, Deserialize)]
pub struct DoctorReply {
    pub findings: Vec<Finding>,
}
