//! What /proc/PID/stat says of a process.

use std::fs;

use nix::unistd::Pid;

pub struct ProcessStat {
    /// By a signal, or by a debugger.
    pub is_stopped: bool,
    /// A zombie and a kernel thread have none.
    pub has_memory: bool,
    /// Since boot.
    pub start_ticks: u64,
}

impl ProcessStat {
    pub fn of(pid: Pid) -> Option<Self> {
        let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let line = String::from_utf8_lossy(&line);
        // The name is field 2, and may hold spaces and brackets of its own.
        let after_name = Vec::from_iter(line.rsplit_once(')')?.1.split_whitespace());
        let field = |number: usize| after_name.get(number - 3).copied();
        Some(Self {
            is_stopped: matches!(field(3)?, "T" | "t"),
            has_memory: field(23)? != "0",
            start_ticks: field(22)?.parse().ok()?,
        })
    }
}
