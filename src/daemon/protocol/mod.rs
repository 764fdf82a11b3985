//! The socket: where it is, and its messages. They are Varlink: JSON objects, each ended by a NUL.

mod call;
mod reply;
mod run_name;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

pub use call::{Call, Method, parse_call};
pub use reply::{DoctorReply, GetReply, IdReply, ListReply, Refusal, Reply, RunReply, StatusReply};
pub use run_name::RunName;
use serde::Serialize;

use crate::system;

/// In bytes. The longest call that makes sense has a few hundred.
pub const LARGEST_CALL: usize = 16 << 10;

/// Each interface's name and definition.
pub const INTERFACES: [(&str, &str); 2] = [
    ("org.varlink.service", include_str!("org.varlink.service.varlink")),
    ("io.socmem", include_str!("io.socmem.varlink")),
];

/// Where root's daemon listens.
pub fn system_socket() -> PathBuf {
    system::root().join("run/socmem/socmem.sock")
}

/// Where any other user's daemon listens.
pub fn user_socket() -> PathBuf {
    let usual = || system::root().join(format!("run/user/{}", nix::unistd::geteuid()));
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").filter(|folder| !folder.is_empty());
    runtime.map_or_else(usual, PathBuf::from).join("socmem/socmem.sock")
}

pub fn send(mut out: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(&mut out as &mut dyn Write);
    let sent = serde_json::to_writer(&mut out, message)
        .map_err(io::Error::from)
        .and_then(|()| out.write_all(&[0]))
        .and_then(|()| out.flush());
    // Dropping the writer would try again, and wait for a stalled peer a second time.
    drop(out.into_parts());
    sent
}

#[cfg(test)]
mod tests;
