//! One run at a time on a machine, since two would share its memory bus and its cores.
//!
//! Runs queue by read locks on bytes of the root directory: the one file that every user, every old
//! image and every sandboxed service can open, and that nobody can remove. A directory takes no
//! write lock, so none of these can be refused. They only tell others, through /proc/locks, who is
//! measuring and who came when, and each run decides for itself whom to wait for.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{process, thread};

use nix::libc::{F_RDLCK, F_UNLCK};
use nix::time::ClockId;
use nix::unistd::geteuid;

use crate::bench::plan::LONGEST_RUN;
use crate::memory::region::set_lock;
use crate::system::{self, Process, Span};

const RETRY: Duration = Duration::from_millis(200);
/// How long other users can hold a run up, in all. A default run on fast memory takes less.
const COURTESY: Duration = Duration::from_secs(15);
/// The worker of a run that was stopped goes on to the end of its batch.
const SETTLING: Duration = Duration::from_secs(2);
/// Locked while a run measures. An exclusive `flock` on the directory covers it too.
const MEASURING: Span = Span { start: 0, end: 1 };

#[derive(Debug, thiserror::Error)]
#[error("{0} has kept this machine busy for an hour; end it, or try again later")]
pub struct StillBusy(String);

/// A place in the queue, until it is dropped or this process closes another descriptor of `/`.
pub struct Turn {
    root: File,
    /// The byte whose offset is the time of arrival.
    ticket: Span,
    /// The runs that were measuring when this one went ahead.
    passed: Vec<OtherRun>,
}

struct OtherRun {
    process: Process,
    is_measuring: bool,
    /// It is root's or this user's, and so may hold this run up.
    is_trusted: bool,
}

/// Tells `waiting_for` whom it waits for, and `None` when that is over. Gives `None` on a file
/// system without locks, where a run goes ahead.
pub fn wait_for_turn(
    root: &Path,
    stop: &AtomicBool,
    waiting_for: &mut dyn FnMut(Option<&str>),
) -> Result<Option<Turn>, StillBusy> {
    let Some(mut turn) = Turn::join(root) else { return Ok(None) };
    let (start, mut courtesy_spent) = (Instant::now(), Duration::ZERO);
    let (mut stopped_since, mut told) = (BTreeMap::new(), None);
    // Claiming comes before looking, so two runs that start together cannot both miss each other.
    let mut has_claimed = turn.claim(true);
    loop {
        let (looked, ahead) = (Instant::now(), turn.ahead());
        let stopped = ahead.iter().filter(|it| it.process.is_stopped).map(|it| it.process.pid);
        stopped_since =
            stopped.map(|pid| (pid, *stopped_since.get(&pid).unwrap_or(&looked))).collect();
        let holds_up = |other: &&OtherRun| {
            (other.is_trusted || courtesy_spent < COURTESY)
                && stopped_since.get(&other.process.pid).is_none_or(|at| at.elapsed() < SETTLING)
        };
        let first = ahead.iter().filter(holds_up).max_by_key(|it| (it.is_trusted, it.is_measuring));
        let name = first.map(|other| other.process.name.clone());
        if name != told {
            waiting_for(name.as_deref());
            told = name;
        }
        let Some(first) = first else {
            if has_claimed {
                turn.passed = ahead.into_iter().filter(|other| other.is_measuring).collect();
                return Ok(Some(turn));
            }
            has_claimed = turn.claim(true);
            continue;
        };
        has_claimed = turn.claim(false);
        if start.elapsed() >= LONGEST_RUN || stop.load(Ordering::Relaxed) {
            return Err(StillBusy(first.process.name.clone()));
        }
        thread::sleep(RETRY);
        if !first.is_trusted {
            courtesy_spent += looked.elapsed();
        }
    }
}

impl Turn {
    /// Ends the turn, and gives a note for the record if another run may have measured during it.
    pub fn finish(self) -> Option<String> {
        let mut others = self.ahead();
        others.retain(|other| other.is_measuring);
        // One that was stopped all along has disturbed nothing.
        let is_stopped_still =
            |then: &Process| then.is_stopped && others.iter().any(|now| now.process == *then);
        let before = self.passed.iter().find(|other| !is_stopped_still(&other.process));
        let other = before.or(others.iter().find(|other| !other.process.is_stopped))?;
        Some(format!(
            "Another run, {}, may have measured at the same time and lowered these rates.",
            other.process.name
        ))
    }

    fn join(root: &Path) -> Option<Self> {
        let now = Duration::from(ClockId::CLOCK_MONOTONIC.now().ok()?);
        let (root, ticket) = (File::open(root).ok()?, Span::new(now.as_nanos() as u64, 1)?);
        set_lock(&root, ticket, F_RDLCK).ok()?;
        Some(Self { root, ticket, passed: Vec::new() })
    }

    /// Says whether this run is measuring, and gives that back.
    fn claim(&self, is_measuring: bool) -> bool {
        // The ticket was granted, so only a kernel out of memory refuses this.
        let _ = set_lock(&self.root, MEASURING, if is_measuring { F_RDLCK } else { F_UNLCK });
        is_measuring
    }

    /// The runs that are measuring, or came before this one.
    fn ahead(&self) -> Vec<OtherRun> {
        let (locks, this) = (system::locks(), process::id());
        // btrfs and overlayfs show another device number there than to stat.
        let own = locks.iter().find(|it| it.pid == Some(this) && it.hold.span == self.ticket);
        let root = own.map(|lock| lock.hold.file);
        let other = |lock: &system::parse::Lock| {
            let (pid, span) = (lock.pid?, lock.hold.span);
            let is_ahead = (span.start, pid) < (self.ticket.start, this);
            if Some(lock.hold.file) != root || pid == this || lock.is_shared_flock || !is_ahead {
                return None;
            }
            let process = Process::read(pid);
            // A lock can outlive its process, whose id may then go to one of root's.
            let is_trusted = process.user.is_some_and(|user| user.is_root() || user == geteuid())
                && process.may_have_open(&self.root);
            let is_measuring = span.overlaps(MEASURING);
            (is_trusted || span.size() == 1).then_some(OtherRun {
                process,
                is_measuring,
                is_trusted,
            })
        };
        locks.iter().filter_map(other).collect()
    }
}
