//! Turns a queue's profiling on, and hides that from a program that did not ask for it.

use std::collections::BTreeMap;
use std::ptr::null_mut;

use opencl_sys::*;

use super::object::Object;
use super::queues;
use super::reply::Reply;
use crate::per_process::PerProcess;

const QUEUE_PROPERTIES: u64 = CL_QUEUE_PROPERTIES as u64;
const QUEUE_ON_DEVICE: u64 = 1 << 2;
const PROPERTIES_ARRAY: cl_uint = 0x1098;

/// Each with the list of properties that the program gave. An event can outlive its queue, so an
/// entry stays until its handle is used again.
static HIDDEN: PerProcess<BTreeMap<usize, Vec<u64>>> = PerProcess::new();

/// `create` is told whether to turn profiling on, which is tried first if the program left it off.
fn create_queue(
    device: Object,
    (bits, list): (u64, Vec<u64>),
    create: impl Fn(bool) -> cl_command_queue,
) -> cl_command_queue {
    let adds =
        queues::times_commands(device) && bits & (CL_QUEUE_PROFILING_ENABLE | QUEUE_ON_DEVICE) == 0;
    let profiled = if adds { create(true) } else { null_mut() };
    let queue = if profiled.is_null() { create(false) } else { profiled };
    match profiled.is_null() {
        true => HIDDEN.lock().remove(&(queue as usize)),
        false => HIDDEN.lock().insert(queue as usize, list),
    };
    if !queue.is_null() {
        // SAFETY: the runtime has just made it.
        queues::add(unsafe { Object::new(device.cl, queue) });
    }
    queue
}

pub fn create_with_bits(
    device: Object,
    bits: u64,
    create: impl Fn(u64) -> cl_command_queue,
) -> cl_command_queue {
    create_queue(device, (bits, Vec::new()), |adds| {
        create(if adds { bits | CL_QUEUE_PROFILING_ENABLE } else { bits })
    })
}

/// # Safety
/// `given` is null, or a list of pairs that ends in 0.
pub unsafe fn create_with_list(
    device: Object,
    given: *const u64,
    create: impl Fn(*const u64) -> cl_command_queue,
) -> cl_command_queue {
    // SAFETY: no word past the list's end is read.
    let word = |at| unsafe { *given.add(at) };
    let pairs = (0..).step_by(2).take_while(|&at| !given.is_null() && word(at) != 0);
    let pairs = Vec::from_iter(pairs.map(|at| [word(at), word(at + 1)]));
    let mut profiled = pairs.clone();
    if !pairs.iter().any(|pair| pair[0] == QUEUE_PROPERTIES) {
        profiled.push([QUEUE_PROPERTIES, 0]);
    }
    let mut bits = 0;
    for [_, value] in profiled.iter_mut().filter(|pair| pair[0] == QUEUE_PROPERTIES) {
        (bits, *value) = (*value, *value | CL_QUEUE_PROFILING_ENABLE);
    }
    let ended = |pairs: &[[u64; 2]]| [pairs.as_flattened(), &[0]].concat();
    let (list, profiled) =
        (if given.is_null() { Vec::new() } else { ended(&pairs) }, ended(&profiled));
    create_queue(device, (bits, list), |adds| create(if adds { profiled.as_ptr() } else { given }))
}

/// `real` puts the program's question, or with `false` only asks whether the runtime knows the name.
pub fn queue_info(
    (queue, name): (cl_command_queue, cl_uint),
    reply: Reply,
    real: impl Fn(bool) -> cl_int,
) -> cl_int {
    let list = HIDDEN.lock().get(&(queue as usize)).cloned();
    match (name, list) {
        (CL_QUEUE_PROPERTIES, Some(_)) => {
            reply.amend(real(true), |bits: u64| bits & !CL_QUEUE_PROFILING_ENABLE)
        }
        (PROPERTIES_ARRAY, Some(list)) if real(false) == CL_SUCCESS => reply.give(&list),
        _ => real(true),
    }
}

/// OpenCL 1.0's `clSetCommandQueueProperty`. Profiling stays on below, if it is in use.
pub fn set_property(
    (queue, bits, turns_on): (cl_command_queue, u64, bool),
    old: Reply,
    real: impl FnOnce(u64) -> cl_int,
) -> cl_int {
    let is_timed = queues::find(queue).is_some_and(|queue| queue.is_timed);
    let status = real(if is_timed && !turns_on { bits & !CL_QUEUE_PROFILING_ENABLE } else { bits });
    let mut hidden = HIDDEN.lock();
    if hidden.contains_key(&(queue as usize)) {
        old.amend(status, |bits: u64| bits & !CL_QUEUE_PROFILING_ENABLE);
    }
    if status == CL_SUCCESS && is_timed && bits & CL_QUEUE_PROFILING_ENABLE != 0 {
        match turns_on {
            true => hidden.remove(&(queue as usize)),
            false => hidden.insert(queue as usize, Vec::new()),
        };
    }
    status
}

pub fn is_hidden_for(event: Object) -> bool {
    let is_any_hidden = !HIDDEN.lock().is_empty();
    let queue =
        is_any_hidden.then(|| event.info::<usize>(event.cl.clGetEventInfo, CL_EVENT_COMMAND_QUEUE));
    queue.flatten().is_some_and(|queue| HIDDEN.lock().contains_key(&queue))
}
