//! Threads that make the transfers for which the program does not wait.
//!
//! A worker serves one queue at a time, in that queue's order. So it waits only for commands that
//! its own later jobs would have had to wait for too.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use crate::copy::spawn_without_signals;
use crate::per_process::PerProcess;
use crate::preload::reentry::{self, Place};

/// Each has copying threads and pinned memory of its own.
const MOST_WORKERS: usize = 4;
/// In a loop of frames the next job comes sooner than a sleeping thread would wake.
const SPIN: Duration = Duration::from_micros(200);
const LONGEST_WAIT_AT_EXIT: Duration = Duration::from_secs(1);

type Job = Box<dyn FnOnce(Reservation) + Send>;

static WORKERS: PerProcess<Vec<Worker>> = PerProcess::new();

struct Worker {
    queue: usize,
    pending: Arc<AtomicUsize>,
    jobs: Sender<(Job, Reservation)>,
}

/// A place in a worker's list. Once it is dropped, the worker may turn to another queue.
pub struct Reservation {
    pending: Arc<AtomicUsize>,
    jobs: Sender<(Job, Reservation)>,
}

/// `None` if all are busy with other queues.
pub fn reserve(queue: usize) -> Option<Reservation> {
    let mut workers = WORKERS.lock();
    let is_idle = |it: &Worker| it.pending.load(SeqCst) == 0;
    let found = workers
        .iter()
        .position(|it| it.queue == queue)
        .or_else(|| workers.iter().position(is_idle));
    if found.is_none() && workers.len() < MOST_WORKERS {
        workers.push(spawn()?);
    }
    let last = workers.len() - 1;
    let worker =
        Some(&mut workers[found.unwrap_or(last)]).filter(|it| it.queue == queue || is_idle(it))?;
    worker.queue = queue;
    worker.pending.fetch_add(1, SeqCst);
    Some(Reservation { pending: Arc::clone(&worker.pending), jobs: worker.jobs.clone() })
}

impl Reservation {
    pub fn start(self, job: impl FnOnce(Self) + Send + 'static) {
        // A worker never ends.
        let _ = self.jobs.clone().send((Box::new(job), self));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.pending.fetch_sub(1, SeqCst);
    }
}

fn spawn() -> Option<Worker> {
    /// The runtime's own destructors must not find a worker inside it.
    extern "C" fn at_exit() {
        let start = Instant::now();
        while WORKERS.lock().iter().any(|it| it.pending.load(SeqCst) > 0)
            && start.elapsed() < LONGEST_WAIT_AT_EXIT
        {
            std::thread::sleep(SPIN);
        }
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the layer is never unloaded, so the function stays.
    REGISTERED.call_once(|| _ = unsafe { nix::libc::atexit(at_exit) });
    let (jobs, inbox) = channel();
    reentry::locked(|| spawn_without_signals("socmem-transfer".into(), move || serve(&inbox)))?;
    Some(Worker { queue: 0, pending: Arc::default(), jobs })
}

fn serve(inbox: &Receiver<(Job, Reservation)>) {
    let _guard = reentry::enter(Place::Layer);
    loop {
        let start = Instant::now();
        let soon = std::iter::repeat_with(|| inbox.try_recv().ok())
            .take_while(|it| it.is_some() || start.elapsed() < SPIN)
            .flatten()
            .next();
        let Some((job, reservation)) = soon.or_else(|| inbox.recv().ok()) else { return };
        job(reservation);
    }
}
