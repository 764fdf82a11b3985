/* Waiting for commands, and the times that their events claim. */
#include "stand_in.h"

#define KEPT_CLAIMS 4096

/* PoCL reuses an event's address, so the time when it was queued is part of its key. */
static struct claim {
    cl_event event;
    cl_ulong queued, ns;
} claims[KEPT_CLAIMS];
static size_t claim_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static cl_ulong time_of(cl_event event, cl_profiling_info name) {
    cl_ulong ns = 0;
    pocl->clGetEventProfilingInfo(event, name, sizeof ns, &ns, NULL);
    return ns;
}

void claim_duration(const cl_event *event, uint64_t ns) {
    if (!event) return;
    pocl->clWaitForEvents(1, event);
    struct claim claim = {*event, time_of(*event, CL_PROFILING_COMMAND_QUEUED), ns};
    pthread_mutex_lock(&lock);
    claims[claim_count++ % KEPT_CLAIMS] = claim;
    pthread_mutex_unlock(&lock);
}

static struct claim claim_of(cl_event event) {
    struct claim found = {0};
    cl_ulong queued = time_of(event, CL_PROFILING_COMMAND_QUEUED);
    pthread_mutex_lock(&lock);
    for (size_t age = 1; age <= claim_count && age <= KEPT_CLAIMS && !found.event; age++) {
        struct claim claim = claims[(claim_count - age) % KEPT_CLAIMS];
        if (claim.event == event && claim.queued == queued) found = claim;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

/* Altera's runtime gives times before an event has ended: 0 for those still to come. */
static cl_int vendor_time(cl_event event, cl_profiling_info name, cl_ulong *ns) {
    struct event_facts facts;
    cl_command_queue_properties properties = 0;
    if (!look_up_event(event, false, &facts)) return CL_INVALID_EVENT;
    pocl->clGetCommandQueueInfo(facts.queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                                NULL);
    if (!(properties & CL_QUEUE_PROFILING_ENABLE)) return CL_PROFILING_INFO_NOT_AVAILABLE;
    bool is_transfer = facts.type == CL_COMMAND_WRITE_BUFFER || facts.type == CL_COMMAND_READ_BUFFER;
    if (is_transfer && settings.event_ns) facts.end_ns = facts.start_ns + settings.event_ns;
    *ns = name == CL_PROFILING_COMMAND_QUEUED ? facts.queued_ns
          : name == CL_PROFILING_COMMAND_END  ? facts.end_ns
                                              : facts.start_ns;
    return CL_SUCCESS;
}

static cl_int generic_time(cl_event event, cl_profiling_info name, cl_ulong *ns) {
    struct claim claim = claim_of(event);
    if (!claim.event) return pocl->clGetEventProfilingInfo(event, name, sizeof *ns, ns, NULL);
    *ns = claim.queued + (name == CL_PROFILING_COMMAND_END ? claim.ns : 0);
    return CL_SUCCESS;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room, void *out,
                               size_t *size_out) {
    bool is_end = name == CL_PROFILING_COMMAND_END;
    if (is_end && settings.events != EVENTS_TRUE) name = CL_PROFILING_COMMAND_START;
    cl_ulong ns;
    cl_int status = (VENDOR ? vendor_time : generic_time)(event, name, &ns);
    if (status) return status;
    if (is_end && settings.events == EVENTS_BACKWARDS) ns -= 1000;
    return answer(&ns, sizeof ns, room, out, size_out);
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *out,
                      size_t *size_out) {
    struct event_facts facts;
    if (VENDOR && look_up_event(event, name == CL_EVENT_COMMAND_EXECUTION_STATUS, &facts))
        switch (name) {
            case CL_EVENT_COMMAND_TYPE: return VALUE(cl_command_type, facts.type);
            case CL_EVENT_COMMAND_QUEUE: return VALUE(cl_command_queue, facts.queue);
            case CL_EVENT_COMMAND_EXECUTION_STATUS:
                return VALUE(cl_int, facts.end_ns     ? CL_COMPLETE
                                     : facts.start_ns ? CL_RUNNING
                                                      : CL_QUEUED);
        }
    return pocl->clGetEventInfo(event, name, room, out, size_out);
}

cl_int clRetainEvent(cl_event event) {
    if (!VENDOR) return pocl->clRetainEvent(event);
    count_event_reference(event, 1);
    return CL_SUCCESS;
}

cl_int clReleaseEvent(cl_event event) {
    if (!VENDOR) return pocl->clReleaseEvent(event);
    count_event_reference(event, -1);
    return CL_SUCCESS;
}

cl_int clFlush(cl_command_queue queue) {
    if (!VENDOR) return pocl->clFlush(queue);
    await_submission(queue);
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue queue) {
    struct fault fault = fault_for((struct call){.name = "finish"});
    if (fault.error) return fault.error;
    if (!VENDOR) return pocl->clFinish(queue);
    await_queue(queue);
    return CL_SUCCESS;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
    struct fault fault = fault_for((struct call){.name = "wait"});
    if (fault.error) return fault.error;
    if (!VENDOR) return pocl->clWaitForEvents(count, events);
    for (cl_uint index = 0; index < count; index++) await_event(events[index]);
    return CL_SUCCESS;
}

cl_int enqueue_nothing(struct order order) {
    if (VENDOR) {
        schedule_work(order, NULL, NULL);
        return CL_SUCCESS;
    }
    cl_int status =
        pocl->clEnqueueMarkerWithWaitList(order.queue, order.waits, order.wait_list, order.event);
    return status || !order.blocking ? status : pocl->clFinish(order.queue);
}
