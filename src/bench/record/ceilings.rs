//! The limits of the memory and of the link that a run was measured on.

use serde::{Deserialize, Serialize};

/// Limits that no true rate exceeds. A share of one counts reads plus writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ceilings {
    pub memory_bytes_per_s: Option<f64>,
    pub memory_source: Option<String>,
    /// One direction of the link between host and device.
    pub link_bytes_per_s: Option<f64>,
    pub link_source: Option<String>,
}
