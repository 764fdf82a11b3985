//! The layer that `trace` and `boost` put under a user's program, by `LD_PRELOAD` and `OPENCL_LAYERS`.
//!
//! `libc` and `opencl` hold thin hooks. Below them, the recorder and the table of live mappings know
//! nothing of either. The layer never prints, and holds no lock while it waits.
//!
//! Only the layer's own build has the hooks. The command has `capture`, which it reads.

#![allow(unsafe_code)]
// The unit tests build some of the layer's parts without the hooks that use them.
#![cfg_attr(test, allow(dead_code))]

pub mod capture;

#[cfg(layer)]
mod altera;
#[cfg(layer)]
mod boost;
#[cfg(layer)]
mod booster;
#[cfg(layer)]
mod bus_error;
#[cfg(layer)]
mod caller;
#[cfg(layer)]
mod code;
#[cfg(any(layer, test))]
mod contest;
#[cfg(layer)]
mod context;
#[cfg(layer)]
mod copies;
#[cfg(layer)]
mod descriptors;
#[cfg(layer)]
mod devices;
#[cfg(any(layer, test))]
mod filter;
#[cfg(layer)]
mod forks;
#[cfg(layer)]
mod identify;
#[cfg(layer)]
mod libc;
#[cfg(layer)]
mod libraries;
#[cfg(any(layer, test))]
mod lock;
#[cfg(any(layer, test))]
mod mappings;
#[cfg(layer)]
mod masks;
#[cfg(all(any(layer, test), target_arch = "aarch64"))]
mod mend;
#[cfg(layer)]
mod opencl;
#[cfg(any(layer, test))]
mod recorder;
#[cfg(layer)]
mod reentry;
#[cfg(layer)]
mod sampler;
#[cfg(layer)]
mod second_mappings;
#[cfg(layer)]
mod settings;
#[cfg(any(layer, test))]
mod signals;
#[cfg(layer)]
mod sites;
#[cfg(layer)]
mod stack;
#[cfg(layer)]
mod start;
#[cfg(layer)]
mod transfers;
