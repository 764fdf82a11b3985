//! Runs a user's program over the layer, and gathers what the layer saw.

mod executable;
mod layer_file;
mod supervise;

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{self, Command};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

pub use executable::check;
pub use supervise::end_as;

use crate::memory::unnamed_file;
use crate::preload::capture::{BOOST_VARIABLE, CAPTURE_VARIABLE, Capture};
use crate::profile::collect::Collector;
use crate::profile::observed::{Machine, Observed, Program};

const STORE_ORDER: &str = "Mapped buffers were write-combined, so your stores to them are in order \
                           only at OpenCL calls. That matters if a running kernel reads them.";

/// The variables that put the layer under a program.
pub fn variables(
    boosts: bool,
    keeps_others: bool,
) -> Result<Vec<(&'static str, OsString)>, String> {
    let layer = layer_file::path()?;
    // First, since some loaders let children inherit only the first layer.
    let ahead_of_others = |name| {
        let others = env::var_os(name).filter(|_| keeps_others).unwrap_or_default();
        let others = env::split_paths(&others).filter(|it| *it != layer && it != Path::new(""));
        let all = Vec::from_iter([layer.clone()].into_iter().chain(others).map(OsString::from));
        (name, all.join(OsStr::new(":")))
    };
    let boost = (BOOST_VARIABLE, u8::from(boosts).to_string().into());
    Ok(vec![ahead_of_others("LD_PRELOAD"), ahead_of_others("OPENCL_LAYERS"), boost])
}

/// Returns when the program has ended, however it does. The error says why it could not start.
pub fn run(
    words: &[OsString],
    boosts: bool,
    needs_timeline: bool,
    samples: bool,
) -> Result<(Observed, process::ExitStatus), String> {
    let unprepared = |error| format!("cannot set memory aside for the trace: {error}");
    let file = unnamed_file(Capture::BYTES).map_err(unprepared)?;
    let capture = Capture::of(&file).map_err(unprepared)?;
    capture.times_only_fpgas.store((boosts && !needs_timeline).into(), Relaxed);
    capture.samples_threads.store(samples.into(), Relaxed);
    let collector = Collector::start();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(variables(boosts, true)?);
    command.env(CAPTURE_VARIABLE, publish(capture, &file));
    let start = Instant::now();
    let status =
        supervise::run(command).map_err(|error| format!("cannot run {:?}: {error}", words[0]))?;
    let program = Program {
        name: words[0].to_string_lossy().into_owned(),
        arguments: words[1..].iter().map(|it| it.to_string_lossy().into_owned()).collect(),
        exit: status.code().unwrap_or(128 + status.signal().unwrap_or(0)),
        signal: status.signal(),
        wall_ns: start.elapsed().as_nanos() as u64,
    };
    let mut observed = Observed { is_boosted: boosts, ..collector.observed(capture, program) };
    let Machine { device, view_obstacle, .. } = &observed.machine;
    let has_view = view_obstacle.is_none() && device.as_ref().is_some_and(|it| it.is_altera_soc());
    observed.notes.extend((boosts && has_view).then(|| STORE_ORDER.to_owned()));
    Ok((observed, status))
}

/// By a path, so that the program inherits no descriptor, and a child that closes all still finds it.
fn publish(capture: &Capture, file: &File) -> String {
    let token = RandomState::new().hash_one(());
    capture.token.store(token, Relaxed);
    format!("{token}:/proc/{}/fd/{}", process::id(), file.as_raw_fd())
}
