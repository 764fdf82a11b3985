/* A loader that calls its layer, where an optimised one jumps to it. It has only what loaders.c needs,
 * and reaches the runtime as any loader does: through the table at the start of each object. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <stdlib.h>

static cl_icd_dispatch runtime;
static const cl_icd_dispatch *layer = &runtime;
static cl_int (*runtimes_finish)(cl_command_queue);

static cl_int finish(cl_command_queue queue) { return runtimes_finish(queue); }

cl_int clGetPlatformIDs(cl_uint most, cl_platform_id *platforms, cl_uint *count) {
    void *(*find)(const char *) = dlsym(dlopen("libpocl.so.2", RTLD_NOW), "clGetExtensionFunctionAddress");
    cl_int status = ((__typeof__(clGetPlatformIDs) *)find("clIcdGetPlatformIDsKHR"))(most, platforms, count);
    runtime = **(cl_icd_dispatch **)platforms[0];
    runtimes_finish = runtime.clFinish, runtime.clFinish = finish;
    if (!getenv("OPENCL_LAYERS")) return status;
    __typeof__(clInitLayer) *start = dlsym(dlopen(getenv("OPENCL_LAYERS"), RTLD_NOW), "clInitLayer");
    return start(sizeof runtime / sizeof(void *), &runtime, &(cl_uint){0}, &layer);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint most, cl_device_id *devices, cl_uint *count) {
    return layer->clGetDeviceIDs(platform, type, most, devices, count);
}

cl_context clCreateContext(const cl_context_properties *list, cl_uint count, const cl_device_id *devices,
                           void (*tell)(const char *, const void *, size_t, void *), void *data, cl_int *error) {
    return layer->clCreateContext(list, count, devices, tell, data, error);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties bits, cl_int *error) {
    return layer->clCreateCommandQueue(context, device, bits, error);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t len, void *host, cl_int *error) {
    return layer->clCreateBuffer(context, flags, len, host, error);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem mem, cl_bool blocks, size_t offset, size_t len,
                            const void *host, cl_uint waits, const cl_event *list, cl_event *event) {
    return layer->clEnqueueWriteBuffer(queue, mem, blocks, offset, len, host, waits, list, event);
}
