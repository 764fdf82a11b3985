//! Loads a runtime, picks a device, and builds or loads kernels.
//!
//! Only OpenCL 1.0 is called, unless the platform says that it has 1.2.

#![allow(unsafe_code)]

pub mod activity;
mod device;
mod event;
mod facts;
mod functions;
mod kernel;
mod kernel_loader;
mod mem;
mod queue;
mod runtime;
mod session;
mod settings;

pub use event::Event;
pub use facts::DeviceFacts;
pub use kernel::{Arg, Kernel};
pub use kernel_loader::{KernelError, KernelFile};
pub use mem::{Access, HostSpan, Mem, Placement};
pub use queue::Queue;
pub use runtime::ClError;
pub use session::{OpenError, Session};
pub use settings::Settings;
#[cfg(layer)]
pub use {functions::Functions, runtime::Runtime};
