/* Threads read one buffer that nothing writes, each through a queue of its own. With the argument
 * `mapping`, one of them maps it instead. */
#include "setup.h"

enum { BYTES = 1 << 16, THREADS = 6, READS = 1500 };
static cl_mem shared;
static unsigned char pattern[BYTES];

static void *read_often(void *maps) {
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    unsigned char *copy = malloc(BYTES);
    for (int turn = 0; turn < READS; turn++) {
        memset(copy, 0, BYTES);
        if (maps) {
            void *mapped =
                clEnqueueMapBuffer(queue, shared, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
            CHECK(mapped && memcpy(copy, mapped, BYTES));
            CHECK(!clEnqueueUnmapMemObject(queue, shared, mapped, 0, NULL, NULL) && !clFinish(queue));
        } else {
            CHECK(!clEnqueueReadBuffer(queue, shared, CL_TRUE, 0, BYTES, copy, 0, NULL, NULL));
        }
        CHECK(!memcmp(copy, pattern, BYTES));
    }
    return NULL;
}

int main(int count, char **arguments) {
    (void)arguments;
    set_up();
    for (int at = 0; at < BYTES; at++) pattern[at] = at % 251 + 1;
    shared = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, pattern, NULL);
    pthread_t threads[THREADS];
    for (intptr_t index = 0; index < THREADS; index++)
        CHECK(!pthread_create(threads + index, NULL, read_often, (void *)(intptr_t)(count > 1 && !index)));
    for (int index = 0; index < THREADS; index++) CHECK(!pthread_join(threads[index], NULL));
    return 0;
}
