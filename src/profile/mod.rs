//! The profiler: runs a user's program over the layer or reads a trace, and says where the time went.

mod code;
mod collect;
pub mod findings;
pub mod formats;
pub mod launch;
pub mod observed;
pub mod report;
pub mod timeline;
