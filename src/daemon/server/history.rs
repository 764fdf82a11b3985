//! Finding a run, whether it is queued, running, stored or only in memory.
//!
//! A run reaches the disk before it leaves the queue, so the queue is asked first.

use std::sync::Arc;

use super::Daemon;
use super::kept_run::KeptRun;
use super::queue::Submission;
use crate::bench::record::{Record, State};
use crate::daemon::protocol::{Refusal, RunName};
use crate::daemon::store::Summary;

/// A run and its id.
pub type Found = (u64, Arc<KeptRun>);

pub fn find(daemon: &Daemon, name: &RunName) -> Result<Found, Refusal> {
    let found = match name {
        RunName::Id(id) => return Ok((*id, get(daemon, *id)?)),
        RunName::Latest => newest(daemon, &all_ids(daemon))
            .ok_or_else(|| "there is no run yet; start one with `socmem run`".to_owned()),
        RunName::Previous => measured(daemon, &all_ids(daemon)).nth(1).ok_or_else(|| {
            "there is no previous run, since the daemon has fewer than two that have ended"
                .to_owned()
        }),
        RunName::Label(label) => [daemon.store.pinned_ids(), all_ids(daemon)]
            .into_iter()
            .find_map(|ids| newest(daemon, &with_label(daemon, ids, label)))
            .ok_or_else(|| format!("no run has the label {label:?}; {}", what_is_kept(daemon))),
    };
    found.map_err(Refusal::no_such_run)
}

/// Whether or not an older one is pinned. `None` for any other kind of name.
pub fn newest_with_label(daemon: &Daemon, name: &RunName) -> Option<u64> {
    let RunName::Label(label) = name else { return None };
    Some(newest(daemon, &with_label(daemon, all_ids(daemon), label))?.0)
}

fn get(daemon: &Daemon, id: u64) -> Result<Arc<KeptRun>, Refusal> {
    let submission = daemon.queue.submission(id);
    submission.map_or_else(|| ended(daemon, id), |submission| Ok(so_far(daemon, &submission)))
}

/// Newest first. A damaged file is left out.
pub fn list(daemon: &Daemon, limit: Option<usize>, before: Option<u64>) -> Vec<Summary> {
    let queued = daemon.queue.status().queued_ids;
    let summary = |id| Some(Summary { queued: queued.contains(&id), ..summary(daemon, id)? });
    let ids = all_ids(daemon).into_iter().filter(|&id| before.is_none_or(|before| id < before));
    ids.filter_map(summary).take(limit.unwrap_or(usize::MAX)).collect()
}

pub fn with_label(daemon: &Daemon, mut ids: Vec<u64>, label: &str) -> Vec<u64> {
    ids.retain(|&id| summary(daemon, id).is_some_and(|run| run.label.as_deref() == Some(label)));
    ids
}

/// The first of `ids` that has ended and can be read or, failing that, the running one.
/// A user's copy, and a run that left the queue without taking any time, come after the others.
fn newest(daemon: &Daemon, ids: &[u64]) -> Option<Found> {
    measured(daemon, ids)
        .next()
        .or_else(|| ids.iter().find_map(|&id| Some((id, ended(daemon, id).ok()?))))
        .or_else(|| ids.iter().rev().find_map(|&id| Some((id, get(daemon, id).ok()?))))
}

/// The runs among `ids` that this daemon started, and that have ended.
fn measured(daemon: &Daemon, ids: &[u64]) -> impl Iterator<Item = Found> {
    let all_ended = ids.iter().filter_map(|&id| Some((id, ended(daemon, id).ok()?)));
    all_ended.filter(|(id, run)| run.record.elapsed_ns > 0 && !daemon.store.is_copy(*id))
}

fn summary(daemon: &Daemon, id: u64) -> Option<Summary> {
    let held = daemon.queue.submission(id).map(|submission| so_far(daemon, &submission));
    match held.or_else(|| daemon.queue.unstored(id)) {
        Some(run) => Some(Summary::of(id, &run.record)),
        None => daemon.store.summary(id),
    }
}

fn what_is_kept(daemon: &Daemon) -> String {
    format!(
        "the daemon keeps only pinned runs and the newest {} (keep_runs), \
         which `socmem history` lists",
        daemon.config().daemon.keep_runs
    )
}

fn all_ids(daemon: &Daemon) -> Vec<u64> {
    let mut ids = daemon.queue.ids();
    ids.extend(daemon.store.ids());
    ids.sort_unstable();
    ids.reverse();
    ids.dedup();
    ids
}

fn so_far(daemon: &Daemon, submission: &Submission) -> Arc<KeptRun> {
    let record = match daemon.store.read_journal(submission.id) {
        Some(record) => record,
        // Either it has not started, or it ended just now and its journal is gone.
        None => match ended(daemon, submission.id) {
            Ok(run) => return run,
            Err(_) => Record {
                state: submission.stopped_as().unwrap_or(State::Running),
                ..submission.blank_record()
            },
        },
    };
    Arc::new(KeptRun { record, stored: false, store_error: None })
}

fn ended(daemon: &Daemon, id: u64) -> Result<Arc<KeptRun>, Refusal> {
    if let Some(run) = daemon.queue.unstored(id) {
        return Ok(run);
    }
    if !daemon.store.has(id) {
        let was_given_out = (1..daemon.queue.free_ids().start).contains(&id);
        return Err(Refusal::no_such_run(match was_given_out {
            true => format!("there is no run {id} any more; {}", what_is_kept(daemon)),
            false => format!("there is no run {id}; `socmem history` lists those kept"),
        }));
    }
    let record = daemon.store.load(id).map_err(Refusal::no_such_run)?;
    Ok(Arc::new(KeptRun { record, stored: true, store_error: None }))
}
