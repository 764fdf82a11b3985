//! The calls that map or migrate a buffer, wait for a queue, or build a program.

use std::ffi::{c_char, c_void};

use opencl_sys::{
    CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, CL_MIGRATE_MEM_OBJECT_HOST, cl_bool, cl_command_queue,
    cl_context, cl_device_id, cl_event, cl_int, cl_map_flags, cl_mem, cl_program, cl_uint,
};

use super::intercept::intercept;
use super::{boost, queues};
use crate::preload::capture::CallKind;
use crate::preload::{altera, devices};

type Sizes = *const usize;
type OnBuilt = Option<unsafe extern "C" fn(cl_program, *mut c_void)>;

intercept! {
    fn clEnqueueMapBuffer(queue: cl_command_queue, mem: cl_mem, blocks: cl_bool,
        flags: cl_map_flags, offset: usize, len: usize, waits: cl_uint, list: *const cl_event,
        event: *mut cl_event, error: *mut cl_int)
        -> *mut c_void = |call, real| {
        let error = call.error_place(error);
        let map = |event| real(queue, mem, blocks, flags, offset, len, waits, list, event, error);
        let mapped = call.command((CallKind::Map, blocks != 0), (queue, event), map, || len);
        boost::note_map(mapped, len);
        if devices::at(mapped.addr()).is_some_and(|it| it.0.is_remapped()) {
            call.receipt(CallKind::Map, len).raced(Ok(()));
        }
        mapped
    };

    fn clEnqueueUnmapMemObject(queue: cl_command_queue, mem: cl_mem, mapped: *mut c_void,
        waits: cl_uint, list: *const cl_event, event: *mut cl_event)
        -> cl_int = |call, real| {
        boost::note_unmap(mapped);
        let unmap = |event| real(queue, mem, mapped, waits, list, event);
        call.command((CallKind::Unmap, false), (queue, event), unmap, || 0)
    };

    fn clEnqueueMapImage(queue: cl_command_queue, image: cl_mem, blocks: cl_bool,
        flags: cl_map_flags, origin: Sizes, region: Sizes, row: *mut usize, slice: *mut usize,
        waits: cl_uint, list: *const cl_event, event: *mut cl_event, error: *mut cl_int)
        -> *mut c_void = |call, real|
        call.command((CallKind::Map, blocks != 0), (queue, event),
            |event| real(queue, image, blocks, flags, origin, region, row, slice, waits, list,
                event, call.error_place(error)),
            || call.object(image).image_bytes(*region.cast()));

    // Under XRT this is the usual transfer. A buffer that is in place already counts as moved.
    fn clEnqueueMigrateMemObjects(queue: cl_command_queue, count: cl_uint, mems: *const cl_mem,
        flags: u64, waits: cl_uint, list: *const cl_event, event: *mut cl_event)
        -> cl_int = |call, real| {
        let (kind, moved) = match flags {
            _ if flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0 => (CallKind::Other, 0),
            _ if flags & CL_MIGRATE_MEM_OBJECT_HOST != 0 => (CallKind::Read, count as usize),
            _ => (CallKind::Write, count as usize),
        };
        let sizes = (0..moved).map(|index| call.object(*mems.add(index)).memory_bytes());
        let migrate = |event| real(queue, count, mems, flags, waits, list, event);
        call.command((kind, false), (queue, event), migrate, || sizes.fold(0, usize::saturating_add))
    };

    fn clEnqueueMarker(queue: cl_command_queue, event: *mut cl_event) -> cl_int = |call, real|
        call.in_turn(CallKind::Other, queue, || real(queue, event));

    fn clEnqueueBarrier(queue: cl_command_queue) -> cl_int = |call, real|
        call.in_turn(CallKind::Other, queue, || real(queue));

    fn clFlush(queue: cl_command_queue) -> cl_int = |call, real| {
        altera::drain();
        call.plain(CallKind::Other, real(queue))
    };

    fn clFinish(queue: cl_command_queue) -> cl_int = |call, real| {
        altera::drain();
        let status = call.in_turn(CallKind::Wait, queue, || real(queue));
        if let Some(watched) = queues::find(queue) {
            watched.read_ended();
        }
        queues::read_ended();
        status
    };

    fn clWaitForEvents(count: cl_uint, events: *const cl_event) -> cl_int = |call, real| {
        altera::drain();
        let status = call.plain(CallKind::Wait, real(count, events));
        queues::read_ended();
        status
    };

    // On an FPGA this one can load the design.
    fn clCreateProgramWithBinary(context: cl_context, count: cl_uint, devices: *const cl_device_id,
        lens: Sizes, images: *mut *const u8, statuses: *mut cl_int, error: *mut cl_int)
        -> cl_program = |call, real|
        call.plain(CallKind::Build,
            real(context, count, devices, lens, images, statuses, call.error_place(error)));

    fn clBuildProgram(program: cl_program, count: cl_uint, devices: *const cl_device_id,
        options: *const c_char, on_built: OnBuilt, data: *mut c_void)
        -> cl_int = |call, real|
        call.plain(CallKind::Build, real(program, count, devices, options, on_built, data));

    fn clCompileProgram(program: cl_program, count: cl_uint, devices: *const cl_device_id,
        options: *const c_char, inputs: cl_uint, headers: *const cl_program,
        names: *mut *const c_char, on_built: OnBuilt, data: *mut c_void)
        -> cl_int = |call, real|
        call.plain(CallKind::Build,
            real(program, count, devices, options, inputs, headers, names, on_built, data));

    fn clLinkProgram(context: cl_context, count: cl_uint, devices: *const cl_device_id,
        options: *const c_char, inputs: cl_uint, programs: *const cl_program, on_built: OnBuilt,
        data: *mut c_void, error: *mut cl_int)
        -> cl_program = |call, real|
        call.plain(CallKind::Build,
            real(context, count, devices, options, inputs, programs, on_built, data,
                call.error_place(error)));
}
