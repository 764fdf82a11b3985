//! Hooks on OpenCL.

#![allow(non_snake_case, clippy::too_many_arguments)]

mod boost;
mod call;
mod commands;
mod creations;
mod enqueues;
mod entry;
mod events;
mod intercept;
mod lifetimes;
mod next;
mod object;
mod profiling;
mod queues;
mod reply;
mod stagers;
mod transfers;
mod turns;
