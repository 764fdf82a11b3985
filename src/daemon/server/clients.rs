//! Accepting clients, each onto a thread of its own, and feeding the watchdog in between.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use sd_notify::NotifyState;

use super::{Daemon, connection, lock, notify, spawn};
use crate::daemon::protocol::{self, Refusal};
use crate::memory;

const MOST_CLIENTS: usize = 64;
/// Up to here, a refused client is heard out, so that it reads the refusal and not a broken pipe.
const MOST_THREADS: usize = MOST_CLIENTS + 16;
const LAST_REPLIES: Duration = Duration::from_secs(3);
/// Out of descriptors, the socket stays readable, and the loop would spin.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Clients {
    admitted: Arc<AtomicUsize>,
    threads: Arc<AtomicUsize>,
    being_answered: Mutex<usize>,
    answered: Condvar,
}

impl Clients {
    /// Keeps a stopping daemon alive while `answer` runs.
    pub fn answering<T>(&self, answer: impl FnOnce() -> T) -> T {
        *lock(&self.being_answered) += 1;
        let outcome = answer();
        *lock(&self.being_answered) -= 1;
        self.answered.notify_all();
        outcome
    }

    /// Lets those who followed a run have its record before the daemon exits.
    pub fn wait_for_replies(&self) {
        let count = lock(&self.being_answered);
        drop(self.answered.wait_timeout_while(count, LAST_REPLIES, |count| *count > 0));
    }
}

/// One of a limited number, given back on drop.
struct Slot(Arc<AtomicUsize>);

impl Slot {
    fn take(taken: &Arc<AtomicUsize>, limit: usize) -> Option<Self> {
        let slot = Self(taken.clone());
        (taken.fetch_add(1, SeqCst) < limit).then_some(slot)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

/// Never returns.
pub fn accept(daemon: &Arc<Daemon>) {
    let listener = &daemon.socket.listener;
    let period = sd_notify::watchdog_enabled().map(|timeout| timeout / 2);
    let mut next_feed = period.map(|_| Instant::now());
    loop {
        if next_feed.is_some_and(|due| due <= Instant::now()) {
            // Only a daemon that can still answer may call itself alive.
            daemon.queue.status();
            notify(NotifyState::Watchdog);
            next_feed = period.map(|period| Instant::now() + period);
        }
        let mut readable = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
        if poll(&mut readable, next_feed.map_or(PollTimeout::NONE, until)) != Ok(1) {
            continue;
        }
        if let Err(error) = listener.accept().and_then(|(stream, _)| admit(daemon, stream)) {
            log::warn!("cannot take a client: {error}");
            std::thread::sleep(PAUSE_AFTER_ERROR);
        }
    }
}

/// Rounded up, or the last part of a millisecond would be spent spinning.
fn until(due: Instant) -> PollTimeout {
    let left = due.saturating_duration_since(Instant::now()) + Duration::from_millis(1);
    PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX)
}

fn admit(daemon: &Arc<Daemon>, stream: UnixStream) -> std::io::Result<()> {
    let too_many = || {
        Refusal::busy(format!("the daemon has {MOST_CLIENTS} clients, its limit; try again later"))
    };
    let Some(thread) = Slot::take(&daemon.clients.threads, MOST_THREADS) else {
        // A new socket has room for this, so it cannot block.
        let _ = protocol::send(&stream, &too_many());
        return Ok(());
    };
    let admitted = Slot::take(&daemon.clients.admitted, MOST_CLIENTS);
    spawn("client", daemon, move |daemon| {
        match admitted {
            Some(_slot) => connection::serve(daemon, &stream),
            None => connection::hang_up(&stream, &too_many()),
        }
        drop(thread);
        if daemon.clients.threads.load(SeqCst) == 0 {
            memory::release_free_heap();
        }
    })
}
