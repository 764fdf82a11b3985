/* A plug-in that brings its own OpenCL. Built with optimisation, `finish` jumps to clFinish, which
 * then returns straight to the host. */
#include "setup.h"

#ifdef VERSION
int version = VERSION;
#endif

static cl_command_queue queue;

int finish(void) { return clFinish(queue); }

int work(void) {
    if (!queue) set_up(), queue = clCreateCommandQueue(context, device, 0, NULL);
    int sent = 41, back = 0;
    cl_mem mem = clCreateBuffer(context, 0, sizeof sent, NULL, NULL);
    CHECK(!clEnqueueWriteBuffer(queue, mem, CL_TRUE, 0, sizeof sent, &sent, 0, NULL, NULL));
    CHECK(!clEnqueueReadBuffer(queue, mem, CL_TRUE, 0, sizeof back, &back, 0, NULL, NULL));
    CHECK(!clReleaseMemObject(mem));
    return back != sent;
}
