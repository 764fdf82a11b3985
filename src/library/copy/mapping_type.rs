//! The types of mapping.

use serde::{Deserialize, Serialize};

/// How the CPU reaches a buffer, which decides the copy routines that suit it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum MappingType {
    /// Through the caches, like ordinary memory.
    Cached,
    /// Uncached, but stores are merged into bursts.
    WriteCombined,
    /// Uncached, one aligned access at a time. The safe choice if the type is unknown.
    StronglyOrdered,
}
