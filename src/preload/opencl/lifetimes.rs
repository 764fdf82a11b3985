//! The calls that count and describe objects, or make queues and events, through which a program could see the layer.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use opencl_sys::{
    CL_COMPLETE, CL_CONTEXT_REFERENCE_COUNT, CL_EVENT_COMMAND_EXECUTION_STATUS,
    CL_EVENT_REFERENCE_COUNT, CL_MEM_COPY_HOST_PTR, CL_MEM_FLAGS, CL_MEM_REFERENCE_COUNT,
    CL_PROFILING_INFO_NOT_AVAILABLE, CL_QUEUE_REFERENCE_COUNT, CL_SUCCESS, cl_bool,
    cl_command_queue, cl_context, cl_device_id, cl_event, cl_int, cl_mem, cl_uint,
};

use super::boost::created;
use super::events::{self, Callback, UNSET_USER_EVENTS};
use super::intercept::intercept;
use super::reply::Reply;
use super::{profiling, queues, stagers};
use crate::preload::altera;

intercept! {
    fn clCreateCommandQueue(context: cl_context, device: cl_device_id, bits: u64,
        error: *mut cl_int)
        -> cl_command_queue = |call, real|
        profiling::create_with_bits(call.object(device), bits, |bits| real(context, device, bits, error));

    fn clCreateCommandQueueWithProperties(context: cl_context, device: cl_device_id,
        list: *const u64, error: *mut cl_int)
        -> cl_command_queue = |call, real|
        profiling::create_with_list(call.object(device), list, |list| real(context, device, list, error));

    fn clSetCommandQueueProperty(queue: cl_command_queue, bits: u64, turns_on: cl_bool,
        old: *mut u64)
        -> cl_int = |_call, real|
        profiling::set_property((queue, bits, turns_on != 0), Reply::new(8, old.cast(), null_mut()), |bits| {
            real(queue, bits, turns_on, old)
        });

    fn clGetCommandQueueInfo(queue: cl_command_queue, name: cl_uint, room: usize, out: *mut c_void,
        len: *mut usize)
        -> cl_int = |_call, real| {
        if name == CL_QUEUE_REFERENCE_COUNT {
            queues::read_all_ended();
        }
        profiling::queue_info((queue, name), Reply::new(room, out, len), |asks_for_value| {
            if asks_for_value { real(queue, name, room, out, len) } else { real(queue, name, 0, null_mut(), &mut 0) }
        })
    };

    fn clRetainCommandQueue(queue: cl_command_queue) -> cl_int = |_call, real| {
        queues::find(queue).map(|watched| watched.references.fetch_add(1, Relaxed));
        real(queue)
    };

    fn clReleaseCommandQueue(queue: cl_command_queue) -> cl_int = |_call, real| {
        let last = queues::find(queue).filter(|it| it.references.fetch_sub(1, Relaxed) == 1);
        let status = real(queue);
        if let Some(watched) = last {
            watched.read_ended();
            if watched.outlives_context.load(Relaxed) {
                stagers::drop_those_of(watched.context);
            }
        }
        status
    };

    fn clRetainContext(context: cl_context) -> cl_int = |_call, real| {
        stagers::retain_context(context);
        real(context)
    };

    fn clReleaseContext(context: cl_context) -> cl_int = |_call, real| {
        queues::read_all_ended();
        stagers::release_context(context);
        real(context)
    };

    fn clGetContextInfo(context: cl_context, name: cl_uint, room: usize, out: *mut c_void,
        len: *mut usize)
        -> cl_int = |_call, real| {
        if name == CL_CONTEXT_REFERENCE_COUNT {
            queues::read_all_ended();
            stagers::drop_those_of(context as usize);
        }
        real(context, name, room, out, len)
    };

    fn clRetainMemObject(mem: cl_mem) -> cl_int = |_call, real| {
        created::retain(mem);
        real(mem)
    };

    fn clReleaseMemObject(mem: cl_mem) -> cl_int = |_call, real| {
        altera::drain();
        created::release(mem);
        // An event can keep its command's buffers.
        queues::read_ended();
        real(mem)
    };

    fn clGetMemObjectInfo(mem: cl_mem, name: cl_uint, room: usize, out: *mut c_void,
        len: *mut usize)
        -> cl_int = |_call, real| {
        if name == CL_MEM_REFERENCE_COUNT {
            queues::read_all_ended();
        }
        let status = real(mem, name, room, out, len);
        match name == CL_MEM_FLAGS && created::was_filled(mem) {
            true => Reply::new(room, out, len).amend(status, |flags: u64| flags | CL_MEM_COPY_HOST_PTR),
            false => status,
        }
    };

    fn clRetainEvent(event: cl_event) -> cl_int = |_call, real| {
        events::retain(event);
        real(event)
    };

    fn clReleaseEvent(event: cl_event) -> cl_int = |_call, real| {
        events::release(event);
        real(event)
    };

    fn clGetEventInfo(event: cl_event, name: cl_uint, room: usize, out: *mut c_void,
        len: *mut usize)
        -> cl_int = |_call, real| {
        let status = real(event, name, room, out, len);
        match name {
            CL_EVENT_REFERENCE_COUNT => Reply::new(room, out, len).amend(status, |count: cl_uint| {
                count - cl_uint::from(queues::holds(event))
            }),
            CL_EVENT_COMMAND_EXECUTION_STATUS => Reply::new(room, out, len).amend(status, |state: cl_int| {
                if state == CL_COMPLETE {
                    queues::read_ended();
                }
                state
            }),
            _ => status,
        }
    };

    fn clGetEventProfilingInfo(event: cl_event, name: cl_uint, room: usize, out: *mut c_void,
        len: *mut usize)
        -> cl_int = |call, real|
        match name {
            _ if profiling::is_hidden_for(call.object(event)) => CL_PROFILING_INFO_NOT_AVAILABLE,
            _ => Reply::new(room, out, len).amend(real(event, name, room, out, len), |ns: u64| {
                events::stretched_ns(call.object(event), name, ns)
            }),
        };

    fn clSetEventCallback(event: cl_event, state: cl_int, callback: Callback, data: *mut c_void)
        -> cl_int = |_call, real|
        events::set_callback(event, (callback, data), |callback, data| {
            real(event, state, callback, data)
        });

    fn clCreateUserEvent(context: cl_context, error: *mut cl_int) -> cl_event = |_call, real| {
        let event = real(context, error);
        UNSET_USER_EVENTS.fetch_add(usize::from(!event.is_null()), SeqCst);
        event
    };

    fn clSetUserEventStatus(event: cl_event, state: cl_int) -> cl_int = |_call, real| {
        altera::drain();
        let status = real(event, state);
        UNSET_USER_EVENTS.fetch_sub(usize::from(status == CL_SUCCESS), SeqCst);
        status
    };
}
