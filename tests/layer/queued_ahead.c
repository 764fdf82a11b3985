/* Queues many writes, and creates a filled buffer, behind a command that ends only after all of that. */
#include "setup.h"

enum { BYTES = 1 << 20 };
static int go[2];

static void wait_for_the_host(void *unused) {
    char byte;
    CHECK(read(go[0], &byte, 1) == 1);
    (void)unused;
}

int main(void) {
    static char data[BYTES];
    set_up();
    alarm(60);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem mem = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    CHECK(!pipe(go));
    CHECK(!clEnqueueNativeKernel(queue, wait_for_the_host, go, sizeof go, 0, NULL, NULL, 0, NULL, NULL));
    for (int turn = 0; turn < 300; turn++) CHECK(!clEnqueueWriteBuffer(queue, mem, CL_FALSE, 0, BYTES, data, 0, NULL, NULL));
    CHECK(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, data, NULL));
    CHECK(write(go[1], "", 1) == 1);
    CHECK(!clFinish(queue));
    return 0;
}
