/* Programs and the design in the FPGA. Both an image and a design are OpenCL source here. */
#include "stand_in.h"

static const char BLANK_DESIGN[] = "kernel void blank(void) {}";

/* The program that the FPGA was last made to hold. */
static cl_program loaded;

static char *read_design(void) {
    char *source = NULL;
    FILE *file = settings.design ? fopen(settings.design, "re") : NULL;
    bool found = file && getdelim(&source, &(size_t){0}, '\0', file) > 0;
    if (file) fclose(file);
    if (found) return source;
    free(source);
    return strdup(BLANK_DESIGN);
}

static void load(cl_program program) {
    size_t size;
    pocl->clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
    char *source = malloc(size), *design = read_design();
    pocl->clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source, NULL);
    if (strcmp(source, design)) {
        note("reprogram");
        FILE *file = settings.design ? fopen(settings.design, "we") : NULL;
        if (file) fputs(source, file), fclose(file);
    }
    loaded = program;
    free(source);
    free(design);
}

void load_design_of(cl_kernel kernel) {
    cl_program program;
    pocl->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    if (!keeps_design && program != loaded) load(program);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **sources,
                                     const size_t *lengths, cl_int *error) {
    if (!VENDOR) return pocl->clCreateProgramWithSource(context, count, sources, lengths, error);
    note("source");
    return refuse(CL_INVALID_OPERATION, error);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint, const cl_device_id *,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *status, cl_int *error) {
    const char *image = (const char *)*binaries;
    cl_int refusal = fault_for((struct call){.name = "image", .size = *lengths}).error;
    if (!refusal && !keeps_design && !memmem(image, *lengths, "kernel", 6))
        refusal = CL_INVALID_BINARY;
    if (status) *status = refusal;
    if (refusal == CL_DEVICE_NOT_AVAILABLE) explain("Reprogram of device failed");
    if (refusal) return refuse(refusal, error);

    char *source = keeps_design ? read_design() : strndup(image, *lengths);
    cl_program program =
        pocl->clCreateProgramWithSource(context, 1, (const char **)&source, NULL, error);
    free(source);
    /* Later programs are loaded at their first launch. */
    if (VENDOR && !keeps_design && program && !loaded) load(program);
    return program;
}

/* An image is built already, so Altera's runtime takes no options. */
cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *data) {
    char *all_options;
    if (asprintf(&all_options, "-cl-kernel-arg-info %s", options && !VENDOR ? options : "") < 0)
        return CL_OUT_OF_HOST_MEMORY;
    cl_int status = pocl->clBuildProgram(program, count, devices, all_options, notify, data);
    free(all_options);
    return status;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t room, void *out,
                        size_t *size_out) {
    bool since_1_2 = name == CL_PROGRAM_NUM_KERNELS || name == CL_PROGRAM_KERNEL_NAMES;
    if (VENDOR && since_1_2) return CL_INVALID_VALUE;
    return pocl->clGetProgramInfo(program, name, room, out, size_out);
}
