//! `socmem serve`.

use std::path::PathBuf;

use super::{Failure, Outcome};
use crate::daemon::protocol;
use crate::daemon::server::{self, Options};
use crate::system;

#[derive(clap::Args)]
pub struct Args {
    /// The configuration, read again on SIGHUP [default: /etc/socmem/socmem.toml, if it is there]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where to listen [default: /run/socmem/socmem.sock for root, else in $XDG_RUNTIME_DIR]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Where to keep runs [default: /var/lib/socmem for root, else ~/.local/state/socmem]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// For tests: how long a client may be idle
    #[arg(long, hide = true, default_value = "30s", value_parser = crate::units::parse_duration)]
    patience: std::time::Duration,
}

pub fn run(Args { config, socket, state_dir, patience }: Args) -> Outcome {
    let is_root = nix::unistd::geteuid().is_root();
    let socket = socket.unwrap_or_else(if is_root {
        protocol::system_socket
    } else {
        protocol::user_socket
    });
    let state_dir = state_dir
        .or_else(|| usual_state_dir(is_root))
        .ok_or_else(|| Failure::bad_input("HOME is not set; give --state-dir"))?;
    match server::serve(Options { config, socket, state_dir, patience }) {
        Ok(()) => Ok(true),
        Err(error) if error.is_bad_config() => Err(Failure::bad_input(error)),
        Err(error) => Err(Failure::unavailable(error)),
    }
}

fn usual_state_dir(is_root: bool) -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    variable("STATE_DIRECTORY")
        .or_else(|| is_root.then(|| system::root().join("var/lib/socmem")))
        .or_else(|| Some(variable("XDG_STATE_HOME")?.join("socmem")))
        .or_else(|| Some(variable("HOME")?.join(".local/state/socmem")))
}
