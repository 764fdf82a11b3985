/* Buffers, in pages of our own that PoCL works on in place, and the CMA that limits them. */
#include "stand_in.h"

/* The size of the vendor driver's table of mappings. */
#define MOST_VENDOR_BUFFERS 204

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *live;
static uint64_t peak_bytes;

struct buffer *buffer_of(cl_mem handle) {
    pthread_mutex_lock(&lock);
    struct buffer *buffer = live;
    while (buffer && buffer->handle != handle) buffer = buffer->next;
    pthread_mutex_unlock(&lock);
    return buffer;
}

bool is_pinned(const char *host) {
    pthread_mutex_lock(&lock);
    struct buffer *buffer = live;
    while (buffer && (size_t)(host - buffer->host_view) >= buffer->size) buffer = buffer->next;
    pthread_mutex_unlock(&lock);
    return buffer;
}

static bool admit(struct buffer *buffer) {
    uint64_t bytes = buffer->in_fpga_ddr ? 0 : buffer->size, count = 1;
    pthread_mutex_lock(&lock);
    for (struct buffer *other = live; other; other = other->next)
        if (!other->in_fpga_ddr) bytes += other->size, count++;
    bool fits = buffer->in_fpga_ddr || ((!settings.cma_bytes || bytes <= settings.cma_bytes) &&
                                        (!VENDOR || count <= MOST_VENDOR_BUFFERS));
    if (fits) buffer->next = live, live = buffer;
    if (!fits) note("refused %zu", buffer->size);
    if (fits && bytes > peak_bytes) note("peak %llu", (unsigned long long)(peak_bytes = bytes));
    pthread_mutex_unlock(&lock);
    return fits;
}

/* PoCL calls this once its last command on the buffer is done, which may be after the release. */
static void free_pages(cl_mem, void *data) {
    struct buffer *buffer = data;
    free_host_view(buffer);
    munmap(buffer->device_view, buffer->size);
    free(buffer->heap_copy);
    free(buffer);
}

static cl_mem refuse_for_room(cl_int *error) {
    if (VENDOR) explain("Could not allocate a buffer in host memory");
    return refuse(VENDOR ? CL_OUT_OF_HOST_MEMORY : CL_MEM_OBJECT_ALLOCATION_FAILURE, error);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *error) {
    struct fault fault = fault_for((struct call){.name = "buffer", .size = size});
    if (fault.error) return refuse(fault.error, error);
    if (!size || (VENDOR && size > 128 << 20)) return refuse(CL_INVALID_BUFFER_SIZE, error);
    /* Left out of the list: Altera's runtime accepts it, but no kernel can use it. */
    if (flags & CL_MEM_USE_HOST_PTR) return pocl->clCreateBuffer(context, flags, size, host, error);

    struct buffer *buffer = malloc(sizeof *buffer);
    *buffer = (struct buffer){.flags = flags, .size = size, .references = 1};
    buffer->in_fpga_ddr = settings.two_banks && !(flags & CL_MEM_ALLOC_HOST_PTR);
    buffer->device_view = VENDOR && !buffer->in_fpga_ddr ? stand_in_mmd.allocate_shared(size)
                                                         : anonymous_pages(size);
    if (buffer->device_view == MAP_FAILED) {
        free(buffer);
        return refuse_for_room(error);
    }
    buffer->host_view = host_view_of(buffer->device_view, size);
    if (!admit(buffer)) {
        free_pages(NULL, buffer);
        return refuse_for_room(error);
    }
    if (flags & CL_MEM_COPY_HOST_PTR) {
        uint64_t due_ns = now_ns() + copy_cost_ns(buffer->device_view, true, size);
        note_payload(buffer->device_view, size);
        memcpy(buffer->device_view, host, size);
        spin_until(due_ns);
    }
    flags = (flags & ~(CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)) | CL_MEM_USE_HOST_PTR;
    buffer->handle = pocl->clCreateBuffer(context, flags, size, buffer->device_view, error);
    if (!buffer->handle) misused("PoCL refused", "a buffer");
    pocl->clSetMemObjectDestructorCallback(buffer->handle, free_pages, buffer);
    return buffer->handle;
}

static void count_reference(cl_mem handle, int change) {
    pthread_mutex_lock(&lock);
    struct buffer **link = &live;
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    if (*link && !((*link)->references += change)) *link = (*link)->next;
    pthread_mutex_unlock(&lock);
}

cl_int clRetainMemObject(cl_mem handle) {
    count_reference(handle, 1);
    return pocl->clRetainMemObject(handle);
}

cl_int clReleaseMemObject(cl_mem handle) {
    count_reference(handle, -1);
    return pocl->clReleaseMemObject(handle);
}

cl_int clGetMemObjectInfo(cl_mem handle, cl_mem_info name, size_t room, void *out,
                          size_t *size_out) {
    struct buffer *buffer = buffer_of(handle);
    if (buffer && name == CL_MEM_FLAGS)
        return answer(&buffer->flags, sizeof buffer->flags, room, out, size_out);
    return pocl->clGetMemObjectInfo(handle, name, room, out, size_out);
}

#if !VENDOR
cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *handles,
                                  cl_mem_migration_flags flags, cl_uint waits,
                                  const cl_event *wait_list, cl_event *event) {
    for (cl_uint index = 0; index < count; index++) {
        struct buffer *buffer = buffer_of(handles[index]);
        if (buffer) buffer->resident = !(flags & CL_MIGRATE_MEM_OBJECT_HOST);
    }
    return pocl->clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
}
#endif
