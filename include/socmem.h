/* socmem: shared ARM/FPGA buffers, and the fastest way into and out of them.
 *
 * Link with `pkg-config --libs socmem`. A call that returns int gives SOCMEM_OK or an error code.
 * A call that refuses its arguments writes nothing. Any thread may call. Threads may copy, sync and
 * wait on one buffer at once; every other call on a buffer or a stager needs it to itself.
 */
#ifndef SOCMEM_H
#define SOCMEM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions may add codes. */
enum {
    SOCMEM_OK = 0,
    SOCMEM_ERROR_INVALID_ARGUMENT = -1, /* null, empty, misaligned, overlapping or unknown */
    SOCMEM_ERROR_OUT_OF_RANGE = -2,     /* past the end of a buffer or of the address space */
    SOCMEM_ERROR_CONFIG = -3,           /* the configuration cannot be read, or is wrong */
    SOCMEM_ERROR_UNKNOWN_REGION = -4,
    SOCMEM_ERROR_BUSY = -5,    /* another program, or a benchmark, holds the region */
    SOCMEM_ERROR_REFUSED = -6, /* it would be unsafe, or the system does not allow it */
    SOCMEM_ERROR_OUT_OF_MEMORY = -7,
    SOCMEM_ERROR_OPENCL = -8,
    SOCMEM_ERROR_WRONG_OWNER = -9, /* the device has the buffer, or for take_back the host does */
    SOCMEM_ERROR_INTERNAL = -10,   /* a bug in socmem */
    SOCMEM_ERROR_TIMEOUT = -11     /* a wait ran out */
};

/* Directions: into a buffer, and out of it. */
enum { SOCMEM_WRITE = 0, SOCMEM_READ = 1 };

/* Types of mapping. Strongly ordered is the safe choice if the type is unknown. */
enum { SOCMEM_CACHED = 0, SOCMEM_WRITE_COMBINED = 1, SOCMEM_STRONGLY_ORDERED = 2 };

/* For socmem_from_ptr only: no cache needs syncing, since the memory is uncached or your design goes
 * through a coherent port. Such a buffer is copied, and described, as strongly ordered. */
enum { SOCMEM_COHERENT = 3 };

/* cl_command_queue and cl_mem are pointers to these, so this header needs no OpenCL. */
struct _cl_command_queue;
struct _cl_mem;

typedef struct socmem_buffer socmem_buffer;
typedef struct socmem_stager socmem_stager;

/* One line on this thread's latest error, or "". It is valid until the thread's next error. */
const char *socmem_last_error(void);

/* Such as "0.2.0". */
const char *socmem_version(void);

/* Completes this thread's earlier loads and stores before any later one, as a device sees them.
 * No cache is synced. */
void socmem_barrier(void);

/* --- In place of memcpy, for memory that you mapped yourself --------------------------------- */

/* Either pointer may be unaligned: the mapping gets only aligned accesses. The spans must not
 * overlap. Each call ends with a barrier, and a read also starts with one. No cache is synced. */
int socmem_copy_to(void *mapped, const void *data, size_t len);
int socmem_copy_from(void *data, const void *mapped, size_t len);

/* --- Buffers -------------------------------------------------------------------------------- */

/* Opens a device or a file with no configuration, and holds its lock. `path` is "/dev/udmabuf0",
 * "/dev/uio0", "/dev/uio0:MAP", "uio:NAME", "/dev/mem:ADDRESS+SIZE", a file, or "PATH:OFFSET+SIZE".
 * With a null `mapping`, a u-dma-buf takes unaligned accesses and needs no cache sync. */
int socmem_open(const char *path, const char *mapping, socmem_buffer **buffer);

/* Opens a [[region]] and holds its lock. A null `config` means /etc/socmem/socmem.toml. A null
 * `mapping` means the region's first that can be handed to a device. */
int socmem_open_region(const char *config, const char *name, const char *mapping,
                       socmem_buffer **buffer);

/* The same, beside whoever else uses the region. It takes no lock, and cannot be written. */
int socmem_open_region_read_only(const char *config, const char *name, const char *mapping,
                                 socmem_buffer **buffer);

/* Allocates with CL_MEM_ALLOC_HOST_PTR in the queue's context, and maps the result. On the
 * vendor's runtime, this call and the next take a write-combined mapping where they can. */
int socmem_allocate_shared(struct _cl_command_queue *queue, size_t len, socmem_buffer **buffer);

/* Retains and maps your own cl_mem. */
int socmem_from_cl_mem(struct _cl_command_queue *queue, struct _cl_mem *mem,
                       socmem_buffer **buffer);

/* Adopts memory that stays mapped until the buffer is closed. On aarch64, the syncs and handing over
 * also sync the cache if it is SOCMEM_CACHED or SOCMEM_STRONGLY_ORDERED. On 32-bit ARM they refuse
 * SOCMEM_CACHED, which no program can sync there. Otherwise they are barriers. */
