//! The runs that are not on disk: running, waiting, or ended with nowhere to go.
//!
//! Nothing here writes to the disk, so no client waits for that.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use super::kept_run::KeptRun;
use super::lock;
use crate::bench::plan::Request;
use crate::bench::record::{FORMAT, Record, State};
use crate::daemon::protocol::{Refusal, StatusReply};
use crate::units;

/// Beside the one that is running.
const MOST_QUEUED: usize = 16;
/// Runs that the disk would not take stay in memory, for clients that did not follow them.
const MOST_UNSTORED: usize = 4;

pub struct Submission {
    pub id: u64,
    pub request: Request,
    pub stop: AtomicBool,
    stopped_as: OnceLock<State>,
    submitted: SystemTime,
    progress: Mutex<Progress>,
    progressed: Condvar,
}

#[derive(Clone, Default)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    pub waiting_for: Option<String>,
    pub ended: Option<Arc<KeptRun>>,
}

impl Submission {
    /// The record of a run that has not started.
    pub fn blank_record(&self) -> Record {
        Record {
            format: FORMAT,
            id: Some(self.id),
            label: self.request.label.clone(),
            request: Some(self.request.selection.clone()),
            started: units::timestamp(self.submitted),
            state: State::Running,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            ..Record::default()
        }
    }

    /// `Cancelled` by a client or `Interrupted` by a signal, whichever came first.
    pub fn stopped_as(&self) -> Option<State> {
        self.stopped_as.get().copied()
    }

    fn stop_as(&self, state: State) {
        self.stopped_as.get_or_init(|| state);
        self.stop.store(true, SeqCst);
    }

    pub fn announce(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut lock(&self.progress));
        self.progressed.notify_all();
    }

    /// Waits for news.
    pub fn progress_after(&self, seen: &Progress) -> Progress {
        let same = |now: &mut Progress| {
            (now.done, now.total, &now.waiting_for) == (seen.done, seen.total, &seen.waiting_for)
                && now.ended.is_none()
        };
        let news = self.progressed.wait_while(lock(&self.progress), same);
        news.unwrap_or_else(PoisonError::into_inner).clone()
    }
}

pub struct Queue {
    state: Mutex<QueueState>,
    changed: Condvar,
}

#[derive(Default)]
struct QueueState {
    /// The first is the one that is running.
    submissions: VecDeque<Arc<Submission>>,
    unstored: VecDeque<(u64, Arc<KeptRun>)>,
    next_id: u64,
    /// Ids from here on are not yet reserved on disk.
    id_limit: u64,
    closed: bool,
}

impl QueueState {
    fn waiting(&self) -> impl Iterator<Item = &Arc<Submission>> {
        self.submissions.iter().skip(1).filter(|submission| submission.stopped_as().is_none())
    }
}

impl Queue {
    pub fn new(next_id: u64) -> Self {
        Self {
            state: Mutex::new(QueueState { next_id, ..QueueState::default() }),
            changed: Condvar::new(),
        }
    }

    pub fn status(&self) -> StatusReply {
        let state = lock(&self.state);
        let running = state.submissions.front();
        let Progress { done, total, waiting_for, .. } =
            running.map(|submission| lock(&submission.progress).clone()).unwrap_or_default();
        let queued_ids: Vec<u64> = state.waiting().map(|submission| submission.id).collect();
        StatusReply {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            running: running.map(|submission| submission.id),
            done,
            total,
            queued: queued_ids.len(),
            queued_ids,
            waiting_for,
        }
    }

    /// Skips each id that `is_taken`, which then costs none of those reserved.
    pub fn submit(
        &self,
        request: Request,
        is_taken: impl Fn(u64) -> bool,
    ) -> Result<Arc<Submission>, Refusal> {
        let mut state = lock(&self.state);
        if state.closed {
            return Err(Refusal::busy("the daemon is stopping; try again once it is back"));
        }
        if state.waiting().count() >= MOST_QUEUED {
            let fix = "try again later, or cancel one";
            return Err(Refusal::busy(format!("{MOST_QUEUED} runs are queued, the limit; {fix}")));
        }
        if state.next_id >= state.id_limit {
            return Err(Refusal::busy(
                "no id is free until the running run pauses; try again later",
            ));
        }
        while is_taken(state.next_id) {
            state.next_id += 1;
            state.id_limit += 1;
        }
        let submission = Arc::new(Submission {
            id: state.next_id,
            request,
            stop: AtomicBool::new(false),
            stopped_as: OnceLock::new(),
            submitted: SystemTime::now(),
            progress: Mutex::default(),
            progressed: Condvar::new(),
        });
        state.next_id += 1;
        state.submissions.push_back(submission.clone());
        self.changed.notify_one();
        Ok(submission)
    }

    /// Whether there was such a run to stop.
    pub fn cancel(&self, id: u64) -> bool {
        self.submission(id).inspect(|submission| submission.stop_as(State::Cancelled)).is_some()
    }

    /// Stops every run, and takes no more.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        state.submissions.iter().for_each(|submission| submission.stop_as(State::Interrupted));
        self.changed.notify_one();
    }

    /// Waits for a run to do. `None` once the queue is closed and empty.
    pub fn next(&self) -> Option<Arc<Submission>> {
        let idle = |state: &mut QueueState| state.submissions.is_empty() && !state.closed;
        let state = self.changed.wait_while(lock(&self.state), idle);
        state.unwrap_or_else(PoisonError::into_inner).submissions.front().cloned()
    }

    pub fn stopped_while_waiting(&self) -> Vec<Arc<Submission>> {
        let state = lock(&self.state);
        state
            .submissions
            .iter()
            .skip(1)
            .filter(|submission| submission.stopped_as().is_some())
            .cloned()
            .collect()
    }

    /// Call it once the run is on disk, or has failed to get there.
    pub fn retire(&self, id: u64, run: &Arc<KeptRun>) {
        let mut state = lock(&self.state);
        state.submissions.retain(|submission| submission.id != id);
        if run.store_error.is_some() {
            state.unstored.push_front((id, run.clone()));
            state.unstored.truncate(MOST_UNSTORED);
        }
    }

    pub fn submission(&self, id: u64) -> Option<Arc<Submission>> {
        lock(&self.state).submissions.iter().find(|submission| submission.id == id).cloned()
    }

    /// The newest run that has neither ended nor been stopped, with `label` if one is given.
    pub fn newest_active(&self, label: Option<&str>) -> Option<u64> {
        let state = lock(&self.state);
        let mut active = state.submissions.iter().filter(|it| it.stopped_as().is_none());
        active.rfind(|it| label.is_none() || it.request.label.as_deref() == label).map(|it| it.id)
    }

    pub fn unstored(&self, id: u64) -> Option<Arc<KeptRun>> {
        lock(&self.state).unstored.iter().find(|run| run.0 == id).map(|run| run.1.clone())
    }

    /// The ids of all runs held here.
    pub fn ids(&self) -> Vec<u64> {
        let state = lock(&self.state);
        state
            .submissions
            .iter()
            .map(|submission| submission.id)
            .chain(state.unstored.iter().map(|run| run.0))
            .collect()
    }

    /// The ids that are reserved and not yet given out.
    pub fn free_ids(&self) -> std::ops::Range<u64> {
        let state = lock(&self.state);
        state.next_id..state.id_limit
    }

    pub fn allow_ids_below(&self, limit: u64) {
        lock(&self.state).id_limit = limit;
    }
}
