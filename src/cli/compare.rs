//! `socmem compare`.

use std::path::Path;

use super::output::OutputArgs;
use super::remote::RemoteArgs;
use super::{Failure, Outcome};
use crate::bench::compare::Comparison;

#[derive(clap::Args)]
pub struct Args {
    /// The run before: an id, a label, `latest`, `previous`, or a file from --format json
    #[arg(value_name = "A")]
    before: String,
    /// The run after
    #[arg(value_name = "B")]
    after: String,
    /// Exit 1 if a case is shown to be under this share of A's speed, or B has lost one
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_below: Option<f64>,
    /// Exit 1 also if the runs cannot tell for some case; implies --fail-below 80
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Outcome {
    args.output.check()?;
    let (before, after) = (args.remote.record(&args.before)?, args.remote.record(&args.after)?);
    let is_gate = args.fail_below.is_some() || args.strict;
    let are_two_names = args.before != args.after
        && [&args.before, &args.after].iter().all(|name| !Path::new(name).exists());
    if let Some(id) = before.id.filter(|_| is_gate && are_two_names && before.id == after.id) {
        return Err(Failure::bad_input(format!(
            "{:?} and {:?} both mean run {id}; a label means the newest run that has it, so give \
             the baseline one of its own",
            args.before, args.after
        )));
    }
    let comparison = Comparison::of(&before, &after, args.fail_below, args.strict)
        .map_err(Failure::bad_input)?;
    args.output.write(&comparison.render(args.output.format))?;
    Ok(comparison.passed)
}

/// `0.8` could mean 80%, and as a percentage it would let every run pass.
fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    percent
        .filter(|percent| percent.is_finite() && *percent >= 1.0)
        .ok_or("give a percentage of A's rate from 1 up, like 80")
}
