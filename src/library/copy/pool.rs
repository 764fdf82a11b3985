//! Threads that stay ready between copies.
//!
//! Each calling thread owns its helpers, which end when it does. So callers never wait for one
//! another, and there is no lock for `fork` to leave held.

use std::cell::Cell;
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::time::{Duration, Instant};
use std::{mem, process, thread};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};

/// About the cost of waking a sleeping thread. Any longer would show as CPU time.
pub(super) const SPIN: Duration = Duration::from_micros(30);

type Task = &'static (dyn Fn(usize) + Sync);

thread_local! {
    static HELPERS: Cell<Vec<Helper>> = const { Cell::new(Vec::new()) };
}

static THREADS_ALLOWED: OnceLock<fn() -> bool> = OnceLock::new();

/// From now on a copy is shared among threads only when `ask` allows it.
#[cfg(layer)]
pub fn allow_threads_if(ask: fn() -> bool) {
    THREADS_ALLOWED.get_or_init(|| ask);
}

/// How many threads this process can run at once.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Calls `task` with each index below `threads`, 0 on this thread, and returns when all are done.
/// If the system has no more threads to give, this one takes the remaining indices in turn.
pub fn on_threads(threads: usize, task: &(dyn Fn(usize) + Sync)) {
    let is_allowed = threads > 1 && THREADS_ALLOWED.get().is_none_or(|ask| ask());
    // Under the layer, a program's handler may jump out of its `memcpy`, and the helpers would copy on.
    let block = || signals_for_others().thread_swap_mask(SigmaskHow::SIG_BLOCK).ok();
    let mask = (is_allowed && cfg!(layer)).then(block).flatten();
    with_helpers((if is_allowed { threads - 1 } else { 0 }, SPIN), task, |helpers| {
        [0].into_iter().chain(helpers + 1..threads).for_each(task);
    });
    mask.inspect(|mask| _ = mask.thread_set_mask());
}

/// Ends this thread's helpers.
#[cfg(layer)]
pub fn end_helpers() {
    drop(HELPERS.try_with(Cell::take));
}

/// Calls `task` on up to `wanted` helpers, with indices from 1. Meanwhile this thread calls `own`
/// with their number. Returns when all are done. They then stay `awake` for the next task.
pub(super) fn with_helpers<T>(
    (wanted, awake): (usize, Duration),
    task: &(dyn Fn(usize) + Sync),
    own: impl FnOnce(usize) -> T,
) -> T {
    if wanted == 0 {
        return own(0);
    }
    let mut helpers = HELPERS.try_with(Cell::take).unwrap_or_default();
    let process = process::id();
    helpers.retain(|helper| helper.process == process);
    helpers.extend((helpers.len() + 1..=wanted).map_while(Helper::spawn));
    let busy = &helpers[..helpers.len().min(wanted)];

    // SAFETY: only the lifetime changes. Nothing below unwinds or returns before every helper
    // that was given the task has answered.
    let task = unsafe { mem::transmute::<&(dyn Fn(usize) + Sync), Task>(task) };
    busy.iter().for_each(|helper| helper.start(task, awake));
    let own = panic::catch_unwind(AssertUnwindSafe(|| own(busy.len())));
    let theirs = busy.iter().map(Helper::finish).fold(Ok(()), Result::and);

    // This fails only while the thread ends, and then its helpers should too.
    let _ = HELPERS.try_with(|slot| slot.set(helpers));
    theirs.and(own).unwrap_or_else(|cause| panic::resume_unwind(cause))
}

/// To a helper and back.
type Channels = (SyncSender<(Task, Duration)>, Receiver<thread::Result<()>>);

struct Helper {
    /// A child of `fork` inherits this value, but not the thread.
    process: u32,
    channels: mem::ManuallyDrop<Channels>,
}

impl Helper {
    fn spawn(index: usize) -> Option<Self> {
        let (tasks, inbox) = sync_channel::<(Task, Duration)>(1);
        let (outbox, outcomes) = sync_channel(1);
        let work = move || {
            let mut spin = SPIN;
            while let Some((task, awake)) = receive(&inbox, spin) {
                spin = awake;
                let _ = outbox.send(panic::catch_unwind(AssertUnwindSafe(|| task(index))));
            }
        };
        spawn_without_signals(format!("socmem-copy-{index}"), work)?;
        Some(Self { process: process::id(), channels: mem::ManuallyDrop::new((tasks, outcomes)) })
    }

    fn start(&self, task: Task, awake: Duration) {
        // The thread keeps its end open for as long as this end is.
        let _ = self.channels.0.send((task, awake));
    }

    fn finish(&self) -> thread::Result<()> {
        receive(&self.channels.1, SPIN).unwrap_or_else(|| Err(Box::new("a copy thread has ended")))
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        // After `fork`, a channel's lock may be held by a thread that is not there to free it.
        if self.process == process::id() {
            // SAFETY: the channels are not used again.
            unsafe { mem::ManuallyDrop::drop(&mut self.channels) }
        }
    }
}

/// A new thread inherits the mask, so it never has a moment with signals open.
pub fn spawn_without_signals(name: String, work: impl FnOnce() + Send + 'static) -> Option<()> {
    let mask = signals_for_others().thread_swap_mask(SigmaskHow::SIG_BLOCK).ok()?;
    let spawned = thread::Builder::new().name(name).spawn(work);
    mask.thread_set_mask().ok()?;
    spawned.map(drop).ok()
}

/// All but a thread's own faults. Altera's runtime takes its interrupts as a signal.
fn signals_for_others() -> SigSet {
    use Signal::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    let mut signals = SigSet::all();
    for fault in [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP] {
        signals.remove(fault);
    }
    signals
}

fn receive<T>(channel: &Receiver<T>, spin: Duration) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < spin {
        match channel.try_recv() {
            Err(TryRecvError::Empty) => std::hint::spin_loop(),
            received => return received.ok(),
        }
    }
    channel.recv().ok()
}
