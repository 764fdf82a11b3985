//! The layer that `trace` and `boost` put under a user's program, by `LD_PRELOAD` and `OPENCL_LAYERS`.
//!
//! `libc` and `opencl` hold thin hooks. Below them, the recorder and the table of live mappings know
//! nothing of either. The layer never prints, and holds no lock while it waits.
//!
//! Only the layer's own build has the hooks. The command has `capture`, which it reads.

#![allow(unsafe_code)]

#[cfg(layer)]
mod caller;
pub mod capture;
#[cfg(layer)]
mod libc;
#[cfg(layer)]
mod libraries;
#[cfg(any(layer, test))]
mod mappings;
#[cfg(layer)]
mod opencl;
#[cfg(any(layer, test))]
mod recorder;
#[cfg(layer)]
mod reentry;
#[cfg(layer)]
mod settings;
