/* A buffer over the program's own memory. */
#include "check.h"

enum { LEN = 4096 };
static uint64_t words[LEN / 8];
static unsigned char *const memory = (unsigned char *)words;
static unsigned char source[LEN], target[LEN];

static void refuses_bad_memory(void) {
    socmem_buffer *buffer = NULL;
    FAILS(socmem_from_ptr(NULL, LEN, SOCMEM_CACHED, &buffer), INVALID_ARGUMENT, "null");
    FAILS(socmem_from_ptr(memory, 0, SOCMEM_CACHED, &buffer), INVALID_ARGUMENT, "1 byte");
    FAILS(socmem_from_ptr(memory, SIZE_MAX, SOCMEM_CACHED, &buffer), OUT_OF_RANGE, "address space");
    FAILS(socmem_from_ptr(memory, LEN, 4, &buffer), INVALID_ARGUMENT, "4 is no mapping type");
    FAILS(socmem_from_ptr(memory, LEN, SOCMEM_CACHED, NULL), INVALID_ARGUMENT, "`buffer` is null");
    /* This program has no OpenCL runtime, so the queue is never looked at. */
    FAILS(socmem_allocate_shared((void *)memory, LEN, &buffer), OPENCL, "no OpenCL runtime");
    CHECK(buffer == NULL);
    CHECK(socmem_from_ptr(memory, LEN, SOCMEM_COHERENT, &buffer) == SOCMEM_OK);
    CHECK(socmem_sync_for_device(buffer, 3, 5) == SOCMEM_OK);
    socmem_close(buffer);
}

static void refuses_a_null_buffer(void) {
    uint64_t value;
    size_t len;
    struct _cl_mem *mem;
    const int codes[] = {
        socmem_write(NULL, 0, source, 1), socmem_read(NULL, 0, target, 1),
        socmem_store(NULL, 0, 1, 1),      socmem_load(NULL, 0, 1, &value),
        socmem_len(NULL, &len),           socmem_physical_address(NULL, &value),
        socmem_cl_mem(NULL, &mem),        socmem_use_routine(NULL, SOCMEM_READ, "u8"),
        socmem_hand_over(NULL),           socmem_take_back(NULL),
        socmem_set_threads(NULL, 2),      socmem_tune(NULL, 1, 1),
    };
    for (size_t n = 0; n < sizeof codes / sizeof *codes; n++) {
        FAILS(codes[n], INVALID_ARGUMENT, "`buffer` is null");
    }
    socmem_close(NULL);
}

static void refuses_bad_ranges(socmem_buffer *buffer) {
    uint64_t value = 7;
    FAILS(socmem_write(buffer, 0, NULL, 1), INVALID_ARGUMENT, "`data` is null");
    FAILS(socmem_write(buffer, 1, source, LEN), OUT_OF_RANGE, "4096 bytes at offset 1 ");
    FAILS(socmem_write(buffer, 2, source, SIZE_MAX), OUT_OF_RANGE, "address space");
    FAILS(socmem_write(buffer, SIZE_MAX, source, 2), OUT_OF_RANGE, "buffer of 4096 bytes");
    FAILS(socmem_store(buffer, 2, 4, 1), INVALID_ARGUMENT, "not aligned");
    FAILS(socmem_store(buffer, LEN, 1, 1), OUT_OF_RANGE, "offset 4096");
    FAILS(socmem_store(buffer, 0, 3, 1), INVALID_ARGUMENT, "3 bytes wide");
    FAILS(socmem_tune(buffer, LEN + 1, 5), OUT_OF_RANGE, "4097 bytes");
    FAILS(socmem_write(buffer, 1, memory, 8), INVALID_ARGUMENT, "overlap");
    CHECK(is_zero(memory, LEN));

    fill(memory, LEN);
    FAILS(socmem_read(buffer, 0, NULL, 1), INVALID_ARGUMENT, "`data` is null");
    FAILS(socmem_read(buffer, LEN - 1, target, 2), OUT_OF_RANGE, "offset 4095");
    FAILS(socmem_read(buffer, 2, target, SIZE_MAX - 1), OUT_OF_RANGE, "address space");
    FAILS(socmem_load(buffer, LEN, 8, &value), OUT_OF_RANGE, "offset 4096");
    FAILS(socmem_load(buffer, 0, 8, NULL), INVALID_ARGUMENT, "`value` is null");
    FAILS(socmem_physical_address(buffer, &value), REFUSED, "has no `address`");
    CHECK(is_zero(target, LEN) && value == 7);
}

static void works_in_place(socmem_buffer *buffer) {
    for (size_t width = 1; width <= 8; width *= 2) {
        uint64_t value;
        memset(memory, 0, LEN);
        OK(socmem_store(buffer, 8, width, UINT64_MAX));
        CHECK(is_zero(memory, 8) && is_zero(memory + 8 + width, 8));
        OK(socmem_store(buffer, 8 + width, width, UINT64_MAX));
        OK(socmem_load(buffer, 8, width, &value));
        CHECK(value == UINT64_MAX >> (64 - 8 * width));
    }
}

static void copies_by_the_named_routine(socmem_buffer *buffer) {
    socmem_counters written, read;
    FAILS(socmem_use_routine(buffer, SOCMEM_WRITE, "libc"), INVALID_ARGUMENT, "choose one of");
    FAILS(socmem_use_routine(buffer, SOCMEM_WRITE, NULL), INVALID_ARGUMENT, "`name` is null");
    FAILS(socmem_use_routine(buffer, -1, "u8"), INVALID_ARGUMENT, "no direction");
    OK(socmem_tune(buffer, LEN, 5));
    OK(socmem_set_threads(buffer, 2));
    OK(socmem_use_routine(buffer, SOCMEM_WRITE, "u32"));
    OK(socmem_use_routine(buffer, SOCMEM_READ, "u8"));
    socmem_start_counting();
    OK(socmem_write(buffer, 3, source, LEN - 3));
    OK(socmem_read(buffer, 3, target + 1, LEN - 3));
    CHECK(memcmp(memory + 3, source, LEN - 3) == 0 && memcmp(target + 1, source, LEN - 3) == 0);
    OK(socmem_get_counters(SOCMEM_WRITE, &written));
    OK(socmem_get_counters(SOCMEM_READ, &read));
    CHECK(strcmp(written.routine, "u32") == 0 && strcmp(read.routine, "u8") == 0);
}

static void has_one_owner_at_a_time(socmem_buffer *buffer) {
    size_t len;
    memset(memory, 0, LEN);
    FAILS(socmem_take_back(buffer), WRONG_OWNER, "not handed over");
    OK(socmem_hand_over(buffer));
    FAILS(socmem_hand_over(buffer), WRONG_OWNER, "socmem_take_back");
    FAILS(socmem_write(buffer, 0, source, 8), WRONG_OWNER, "socmem_take_back");
    FAILS(socmem_store(buffer, 0, 1, 1), WRONG_OWNER, "socmem_take_back");
    OK(socmem_len(buffer, &len));
    CHECK(is_zero(memory, LEN) && len == LEN);
    OK(socmem_take_back(buffer));
    OK(socmem_write(buffer, 0, source, 8));
}

int main(void) {
    socmem_buffer *buffer;
    fill(source, LEN);
    refuses_bad_memory();
    refuses_a_null_buffer();
    OK(socmem_from_ptr(memory, LEN, SOCMEM_STRONGLY_ORDERED, &buffer));
    refuses_bad_ranges(buffer);
    works_in_place(buffer);
    copies_by_the_named_routine(buffer);
    has_one_owner_at_a_time(buffer);
    socmem_close(buffer);
    return 0;
}
