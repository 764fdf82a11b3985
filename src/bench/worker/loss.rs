//! How a worker was lost, in words for the case that it was running.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::bench::measure::Fault;
use crate::bench::record::words::MEMCPY_FAULTS;
use crate::bench::record::{CaseKey, Memory, MemoryKind};
use crate::bench::suites::{copy, paths, transfer};
use crate::opencl::activity::Activity;
use crate::units;

pub const OUT_OF_TIME: &str = "the run's time was up; --time allows more";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Died,
    Silent(Duration),
    /// After a silence too short to tell a hang from slow work.
    OutOfTime(Duration),
    Stopped,
}

pub struct Loss {
    pub cause: Cause,
    pub activity: Activity,
    /// `None` if the worker would not die.
    pub status: Option<ExitStatus>,
    pub last_words: Option<String>,
}

impl Loss {
    pub fn fault(&self) -> Fault {
        let call = self.activity.call.as_deref();
        let what = match (self.cause, call) {
            (Cause::OutOfTime(time), Some(call)) if !self.activity.compiling => {
                let time = units::nanoseconds(time.as_nanos() as f64);
                return Fault::Skip(format!(
                    "{call} had not returned after {time}, when the run's time was up; \
                     a longer --time would tell whether it hangs"
                ));
            }
            (Cause::OutOfTime(_) | Cause::Stopped, _) => {
                return Fault::Skip(OUT_OF_TIME.to_owned());
            }
            (Cause::Silent(_), Some("clBuildProgram")) => {
                return Fault::Skip(
                    "the kernels were not built in time; --time allows more".to_owned(),
                );
            }
            (Cause::Silent(time), _) => {
                let time = units::nanoseconds(time.as_nanos() as f64);
                format!(
                    "{} had not returned at its deadline of {time}",
                    call.unwrap_or("the worker's turn")
                )
            }
            (Cause::Died, Some(call)) => format!("the worker {} in {call}", self.how_it_ended()),
            (Cause::Died, None) => format!("the worker {}", self.how_it_ended()),
        };
        Fault::Fail(match &self.last_words {
            Some(line) => format!("{what}, after printing: {line}"),
            None => what,
        })
    }

    /// libc's `memcpy` promises no alignment, so a device mapping is within its rights to trap.
    pub fn refused_memcpy(&self, key: &CaseKey, memory: &Memory) -> Option<Fault> {
        let is_libc = key.is(copy::Method::Libc)
            || key.is(paths::Method::Memcpy)
            || key.is(transfer::Method::Mapped);
        let is_device = !memory.kind.is_host_only() && memory.kind != MemoryKind::File;
        let trapped = self.signal() == Some(Signal::SIGBUS) && self.activity.call.is_none();
        (is_libc && is_device && trapped).then(|| Fault::Skip(MEMCPY_FAULTS.to_owned()))
    }

    fn signal(&self) -> Option<Signal> {
        Signal::try_from(self.status?.signal()?).ok()
    }

    fn how_it_ended(&self) -> String {
        match (self.status.and_then(|status| status.code()), self.signal()) {
            (Some(code), _) => format!("exited with status {code}"),
            (_, Some(Signal::SIGABRT)) => "aborted (SIGABRT)".to_owned(),
            (_, Some(Signal::SIGBUS)) => {
                "got SIGBUS (a mapping was cut short, or refused an access)".to_owned()
            }
            (_, Some(Signal::SIGKILL)) => {
                "was killed (SIGKILL, perhaps for lack of memory)".to_owned()
            }
            (_, Some(signal)) => format!("was ended by {signal}"),
            (None, None) => "was lost".to_owned(),
        }
    }
}
