//! Stagers, each on a queue of its own. One is made when it is first needed, and goes with its context.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use opencl_sys::cl_context;

use super::queues::{self, Watched};
use crate::memory::Stager;
use crate::opencl::{Queue, Runtime};
use crate::per_process::PerProcess;

/// With its context and its device. `None` remembers that it could get no queue.
static IDLE: PerProcess<Vec<(usize, usize, Option<Stager>)>> = PerProcess::new();
/// The program's references to each context, beyond its first.
static RETAINED: PerProcess<BTreeMap<usize, usize>> = PerProcess::new();

/// Gives `None` if there can be none for this queue.
pub fn prepare(cl: Runtime, watched: &Watched) -> Option<()> {
    (watched.has_had_stager.load(Relaxed) || with(cl, watched, |_| Some(())).is_some())
        .then_some(())
}

/// The context is alive meanwhile, since the caller holds one of its objects.
pub fn with<T>(
    cl: Runtime,
    watched: &Watched,
    work: impl FnOnce(&mut Stager) -> Option<T>,
) -> Option<T> {
    let Watched { context, device, .. } = *watched;
    let mut idle = IDLE.lock();
    let found = idle.iter().rposition(|it| (it.0, it.1) == (context, device));
    let kept = found.map(|index| idle.remove(index).2);
    drop(idle);
    let make = || {
        // SAFETY: the context is alive, and has that device.
        let queue = unsafe { Queue::on_device(cl, context as _, device as _) };
        Some(Stager::unpinned(&queue.ok()?, None))
    };
    let mut stager = kept.unwrap_or_else(make);
    watched.has_had_stager.store(stager.is_some(), Relaxed);
    let outcome = stager.as_mut().and_then(work);
    IDLE.lock().push((context, device, stager));
    // The program may have released everything while a worker had it.
    if watched.outlives_context.load(SeqCst) && watched.references.load(SeqCst) == 0 {
        drop_those_of(context);
    }
    outcome
}

pub fn drop_those_of(context: usize) {
    let mut idle = IDLE.lock();
    let (gone, kept): (Vec<_>, _) = idle.drain(..).partition(|it| it.0 == context);
    *idle = kept;
    // Releasing them calls the runtime.
    drop((idle, gone));
}

pub fn retain_context(context: cl_context) {
    *RETAINED.lock().entry(context as usize).or_default() += 1;
}

pub fn release_context(context: cl_context) {
    let (context, mut retained) = (context as usize, RETAINED.lock());
    match retained.remove(&context) {
        Some(1) => {}
        Some(count) => drop(retained.insert(context, count - 1)),
        None => {
            drop(retained);
            queues::note_released(context);
            let its_queues = queues::all().into_iter().filter(|queue| queue.context == context);
            its_queues.for_each(|queue| queue.outlives_context.store(true, Relaxed));
            drop_those_of(context);
        }
    }
}
