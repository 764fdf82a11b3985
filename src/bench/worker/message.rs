//! What the worker and its parent say to each other: one JSON value a line.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bench::measure::{Fault, Step};
use crate::bench::record::CaseResult;
use crate::bench::suites::Group;
use crate::bench::suites::probe::Question;
use crate::config::Config;
use crate::opencl::Settings;

/// The first line to a worker.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub config: Config,
    pub settings: Settings,
    pub read_only: bool,
}

/// Every later line. The end of input asks the worker to stop at its next turn.
#[derive(Serialize, Deserialize)]
pub enum Order {
    Ask(Question),
    Measure { group: Group, allowance: Duration },
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Turn(usize, Step),
    Result(usize, Box<CaseResult>),
    /// The order is carried out. A group has no answer, but its set-up can fail.
    Done(Result<serde_json::Value, Fault>),
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}
