// The kernels of the suites `kernel` and `paths`, and the one that checks the host's writes.
//
// OpenCL 1.0, for FPGA compilers too: no local memory, no atomics, fixed work-group sizes.
// The number in a name is the width of one access, in bytes. Without SOCMEM_WIDE the file keeps
// to what a Cyclone V has room for. src/bench/suites/array_kernel.rs must agree on the sizes below.

#define GROUP 64
#define READS_PER_ITEM 16
#define CHECKS_PER_ITEM 256
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

// As in src/bench/measure/pattern.rs. `index` counts 32-bit words, and may be a vector.
#define PATTERN(index, seed) (((index) * 0x9e3779b1u) ^ (seed))

#define LANES_4 0u
#define LANES_16 (uint4)(0, 1, 2, 3)
#define LANES_64 (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

uint fold_4(uint value) { return value; }
uint fold_16(uint4 value) { return value.x + value.y + value.z + value.w; }
uint fold_64(uint16 value) { return fold_16(value.s0123 + value.s4567 + value.s89ab + value.scdef); }

// Neighbouring work-items take neighbouring elements, so that accesses merge into bursts.
uint first_element(uint per_item) {
    return (uint)get_group_id(0) * GROUP * per_item + (uint)get_local_id(0);
}

// An FPGA would build a load unit for each copy of an unrolled body.
#ifdef SOCMEM_WIDE
#define READ_LOOP _Pragma("unroll")
#else
#define READ_LOOP _Pragma("unroll 1")
#endif

#define READ_WRITE_COPY(WIDTH, TYPE)                                                              \
    KERNEL socmem_read_##WIDTH(__global const TYPE *restrict in, __global uint *restrict sums,    \
                               uint count) {                                                      \
        uint first = first_element(READS_PER_ITEM);                                               \
        TYPE sum = 0;                                                                             \
        READ_LOOP for (uint step = 0; step < READS_PER_ITEM; step++) {                            \
            uint index = first + step * GROUP;                                                    \
            if (index < count) sum += in[index];                                                  \
        }                                                                                         \
        sums[get_global_id(0)] = fold_##WIDTH(sum);                                               \
    }                                                                                             \
    KERNEL socmem_write_##WIDTH(__global TYPE *restrict out, uint count, uint seed) {             \
        uint index = get_global_id(0);                                                            \
        if (index < count) out[index] = PATTERN(index * (WIDTH / 4) + LANES_##WIDTH, seed);       \
    }                                                                                             \
    KERNEL socmem_copy_##WIDTH(__global const TYPE *restrict in, __global TYPE *restrict out,     \
                               uint count) {                                                      \
        uint index = get_global_id(0);                                                            \
        if (index < count) out[index] = in[index];                                                \
    }

#define DIVIDE(WIDTH, TYPE)                                                                       \
    KERNEL socmem_divide_##WIDTH(__global const TYPE *restrict in, __global TYPE *restrict out,   \
                                 uint count, uint divisor) {                                      \
        uint index = get_global_id(0);                                                            \
        if (index < count) out[index] = in[index] / divisor;                                      \
    }

READ_WRITE_COPY(4, uint)
READ_WRITE_COPY(16, uint4)
DIVIDE(4, uint)

#ifdef SOCMEM_WIDE
READ_WRITE_COPY(64, uint16)
DIVIDE(16, uint4)
#endif

// The least that a kernel can do and still show that it ran.
__kernel void socmem_launch(__global uint *restrict out, uint seed) { out[0] = PATTERN(0u, seed); }

// Each work-item reports its first wrong word, or all ones. The seed is mixed in, so that the
// verdicts of an earlier launch cannot pass for this one's.
KERNEL socmem_check(__global const uint *restrict data, __global uint *restrict verdicts,
                    uint count, uint seed) {
    uint first = first_element(CHECKS_PER_ITEM);
    uint wrong = 0xffffffffu;
#pragma unroll 1
    for (uint step = 0; step < CHECKS_PER_ITEM; step++) {
        uint index = first + step * GROUP;
        if (index < count && data[index] != PATTERN(index, seed)) wrong = min(wrong, index);
    }
    verdicts[get_global_id(0)] = wrong ^ seed;
}
