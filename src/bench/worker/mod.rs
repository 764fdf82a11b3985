//! Runs a plan in a child process, and outlives that child.
//!
//! Only the child loads OpenCL or touches a mapping. Vendor runtimes abort, hang, print to stdout
//! and take over signals, and a bad mapping raises SIGBUS.

mod budget;
mod child;
mod loss;
mod message;
mod process;
mod supervisor;
mod transcript;

pub use budget::Budget;
pub use child::{WorkerArgs, serve};
pub use supervisor::Supervisor;
