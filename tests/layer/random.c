/* random SEED [BYTES]: threads put random commands on shared queues. Each has its own buffers, and each of
 * its commands waits for its last, so the bytes and statuses that it prints depend on the seed alone. */
#include "setup.h"

enum { THREADS = 3, QUEUES = 3, BUFFERS = 3, STEPS = 120, SIDE = 64, LAYERS = 3 };

static size_t size = 1 << 16;
static cl_command_queue queues[QUEUES];
static cl_program program;
/* All threads read it. */
static cl_mem shared;

struct player {
    unsigned seed;
    uint64_t digest;
    _Atomic int callbacks_due;
    cl_kernel kernel;
    cl_mem buffers[BUFFERS], images[2];
    cl_event last;
    unsigned char *hosts[STEPS];
    size_t lens[STEPS];
};

static void mix(struct player *it, uint64_t value) { it->digest = (it->digest ^ value) * 0x100000001b3; }

static size_t below(struct player *it, size_t limit) { return (size_t)rand_r(&it->seed) % limit; }

static void on_end(cl_event event, cl_int status, void *player) {
    CHECK(status == CL_COMPLETE);
    CHECK(ASK(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) == CL_COMPLETE);
    ((struct player *)player)->callbacks_due--;
}

static void describe(struct player *it, cl_event event, cl_command_queue queue) {
    cl_ulong times[4] = {0};
    CHECK(!clWaitForEvents(1, &event));
    CHECK(ASK(cl_command_queue, clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE) == queue);
    mix(it, ASK(cl_command_type, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE));
    for (int index = 0; index < 4; index++)
        mix(it, clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + index, 8, times + index, NULL));
    CHECK(times[0] <= times[1] && times[1] <= times[2] && times[2] <= times[3]);
}

/* A box in a buffer or an image, with gaps between its rows on the host. One in eight is out of range. */
static cl_int move_box(struct player *it, int number, cl_command_queue queue, cl_bool blocks, cl_uint count, cl_event *waits, cl_event *event) {
    size_t kind = below(it, 3), pixel = kind == 2 ? 1 : 4, sides[] = {SIDE, SIDE, kind ? LAYERS : 1}, origin[3], region[3], corner[] = {3, 1, 0};
    for (int axis = 0; axis < 3; axis++) origin[axis] = below(it, sides[axis]), region[axis] = 1 + below(it, sides[axis] - origin[axis]);
    size_t row = (region[0] + 3 + below(it, 3)) * pixel, slice = row * (region[1] + 1), len = slice * region[2];
    unsigned char *host = it->hosts[number] = realloc(it->hosts[number], it->lens[number] = len);
    for (size_t at = 0; at < len; at++) host[at] = (unsigned char)below(it, 256);
    if (!below(it, 8)) below(it, 2) ? (origin[2] = size) : (region[1] = 0);
    cl_mem mem = kind == 2 ? it->buffers[0] : it->images[kind];
    if (kind == 2)
        return below(it, 2) ? clEnqueueWriteBufferRect(queue, mem, blocks, origin, corner, region, SIDE + 8, (SIDE + 8) * SIDE, row, slice, host, count, waits, event)
                            : clEnqueueReadBufferRect(queue, mem, blocks, origin, corner, region, SIDE + 8, (SIDE + 8) * SIDE, row, slice, host, count, waits, event);
    return below(it, 2) ? clEnqueueWriteImage(queue, mem, blocks, origin, region, row, kind * slice, host, count, waits, event)
                        : clEnqueueReadImage(queue, mem, blocks, origin, region, row, kind * slice, host, count, waits, event);
}

