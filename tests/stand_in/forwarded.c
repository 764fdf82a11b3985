/* The calls that PoCL answers as they come. Altera's runtime has only those of OpenCL 1.0. */
#include "stand_in.h"

#define ON_OBJECT(call, type)                                                                      \
    cl_int call(type object) { return pocl->call(object); }

#define QUERY(call, type)                                                                          \
    cl_int call(type object, cl_uint name, size_t room, void *out, size_t *size_out) {             \
        return pocl->call(object, name, room, out, size_out);                                      \
    }

ON_OBJECT(clRetainContext, cl_context)
ON_OBJECT(clReleaseContext, cl_context)
ON_OBJECT(clRetainCommandQueue, cl_command_queue)
ON_OBJECT(clReleaseCommandQueue, cl_command_queue)
ON_OBJECT(clRetainProgram, cl_program)
ON_OBJECT(clReleaseProgram, cl_program)
ON_OBJECT(clRetainKernel, cl_kernel)
ON_OBJECT(clReleaseKernel, cl_kernel)
QUERY(clGetContextInfo, cl_context)
QUERY(clGetCommandQueueInfo, cl_command_queue)
QUERY(clGetKernelInfo, cl_kernel)

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name,
                             size_t room, void *out, size_t *size_out) {
    return pocl->clGetProgramBuildInfo(program, device, name, room, out, size_out);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *error) {
    return pocl->clCreateCommandQueue(context, device, properties, error);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *error) {
    return pocl->clCreateKernel(program, name, error);
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels,
                                cl_uint *count) {
    return pocl->clCreateKernelsInProgram(program, room, kernels, count);
}

#if !VENDOR
#define WAITS cl_uint waits, const cl_event *wait_list, cl_event *event
#define RECT(call, pointer)                                                                        \
    cl_int call(cl_command_queue queue, cl_mem mem, cl_bool blocks, const size_t *origin,          \
                const size_t *host_origin, const size_t *region, size_t row, size_t slice,         \
                size_t host_row, size_t host_slice, pointer host, WAITS) {                         \
        return pocl->call(queue, mem, blocks, origin, host_origin, region, row, slice, host_row,   \
                          host_slice, host, waits, wait_list, event);                              \
    }
#define IMAGE(call, pointer)                                                                       \
    cl_int call(cl_command_queue queue, cl_mem mem, cl_bool blocks, const size_t *origin,          \
                const size_t *region, size_t row, size_t slice, pointer host, WAITS) {             \
        return pocl->call(queue, mem, blocks, origin, region, row, slice, host, waits, wait_list,  \
                          event);                                                                  \
    }

RECT(clEnqueueWriteBufferRect, const void *)
RECT(clEnqueueReadBufferRect, void *)
IMAGE(clEnqueueWriteImage, const void *)
IMAGE(clEnqueueReadImage, void *)

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                     const cl_image_desc *shape, void *host, cl_int *error) {
    return pocl->clCreateImage(context, flags, format, shape, host, error);
}

cl_event clCreateUserEvent(cl_context context, cl_int *error) {
    return pocl->clCreateUserEvent(context, error);
}

cl_int clSetUserEventStatus(cl_event event, cl_int status) {
    return pocl->clSetUserEventStatus(event, status);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, WAITS) {
    return pocl->clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
}
#endif
