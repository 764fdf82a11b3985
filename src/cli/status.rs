//! `socmem status`.

use super::Outcome;
use super::remote::{AnswerArgs, RemoteArgs};
use crate::daemon::protocol::StatusReply;
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten)]
    answer: AnswerArgs,
}

pub fn run(args: Args) -> Outcome {
    args.answer.write(&args.remote.connect()?.status()?, table)
}

fn table(status: &StatusReply) -> String {
    let activity = match status.running {
        None => "idle".to_owned(),
        Some(id) if status.total == 0 => match &status.waiting_for {
            Some(holder) => format!("run {id} is waiting for {}", report::printable(holder)),
            None => format!("starting run {id}"),
        },
        Some(id) => format!("running run {id}, {} of {} cases done", status.done, status.total),
    };
    let mut text = format!("socmem {}: {activity}\n", report::printable(&status.version));
    if status.queued > 0 {
        let ids: Vec<String> = status.queued_ids.iter().map(u64::to_string).collect();
        text += &format!("queued: {}\n", ids.join(", "));
    }
    text
}