static void step(struct player *it, int number) {
    cl_command_queue queue = queues[below(it, QUEUES)];
    size_t which = below(it, BUFFERS), offset = below(it, size), len = 1 + below(it, size - offset);
    cl_mem mem = it->buffers[which];
    unsigned char *host = it->hosts[number] = malloc(len), *mapped;
    memset(host, number, it->lens[number] = len);
    for (size_t at = 0; at < len; at += 61) host[at] = (unsigned char)(at / 61);
    cl_bool blocks = below(it, 3) > 0;
    cl_event gate = !blocks && !below(it, 4) ? clCreateUserEvent(context, NULL) : NULL;
    cl_event waits[] = {it->last, gate}, event = NULL, read;
    cl_command_queue own_queue;
    cl_uint count = gate ? 2 : 1;
    cl_int status;
    switch (below(it, 15)) {
        case 9 ... 11:
            status = move_box(it, number, queue, blocks, count, waits, &event);
            break;
        case 12:
            status = clEnqueueReadBuffer(queue, shared, blocks, offset, len, host, count, waits, &event);
            break;
        case 13: /* The bytes that a read brings go on at once, from a buffer that is released early. */
            mem = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, len, host, &status);
            mix(it, ASK(cl_mem_flags, clGetMemObjectInfo, mem, CL_MEM_FLAGS));
            memset(host, 1, len);
            CHECK(!clEnqueueReadBuffer(queue, mem, CL_FALSE, 0, len, host, count, waits, &read) && !clReleaseMemObject(mem));
            status = clEnqueueWriteBuffer(queue, it->buffers[which], CL_FALSE, offset, len, host, 1, &read, &event);
            clReleaseEvent(read);
            break;
        case 14: /* Its queue goes while it waits. */
            own_queue = clCreateCommandQueue(context, device, 0, NULL);
            CHECK(!clEnqueueWriteBuffer(own_queue, mem, CL_FALSE, offset, len, host, 1, waits, &read) && !clReleaseCommandQueue(own_queue));
            status = clEnqueueMarkerWithWaitList(queue, 1, &read, &event);
            clReleaseEvent(read);
            break;
        case 0 ... 2:
            status = clEnqueueWriteBuffer(queue, mem, blocks, offset, len, host, count, waits, &event);
            if (blocks) memset(host, 0, len);
            break;
        case 3 ... 4:
            status = clEnqueueReadBuffer(queue, mem, blocks, offset, len, host, count, waits, &event);
            if (blocks) mix(it, host[len - 1]);
            break;
        case 5:
            clSetKernelArg(it->kernel, 0, sizeof mem, &mem);
            status = clEnqueueNDRangeKernel(queue, it->kernel, 1, NULL, &size, NULL, count, waits, &event);
            break;
        case 6:
            status = clEnqueueCopyBuffer(queue, mem, it->buffers[(which + 1) % BUFFERS], offset, 0, len,
                                         count, waits, &event);
            break;
        case 7:
            if (gate) clSetUserEventStatus(gate, CL_COMPLETE), clReleaseEvent(gate), gate = NULL;
            mapped = clEnqueueMapBuffer(queue, mem, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, offset, len, 1,
                                        waits, NULL, &status);
            mix(it, mapped[len / 2]++);
            status = clEnqueueUnmapMemObject(queue, mem, mapped, 0, NULL, &event);
            break;
        default:
            mix(it, clEnqueueWriteBuffer(queue, mem, CL_TRUE, 0, len, NULL, 0, NULL, NULL));
            mix(it, clEnqueueWriteBuffer(queue, mem, CL_TRUE, 0, len, host, 1, NULL, NULL));
            mix(it, clEnqueueReadBuffer(queue, NULL, CL_TRUE, 0, len, host, 0, NULL, NULL));
            status = clEnqueueReadBuffer(queue, mem, CL_TRUE, size - len + 1, len, host, 0, NULL, &event);
    }
    mix(it, status);
    if (gate) clSetUserEventStatus(gate, CL_COMPLETE), clReleaseEvent(gate);
    if (!event) return;
    clFlush(queue);
    if (!below(it, 4)) {
        it->callbacks_due++;
        CHECK(!clSetEventCallback(event, CL_COMPLETE, on_end, it));
    }
    if (!below(it, 3)) describe(it, event, queue);
    clReleaseEvent(it->last);
    it->last = event;
}

static void *play(void *player) {
    struct player *it = player;
    unsigned char *all = calloc(size, 1);
    it->kernel = clCreateKernel(program, "stir", NULL);
    for (int index = 0; index < BUFFERS; index++)
        it->buffers[index] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, all, NULL);
    for (int index = 0; index < 2; index++) {
        cl_image_desc shape = {.image_type = index ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE, .image_depth = LAYERS};
        CHECK((it->images[index] = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &shape, all, NULL)));
    }
    CHECK(!clEnqueueMarkerWithWaitList(queues[0], 0, NULL, &it->last));
    for (int number = 0; number < STEPS; number++) step(it, number);
    for (int index = 0; index < BUFFERS; index++) {
        CHECK(!clEnqueueReadBuffer(queues[0], it->buffers[index], CL_TRUE, 0, size, all, 1, &it->last, NULL));
        for (size_t at = 0; at < size; at++) mix(it, all[at]);
    }
    for (int number = 0; number < STEPS; number++)
        for (size_t at = 0; at < it->lens[number]; at++) mix(it, it->hosts[number][at]);
    while (it->callbacks_due) usleep(1000);
    return NULL;
}

int main(int argc, char **argv) {
    static struct player players[THREADS];
    pthread_t threads[THREADS];
    const cl_command_queue_properties kinds[QUEUES] = {0, CL_QUEUE_PROFILING_ENABLE,
                                                       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    if (argc > 2) size = (size_t)atol(argv[2]);
    set_up();
    program = build("kernel void stir(global uchar *p) { size_t n = get_global_id(0); p[n] = p[n] * 3 + 1; }");
    for (int index = 0; index < QUEUES; index++) queues[index] = clCreateCommandQueue(context, device, kinds[index], NULL);
    unsigned char *pattern = malloc(size);
    for (size_t at = 0; at < size; at++) pattern[at] = at % 251;
    shared = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, pattern, NULL);
    for (int index = 0; index < THREADS; index++) {
        players[index].seed = (unsigned)(atoi(argv[1]) * THREADS + index);
        pthread_create(threads + index, NULL, play, players + index);
    }
    for (int index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
        printf("%016llx\n", (unsigned long long)players[index].digest);
    }
    return 0;
}
