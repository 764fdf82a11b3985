/* host_styles STYLE [WORDS]: three frames of a vector addition, in one of the styles that Altera's examples have. */
#include "setup.h"

enum { FRAMES = 3 };
static const char *style;

static int is(const char *name) { return !strcmp(style, name); }

static void through_map(cl_command_queue queue, cl_mem mem, int writes, void *host, size_t len) {
    void *mapped = clEnqueueMapBuffer(queue, mem, CL_TRUE, writes ? CL_MAP_WRITE : CL_MAP_READ, 0, len, 0, NULL, NULL, NULL);
    memcpy(writes ? mapped : host, writes ? host : mapped, len);
    CHECK(!clEnqueueUnmapMemObject(queue, mem, mapped, 0, NULL, NULL));
}

int main(int argc, char **argv) {
    const char *source = "kernel void add(global uint *a, global uint *b, global uint *sum) {"
                         "    size_t n = get_global_id(0);"
                         "    sum[n] = a[n] + b[n];"
                         "}";
    size_t source_len = strlen(source), words = argc > 2 ? atol(argv[2]) : 100000, len = 4 * words;
    style = argv[1];
    set_up();
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &source_len, (const unsigned char **)&source, NULL, NULL);
    CHECK(!clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    /* For the writes, the kernel and the read. */
    cl_command_queue queues[3];
    cl_mem mems[3];
    for (int index = 0; index < 3; index++) {
        queues[index] = !index || is("queues") || is("pipeline") ? clCreateCommandQueue(context, device, 0, NULL) : queues[0];
        mems[index] = clCreateBuffer(context, is("map") ? CL_MEM_ALLOC_HOST_PTR : 0, len, NULL, NULL);
    }
    uint32_t(*data)[3][words] = malloc(FRAMES * sizeof *data);
    cl_event read = NULL;
    for (int frame = 0; frame < FRAMES; frame++) {
        cl_event written[2], added;
        cl_uint waits = is("map") || is("copyhost") ? 0 : 2;
        for (int index = 0; index < 2; index++) {
            uint32_t *host = data[frame][index];
            for (size_t at = 0; at < words; at++) host[at] = rand();
            if (is("map")) through_map(queues[0], mems[index], 1, host, len);
            if (is("copyhost")) clReleaseMemObject(mems[index]), mems[index] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, len, host, NULL);
            if (waits) CHECK(!clEnqueueWriteBuffer(queues[0], mems[index], is("blocking"), 0, len, host, !!read, read ? &read : NULL, written + index));
        }
        for (int index = 0; index < 3; index++) CHECK(!clSetKernelArg(kernel, index, sizeof *mems, mems + index));
        CHECK(!clEnqueueNDRangeKernel(queues[1], kernel, 1, NULL, &words, NULL, waits, waits ? written : NULL, &added));
        if (is("map")) through_map(queues[2], mems[2], 0, data[frame][2], len);
        else CHECK(!clEnqueueReadBuffer(queues[2], mems[2], is("blocking"), 0, len, data[frame][2], 1, &added, &read));
        if (!is("pipeline") || frame == FRAMES - 1) CHECK(!clFinish(queues[2]));
    }
    for (int frame = 0; frame < FRAMES; frame++)
        for (size_t at = 0; at < words; at++) CHECK(data[frame][2][at] == data[frame][0][at] + data[frame][1][at]);
    for (int index = 0; index < 3; index++) CHECK(!clReleaseMemObject(mems[index]));
    return 0;
}
