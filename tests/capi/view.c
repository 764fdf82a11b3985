/* Prints the mapping's type of each way to Altera's buffers, and checks their bytes by the
 * runtime's own calls. With an argument, it first makes and closes that many buffers. */
#define CL_TARGET_OPENCL_VERSION 100
#include <CL/cl.h>

#include "check.h"

enum { LEN = 300 * 1000 + 3 };
static unsigned char source[LEN], back[LEN];
static cl_command_queue queue;

static void assert_holds_source(cl_mem mem) {
    memset(back, 0, LEN);
    CHECK(!clEnqueueReadBuffer(queue, mem, CL_TRUE, 0, LEN, back, 0, NULL, NULL));
    CHECK(memcmp(back, source, LEN) == 0);
}

static int type_of(socmem_buffer *buffer) {
    int type;
    OK(socmem_mapping_type(buffer, &type));
    return type;
}

static void print_type(socmem_buffer *buffer) {
    puts(type_of(buffer) == SOCMEM_WRITE_COMBINED ? "view" : "driver");
}

static long lines_of(const char *path) {
    long lines = 0;
    FILE *file = fopen(path, "r");
    for (int letter; (letter = getc(file)) != EOF;) lines += letter == '\n';
    fclose(file);
    return lines;
}

static void leaks_nothing(int buffers) {
    long mappings = 0;
    for (int index = 0; index <= buffers; index++) {
        socmem_buffer *buffer;
        OK(socmem_allocate_shared(queue, 64 << 10, &buffer));
        CHECK(type_of(buffer) == SOCMEM_WRITE_COMBINED);
        socmem_close(buffer);
        if (!index) mappings = lines_of("/proc/self/maps");
    }
    CHECK(lines_of("/proc/self/maps") <= mappings + 2);
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    cl_mem mem;
    socmem_buffer *buffer;
    socmem_stager *stager;
    void *data;
    CHECK(!clGetPlatformIDs(1, &platform, NULL));
    CHECK(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    fill(source, LEN);
    if (argc > 1) leaks_nothing(atoi(argv[1]));

    OK(socmem_allocate_shared(queue, LEN, &buffer));
    print_type(buffer);
    OK(socmem_data(buffer, &data));
    OK(socmem_copy_to(data, source, LEN));
    OK(socmem_cl_mem(buffer, &mem));
    OK(socmem_hand_over(buffer));
    assert_holds_source(mem);
    socmem_close(buffer);

    mem = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, LEN, source, NULL);
    OK(socmem_from_cl_mem(queue, mem, &buffer));
    print_type(buffer);
    socmem_close(buffer);
    assert_holds_source(mem);

    OK(socmem_stager_open(queue, &stager));
    for (size_t at = 5; at < LEN; at++) source[at] = (unsigned char)~source[at];
    OK(socmem_staged_write(stager, mem, 5, source + 5, LEN - 5));
    assert_holds_source(mem);
    socmem_stager_close(stager);
    return 0;
}
