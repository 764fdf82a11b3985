//! `socmem analyze`: findings from a record, or from a user's own events.

use std::fmt::Display;
use std::fs::File;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use super::output::OutputArgs;
use super::{Failure, Outcome};
use crate::bench::{findings, stored};
use crate::profile;
use crate::profile::formats::{self, Hints, Mark, Source, TraceError, Unit};
use crate::report::{self, Format, Severity};
use crate::system::{Profile, profile_names};

#[derive(clap::Args)]
pub struct Args {
    /// A record; a trace by socmem, XRT or the Intercept Layer; a profile.mon; a CSV or a pasted
    /// table; - for stdin
    file: PathBuf,
    /// The unit of a table's times, where its headings give none
    #[arg(long, value_enum, ignore_case = true)]
    unit: Option<Unit>,
    /// The mark that sets off a table's decimals, where its numbers leave that open
    #[arg(long, value_enum, value_name = "MARK")]
    decimal_mark: Option<Mark>,
    /// The board that a trace came from, so that the advice fits it
    #[arg(long, value_name = "PROFILE", value_parser = PossibleValuesParser::new(profile_names()))]
    board: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Outcome {
    args.output.check()?;
    let source = args.open().map_err(|cause| args.refusal(cause))?;
    if formats::is_record(&source) {
        analyze_record(&args, source)
    } else {
        analyze_trace(&args, source)
    }
}

impl Args {
    fn open(&self) -> Result<Source<'static>, TraceError> {
        if self.file.as_os_str() == "-" {
            return Source::new(std::io::stdin());
        }
        Source::of_file(File::open(&self.file)?)
    }

    fn refusal(&self, cause: impl Display) -> Failure {
        Failure::bad_input(format!("cannot analyze {:?}: {cause}", self.file))
    }
}

fn analyze_record(args: &Args, source: Source) -> Outcome {
    if args.board.is_some() {
        return Err(args.refusal("a record names its own machine; --board is for traces"));
    }
    let bytes = source.into_bytes(stored::LARGEST_RECORD).map_err(|cause| args.refusal(cause))?;
    let mut record = stored::parse_record(&bytes).map_err(|cause| args.refusal(cause))?;
    findings::refresh(&mut record);
    match args.output.format {
        // A record's own CSV is its results, and has no findings.
        Format::Csv => {
            args.output.write(&report::render_findings(&record.findings, Format::Csv))?
        }
        _ => args.output.write_record(&record)?,
    }
    Ok(record.findings.iter().all(|finding| finding.severity != Severity::Error))
}

fn analyze_trace(args: &Args, source: Source) -> Outcome {
    let hints = Hints { unit: args.unit, decimal_mark: args.decimal_mark };
    let mut observed = formats::read(source, hints).map_err(|cause| args.refusal(cause))?;
    if let Some(profile) = args.board.as_deref().and_then(Profile::named) {
        observed.machine.soc = Some(profile.chip().id.clone());
        observed.machine.board = Some(profile.name.clone());
        observed.machine.memory_bytes_per_s = Some(profile.peak_bytes_per_s());
    }
    let findings = profile::findings::findings(&observed);
    args.output.write(&profile::report::render(&observed, &findings, args.output.format))?;
    Ok(true)
}
