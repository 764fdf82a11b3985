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
use crate::preload::settings::{SETTINGS, notify};

/// A program that never waits gets its ended commands read at this interval.
const READ_EVERY: usize = 64;

/// Those that the program has, and those that it has released with commands still to end.
static QUEUES: PerProcess<BTreeMap<usize, Arc<Watched>>> = PerProcess::new();

pub struct Watched {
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
    is_in_order: bool,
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
    let described = unsafe { Queue::adopt_in(queue.cl, queue.raw()) }.ok()?;
    let device = described.device();
    let properties: u64 = queue.info(queue.cl.clGetCommandQueueInfo, CL_QUEUE_PROPERTIES)?;
    notify(Notice::Device { facts: device.facts.clone(), pci_address: device.pci_address.clone() });
    if let Some(Err(why)) =
        device.facts.is_altera_soc().then(|| Remapper::by_default(&device.facts))
    {
        notify(Notice::NoView { since: why.to_string() });
    }
    // SAFETY: the queue keeps its device.
    let is_wanted = times_commands(unsafe { Object::new(queue.cl, device.raw) });
    if !is_wanted {
        notify(Notice::Untimed {});
    }
    let watched = Watched {
        number: NEXT_NUMBER.fetch_add(1, Relaxed),
        context: described.context() as usize,
        device: device.raw as usize,
        facts: device.facts.clone(),
        is_timed: is_wanted && properties & CL_QUEUE_PROFILING_ENABLE != 0,
        turns: Turns::new(queue, described.context(), device.has_version_1_2),
        references: AtomicUsize::new(1),
        outlives_context: AtomicBool::new(false),
        is_in_order: properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
        pending: Mutex::default(),
    };
    QUEUES.lock().insert(queue.key(), Arc::new(watched));
    Some(())
}

pub fn find(queue: cl_command_queue) -> Option<Arc<Watched>> {
    QUEUES.lock().get(&(queue as usize)).cloned()
}

pub fn all() -> Vec<Arc<Watched>> {
    QUEUES.lock().values().cloned().collect()
}

/// Reads the times of every command that has ended, and lets go of its event.
pub fn read_ended() {
    let queues = all();
    queues.iter().for_each(|queue| queue.read_ended());
    let is_gone =
        |queue: &Watched| queue.references.load(Relaxed) == 0 && queue.pending().is_empty();
    if queues.iter().any(|queue| is_gone(queue)) {
        QUEUES.lock().retain(|_, queue| !is_gone(queue));
    }
}

/// Whether the layer has a reference to it.
pub fn holds(event: cl_event) -> bool {
    all().iter().any(|queue| queue.pending().iter().any(|it| it.0.raw() == event))
}

impl Watched {
    pub fn take_turn(&self) -> Option<Turn<'_>> {
        SETTINGS.boosts.then(|| self.turns.take())
    }

    /// Takes over one reference to `event`.
    pub fn watch(&self, event: Object, command: Timed, has_waited: bool) {
        let mut pending = self.pending();
        pending.push_back((event, command));
        let is_due = has_waited || pending.len() % READ_EVERY == 0;
        drop(pending);
        if is_due {
            self.read_ended();
        }
    }

    pub fn record(&self, command: Timed, times: (u64, u64)) {
        SETTINGS.recorder.inspect(|recorder| recorder.command(command, self.number, times));
    }

    /// The lock is never held across a call, which could run a callback of the program's.
    pub fn read_ended(&self) {
        // In order, none has ended behind one that has not. Otherwise, look at a share each time.
        let mut patience =
            if self.is_in_order { 1 } else { 2 * READ_EVERY }.min(self.pending().len());
        while patience > 0 {
            let Some((event, command)) = self.pending().pop_front() else { return };
            let status = event.status();
            if status > Some(CL_COMPLETE) {
                patience -= 1;
                let put = if self.is_in_order { VecDeque::push_front } else { VecDeque::push_back };
                put(&mut self.pending(), (event, command));
                continue;
            }
            let times = (status == Some(CL_COMPLETE)).then(|| event.times_ns());
            times.flatten().inspect(|&times| self.record(command, times));
            event.release_event();
        }
    }

    fn pending(&self) -> MutexGuard<'_, VecDeque<(Object, Timed)>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
