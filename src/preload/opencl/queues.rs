//! The program's queues, and the commands in them whose times are still to be read.
//!
//! There is no thread to read them. They are read inside the program's own calls, once they have ended.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use opencl_sys::*;

use super::object::Object;
use super::turns::{Turn, Turns};
use crate::memory::Remapper;
use crate::opencl::{DeviceFacts, Queue};
use crate::per_process::PerProcess;
use crate::preload::capture::{Notice, Timed};
use crate::preload::reentry;
use crate::preload::settings::{SETTINGS, notify};
use crate::preload::stack::on_large_stack;

/// A program that never waits gets its ended commands read at this interval.
const READ_EVERY: usize = 64;
/// One call gives up after this many queues whose commands still run. The next goes on from there.
const MOST_RUNNING_QUEUES: usize = 8;
/// So many of a queue's commands are enough to line the device's clock up with the host's.
const CLOCK_READINGS: u32 = 48;

/// Those that the program has, and those that it has released with commands still to end.
static QUEUES: PerProcess<BTreeMap<usize, Arc<Watched>>> = PerProcess::new();
/// Those that have commands to be read, by number. An idle queue costs other calls nothing.
static BUSY: PerProcess<BTreeMap<u32, Arc<Watched>>> = PerProcess::new();

static RELEASED_CONTEXTS: PerProcess<VecDeque<usize>> = PerProcess::new();

pub struct Watched {
    handle: usize,
    number: u32,
    pub context: usize,
    pub device: usize,
    pub facts: DeviceFacts,
    pub is_timed: bool,
    pub turns: Turns,
    /// The program's own.
    pub references: AtomicUsize,
    /// The program has released the context, which only this queue keeps.
    pub outlives_context: AtomicBool,
    pub has_had_stager: AtomicBool,
    /// The program has waited for all of its commands, by `clFinish` or by a call that blocks.
    pub is_finished: AtomicBool,
    /// Transfers of its that a worker has yet to make.
    pub jobs: AtomicUsize,
    is_in_order: bool,
    clock_readings: AtomicU32,
    /// It is in `BUSY`. That changes only under the lock of `pending`.
    is_busy: AtomicBool,
    /// Each event with a reference of the layer's.
    pending: Mutex<VecDeque<(Object, Timed)>>,
}

/// Whether to read the times of this device's commands.
pub fn times_commands(device: Object) -> bool {
    let kind = || device.info(device.cl.clGetDeviceInfo, CL_DEVICE_TYPE);
    let is_fpga = || kind().is_some_and(|bits: u64| bits & CL_DEVICE_TYPE_ACCELERATOR != 0);
    SETTINGS.recorder.is_some_and(|it| !it.times_only_fpgas() || device.key() == 0 || is_fpga())
}

pub fn add(queue: Object) -> Option<()> {
    static NEXT_NUMBER: AtomicU32 = AtomicU32::new(0);
    // SAFETY: it is a live queue of that runtime.
    let adopt = || unsafe { Queue::adopt_in(queue.cl, queue.raw()) };
    // It may make a buffer, which is none of the program's.
    let described = reentry::locked(adopt).ok()?;
    let device = described.device();
    let properties: u64 = queue.info(queue.cl.clGetCommandQueueInfo, CL_QUEUE_PROPERTIES)?;
    notify(Notice::Device { facts: device.facts.clone(), pci_address: device.pci_address.clone() });
    let find = || on_large_stack(|| Remapper::by_default(&device.facts));
    let remapper = device.facts.is_altera_soc().then(find).flatten();
    if let Some(Err(why)) = &remapper {
        notify(Notice::NoView { since: why.to_string() });
    }
    // SAFETY: the queue keeps its device.
    let is_wanted = times_commands(unsafe { Object::new(queue.cl, device.raw) });
    if !is_wanted {
        notify(Notice::Untimed {});
    }
    let watched = Watched {
        handle: queue.key(),
        number: NEXT_NUMBER.fetch_add(1, Relaxed),
        context: described.context() as usize,
        device: device.raw as usize,
        facts: device.facts.clone(),
        has_had_stager: AtomicBool::new(false),
        is_finished: AtomicBool::new(true),
        jobs: AtomicUsize::new(0),
        is_timed: is_wanted && properties & CL_QUEUE_PROFILING_ENABLE != 0,
        turns: Turns::new(queue, described.context(), device.has_version_1_2),
        references: AtomicUsize::new(1),
        outlives_context: AtomicBool::new(is_released(described.context())),
        is_in_order: properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
        clock_readings: AtomicU32::new(0),
        is_busy: AtomicBool::new(false),
        pending: Mutex::default(),
    };
    QUEUES.lock().insert(queue.key(), Arc::new(watched));
    Some(())
}

