/* Two legal ways to free a buffer outside the program's own last release. */
#include "setup.h"

#include <CL/cl_icd.h>

enum { BYTES = 1 << 20 };
static cl_command_queue queue;

static cl_mem buffer(cl_mem_flags flags) { return clCreateBuffer(context, flags, BYTES, NULL, NULL); }

/* A queued write takes its bytes from a mapped buffer, which only its queued unmap keeps. */
static void release_while_in_use(void) {
    const char *image = "__kernel void busy(__global int *word) {"
                        "  int value = *word;"
                        "  for (int turn = 0; turn < 100000000; turn++) value = 5 * value ^ turn;"
                        "  *word = value; }";
    size_t len = strlen(image);
    cl_program program =
        clCreateProgramWithBinary(context, 1, &device, &len, (const unsigned char **)&image, NULL, NULL);
    CHECK(!clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel busy = clCreateKernel(program, "busy", NULL);
    cl_mem word = buffer(0), target = buffer(0), source = buffer(CL_MEM_ALLOC_HOST_PTR);
    char *mapped = clEnqueueMapBuffer(queue, source, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
    memset(mapped, 9, BYTES);

    CHECK(!clSetKernelArg(busy, 0, sizeof word, &word) && !clEnqueueTask(queue, busy, 0, NULL, NULL));
    CHECK(!clEnqueueWriteBuffer(queue, target, CL_FALSE, 0, BYTES, mapped, 0, NULL, NULL));
    CHECK(!clEnqueueUnmapMemObject(queue, source, mapped, 0, NULL, NULL));
    CHECK(!clReleaseMemObject(source) && !clFinish(queue));

    static char arrived[BYTES];
    CHECK(!clEnqueueReadBuffer(queue, target, CL_TRUE, 0, BYTES, arrived, 0, NULL, NULL));
    CHECK(arrived[0] == 9 && arrived[BYTES - 1] == 9);
    CHECK(!clReleaseMemObject(word) && !clReleaseMemObject(target));
}

static void release_other(cl_mem freed, void *other) {
    (void)freed;
    CHECK(!clReleaseMemObject(other));
}

static void release_in_a_destructor(void) {
    cl_mem first = buffer(0), second = buffer(0);
    /* The stand-in exports only OpenCL 1.0. */
    CHECK(!(*(cl_icd_dispatch **)first)->clSetMemObjectDestructorCallback(first, release_other, second));
    CHECK(!clReleaseMemObject(first) && !clFinish(queue));
}

static int mappings_of_memory(void) {
    int count = 0;
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) count += strstr(line, "/dev/mem") != NULL;
    fclose(maps);
    return count;
}

int main(void) {
    set_up();
    queue = clCreateCommandQueue(context, device, 0, NULL);
    release_in_a_destructor();
    CHECK(mappings_of_memory() == 0);
    release_while_in_use();
    return 0;
}