int socmem_from_ptr(void *mapped, size_t len, int mapping_type, socmem_buffer **buffer);

/* Null is allowed. */
void socmem_close(socmem_buffer *buffer);

int socmem_len(const socmem_buffer *buffer, size_t *len);

/* Where the type is not certain, the strictest that it may be. */
int socmem_mapping_type(const socmem_buffer *buffer, int *mapping_type);

/* The address of the first byte, for working in place. It is valid until the buffer is handed over
 * or closed. On strongly ordered memory, keep each access aligned to its size. */
int socmem_data(socmem_buffer *buffer, void **data);

/* Each is refused by a buffer that has none. The cl_mem is not retained for you. */
int socmem_physical_address(const socmem_buffer *buffer, uint64_t *address);
int socmem_cl_mem(const socmem_buffer *buffer, struct _cl_mem **mem);

/* Copy by the fastest known path. `data` must not lie in the buffer. */
int socmem_write(socmem_buffer *buffer, size_t offset, const void *data, size_t len);
int socmem_read(socmem_buffer *buffer, size_t offset, void *data, size_t len);

/* Work in place, on an unsigned word of 1, 2, 4 or 8 bytes that is aligned to its width.
 * A store keeps the low bytes of `value`. */
int socmem_store(socmem_buffer *buffer, size_t offset, size_t width, uint64_t value);
int socmem_load(socmem_buffer *buffer, size_t offset, size_t width, uint64_t *value);

/* Share a range while you keep the buffer: the first after you wrote it, the second before you read
 * what the device wrote. Where a cache has to be synced, `offset` must start a cache line and `len`
 * is rounded up to whole lines; a multiple of 64 suits every chip. The second may drop writes to
 * those lines that you have not synced; a read-only buffer drops nobody's. Both refuse an OpenCL buffer
 * whose map is a copy and, on 32-bit ARM, memory that may be cached and has no driver to sync it. */
int socmem_sync_for_device(socmem_buffer *buffer, size_t offset, size_t len);
int socmem_sync_for_cpu(socmem_buffer *buffer, size_t offset, size_t len);

/* Waits until (word & mask) == value, for the aligned 32-bit word at `offset`. Each look syncs that
 * word's cache line for the CPU. With a timeout of 0 it looks once. */
int socmem_wait(socmem_buffer *buffer, size_t offset, uint32_t mask, uint32_t value,
                unsigned timeout_ms);

/* Waits for the interrupt of a UIO region, also while the buffer is handed over. One that came since
 * the last wait, or since the region was opened, ends it at once. Each wait turns the interrupt on
 * again, so serve the device first; a read-only buffer only listens. No cache is synced. */
int socmem_wait_interrupt(socmem_buffer *buffer, unsigned timeout_ms);

/* Makes your writes visible to the device, and gives it the buffer. Memory whose cache cannot be
 * synced is refused. */
int socmem_hand_over(socmem_buffer *buffer);

/* Waits for an OpenCL buffer's queue, and makes the device's writes visible to you. For a region,
 * first wait for your own design to finish. */
int socmem_take_back(socmem_buffer *buffer);

/* Lets large copies use up to that many threads, and no more than the cores. The default is one. */
int socmem_set_threads(socmem_buffer *buffer, unsigned threads);

/* Copies with the routine of that name from now on, whatever timing says. */
int socmem_use_routine(socmem_buffer *buffer, int direction, const char *name);

/* Learns now what the first copies of `len` bytes would teach. No program needs to call it.
 * THIS OVERWRITES THE FIRST `len` BYTES. */
int socmem_tune(socmem_buffer *buffer, size_t len, unsigned budget_ms);

/* --- In place of a blocking clEnqueueWriteBuffer or clEnqueueReadBuffer ---------------------- */

/* For a device behind a link, a stager holds 48 MiB of pinned memory: make one, and keep it. */
int socmem_stager_open(struct _cl_command_queue *queue, socmem_stager **stager);

/* Null is allowed. */
void socmem_stager_close(socmem_stager *stager);

/* `mem` is any unmapped buffer of the queue's context. */
int socmem_staged_write(socmem_stager *stager, struct _cl_mem *mem, size_t offset,
                        const void *data, size_t len);
int socmem_staged_read(socmem_stager *stager, struct _cl_mem *mem, size_t offset, void *data,
                       size_t len);

/* --- Counters -------------------------------------------------------------------------------- */

/* The copies, writes, reads and staged transfers of all threads, in one direction. A child of fork
 * counts from zero. */
typedef struct socmem_counters {
    uint64_t copies;
    uint64_t bytes;
    uint64_t ns;      /* wall time inside the calls */
    char routine[40]; /* the latest copy's, or "" */
} socmem_counters;

/* Counting is off at first, since it reads the clock twice a copy. Starting sets all to zero. */
void socmem_start_counting(void);
void socmem_stop_counting(void);
int socmem_get_counters(int direction, socmem_counters *counters);

#ifdef __cplusplus
}
#endif

#endif
