//! `socmem history`.

use super::Outcome;
use super::remote::{AnswerArgs, RemoteArgs};
use crate::daemon::protocol::{ListReply, RunName};
use crate::daemon::store::Summary;
use crate::{report, units};

#[derive(clap::Args)]
pub struct Args {
    /// List only the newest COUNT runs
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
    /// List only runs older than this one: an id, a label, `latest` or `previous`
    #[arg(long, value_name = "RUN")]
    before: Option<RunName>,
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten)]
    answer: AnswerArgs,
}

pub fn run(args: Args) -> Outcome {
    let mut client = args.remote.connect()?;
    let before = match args.before {
        None => None,
        Some(RunName::Id(id)) => Some(id),
        Some(run) => client.get(run)?.run.id,
    };
    args.answer.write(&client.list(args.limit, before)?, table)
}

fn table(ListReply { runs }: &ListReply) -> String {
    if runs.is_empty() {
        return "no runs\n".to_owned();
    }
    let headings = ["id", "started", "state", "ok", "failed", "time", "pinned", "label", "suites"];
    // The columns of pins and labels are there only if a run has one.
    let has_pins = runs.iter().any(|run| run.pinned);
    let widths = runs.iter().filter_map(|run| Some(run.label.as_ref()?.chars().count()));
    let label_width = widths.max().map(|widest| widest.max("label".len()));
    let line = |[id, started, state, ok, failed, time, pinned, label, suites]: [String; 9]| {
        let mut line = format!("{id:>4} {started:20} {state:11} {ok:>4} {failed:>6} {time:>7} ");
        if has_pins {
            line += &format!("{pinned:6} ");
        }
        if let Some(width) = label_width {
            line += &format!("{label}{} ", " ".repeat(width - label.chars().count()));
        }
        report::printable((line + &suites).trim_end()) + "\n"
    };
    std::iter::once(headings.map(str::to_owned)).chain(runs.iter().map(cells)).map(line).collect()
}

fn cells(run: &Summary) -> [String; 9] {
    [
        run.id.to_string(),
        run.started.clone(),
        if run.queued { "queued".to_owned() } else { run.state.to_string() },
        run.ok.to_string(),
        run.failed.to_string(),
        units::nanoseconds(run.elapsed_ns as f64),
        if run.pinned { "yes" } else { "" }.to_owned(),
        run.label.clone().unwrap_or_default(),
        run.error.as_ref().map_or_else(|| run.suites.join(","), |error| format!("error: {error}")),
    ]
}
