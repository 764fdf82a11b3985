/* frames STYLE COUNT WIDTH HEIGHT: frames of RGBA go in, through a kernel and out, and are checked. It prints the
 * seconds for one, the first with all that they set up. The styles are blocking, queued, rect, image and created. */
#include <time.h>

#include "setup.h"

static const char *style;

static int is(const char *name) { return !strcmp(style, name); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    CHECK(argc == 5);
    style = argv[1];
    size_t count = atol(argv[2]), width = atol(argv[3]), height = atol(argv[4]), pixels = width * height, len = 4 * pixels;
    size_t gap = is("rect") || is("image") ? 12 : 0, row = 4 * (width + gap), origin[3] = {0}, region[] = {is("rect") ? 4 * width : width, height, 1};
    uint32_t *in = malloc(row * height), *out = memset(malloc(row * height), 1, row * height);
    for (size_t at = 0; at < row * height / 4; at++) in[at] = at * 2654435761u;
    set_up();
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem mems[2];
    for (int index = 0; index < 2; index++) {
        cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height};
        mems[index] = is("image") ? clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &shape, NULL, NULL)
                                  : clCreateBuffer(context, 0, len, NULL, NULL);
    }
    cl_kernel kernel = clCreateKernel(build(is("image") ? "kernel void invert(read_only image2d_t in, write_only image2d_t out) {"
                                                          "    int2 at = (int2)(get_global_id(0), get_global_id(1));"
                                                          "    write_imageui(out, at, read_imageui(in, at) ^ 255); }"
                                                        : "kernel void invert(global uint *in, global uint *out) {"
                                                          "    out[get_global_id(0)] = ~in[get_global_id(0)]; }"),
                                      "invert", NULL);
    double start = now();
    for (uint32_t frame = 0; frame < count; frame++) {
        size_t changed = frame % height * row / 4;
        in[changed] = frame;
        if (is("created")) clReleaseMemObject(mems[0]), mems[0] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, len, in, NULL);
        else CHECK(!(is("image")  ? clEnqueueWriteImage(queue, mems[0], CL_TRUE, origin, region, row, 0, in, 0, NULL, NULL)
                     : is("rect") ? clEnqueueWriteBufferRect(queue, mems[0], CL_TRUE, origin, origin, region, 0, 0, row, 0, in, 0, NULL, NULL)
                                  : clEnqueueWriteBuffer(queue, mems[0], !is("queued"), 0, len, in, 0, NULL, NULL)));
        for (int index = 0; index < 2; index++) CHECK(!clSetKernelArg(kernel, index, sizeof *mems, mems + index));
        CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1 + is("image"), NULL, is("image") ? region : &pixels, NULL, 0, NULL, NULL));
        CHECK(!(is("image")  ? clEnqueueReadImage(queue, mems[1], CL_TRUE, origin, region, row, 0, out, 0, NULL, NULL)
                : is("rect") ? clEnqueueReadBufferRect(queue, mems[1], CL_TRUE, origin, origin, region, 0, 0, row, 0, out, 0, NULL, NULL)
                             : clEnqueueReadBuffer(queue, mems[1], !is("queued"), 0, len, out, 0, NULL, NULL)));
        CHECK(!(is("queued") && clFinish(queue)) && out[changed] == ~frame);
    }
    printf("%s %.9f\n", style, (now() - start) / count);
    for (size_t at = 0; at < row * height / 4; at++) CHECK(out[at] == (at % (width + gap) < width ? ~in[at] : 0x01010101));
    return 0;
}
