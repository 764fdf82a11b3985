//! `socmem bench`.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::fail_on::FailOnArgs;
use super::memory_paths::add_regions_for_paths;
use super::output::OutputArgs;
use super::progress::Progress;
use super::request::RequestArgs;
use super::signals::is_ignored;
use super::{Failure, Outcome, conclude};
use crate::bench::plan::Request;
use crate::bench::{job, stored};
use crate::config::Config;
use crate::units;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: RequestArgs,
    /// Also measure writes to a path in --memory. THIS OVERWRITES WHAT IS THERE
    #[arg(long, conflicts_with = "read_only")]
    scratch: bool,
    /// Measure exactly the cases of this earlier run, saved with --format json
    #[arg(long, value_name = "FILE")]
    like: Option<PathBuf>,
    #[command(flatten)]
    fail_on: FailOnArgs,
    /// The OpenCL library [default: Altera's if found, else the system's]
    #[arg(long, value_name = "PATH")]
    opencl_library: Option<PathBuf>,
    /// A compiled kernel image, such as an .aocx; may be given several times
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,
    /// The memory's peak, like "3.2 GB/s" [default: the board's]
    #[arg(long, value_name = "RATE", value_parser = units::parse_rate)]
    ceiling: Option<f64>,
    /// The peak of the link to the device, one way [default: from sysfs]
    #[arg(long, value_name = "RATE", value_parser = units::parse_rate)]
    link_ceiling: Option<f64>,
    /// The configuration [default: /etc/socmem/socmem.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Outcome {
    // A library's bare name is for the loader to find.
    let library = args.opencl_library.iter().filter(|path| path.iter().count() > 1);
    for path in library.chain(&args.image) {
        let unreadable =
            |error| Failure::bad_input(format!("cannot load {}: {error}", path.display()));
        fs::File::open(path).map_err(unreadable)?;
    }
    let mut config = Config::load(args.config.as_deref()).map_err(Failure::bad_input)?;
    config.opencl.library = args.opencl_library.or(config.opencl.library);
    config.board.ceiling = args.ceiling.or(config.board.ceiling);
    config.board.link_ceiling = args.link_ceiling.or(config.board.link_ceiling);
    if !args.image.is_empty() {
        config.opencl.images = args.image;
    }
    let like = args.like.as_deref().map(stored::read_record).transpose();
    let like = like.map_err(Failure::bad_input)?.map(Arc::new);
    let mut request = Request { like, ..args.request.into() };
    add_regions_for_paths(&mut request, &mut config, args.scratch)?;
    request.check(&config).map_err(Failure::bad_input)?;
    args.output.check()?;

    let stop = Arc::new(AtomicBool::new(false));
    // Under nohup a hangup must not end the run.
    for signal in [SIGINT, SIGTERM].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP)) {
        signal_hook::flag::register(signal, stop.clone()).map_err(Failure::unavailable)?;
    }
    let progress = Progress::start();
    let record =
        job::run(&request, &config, &stop, &mut |holder| progress.show_wait(holder), &mut |now| {
            progress.show(now.done, now.total)
        });
    drop(progress);
    conclude(&record, &args.output, &args.fail_on)
}
