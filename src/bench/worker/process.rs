//! Starts a worker, talks to it, and ends it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, pipe2};

use super::message::{Order, Report, Setup, send};
use super::transcript::Transcript;
use crate::memory::unnamed_file;
use crate::opencl::activity::{self, Activity};

/// How often a silent worker is looked at.
pub const TICK: Duration = Duration::from_millis(100);
/// A process that outlasts SIGKILL by this long is stuck in a driver.
const REAPING: Duration = Duration::from_secs(5);

/// Mode 3 keeps Altera's runtime from reprogramming the FPGA. Old versions read the first.
const COMPILER_MODES: [&str; 2] =
    ["CL_CONTEXT_COMPILER_MODE_ALTERA", "CL_CONTEXT_COMPILER_MODE_INTELFPGA"];

pub struct WorkerProcess {
    child: Child,
    socket: BufReader<UnixStream>,
    line: Vec<u8>,
    page: File,
    listener: JoinHandle<()>,
}

pub enum Heard {
    Report(Report),
    Nothing,
    End,
}

impl WorkerProcess {
    /// The worker's parent-death signal follows the calling thread, which must outlive it.
    pub fn start(setup: &Setup, transcript: &Transcript) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let (output, printed) = pipe2(OFlag::O_CLOEXEC)?;
        let page = unnamed_file(activity::PAGE_BYTES as u64)?;
        fcntl(&page, FcntlArg::F_SETFD(FdFlag::empty()))?;

        let mut command = Command::new("/proc/self/exe");
        command.arg0("socmem").args(["worker", &page.as_raw_fd().to_string()]).process_group(0);
        command.stdin(OwnedFd::from(theirs)).stdout(printed.try_clone()?).stderr(printed);
        for mode in COMPILER_MODES {
            match setup.settings.reprogram {
                true => command.env_remove(mode),
                false => command.env(mode, "3"),
            };
        }
        let listener = transcript.follow(File::from(output))?;
        ours.set_read_timeout(Some(TICK))?;
        ours.set_write_timeout(Some(REAPING))?;
        let child = command.spawn()?;
        let process =
            Self { child, socket: BufReader::new(ours), line: Vec::new(), page, listener };
        process.tell(setup);
        Ok(process)
    }

    pub fn order(&self, order: &Order) {
        self.tell(order);
    }

    fn tell(&self, message: &impl serde::Serialize) {
        // A worker that cannot be told has died, which `listen` finds out with more to say.
        let _ = send(self.socket.get_ref(), message);
    }

    /// Waits for at most one tick.
    pub fn listen(&mut self) -> Heard {
        match self.socket.read_until(b'\n', &mut self.line) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Heard::Nothing,
            _ => serde_json::from_slice(&std::mem::take(&mut self.line))
                .map_or(Heard::End, Heard::Report),
        }
    }

    pub fn activity(&self) -> Activity {
        Activity::read(&self.page).unwrap_or_default()
    }

    /// The worker finishes the turn that it is in, and then ends by itself.
    pub fn ask_to_stop(&self) {
        let _ = self.socket.get_ref().shutdown(Shutdown::Write);
    }

    /// Ends the worker and whatever it started. `None` if it would not die.
    pub fn end(mut self) -> Option<ExitStatus> {
        // It is not reaped yet, so the id is still its own.
        let _ = killpg(Pid::from_raw(self.child.id() as i32), Signal::SIGKILL);
        let status = wait_for(REAPING, || self.child.try_wait().ok().flatten());
        wait_for(TICK, || self.listener.is_finished().then_some(()));
        status
    }
}

fn wait_for<T>(limit: Duration, mut outcome: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match outcome() {
            None if start.elapsed() < limit => thread::sleep(Duration::from_millis(1)),
            outcome => return outcome,
        }
    }
}
