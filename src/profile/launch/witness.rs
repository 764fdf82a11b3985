//! Tells a signal to the whole process group from one to socmem alone.
//!
//! The two look the same to socmem, but the program already has the first kind. So a second child
//! sits in the group with every signal blocked: what is pending there too went to the group. Linux
//! signals a group's newest members first, so the witness has its copy before socmem has.
//!
//! It also wakes socmem, which cannot watch the program while it is stopped itself.

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use nix::sys::prctl;
use nix::sys::signal::Signal::{SIGCONT, SIGKILL};
use nix::sys::signal::kill;
use nix::sys::wait::waitpid;
use nix::unistd::{Pid, getpid};

use super::process_stat::ProcessStat;
use super::{descriptors, sys};

/// How often each side looks whether the process that it waits for is stopped.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const STACK_BYTES: usize = 128 << 10;

// A request is one of these and an argument. Each gets one number for an answer.
const TAKE_SIGNAL: i32 = 0;
const FORGET_SIGNALS: i32 = 1;
const WATCH: i32 = 2;
const NO_SENDER: i32 = -1;

pub struct Witness {
    pub pid: Pid,
    socket: UnixStream,
}

impl Witness {
    /// Every signal must be blocked already.
    pub fn start() -> io::Result<Self> {
        let (socket, other_end) = UnixStream::pair()?;
        socket.set_read_timeout(Some(POLL_INTERVAL))?;
        let launcher = getpid();
        let pid = sys::fork(move || {
            descriptors::close_all_but(other_end.as_raw_fd());
            serve_anonymously(Arc::new(other_end), launcher);
        })?;
        Ok(Self { pid, socket })
    }

    /// Who sent this signal to the group, if anyone did. The error means that the witness is gone.
    pub fn take_signal(&self, signal: c_int) -> io::Result<Option<Pid>> {
        let sender = self.ask(TAKE_SIGNAL, signal)?;
        Ok((sender != NO_SENDER).then(|| Pid::from_raw(sender)))
    }

    pub fn forget_signals(&self) -> io::Result<()> {
        self.ask(FORGET_SIGNALS, 0).map(drop)
    }

    /// Runs `stop`, and sends socmem SIGCONT if the program continues or ends in the meantime.
    pub fn watch_during(&self, program: Pid, stop: impl FnOnce()) -> io::Result<()> {
        self.ask(WATCH, program.as_raw())?;
        stop();
        self.ask(WATCH, 0).map(drop)
    }

    fn ask(&self, request: i32, argument: i32) -> io::Result<i32> {
        send(&self.socket, request)?;
        send(&self.socket, argument)?;
        receive(&self.socket, || {
            // After a SIGSTOP to the group, only socmem may have been continued.
            if is_stopped(self.pid) {
                let _ = kill(self.pid, SIGCONT);
            }
        })
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = kill(self.pid, SIGKILL);
        let _ = waitpid(self.pid, None);
    }
}

/// `pkill` and `pidof` must not find the witness, or a signal to every socmem would pass for one to
/// the group, and be lost. A process whose first thread has ended shows no command line and no
/// executable, so the work moves to a second thread.
fn serve_anonymously(socket: Arc<UnixStream>, launcher: Pid) {
    let _ = prctl::set_name(c"signal-witness");
    let work = move || drop(serve(&socket, launcher));
    if thread::Builder::new().stack_size(STACK_BYTES).spawn(work.clone()).is_err() {
        work();
    }
}

/// Returns once socmem has gone.
fn serve(socket: &UnixStream, launcher: Pid) -> io::Result<()> {
    let mut watched = None;
    loop {
        socket.set_read_timeout(watched.map(|_| POLL_INTERVAL))?;
        let request = receive(socket, || {
            // Again and again, since socmem may not have stopped yet.
            if watched.is_some_and(|program| !is_stopped(program)) {
                let _ = kill(launcher, SIGCONT);
            }
        })?;
        let argument = receive(socket, || ())?;
        let mut sender = None;
        match request {
            TAKE_SIGNAL => sender = sys::take_pending(argument).map(|it| it.sender.as_raw()),
            FORGET_SIGNALS => sys::SIGNALS.for_each(|it| while sys::take_pending(it).is_some() {}),
            _ => watched = (argument != 0).then(|| Pid::from_raw(argument)),
        }
        send(socket, sender.unwrap_or(NO_SENDER))?;
    }
}

fn is_stopped(pid: Pid) -> bool {
    ProcessStat::of(pid).is_some_and(|it| it.is_stopped)
}

fn send(mut socket: &UnixStream, number: i32) -> io::Result<()> {
    socket.write_all(&number.to_ne_bytes())
}

fn receive(mut socket: &UnixStream, on_timeout: impl Fn()) -> io::Result<i32> {
    let mut bytes = [0; 4];
    loop {
        match socket.read_exact(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => on_timeout(),
            read => return read.map(|()| i32::from_ne_bytes(bytes)),
        }
    }
}
