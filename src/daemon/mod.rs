//! The daemon, its socket, its history of runs, and its client.

pub mod client;
pub mod protocol;
pub mod server;
pub mod store;
