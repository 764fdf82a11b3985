//! `socmem trace` and `socmem boost`: run a user's program, and say where its time went.

use std::ffi::OsString;
use std::path::PathBuf;

use super::output::{self, OutputArgs};
use super::{Failure, Outcome};
use crate::profile::formats::{self};
use crate::profile::launch;
use crate::profile::observed::Observed;
use crate::{profile, report};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    output: OutputArgs,
    /// Also write the events to this file, as a Chrome trace that Perfetto and analyze open
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// See only the program's calls, not its own loads and stores, and send it no signal
    #[arg(long)]
    no_sampling: bool,
    /// The program and its arguments, after --
    #[arg(value_name = "PROGRAM", trailing_var_arg = true)]
    words: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct BoostArgs {
    /// Run nothing, and print the variables that boost a service, as NAME=VALUE lines
    #[arg(long, conflicts_with_all = ["words", "save", "no_sampling", "output", "format"])]
    print_env: bool,
    #[command(flatten)]
    run: Args,
}

pub fn boost(args: BoostArgs) -> Outcome {
    if !args.print_env {
        return run(args.run, true);
    }
    let variables = launch::service_variables().map_err(Failure::unavailable)?;
    let lines =
        variables.iter().map(|(name, value)| format!("{name}={}\n", value.to_string_lossy()));
    args.run.output.write(&String::from_iter(lines)).map(|()| true)
}

pub fn run(args: Args, boosts: bool) -> Outcome {
    let command = if boosts { "boost" } else { "trace" };
    let unnamed =
        || Failure::bad_input(format!("name your program, as in `socmem {command} -- ./host`"));
    launch::check(args.words.first().ok_or_else(unnamed)?).map_err(Failure::bad_input)?;
    args.output.check()?;
    args.save.as_deref().map(|path| output::check("--save", path)).transpose()?;
    let needs_timeline = args.save.is_some() || args.output.format == report::Format::Html;
    let report_paths = Vec::from_iter(args.output.path().into_iter().chain(args.save.as_deref()));
    let (observed, status) =
        launch::run(&args.words, boosts, needs_timeline, !args.no_sampling, &report_paths)
            .map_err(Failure::bad_input)?;
    let Some(observed) = observed else { launch::end_as(status) };
    let saw_nothing = observed.calls.is_empty() && observed.mappings.is_empty();
    if saw_nothing && observed.notes.iter().any(|it| it == launch::BACKGROUND_NOTE) {
        log::error!("nothing was seen so far. {}", launch::BACKGROUND_NOTE);
    } else if saw_nothing {
        log::error!(
            "nothing was seen: {:?} mapped no device and made no OpenCL call, or it cleared LD_PRELOAD",
            args.words[0]
        );
    }
    // A script must not find an earlier run's file.
    if !saw_nothing || !report_paths.is_empty() {
        args.report(&observed);
    }
    launch::end_as(status)
}

impl Args {
    /// A file that cannot be written now changes nothing in the program's exit status.
    fn report(&self, observed: &Observed) {
        let findings = profile::findings::findings(observed);
        let reported = self.output.write_beside_program(&profile::report::render(
            observed,
            &findings,
            self.output.format,
        ));
        let saved = self
            .save
            .as_deref()
            .map(|path| output::write("--save", path, &formats::to_chrome(observed)));
        for failure in [Some(reported), saved].into_iter().flatten().filter_map(Result::err) {
            log::error!("{}", failure.message);
        }
    }
}
