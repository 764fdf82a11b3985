//! Runs a user's program over the layer, and gathers what the layer saw.

mod background;
mod descriptors;
mod executable;
mod layer_file;
mod process_stat;
mod supervise;
mod sys;
mod witness;

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{self, Command};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

pub use background::NOTE as BACKGROUND_NOTE;
pub use executable::check;
pub use supervise::end_as;

use crate::memory::unnamed_file;
use crate::preload::capture::{BOOST_VARIABLE, CAPTURE_VARIABLE, Capture};
use crate::profile::collect::Collector;
use crate::profile::observed::{Machine, Observed, Program};

const STORE_ORDER: &str = "Mapped buffers were write-combined, so your stores to them are in order \
                           only at OpenCL calls. That matters if a running kernel reads them.";

/// The variables that boost a service.
pub fn service_variables() -> Result<Vec<(&'static str, OsString)>, String> {
    Ok(variables(&layer_file::path_for_service()?, true, false))
}

/// The variables that put the layer under a program.
fn variables(layer: &Path, boosts: bool, keeps_others: bool) -> Vec<(&'static str, OsString)> {
    // First, since some loaders let children inherit only the first layer.
    let others = |name| env::var_os(name).filter(|it| keeps_others && !it.is_empty());
    let ahead_of_others = |name| {
        let others = others(name).unwrap_or_default();
        let others = env::split_paths(&others).filter(|it| it != layer && it != Path::new(""));
        let all = Vec::from_iter([layer.to_owned()].into_iter().chain(others).map(OsString::from));
        (name, all.join(OsStr::new(":")))
    };
    // gcc's AddressSanitizer refuses to start behind a preloaded library. Its last option wins.
    let asan = ["verify_asan_link_order=0".into()].into_iter().chain(others("ASAN_OPTIONS"));
    vec![
        ahead_of_others("LD_PRELOAD"),
        ahead_of_others("OPENCL_LAYERS"),
        ("ASAN_OPTIONS", Vec::from_iter(asan).join(OsStr::new(":"))),
        (BOOST_VARIABLE, u8::from(boosts).to_string().into()),
    ]
}

/// Returns when the program has ended, however it does. The error says why it could not start.
/// Nothing is observed if there was no room for the capture, which has then been logged.
pub fn run(
    words: &[OsString],
    boosts: bool,
    needs_timeline: bool,
    samples: bool,
    report_paths: &[&Path],
) -> Result<(Option<Observed>, process::ExitStatus), String> {
    supervise::block_signals();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    let supervise = |command| {
        supervise::run(command, report_paths)
            .map_err(|error| format!("cannot run {:?}: {error}", words[0]))
    };
    let layer = layer_file::path();
    let (capture, file) =
        match unnamed_file(Capture::BYTES).and_then(|it| Ok((Capture::of(&it)?, it))) {
            Ok(made) => made,
            Err(error) => {
                log::error!("there will be no report: {}", no_room(&error));
                match layer {
                    Ok(layer) if boosts => drop(command.envs(variables(&layer, true, true))),
                    Err(cause) if boosts => log::error!("nothing will be boosted: {cause}"),
                    _ => {}
                }
                return Ok((None, supervise(command)?));
            }
        };
    capture.times_only_fpgas.store((boosts && !needs_timeline).into(), Relaxed);
    capture.samples_threads.store(samples.into(), Relaxed);
    let collector = Collector::start();
    let address = publish(capture, &file);
    command.envs(variables(&layer?, boosts, true)).env(CAPTURE_VARIABLE, &address);
    let start = Instant::now();
    let status = supervise(command)?;
    let program = Program {
        name: words[0].to_string_lossy().into_owned(),
        arguments: words[1..].iter().map(|it| it.to_string_lossy().into_owned()).collect(),
        exit: status.code().unwrap_or(128 + status.signal().unwrap_or(0)),
        signal: status.signal(),
        wall_ns: start.elapsed().as_nanos() as u64,
    };
    let goes_on = background::is_running(&file, &address);
    let mut observed = Observed { is_boosted: boosts, ..collector.observed(capture, program) };
    let Machine { device, view_obstacle, .. } = &observed.machine;
    let has_view = view_obstacle.is_none() && device.as_ref().is_some_and(|it| it.is_altera_soc());
    observed.notes.extend((boosts && has_view).then(|| STORE_ORDER.to_owned()));
    observed.notes.extend(goes_on.then(|| BACKGROUND_NOTE.to_owned()));
    Ok((Some(observed), status))
}

fn no_room(error: &io::Error) -> String {
    let fix = match error.kind() {
        io::ErrorKind::FileTooLarge => "; raise the limit on file sizes (ulimit -f)",
        io::ErrorKind::OutOfMemory => "; free some memory, or raise its limit (ulimit -v)",
        _ => "",
    };
    format!(
        "cannot set {} MiB of shared memory aside: {error}{fix}",
        Capture::BYTES.div_ceil(1 << 20)
    )
}

/// By a path, so that the program inherits no descriptor, and a child that closes all still finds it.
fn publish(capture: &Capture, file: &File) -> String {
    let token = RandomState::new().hash_one(());
    capture.token.store(token, Relaxed);
    format!("{token}:/proc/{}/fd/{}", process::id(), file.as_raw_fd())
}
