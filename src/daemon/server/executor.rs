//! Runs the queue's submissions, and does all of the daemon's writing while nothing is timed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Daemon;
use super::kept_run::KeptRun;
use super::queue::Submission;
use crate::bench::record::{Record, RunError, State};
use crate::bench::{findings, job};
use crate::daemon::store::{Journal, StoreError};
use crate::memory;

/// More than a full queue takes. A crash skips the ids that are left.
const IDS_AHEAD: u64 = 32;
/// A slow card may spend this on the journal, and then a twentieth of the run's time.
const JOURNAL_ALLOWANCE: Duration = Duration::from_millis(500);
const JOURNAL_SHARE: u32 = 20;

pub struct Executor<'a> {
    daemon: &'a Daemon,
}

impl<'a> Executor<'a> {
    /// Stores the run that a crash cut short, and reserves the first ids.
    pub fn start(daemon: &'a Daemon) -> Self {
        let executor = Self { daemon };
        for id in daemon.store.partial_ids().into_iter().filter(|&id| !daemon.store.has(id)) {
            match daemon.store.read_journal(id) {
                Some(record) => daemon.queue.retire(id, &executor.save(id, recovered(record))),
                None => log::warn!("warning: the journal of run {id} is damaged or too large"),
            }
        }
        executor.prune(daemon.store.next_id());
        if let Err(error) = executor.reserve_ids() {
            log::warn!("warning: runs will not be stored: {error}");
        }
        executor
    }

    pub fn run_until_closed(&self) {
        let Daemon { queue, store, .. } = self.daemon;
        loop {
            memory::release_free_heap();
            let Some(submission) = queue.next() else { break };
            if submission.stopped_as().is_some() {
                self.finish(&submission, None);
                continue;
            }
            let mut journal =
                PacedJournal::new(store.start_journal(submission.id, &submission.blank_record()));
            let record = self.measure(&submission, &mut journal);
            self.finish(&submission, Some((record, journal)));
        }
        // Hands back the unused ids. If that fails, they are only skipped.
        let _ = store.set_next_id(queue.free_ids().start);
    }

    fn measure(&self, submission: &Submission, journal: &mut PacedJournal) -> Record {
        log::info!("run {} starts", submission.id);
        let store = &self.daemon.store;
        let mut wait = |holder: Option<&str>| {
            if let Some(holder) = holder {
                log::info!("run {} is waiting for {holder}", submission.id);
            }
            submission.announce(|progress| progress.waiting_for = holder.map(str::to_owned));
        };
        let mut pause = |job::Progress { record, done, total }: job::Progress<'_>| {
            journal.append(record);
            for stopped in self.daemon.queue.stopped_while_waiting() {
                self.finish(&stopped, None);
            }
            let _ = self.reserve_ids();
            submission.announce(|progress| (progress.done, progress.total) = (done, total));
        };
        let config = self.daemon.config();
        let run = AssertUnwindSafe(|| {
            job::run(&submission.request, &config, &submission.stop, &mut wait, &mut pause)
        });
        catch_unwind(run).unwrap_or_else(|_| {
            let so_far =
                store.read_journal(submission.id).unwrap_or_else(|| submission.blank_record());
            let message = "socmem failed within; report this with the daemon's log".to_owned();
            Record { error: Some(RunError { message, bad_input: false }), ..recovered(so_far) }
        })
    }

    /// `measured` is `None` for a run that was stopped before it started.
    fn finish(&self, submission: &Submission, measured: Option<(Record, PacedJournal)>) {
        let (measured, journal) = measured.unzip();
        let mut record = measured
            .unwrap_or_else(|| Record { state: State::Cancelled, ..submission.blank_record() });
        record.id = Some(submission.id);
        if record.state == State::Cancelled {
            record.state = submission.stopped_as().unwrap_or(State::Cancelled);
        }
        // A disk that takes no mark takes no run either, which `save` reports.
        let _ = self.reserve_ids();
        let run = self.save(submission.id, record);
        if let Some(journal) = journal {
            if !run.stored {
                journal.close(&run.record);
            }
            self.prune(submission.id);
        }
        self.daemon.queue.retire(submission.id, &run);
        submission.announce(|progress| progress.ended = Some(run));
    }

    fn save(&self, id: u64, record: Record) -> Arc<KeptRun> {
        let store_error = self.daemon.store.save(id, &record).err().map(|error| error.to_string());
        match &store_error {
            None => log::info!("run {id} is {}", record.state),
            Some(error) => log::warn!("warning: run {id} was not stored: {error}"),
        }
        Arc::new(KeptRun { record, stored: store_error.is_none(), store_error })
    }

    fn prune(&self, last: u64) {
        let keep = self.daemon.config().daemon.keep_runs.get();
        if let Err(error) = self.daemon.store.prune(keep, last) {
            log::warn!("warning: old runs were not removed: {error}");
        }
    }

    /// The ids are given out even if the disk fails, since a result is worth more than its id.
    fn reserve_ids(&self) -> Result<(), StoreError> {
        let free = self.daemon.queue.free_ids();
        let limit = free.start + IDS_AHEAD;
        if limit == free.end {
            return Ok(());
        }
        let reserved = self.daemon.store.set_next_id(limit);
        self.daemon.queue.allow_ids_below(limit);
        reserved
    }
}

/// The record of a run that only its journal has kept.
fn recovered(mut record: Record) -> Record {
    if record.state == State::Running {
        record.state = State::Interrupted;
    }
    findings::refresh(&mut record);
    record
}

/// A journal that stops at its first failure, and skips pauses if the disk is slow.
struct PacedJournal<'a> {
    journal: Option<Journal<'a>>,
    has_failed: bool,
    started: Instant,
    spent: Duration,
}

impl<'a> PacedJournal<'a> {
    fn new(journal: Result<Journal<'a>, StoreError>) -> Self {
        Self {
            journal: journal.ok(),
            has_failed: false,
            started: Instant::now(),
            spent: Duration::ZERO,
        }
    }

    fn append(&mut self, record: &Record) {
        let Some(journal) = &mut self.journal else { return };
        if self.has_failed
            || self.spent > JOURNAL_ALLOWANCE + self.started.elapsed() / JOURNAL_SHARE
        {
            return;
        }
        let began = Instant::now();
        self.has_failed = journal.append(record).is_err();
        self.spent += began.elapsed();
    }

    fn close(self, record: &Record) {
        if let Some(Err(error)) = self.journal.map(|journal| journal.close(record)) {
            log::warn!("warning: after a restart that run will show as interrupted: {error}");
        }
    }
}
