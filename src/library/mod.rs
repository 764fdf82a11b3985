//! The core, which goes into users' programs: buffers, copies, and what they need to know of the machine.

// In the layer, these functions would hide those of the program's own libsocmem.
#[cfg(not(layer))]
mod capi;
pub mod config;
pub mod copy;
pub mod installed;
pub mod memory;
pub mod names;
pub mod opencl;
pub mod per_process;
pub mod platform;
pub mod system;
pub mod units;
