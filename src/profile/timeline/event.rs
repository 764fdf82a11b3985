//! A row of an event table.

use serde::{Deserialize, Serialize};

/// One command on a device, by the device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub kind: EventKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<u32>,
    pub start_ns: u64,
    pub end_ns: u64,
    /// How long the host spent in the enqueue call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_ns: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Write,
    Kernel,
    Read,
    #[serde(other)]
    Other,
}
