//! `socmem relay`: what `--host` runs on the board.

use std::path::PathBuf;

use super::Outcome;
use crate::daemon::client;

#[derive(clap::Args)]
pub struct Args {
    /// The daemon's socket
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    client::relay(args.socket.as_deref())?;
    Ok(true)
}
