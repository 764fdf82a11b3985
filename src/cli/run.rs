//! `socmem run`.

use super::Outcome;
use super::fail_on::FailOnArgs;
use super::output::OutputArgs;
use super::progress::Progress;
use super::remote::{RemoteArgs, warn_if_not_stored};
use super::request::RequestArgs;
use crate::daemon::protocol::RunName;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: RequestArgs,
    /// Measure exactly the cases of this earlier run: an id, a label, `latest` or `previous`
    #[arg(long, value_name = "RUN")]
    like: Option<RunName>,
    #[command(flatten)]
    fail_on: FailOnArgs,
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Outcome {
    args.output.check()?;
    let mut client = args.remote.connect()?;
    let id = client.start(args.request.into(), args.like)?;
    log::info!("run {id} goes on if you leave; to stop it: socmem cancel {id}");
    let ended = {
        let progress = Progress::start();
        client.follow(|step| {
            progress.show_wait(step.waiting_for.as_deref());
            progress.show(step.done, step.total);
        })?
    };
    super::conclude(&warn_if_not_stored(ended), &args.output, &args.fail_on)
}
