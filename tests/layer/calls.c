/* calls WAY: uses OpenCL in one of the ways below. A test finds a line by the comment at its end. */
#include "setup.h"

enum { LEN = 1 << 20 };
static char data[LEN];
static cl_command_queue queue;
static cl_mem mem;

static void fails(void) {
    cl_int error = 0;
    cl_program program = build("kernel void fill(global int *out) { *out = 1; }");
    cl_kernel kernel = clCreateKernel(program, "fill", NULL);
    size_t one = 1;
    CHECK(!clCreateKernel(program, "absent", NULL));
    CHECK(!clCreateBuffer(context, 0, 0, NULL, &error) && error == CL_INVALID_BUFFER_SIZE);
    CHECK(!clCreateSubBuffer(mem, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){LEN, LEN}, NULL));
    CHECK(!clCreateImage(context, 0, NULL, NULL, NULL, NULL));
    CHECK(clSetKernelArg(kernel, 7, sizeof mem, &mem));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    CHECK(!clEnqueueMapBuffer(queue, mem, CL_TRUE, CL_MAP_READ, LEN, LEN, 0, NULL, NULL, NULL));
}

static void overruns(void) {
    for (size_t at = 0; at < 3; at++)
        clEnqueueWriteBuffer(queue, mem, CL_TRUE, at, LEN, data, 0, NULL, NULL); /* overrun */
}

static void asks(void) {
    CHECK(clGetMemObjectInfo(mem, 1, 0, NULL, NULL) && clGetCommandQueueInfo(queue, 1, 0, NULL, NULL));
}

static void falls_back(void) { CHECK(!clCreateBuffer(context, 0, SIZE_MAX / 2, NULL, NULL)); }

static void rows(void) {
    for (size_t row = 0; row < 20000; row++)
        clEnqueueWriteBuffer(queue, mem, CL_TRUE, row % 2000 * 512, 500, data, 0, NULL, NULL); /* row */
}

static void migrates(void) {
    cl_mem both[] = {mem, clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 1000, data, NULL)};
    CHECK(!clEnqueueMigrateMemObjects(queue, 2, both, 0, 0, NULL, NULL));
    CHECK(!clEnqueueMigrateMemObjects(queue, 1, both, CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL, NULL));
    CHECK(!clFinish(queue));
}

/* It counts what this thread allocates, which grows if a call makes a list of all queues. */
static __thread size_t allocated;
void *__libc_malloc(size_t);
void *malloc(size_t len) { return allocated += len, __libc_malloc(len); }

static size_t allocated_by_calls(void) {
    size_t before = allocated;
    for (int call = 0; call < 100; call++)
        clFinish(queue), clRetainMemObject(mem), clReleaseMemObject(mem);
    return allocated - before;
}

static void keeps_many_queues(void) {
    static cl_event events[300];
    size_t with_one = (allocated_by_calls(), allocated_by_calls());
    cl_event gate = clCreateUserEvent(context, NULL);
    for (int index = 0; index < 300; index++) {
        cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
        CHECK(!clEnqueueReadBuffer(other, mem, CL_FALSE, 0, 4, data + 4 * index, 1, &gate, events + index));
    }
    CHECK(allocated_by_calls() <= with_one);
    CHECK(!clSetUserEventStatus(gate, CL_COMPLETE) && !clWaitForEvents(300, events));
    CHECK(allocated_by_calls() <= with_one);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    set_up();
    queue = clCreateCommandQueue(context, device, 0, NULL);
    mem = clCreateBuffer(context, 0, LEN, NULL, NULL);
#define WAY(name) if (!strcmp(argv[1], #name)) return name(), 0
    WAY(fails);
    WAY(overruns);
    WAY(asks);
    WAY(falls_back);
    WAY(rows);
    WAY(migrates);
    WAY(keeps_many_queues);
    return 2;
}
