//! The command line: one file a command.
//!
//! Reports go to stdout; progress, logs and errors go to stderr.

mod analyze;
mod bench;
mod build_aocx;
mod cancel;
mod check_config;
mod compare;
mod doctor;
mod fail_on;
mod fix_driver;
#[cfg(test)]
mod generated;
mod history;
mod manual;
mod memory_paths;
mod output;
mod pin;
mod progress;
mod relay;
mod remote;
mod request;
mod run;
mod serve;
mod show;
mod signals;
mod status;
mod trace;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};
use fail_on::FailOnArgs;
use output::OutputArgs;

use crate::bench::record::Record;
use crate::bench::worker;
use crate::report;
use crate::report::printable;
use crate::system::vendor;

#[derive(Parser)]
#[command(version, about, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Measure shared memory, race memcpy against zero-copy, and name what is slow
    Bench(bench::Args),
    /// Run your own program unchanged, and report on stderr where its time went
    Trace(trace::Args),
    /// Run your own program unchanged, with faster copies and no SIGBUS from unaligned accesses
    Boost(trace::BoostArgs),
    /// Check the set-up of this machine or of a saved tree; measures nothing
    Doctor(doctor::Args),
    /// Give the findings of a record, or of your own event trace
    Analyze(analyze::Args),
    /// Rebuild Altera's Cyclone V driver so that it maps buffers write-combined
    FixDriver(fix_driver::Args),
    /// Compile socmem's kernels into FPGA images, on a PC with Altera's compiler
    BuildAocx(build_aocx::Args),
    /// Compare two runs, by id, label or file
    Compare(compare::Args),
    /// Print a stored run in any format
    Show(show::Args),
    /// Run the daemon, in the foreground
    Serve(serve::Args),
    /// Have the daemon measure, and print its report
    Run(run::Args),
    /// Ask the daemon what it is doing
    Status(status::Args),
    /// List the daemon's stored runs
    History(history::Args),
    /// Stop a running or queued run
    Cancel(cancel::Args),
    /// Keep a stored run, such as a baseline, however old it gets
    Pin(pin::Args),
    /// Let a pinned run be removed again when it is old
    Unpin(pin::Args),
    /// Validate a configuration, and print it as it takes effect
    CheckConfig(check_config::Args),
    /// Print a page of the manual
    Manual(manual::Args),
    /// For the service's start: prints Altera's runtime, board package and driver, or fails
    #[command(hide = true)]
    FindRuntime,
    #[command(hide = true)]
    Relay(relay::Args),
    #[command(hide = true)]
    Worker(worker::WorkerArgs),
}

/// `Ok(false)` is exit status 1 for a command whose report has already said why.
type Outcome = Result<bool, Failure>;

/// One line for stderr, and the exit status that goes with it.
struct Failure {
    message: String,
    status: u8,
}

impl Failure {
    /// The job could not be done.
    fn unavailable(cause: impl Display) -> Self {
        Self { message: cause.to_string(), status: 1 }
    }

    /// The arguments, the configuration or an input file are at fault.
    fn bad_input(cause: impl Display) -> Self {
        Self { message: cause.to_string(), status: 2 }
    }
}

/// Prints the report of a run that this command asked for, and gives its exit status.
fn conclude(record: &Record, output: &OutputArgs, fail_on: &FailOnArgs) -> Outcome {
    if record.error.is_none() || !record.results.is_empty() {
        output.write_record(record)?;
    }
    match &record.error {
        Some(error) if error.bad_input => Err(Failure::bad_input(&error.message)),
        Some(error) => Err(Failure::unavailable(&error.message)),
        None => fail_on.check(record).map(|()| record.succeeded()),
    }
}

pub fn main() -> ExitCode {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("info"))
        .format(|out, entry| writeln!(out, "socmem: {}", printable(&entry.args().to_string())))
        .init();
    match parse().and_then(dispatch) {
        Ok(succeeded) => ExitCode::from(u8::from(!succeeded)),
        Err(Failure { message, status }) => {
            // With nowhere to say it, the status must do.
            let _ = writeln!(std::io::stderr(), "socmem: {}", printable(&message));
            ExitCode::from(status)
        }
    }
}

fn parse() -> Result<Command, Failure> {
    const SHOWS_HELP: ErrorKind = ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    match Cli::try_parse() {
        Ok(cli) => Ok(cli.command),
        Err(error) if error.use_stderr() && error.kind() != SHOWS_HELP => {
            // The cause and any suggestion come before the usage and the pointer to --help.
            let text = error.to_string();
            let is_cause = |it: &&str| !it.starts_with("Usage:") && !it.starts_with("For more");
            let parts = text.split("\n\n").take_while(is_cause);
            let parts = parts.map(|part| Vec::from_iter(part.split_whitespace()).join(" "));
            let line = Vec::from_iter(parts).join("; ");
            Err(Failure::bad_input(report::printable(line.trim_start_matches("error: "))))
        }
        Err(error) => error.exit(),
    }
}

fn dispatch(command: Command) -> Outcome {
    signals::keep_exit_statuses().map_err(Failure::unavailable)?;
    match command {
        Command::Bench(args) => bench::run(args),
        Command::Trace(args) => trace::run(args, false),
        Command::Boost(args) => trace::boost(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Analyze(args) => analyze::run(args),
        Command::FixDriver(args) => fix_driver::run(args),
        Command::BuildAocx(args) => build_aocx::run(args),
        Command::Manual(args) => manual::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Show(args) => show::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Run(args) => run::run(args),
        Command::Status(args) => status::run(args),
        Command::History(args) => history::run(args),
        Command::Cancel(args) => cancel::run(args),
        Command::Pin(args) => pin::pin(args),
        Command::Unpin(args) => pin::unpin(args),
        Command::CheckConfig(args) => check_config::run(args),
        Command::FindRuntime => Ok(print_runtime()),
        Command::Relay(args) => relay::run(args),
        Command::Worker(args) => worker::serve(&args).map(|()| true).map_err(Failure::unavailable),
    }
}

/// One a line, and an empty line for what is unknown.
fn print_runtime() -> bool {
    let Some(setup) = vendor::found_setup() else { return false };
    for path in [Some(setup.runtime), setup.board_package, setup.driver] {
        println!("{}", path.unwrap_or_default().display());
    }
    true
}
