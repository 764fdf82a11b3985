/* loaders PATH...: opens each loader privately, and writes through each in turn from two lines. */
#include <dlfcn.h>

#include "setup.h"

#define CALL(name) ((__typeof__(name) *)dlsym(loader, #name))

int main(int count, char **paths) {
    static char data[1000];
    for (int index = 1; index < count; index++) {
        void *loader = dlopen(paths[index], RTLD_NOW | RTLD_LOCAL);
        cl_platform_id platform;
        CHECK(loader && !CALL(clGetPlatformIDs)(1, &platform, NULL));
        CHECK(!CALL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
        context = CALL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
        cl_command_queue queue = CALL(clCreateCommandQueue)(context, device, 0, NULL);
        cl_mem mem = CALL(clCreateBuffer)(context, 0, sizeof data, NULL, NULL);
        for (int round = 0; round < 50; round++) {
            CHECK(!CALL(clEnqueueWriteBuffer)(queue, mem, CL_TRUE, 0, 10, data, 0, NULL, NULL)); /* short */
            CHECK(!CALL(clEnqueueWriteBuffer)(queue, mem, CL_TRUE, 0, 1000, data, 0, NULL, NULL)); /* long */
        }
    }
    return 0;
}
