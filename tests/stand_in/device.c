/* The platform, the device and the context: PoCL's own, or Altera's names and limits. */
#include "stand_in.h"

#include <dlfcn.h>

const cl_icd_dispatch *pocl;
bool keeps_design;
static cl_platform_id pocl_platform;
static pid_t loading_process;
static bool has_context;
static void (*notify)(const char *, const void *, size_t, void *);
static void *notify_data;

/* Through PoCL's own table, since this library may itself be the one called libOpenCL. */
static void load_pocl(void) {
    void *library = dlopen("libpocl.so.2", RTLD_NOW | RTLD_LOCAL);
    if (!library) misused("install pocl-opencl-icd", dlerror());
    void *(*address_of)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) = address_of("clIcdGetPlatformIDsKHR");
    list(1, &pocl_platform, NULL);
    pocl = *(const cl_icd_dispatch **)pocl_platform;
    loading_process = getpid();
}

cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out) {
    if (out && room < size) return CL_INVALID_VALUE;
    if (out) memcpy(out, value, size);
    if (size_out) *size_out = size;
    return CL_SUCCESS;
}

void *refuse(cl_int error, cl_int *error_out) {
    if (error_out) *error_out = error;
    return NULL;
}

void explain(const char *reason) {
    if (notify) notify(reason, NULL, 0, notify_data);
}

/* Altera's runtime does this for a context, and for some questions while there is none. */
static cl_int open_device(void) {
    note("open");
    if (!stand_in_mmd.open_device()) return CL_DEVICE_NOT_AVAILABLE;
    return fault_for((struct call){.name = "open"}).error;
}

#define TEXT(text) answer(text, strlen(text) + 1, room, out, size_out)

static bool is_accelerator(void) { return VENDOR || settings.link.write || settings.link.read; }

static cl_int vendor_version(size_t room, void *out, size_t *size_out) {
    char text[128];
    snprintf(text, sizeof text, "OpenCL 1.0 %s, Version %s", stand_in_mmd.platform,
             stand_in_mmd.version);
    return TEXT(text);
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (VENDOR && !&stand_in_mmd) {
        puts("Error: no board library was loaded before the runtime");
        return CL_PLATFORM_NOT_FOUND_KHR;
    }
    struct fault fault = fault_for((struct call){.name = "platform"});
    if (fault.error) return fault.error;
    pthread_once(&once, load_pocl);
    if (platforms && room) *platforms = pocl_platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *out,
                         size_t *size_out) {
    if (VENDOR) switch (name) {
            case CL_PLATFORM_NAME: return TEXT(stand_in_mmd.platform);
            case CL_PLATFORM_VENDOR: return TEXT(stand_in_mmd.vendor);
            case CL_PLATFORM_VERSION: return vendor_version(room, out, size_out);
            case CL_PLATFORM_PROFILE: return TEXT("EMBEDDED_PROFILE");
            case CL_PLATFORM_EXTENSIONS:
                return TEXT("cl_khr_byte_addressable_store cles_khr_int64");
        }
    return pocl->clGetPlatformInfo(platform, name, room, out, size_out);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *devices, cl_uint *count) {
    if (is_accelerator()) {
        if (!(type & (CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_DEFAULT)))
            return CL_DEVICE_NOT_FOUND;
        type = CL_DEVICE_TYPE_CPU;
    }
    return pocl->clGetDeviceIDs(platform, type, room, devices, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *out,
                       size_t *size_out) {
    cl_int refusal = VENDOR && name == CL_DEVICE_NAME && !has_context ? open_device() : 0;
    if (refusal) return refusal;
    if (name == CL_DEVICE_NAME && settings.device_name) return TEXT(settings.device_name);
    if (name == CL_DEVICE_NAME && settings.two_banks)
        return TEXT("c5soc : Cyclone V SoC Development Kit");
    if (is_accelerator()) switch (name) {
            case CL_DEVICE_TYPE: return VALUE(cl_device_type, CL_DEVICE_TYPE_ACCELERATOR);
            case CL_DEVICE_HOST_UNIFIED_MEMORY: return VALUE(cl_bool, CL_FALSE);
            case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: return VALUE(cl_ulong, 32 << 10);
        }
    if (VENDOR) switch (name) {
            case CL_DEVICE_NAME: return TEXT("de1soc_sharedonly : Cyclone V SoC Development Kit");
            case CL_DEVICE_VENDOR: return TEXT(stand_in_mmd.vendor);
            case CL_DEVICE_VERSION: return vendor_version(room, out, size_out);
            case CL_DRIVER_VERSION: return TEXT(stand_in_mmd.version);
            case CL_DEVICE_PROFILE: return TEXT("EMBEDDED_PROFILE");
            case CL_DEVICE_EXTENSIONS: return TEXT("cl_khr_byte_addressable_store cles_khr_int64");
            case CL_DEVICE_COMPILER_AVAILABLE: return VALUE(cl_bool, CL_FALSE);
            case CL_DEVICE_ADDRESS_BITS: return VALUE(cl_uint, 64);
            case CL_DEVICE_MAX_COMPUTE_UNITS: return VALUE(cl_uint, 1);
            case CL_DEVICE_GLOBAL_MEM_SIZE: return VALUE(cl_ulong, 512 << 20);
            case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return VALUE(cl_ulong, 128 << 20);
        }
    return pocl->clGetDeviceInfo(device, name, room, out, size_out);
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void (*listener)(const char *, const void *, size_t, void *), void *data,
                           cl_int *error) {
    note("context");
    notify = listener, notify_data = data;
    struct fault fault = fault_for((struct call){.name = "context"});
    if (VENDOR && getpid() != loading_process) {
        explain("Cannot create contexts in more than one process");
        return refuse(CL_OUT_OF_RESOURCES, error);
    }
    cl_int refusal = fault.error || !VENDOR ? fault.error : open_device();
    if (refusal) {
        explain("Could not open devices");
        return refuse(refusal, error);
    }
    if (VENDOR) {
        const char *mode = getenv(stand_in_mmd.mode_variable);
        keeps_design = mode && !strcmp(mode, "3");
        has_context = true;
    }
    return pocl->clCreateContext(properties, count, devices, listener, data, error);
}