/// A buffer can keep such a context, and give it back to the program.
pub fn note_released(context: usize) {
    const REMEMBERED: usize = 16;
    let mut released = RELEASED_CONTEXTS.lock();
    released.truncate(REMEMBERED - 1);
    released.push_front(context);
}

/// A new context may have got the handle. Then its pinned memory only goes sooner than it need.
fn is_released(context: cl_context) -> bool {
    RELEASED_CONTEXTS.lock().contains(&(context as usize))
}

pub fn find(queue: cl_command_queue) -> Option<Arc<Watched>> {
    QUEUES.lock().get(&(queue as usize)).cloned()
}

pub fn all() -> Vec<Arc<Watched>> {
    QUEUES.lock().values().cloned().collect()
}

fn busy() -> Vec<Arc<Watched>> {
    BUSY.lock().values().cloned().collect()
}

/// Reads the times of commands that have ended, and lets go of their events.
pub fn read_ended() {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let (count, mut running) = (BUSY.lock().len(), 0);
    for _ in 0..count {
        let busy = BUSY.lock();
        let next = busy.range(NEXT.load(Relaxed)..).next().or(busy.first_key_value());
        let Some(queue) = next.map(|(_, queue)| Arc::clone(queue)) else { return };
        drop(busy);
        NEXT.store(queue.number.wrapping_add(1), Relaxed);
        running += usize::from(!queue.read_ended());
        if running == MOST_RUNNING_QUEUES {
            return;
        }
    }
}

/// The same for every queue, before a call that would show a reference of the layer's.
pub fn read_all_ended() {
    for queue in busy() {
        queue.read_ended();
    }
}

/// Whether the layer has a reference to it.
pub fn holds(event: cl_event) -> bool {
    busy().iter().any(|queue| queue.pending().iter().any(|it| it.0.raw() == event))
}

impl Watched {
    pub fn note_command(&self, blocks: bool) {
        self.is_finished.store(blocks && self.is_in_order, Relaxed);
    }

    pub fn take_turn(&self) -> Option<Turn<'_>> {
        SETTINGS.boosts.then(|| self.turns.take())
    }

    /// Takes over one reference to `event`.
    pub fn watch(self: &Arc<Self>, event: Object, command: Timed, has_waited: bool) {
        let mut pending = self.pending();
        pending.push_back((event, command));
        let is_due = has_waited || pending.len() % READ_EVERY == 0;
        drop(pending);
        if is_due {
            self.read_ended();
        } else {
            self.update_lists();
        }
    }

    pub fn record(&self, event: Object, command: Timed, times: (u64, u64)) {
        let Some(recorder) = SETTINGS.recorder else { return };
        recorder.command(command, self.number, times);
        if self.clock_readings.load(Relaxed) < CLOCK_READINGS {
            self.clock_readings.fetch_add(1, Relaxed);
            event.queued_ns().inspect(|&ns| recorder.queued(&command, ns));
        }
    }

    /// Gives whether all have ended. The lock is never held across a call, which could run a callback
    /// of the program's.
    pub fn read_ended(self: &Arc<Self>) -> bool {
        // In order, none has ended behind one that has not. Otherwise, look at a share each time.
        let mut patience =
            if self.is_in_order { 1 } else { 2 * READ_EVERY }.min(self.pending().len());
        while patience > 0 {
            let Some((event, command)) = self.pending().pop_front() else { break };
            let status = event.status();
            if status > Some(CL_COMPLETE) {
                patience -= 1;
                let put = if self.is_in_order { VecDeque::push_front } else { VecDeque::push_back };
                put(&mut self.pending(), (event, command));
                continue;
            }
            let times = (status == Some(CL_COMPLETE)).then(|| event.times_ns());
            times.flatten().inspect(|&times| self.record(event, command, times));
            event.release_event();
        }
        self.update_lists()
    }

    /// Gives whether the queue is idle.
    fn update_lists(self: &Arc<Self>) -> bool {
        let pending = self.pending();
        let is_idle = pending.is_empty();
        match (self.is_busy.swap(!is_idle, Relaxed), is_idle) {
            (false, false) => drop(BUSY.lock().insert(self.number, Arc::clone(self))),
            (true, true) => drop(BUSY.lock().remove(&self.number)),
            _ => {}
        }
        drop(pending);
        if is_idle && self.references.load(Relaxed) == 0 && self.jobs.load(Relaxed) == 0 {
            let mut queues = QUEUES.lock();
            // A new queue may have got its handle.
            if queues.get(&self.handle).is_some_and(|it| Arc::ptr_eq(it, self)) {
                queues.remove(&self.handle);
            }
        }
        is_idle
    }

    fn pending(&self) -> MutexGuard<'_, VecDeque<(Object, Timed)>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
