//! Whether a program went on in the background after its first process ended, as a daemon does.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::thread;
use std::time::Duration;

use memchr::memmem;
use nix::sys::stat::{major, minor};
use nix::unistd::{Pid, getpid};

use super::process_stat::ProcessStat;

pub const NOTE: &str = "The program went on in the background, and socmem saw only the time until \
                        its first process ended. Keep it in the foreground to see the rest.";

/// Bounds the search on a machine that starts processes all the time.
const MOST_PASSES: usize = 10;
const PAUSE_FOR_EXEC: Duration = Duration::from_millis(3);

/// Looks for a process that has the capture mapped, or its `address` in the environment. Both are
/// needed: a daemon may write its title over its environment, and a new process has no mapping yet.
pub fn is_running(capture: &File, address: &str) -> bool {
    let (Some(own), Ok(file)) = (ProcessStat::of(getpid()), capture.metadata()) else {
        return false;
    };
    let mapping = format!(" {:02x}:{:02x} {} ", major(file.dev()), minor(file.dev()), file.ino());
    let holds = |bytes: &[u8], text: &str| memmem::find(bytes, text.as_bytes()).is_some();
    let may_descend = |pid| {
        ProcessStat::of(pid).is_some_and(|it| it.has_memory && it.start_ticks >= own.start_ticks)
    };
    let mut cleared = HashSet::from([getpid()]);
    // A process may fork and exit during a pass, so only a pass that finds nothing new is the last.
    for _ in 0..MOST_PASSES {
        let unknown = Vec::from_iter(all_processes().filter(|pid| !cleared.contains(pid)));
        if unknown.is_empty() {
            break;
        }
        let mut may_be_in_exec = false;
        for pid in unknown {
            let read = |name| fs::read(format!("/proc/{pid}/{name}"));
            if let Some(Ok(environment)) = may_descend(pid).then(|| read("environ")) {
                if holds(&environment, address) || read("maps").is_ok_and(|it| holds(&it, &mapping))
                {
                    return true;
                } else if environment.is_empty() {
                    may_be_in_exec = true;
                    continue;
                }
            }
            cleared.insert(pid);
        }
        if may_be_in_exec {
            thread::sleep(PAUSE_FOR_EXEC);
        }
    }
    false
}

fn all_processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid::from_raw))
}
