/* Writes, reads, maps and unmaps: their rates and their faults. */
#include "stand_in.h"

/* Vendor runtimes use DMA only from host memory with this alignment. */
#define DMA_ALIGNMENT 64

struct transfer {
    struct order order;
    cl_mem handle;
    bool writing;
    size_t offset, size;
    char *host;
};

/* A copy that Altera's runtime makes with the CPU, once its turn has come. */
struct copy {
    cl_mem handle;
    char *to;
    const char *from;
    size_t size;
    bool writing;
    struct fault fault;
};

static void run_copy(void *data) {
    struct copy *copy = data;
    const char *device = copy->writing ? copy->to : copy->from;
    uint64_t due_ns = now_ns() + copy_cost_ns(device, copy->writing, copy->size);
    note_payload(device, copy->size);
    memmove(copy->to, copy->from, copy->size);
    if (copy->fault.corrupt && copy->fault.offset < copy->size) copy->to[copy->fault.offset]++;
    if (settings.two_banks) note("moved %zu", copy->size);
    spin_until(due_ns);
    pocl->clReleaseMemObject(copy->handle);
    free(copy);
}

static cl_int schedule_copy(struct transfer it, const struct buffer *buffer, struct fault fault) {
    if (!buffer) return CL_INVALID_MEM_OBJECT;
    if (!it.host || it.offset > buffer->size || it.size > buffer->size - it.offset)
        return CL_INVALID_VALUE;
    char *device = buffer->device_view + it.offset;
    struct copy *copy = malloc(sizeof *copy);
    *copy = (struct copy){it.handle, it.writing ? device : it.host, it.writing ? it.host : device,
                          it.size,   it.writing,                    fault};
    pocl->clRetainMemObject(it.handle);
    schedule_work(it.order, run_copy, copy);
    return CL_SUCCESS;
}

static void await_turn(struct order order) {
    if (order.waits) pocl->clWaitForEvents(order.waits, order.wait_list);
    pocl->clFinish(order.queue);
}

static uint64_t link_ns(const struct buffer *buffer, bool writing, size_t size) {
    return buffer && buffer->resident ? cost_ns(settings.link, writing, size) : 0;
}

static cl_int forward(struct transfer it) {
    struct order order = it.order;
    if (it.writing)
        return pocl->clEnqueueWriteBuffer(order.queue, it.handle, order.blocking, it.offset, it.size,
                                          it.host, order.waits, order.wait_list, order.event);
    return pocl->clEnqueueReadBuffer(order.queue, it.handle, order.blocking, it.offset, it.size,
                                     it.host, order.waits, order.wait_list, order.event);
}

static cl_int enqueue(struct transfer it) {
    struct fault fault = fault_for((struct call){
        .name = it.writing ? "write" : "read", .size = it.size, .blocking = it.order.blocking});
    if (fault.error) return fault.error;
    if (fault.drop) return enqueue_nothing(it.order);
    if ((uintptr_t)it.host % DMA_ALIGNMENT) note("misaligned %zu", it.size);

    struct buffer *buffer = buffer_of(it.handle);
    if (VENDOR) return schedule_copy(it, buffer, fault);
    uint64_t copy_ns = cost_ns(settings.enqueue, it.writing, it.size);
    if (!is_pinned(it.host)) copy_ns += cost_ns(settings.pageable, it.writing, it.size);
    uint64_t cross_ns = link_ns(buffer, it.writing, it.size);
    if (!copy_ns && !cross_ns && !fault.corrupt && !settings.event_ns) return forward(it);

    /* A transfer that is slow or wrong is done inside the call, whatever the caller asked for. */
    await_turn(it.order);
    uint64_t start_ns = now_ns();
    it.order.blocking = true;
    cl_int status = forward(it);
    if (status) return status;
    if (fault.corrupt && buffer && fault.offset < it.size)
        (it.writing ? buffer->device_view + it.offset : it.host)[fault.offset]++;
    spin_until(start_ns + copy_ns);
    sleep_until(start_ns + copy_ns + cross_ns);
    claim_duration(it.order.event, settings.event_ns ? settings.event_ns : now_ns() - start_ns);
    return CL_SUCCESS;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem handle, cl_bool blocking, size_t offset,
                            size_t size, const void *host, cl_uint waits, const cl_event *wait_list,
                            cl_event *event) {
    struct order order = {CL_COMMAND_WRITE_BUFFER, queue, blocking, waits, wait_list, event};
    return enqueue((struct transfer){order, handle, true, offset, size, (char *)host});
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem handle, cl_bool blocking, size_t offset,
                           size_t size, void *host, cl_uint waits, const cl_event *wait_list,
                           cl_event *event) {
    struct order order = {CL_COMMAND_READ_BUFFER, queue, blocking, waits, wait_list, event};
    return enqueue((struct transfer){order, handle, false, offset, size, host});
}

