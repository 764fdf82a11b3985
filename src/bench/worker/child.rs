//! The worker's own side: takes orders, and reports on the same socket.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal};

use super::message::{Order, Report, Setup, send};
use crate::bench::measure::{Control, Observer, Runner, Step, Stopped, SystemClock};
use crate::bench::record::CaseResult;
use crate::bench::suites::{self, Resources, probe};
use crate::opencl::activity::{self, Flag};

#[derive(clap::Args)]
pub struct WorkerArgs {
    /// The inherited descriptor of the activity page
    page: u32,
}

/// The parent's socket is standard input.
pub fn serve(args: &WorkerArgs) -> io::Result<()> {
    become_expendable()?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // A runtime that waits for a key must not get an order instead.
    nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
    let page = format!("/proc/self/fd/{}", args.page);
    activity::publish_to(&File::options().read(true).write(true).open(page)?)?;

    let mut lines = BufReader::new(&socket).lines();
    let Some(setup) = lines.next() else { return Ok(()) };
    let Setup { config, settings, read_only } = serde_json::from_slice(setup?.as_bytes())?;
    let resources = Resources::new(config, settings, read_only);
    let mut control = Control::new();
    for line in lines {
        let outcome = match serde_json::from_slice(line?.as_bytes())? {
            Order::Ask(question) => probe::answer(&resources, &question),
            Order::Measure { group, allowance } => {
                let suite = suites::named(&group.suite).expect("the plan names only known suites");
                let mut parent = Parent(&socket);
                let mut work = || control.work();
                let mut runner =
                    Runner::new(&SystemClock, &mut parent, &group.keys, &mut work, allowance);
                (suite.measure)(&resources, &group, &mut runner).map(|()| serde_json::Value::Null)
            }
        };
        activity::set(Flag::Compiling, false);
        send(&socket, &Report::Done(outcome))?;
    }
    Ok(())
}

fn become_expendable() -> io::Result<()> {
    // If the parent is gone already, the socket is at its end and the worker stops anyway.
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    prctl::set_name(c"socmem-worker")?;
    // Altera's driver signals its interrupts to this thread.
    SigSet::empty().thread_set_mask()?;
    // A core dump would read every device mapping, slowly, and fill an SD card.
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    // A read-only /proc only leaves the choice to the OOM killer.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    log::set_max_level(log::LevelFilter::Warn);
    Ok(())
}

struct Parent<'a>(&'a UnixStream);

impl Observer for Parent<'_> {
    fn turn(&mut self, index: usize, step: Step) -> Result<(), Stopped> {
        activity::set(Flag::Compiling, false);
        // During a group the parent sends nothing, so all there is to read is the end.
        let input = PollFd::new(self.0.as_fd(), PollFlags::POLLIN);
        if poll(&mut [input], PollTimeout::ZERO) == Ok(1) {
            return Err(Stopped);
        }
        send(self.0, &Report::Turn(index, step)).map_err(|_| Stopped)
    }

    fn result(&mut self, index: usize, result: CaseResult) {
        // With nobody to tell, the next turn stops the group.
        let _ = send(self.0, &Report::Result(index, Box::new(result)));
    }
}
