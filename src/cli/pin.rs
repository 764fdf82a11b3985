//! `socmem pin` and `socmem unpin`.

use super::Outcome;
use super::remote::RemoteArgs;
use crate::daemon::protocol::RunName;

#[derive(clap::Args)]
pub struct Args {
    /// The run: an id, a label, `latest` or `previous`
    run: RunName,
    #[command(flatten)]
    remote: RemoteArgs,
}

pub fn pin(Args { run, remote }: Args) -> Outcome {
    let id = remote.connect()?.pin(run)?;
    log::info!("run {id} is pinned, and is kept until you unpin it");
    Ok(true)
}

pub fn unpin(Args { run, remote }: Args) -> Outcome {
    let id = remote.connect()?.unpin(run)?;
    log::info!("run {id} is not pinned now, so newer runs can push it out");
    Ok(true)
}