/* A map or an unmap that moves nothing here, yet takes `ns` to cross the link. */
static cl_int mark(struct order order, uint64_t ns) {
    order.blocking |= ns > 0;
    cl_int status = enqueue_nothing(order);
    if (status || !ns) return status;
    sleep_until(now_ns() + ns);
    claim_duration(order.event, ns);
    return CL_SUCCESS;
}

static char *heap_copy_of(struct buffer *buffer) {
    if (!buffer->heap_copy) buffer->heap_copy = aligned_alloc(PAGE, (buffer->size + PAGE) & -PAGE);
    return buffer->heap_copy;
}

/* However little is mapped of a buffer in the FPGA's own DDR, all of it is copied. */
static cl_int copy_whole(struct order order, struct buffer *buffer, struct fault fault) {
    bool writing = order.type == CL_COMMAND_UNMAP_MEM_OBJECT;
    struct transfer it = {order, buffer->handle, writing, 0, buffer->size, heap_copy_of(buffer)};
    return schedule_copy(it, buffer, fault);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem handle, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t size, cl_uint waits,
                         const cl_event *wait_list, cl_event *event, cl_int *error) {
    struct fault fault =
        fault_for((struct call){.name = "map", .size = size, .blocking = blocking});
    if (fault.error) return refuse(fault.error, error);
    struct buffer *buffer = buffer_of(handle);
    if (!buffer && VENDOR) return refuse(CL_INVALID_MEM_OBJECT, error);
    if (!buffer)
        return pocl->clEnqueueMapBuffer(queue, handle, blocking, flags, offset, size, waits,
                                        wait_list, event, error);
    bool discards = flags & CL_MAP_WRITE_INVALIDATE_REGION; /* OpenCL 1.2 */
    if (!size || offset > buffer->size || size > buffer->size - offset || (VENDOR && discards))
        return refuse(CL_INVALID_VALUE, error);

    struct order order = {
        CL_COMMAND_MAP_BUFFER, queue, blocking || fault.corrupt, waits, wait_list, event};
    cl_int status = buffer->in_fpga_ddr ? copy_whole(order, buffer, fault)
                                        : mark(order, discards ? 0 : link_ns(buffer, false, size));
    if (status) return refuse(status, error);
    if (error) *error = CL_SUCCESS;
    buffer->mapped_for_writing = flags == CL_MAP_READ ? 0 : size;
    if (fault.drop) return memset(heap_copy_of(buffer) + offset, 0, size);
    if (buffer->in_fpga_ddr) return buffer->heap_copy + offset;
    if (fault.corrupt && fault.offset < size) buffer->device_view[offset + fault.offset]++;
    close_host_view(buffer);
    note_payload(buffer->host_view + offset, size);
    return buffer->host_view + offset;
}

static void release_buffer(void *handle) { pocl->clReleaseMemObject(handle); }

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem handle, void *mapped, cl_uint waits,
                               const cl_event *wait_list, cl_event *event) {
    struct buffer *buffer = buffer_of(handle);
    if (!buffer)
        return pocl->clEnqueueUnmapMemObject(queue, handle, mapped, waits, wait_list, event);
    size_t size = buffer->mapped_for_writing;
    struct fault fault = fault_for((struct call){.name = "unmap", .size = size});
    if (fault.error) return fault.error;
    struct order order = {CL_COMMAND_UNMAP_MEM_OBJECT, queue, false, waits, wait_list, event};
    if (buffer->in_fpga_ddr && size) return copy_whole(order, buffer, fault);
    size_t offset = (char *)mapped - buffer->host_view;
    if (fault.corrupt && fault.offset < size && offset < buffer->size)
        buffer->device_view[offset + fault.offset]++;
    if (!VENDOR) return mark(order, link_ns(buffer, true, size));
    /* Altera's runtime keeps the buffer until a queued unmap has run. */
    pocl->clRetainMemObject(handle);
    schedule_work(order, release_buffer, handle);
    return CL_SUCCESS;
}
