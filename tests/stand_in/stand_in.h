/* An OpenCL library for tests: it forwards to PoCL, and misbehaves on request. See README.md. */
#pragma once

#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl_icd.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096

static inline void *anonymous_pages(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

/* What Altera's board library (mmd.c) gives its runtime. */
struct mmd {
    const char *platform, *vendor, *version, *mode_variable;
    bool (*open_device)(void);
    void (*interrupt)(void);
    void *(*allocate_shared)(size_t size); /* MAP_FAILED if it cannot */
};
extern const struct mmd stand_in_mmd __attribute__((weak));

#pragma GCC visibility push(hidden)

/* settings.c */
struct rates {
    double write, read; /* bytes per second; 0 is no limit */
};
extern struct settings {
    struct rates enqueue, mapping, link, pageable;
    uint64_t event_ns, cma_bytes, work_group;
    bool libc_sigbus, two_banks;
    enum { EVENTS_TRUE, EVENTS_ZERO, EVENTS_BACKWARDS } events;
    const char *design, *device_name;
} settings;
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void misused(const char *problem, const char *value);

/* payload.c */
uint64_t copy_cost_ns(const char *device, bool writing, size_t bytes);
void note_payload(const char *device, size_t bytes);

/* pace.c */
uint64_t now_ns(void);
uint64_t cost_ns(struct rates rates, bool writing, size_t bytes);
void spin_until(uint64_t due_ns);
void sleep_until(uint64_t due_ns);

/* device.c */
extern const cl_icd_dispatch *pocl;
extern bool keeps_design; /* Altera's mode 3 */
cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out);
#define VALUE(type, value) answer(&(type){value}, sizeof(type), room, out, size_out)
void *refuse(cl_int error, cl_int *error_out);
void explain(const char *reason); /* through the context's pfn_notify */

/* faults.c */
struct call {
    const char *name, *kernel;
    size_t size;
    bool blocking;
};
/* What is left for the call itself to do. */
struct fault {
    cl_int error;
    bool corrupt, drop;
    size_t offset;
};
struct fault fault_for(struct call call);

/* buffers.c */
struct buffer {
    cl_mem handle;
    cl_mem_flags flags;
    size_t size;
    /* The same pages twice, so that a slow mapping does not slow the kernels. */
    char *device_view, *host_view;
    /* What a map hands out if it is dropped, or if the buffer lies in the FPGA's own DDR. */
    char *heap_copy;
    bool in_fpga_ddr;
    size_t mapped_for_writing;
    unsigned references;
    bool resident;
    struct buffer *next;
};
bool is_pinned(const char *host);
struct buffer *buffer_of(cl_mem handle);

/* slow_mapping.c */
char *host_view_of(char *device_view, size_t size);
void close_host_view(const struct buffer *buffer);
void free_host_view(const struct buffer *buffer);

/* What every enqueue call is given. */
struct order {
    cl_command_type type;
    cl_command_queue queue;
    bool blocking;
    cl_uint waits;
    const cl_event *wait_list;
    cl_event *event;
};

/* scheduler.c, for Altera's runtime alone */
struct event_facts {
    cl_command_type type;
    cl_command_queue queue;
    uint64_t queued_ns, start_ns, end_ns; /* 0 until then */
};
void schedule_work(struct order order, void (*work)(void *), void *data);
cl_event new_gate(cl_command_queue queue);
void schedule_kernel(struct order order, cl_event launch, cl_event gate);
void await_event(cl_event event);
void await_submission(cl_command_queue queue);
void await_queue(cl_command_queue queue);
void count_event_reference(cl_event event, int change);
bool look_up_event(cl_event event, bool nudge, struct event_facts *facts);

/* events.c */
cl_int enqueue_nothing(struct order order);
void claim_duration(const cl_event *event, uint64_t ns);

/* programs.c */
void load_design_of(cl_kernel kernel);

#pragma GCC visibility pop
