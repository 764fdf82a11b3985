//! Leaves a program its signals and its exit status, and outlives it to write the report.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, Command, ExitStatus};

use nix::libc::SI_KERNEL;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal::{self, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use nix::sys::signal::{SigSet, kill};
use nix::sys::signalfd::SignalFd;
use nix::unistd::Pid;

const PASSED_ON: [Signal; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

pub fn run(mut command: Command) -> io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    // Only now, or the program would inherit the mask. They stay blocked while the report is written.
    let watched = SigSet::from_iter(PASSED_ON.into_iter().chain([SIGCHLD]));
    watched.thread_block()?;
    let (signals, pid) = (SignalFd::new(&watched)?, child.id());
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // A terminal has sent its signal to the program too.
        let Ok(Some(sent)) = signals.read_signal() else { continue };
        let signal = Signal::try_from(sent.ssi_signo as i32)?;
        if signal != SIGCHLD && sent.ssi_code != SI_KERNEL && sent.ssi_pid != pid {
            let _ = kill(Pid::from_raw(pid as i32), signal);
        }
    }
}

/// Ends this process as the program ended, so that a shell sees the same.
pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // A second core file would replace the program's.
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    process::exit(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
}
