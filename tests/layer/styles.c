/* styles STYLE: five frames of a write, a kernel and a read, asked for in that style. */
#include "setup.h"

enum { LEN = 1200000, FRAMES = 5 };
static char sent[LEN], back[LEN];
static const char *style;

static int is(const char *name) { return !strcmp(style, name); }

int main(int argc, char **argv) {
    const char *source = "kernel void count(global volatile int *data) {"
                         "    for (int step = 0; step < 10000000; step++) *data += 1;"
                         "}";
    size_t source_len = strlen(source), one = 1;
    style = argv[argc - 1];
    set_up();
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &source_len,
                                                   (const unsigned char **)&source, NULL, NULL);
    CHECK(!clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "count", NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    size_t step = is("pieces") ? 60000 : is("crumbs") ? 3000 : LEN;
    for (int frame = 0; frame < FRAMES; frame++) {
        cl_mem mem = clCreateBuffer(context, is("created") ? CL_MEM_COPY_HOST_PTR : 0, LEN, is("created") ? sent : NULL, NULL);
        for (size_t at = 0; at < LEN && !is("created") && !is("reads"); at += step)
            CHECK(!clEnqueueWriteBuffer(queue, mem, CL_TRUE, at, step, sent + at, 0, NULL, NULL)); /* write */
        CHECK(!clSetKernelArg(kernel, 0, sizeof mem, &mem));
        CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
        /* A late read is asked for while the kernel runs, and is made inside clFinish. */
        for (size_t at = 0; at < LEN && !is("created"); at += step)
            CHECK(!clEnqueueReadBuffer(queue, mem, !is("late") || frame == 0, at, step, back + at, 0, NULL, NULL));
        CHECK(!clFinish(queue) && !clReleaseMemObject(mem));
    }
    return 0;
}
