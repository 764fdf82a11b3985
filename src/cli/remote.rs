//! The flags that name a daemon, and what several commands ask of it.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::output::OutputArgs;
use super::{Failure, Outcome};
use crate::bench::record::Record;
use crate::bench::stored;
use crate::daemon::client::{Client, ClientError};
use crate::daemon::protocol::{GetReply, Refusal, RunName};
use crate::report;
use crate::report::{Finding, Format};

#[derive(clap::Args)]
pub struct RemoteArgs {
    /// The daemon's socket [default: your own daemon's, then /run/socmem/socmem.sock]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Reach the daemon on another machine, through your own ssh
    #[arg(long, value_name = "SSH_DESTINATION")]
    host: Option<String>,
}

impl RemoteArgs {
    pub fn is_given(&self) -> bool {
        self.socket.is_some() || self.host.is_some()
    }

    pub fn connect(&self) -> Result<Client, ClientError> {
        Client::connect(self.host.as_deref(), self.socket.as_deref())
    }

    /// An id or `latest` is the daemon's run. Any other text is a file on this machine if there is
    /// one, and otherwise `previous` or a label.
    pub fn record(&self, text: &str) -> Result<Record, Failure> {
        let path = Path::new(text);
        let from_file = || stored::read_record(path).map_err(Failure::bad_input);
        let from_daemon = |run| Ok(warn_if_not_stored(self.connect()?.get(run)?));
        match text.parse() {
            Err(_) => from_file(),
            Ok(run @ (RunName::Id(_) | RunName::Latest)) => from_daemon(run),
            Ok(_) if path.exists() && !path.is_dir() => from_file(),
            Ok(RunName::Previous) => from_daemon(RunName::Previous),
            // It may as well be a file's name, mistyped, so both causes are given.
            Ok(label) => from_daemon(label).or_else(|as_label: Failure| {
                from_file().map_err(|as_file| Failure {
                    message: format!("{}; taken as a label: {}", as_file.message, as_label.message),
                    status: if self.is_given() { as_label.status } else { as_file.status },
                })
            }),
        }
    }

    pub fn doctor(&self) -> Result<Vec<Finding>, Failure> {
        Ok(self.connect()?.doctor()?)
    }
}

/// `--format` and `--output` for an answer that is not a record.
#[derive(clap::Args)]
#[command(mut_arg("format", |format| format.help("table or json").hide_possible_values(true)))]
pub struct AnswerArgs {
    #[command(flatten)]
    output: OutputArgs,
}

impl AnswerArgs {
    pub fn write<T: Serialize>(&self, answer: &T, table: fn(&T) -> String) -> Outcome {
        let text = match self.output.format {
            Format::Table => table(answer),
            Format::Json => serde_json::to_string(answer).map_err(Failure::unavailable)? + "\n",
            _ => return Err(Failure::bad_input("this command's --format is table or json")),
        };
        self.output.write(&text).map(|()| true)
    }
}

pub fn warn_if_not_stored(reply: GetReply<Record>) -> Record {
    if let Some(cause) = reply.store_error {
        log::warn!("warning: this run was not stored: {}", report::printable(&cause));
    }
    reply.run
}

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        let message = report::printable(&error.to_string());
        match error {
            ClientError::Refused(Refusal::NoSuchRun { .. } | Refusal::BadRequest { .. })
            | ClientError::Record(_) => Self::bad_input(message),
            _ => Self::unavailable(message),
        }
    }
}
