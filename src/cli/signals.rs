//! Signals that whoever started socmem has left ignored.

use std::ffi::c_int;
use std::sync::Arc;
use std::{fs, io};

use signal_hook::consts::SIGCHLD;

use crate::system::parse;

pub fn is_ignored(signal: c_int) -> bool {
    let status = fs::read("/proc/self/status").unwrap_or_default();
    let ignored = parse::field(&status, "SigIgn").and_then(|it| u64::from_str_radix(&it, 16).ok());
    ignored.is_some_and(|signals| signals & (1 << (signal - 1)) != 0)
}

/// With SIGCHLD ignored, the kernel discards a child's exit status, and waiting for it fails.
/// Any handler ends that. A traced program gets the ignored signal back.
pub fn keep_exit_statuses() -> io::Result<()> {
    if is_ignored(SIGCHLD) {
        signal_hook::flag::register(SIGCHLD, Arc::default())?;
    }
    Ok(())
}
