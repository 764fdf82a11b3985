/* An OpenCL program that knows nothing of socmem, for timing it alone and under the layer.
 *
 *   transfers sizes LARGEST   seconds for a blocking write and a read, at each power of four
 *   transfers three BYTES     seconds for two writes and a read, which are all that it makes
 *   transfers calls COUNT     seconds for a small call that does not block, and the peak memory
 *   transfers timed COUNT     the same, while it reads each call's times from the runtime itself
 */
#include <sys/resource.h>
#include <time.h>

#include "../../tests/layer/setup.h"

static cl_command_queue queue;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) * 2 - 1; }

static void *filled(size_t len) { return memset(aligned_alloc(4096, len + 4096 - len % 4096), 0xa5, len); }

static void sizes(size_t largest) {
    char *host = filled(largest);
    for (size_t len = 64; len <= largest; len *= 4) {
        cl_mem mem = clCreateBuffer(context, CL_MEM_READ_WRITE, len, NULL, NULL);
        int count = len <= 1 << 20 ? 301 : len <= 16 << 20 ? 15 : 3;
        for (int reads = 0; reads < 2; reads++) {
            double seconds[302];
            for (int index = 0; index <= count; index++) {
                double start = now();
                CHECK(!(reads ? clEnqueueReadBuffer(queue, mem, CL_TRUE, 0, len, host, 0, NULL, NULL)
                              : clEnqueueWriteBuffer(queue, mem, CL_TRUE, 0, len, host, 0, NULL, NULL)));
                seconds[index] = now() - start;
            }
            qsort(seconds + 1, count, sizeof *seconds, ascending);
            printf("%s-%zu %.9f\n", reads ? "read" : "write", len, seconds[1 + count / 2]);
        }
        clReleaseMemObject(mem);
    }
}

static void three(size_t len) {
    char *host = filled(len);
    cl_mem mem = clCreateBuffer(context, CL_MEM_READ_WRITE, len, NULL, NULL);
    double start = now();
    for (int index = 0; index < 2; index++) CHECK(!clEnqueueWriteBuffer(queue, mem, CL_TRUE, 0, len, host, 0, NULL, NULL));
    CHECK(!clEnqueueReadBuffer(queue, mem, CL_TRUE, 0, len, host, 0, NULL, NULL));
    printf("three %.9f\n", now() - start);
}

static void read_and_release(cl_event event) {
    cl_ulong ns;
    CHECK(!clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof ns, &ns, NULL));
    CHECK(!clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof ns, &ns, NULL));
    clReleaseEvent(event);
}

static void calls(long count, int is_timed) {
    cl_event events[100];
    static char data[64];
    struct rusage usage;
    cl_mem mem = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof data, NULL, NULL);
    double start = now();
    for (long call = 1; call <= count; call++) {
        cl_event *event = is_timed ? &events[call % 100] : NULL;
        CHECK(!clEnqueueWriteBuffer(queue, mem, CL_FALSE, 0, sizeof data, data, 0, NULL, event));
        if (call % 100) continue;
        clFinish(queue);
        for (int index = 0; is_timed && index < 100; index++) read_and_release(events[index]);
    }
    getrusage(RUSAGE_SELF, &usage);
    printf("call %.9f\npeak %ld\n", (now() - start) / count, usage.ru_maxrss * 1024);
}

int main(int argc, char **argv) {
    set_up();
    int is_timed = argc > 1 && !strcmp(argv[1], "timed");
    queue = clCreateCommandQueue(context, device, is_timed ? CL_QUEUE_PROFILING_ENABLE : 0, NULL);
    CHECK(argc == 3);
    if (!strcmp(argv[1], "sizes")) sizes(atol(argv[2]));
    else if (!strcmp(argv[1], "three")) three(atol(argv[2]));
    else calls(atol(argv[2]), is_timed);
    return 0;
}
