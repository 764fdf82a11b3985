//! `socmem cancel`.

use super::Outcome;
use super::remote::RemoteArgs;
use crate::daemon::protocol::RunName;

#[derive(clap::Args)]
pub struct Args {
    /// The run: its id, as `socmem status` lists it, its label, or `latest`
    run: RunName,
    #[command(flatten)]
    remote: RemoteArgs,
}

pub fn run(Args { run, remote }: Args) -> Outcome {
    let id = remote.connect()?.cancel(run)?;
    log::info!("run {id} is stopping; its results so far are kept");
    Ok(true)
}
