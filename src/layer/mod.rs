//! What `trace` and `boost` put under a user's program, by `LD_PRELOAD` and `OPENCL_LAYERS`.
//!
//! It never prints, and it holds no lock while it waits. Every pointer and handle is the program's,
//! and is used only as OpenCL would use it: that is the safety condition of each `unsafe fn` here.

#![allow(unsafe_code, unsafe_op_in_unsafe_fn, non_snake_case, clippy::too_many_arguments)]

mod ask;
mod boost;
mod call;
mod caller;
mod commands;
mod entry;
mod events;
mod intercept;
mod mappings;
mod next;
mod objects;
mod profiling;
mod queues;
mod settings;
mod stagers;
mod thread;
mod turns;
mod views;
