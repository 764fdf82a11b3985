/* random-accesses SEED COUNT: runs random A64 loads and stores, misaligned, on ordinary memory and on
   /dev/uio0's frames, and compares every register and byte. It decodes next to nothing: the CPU shows
   whether a word is an instruction, and where that accesses memory. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define X1_TO_30 "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30"
#define KEPT "8,9,10,11,12,13,14,15,18,19,20,21,22,23,24,25,26,27,28,29,30"
/* The window lies across two pages. */
enum { PAGE = 4096, WINDOW = 192, START = PAGE - WINDOW / 2 };

struct state { uint64_t x[32], v[64]; };

/* void harness(struct state *): runs the word at `slot` with those registers. */
extern const char harness[], slot[], harness_end[];
__asm__(".pushsection .rodata; .p2align 2; .globl harness, slot, harness_end\n"
        "harness: sub sp, sp, #512; str x0, [sp]\n"
        ".irp n," KEPT "; str x\\n, [sp, #8 * \\n]; str d\\n, [sp, #256 + 8 * \\n]; .endr\n"
        ".irp n,0," X1_TO_30 ",31; ldr q\\n, [x0, #256 + 16 * \\n]; .endr\n"
        ".irp n," X1_TO_30 ",0; ldr x\\n, [x0, #8 * \\n]; .endr\n"
        "b slot; slot: nop; b 1f\n"
        "1: str x0, [sp, #8]; ldr x0, [sp]\n"
        ".irp n," X1_TO_30 "; str x\\n, [x0, #8 * \\n]; .endr\n"
        ".irp n,0," X1_TO_30 ",31; str q\\n, [x0, #256 + 16 * \\n]; .endr\n"
        "ldr x1, [sp, #8]; str x1, [x0]\n"
        ".irp n," KEPT "; ldr x\\n, [sp, #8 * \\n]; ldr d\\n, [sp, #256 + 8 * \\n]; .endr\n"
        "add sp, sp, #512; ret\n"
        "harness_end: .popsection");

enum kind { SINGLE, INDEXED, PAIR, STRUCTURES };
static const struct { uint32_t fixed, value; enum kind kind; } classes[] = {
    {0x3b000000, 0x39000000, SINGLE},     {0x3b200000, 0x38000000, SINGLE},     {0x3b200c00, 0x38200800, INDEXED},
    {0x3a000000, 0x28000000, PAIR},       {0xbfa00000, 0x0c800000, STRUCTURES}, {0xbfbf0000, 0x0c000000, STRUCTURES},
    {0xbf800000, 0x0d800000, STRUCTURES}, {0xbf9f0000, 0x0d000000, STRUCTURES}, {0xbe9f0000, 0x0c9f0000, STRUCTURES}};

static uint64_t seed, faulted_at;
static sigjmp_buf after_signal;

static uint64_t next(void) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (seed ^ seed >> 32) * 0x9e3779b97f4a7c15u >> 32 | (seed & 0xffffffff00000000u);
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    (void)context;
    faulted_at = signal == SIGSEGV ? (uintptr_t)info->si_addr : 0;
    siglongjmp(after_signal, 1);
}

/* 0 if the word is no instruction, or is a prefetch. */
static uint64_t first_address(void (*run)(struct state *), struct state state) {
    faulted_at = 0;
    if (!sigsetjmp(after_signal, 0)) run(&state);
    return faulted_at;
}

int main(int argc, char **argv) {
    const uint64_t nowhere = 1ull << 46;
    const int both = PROT_READ | PROT_WRITE, anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_NODEFER};
    char *code = mmap(NULL, PAGE, both | PROT_EXEC, anonymous, -1, 0), *place = code + (slot - harness);
    void (*run)(struct state *) = (void (*)(struct state *))code;
    char *ordinary = mmap(NULL, 2 * PAGE, both, anonymous, -1, 0);
    char *device = mmap(NULL, 2 * PAGE, both, MAP_SHARED, open("/dev/uio0", O_RDWR), PAGE);
    volatile uint64_t *windows[] = {(uint64_t *)(ordinary + START), (uint64_t *)(device + START)};
    if (argc != 3 || device == MAP_FAILED) return 2;
    seed = strtoull(argv[1], NULL, 0);
    memcpy(code, harness, harness_end - harness);
    __builtin___clear_cache(code, code + PAGE);

    for (int done = 0; done < atoi(argv[2]);) {
        unsigned class = next() % (sizeof classes / sizeof *classes);
        enum kind kind = classes[class].kind;
        uint32_t word = (next() & ~classes[class].fixed) | classes[class].value;
        unsigned first = word & 31, base = word >> 5 & 31, second = word >> 10 & 31, index = word >> 16 & 31;
        /* The architecture leaves the outcome open where one register has two roles. */
        if (base == 31 || base == first || (kind == PAIR && (second == first || second == base))) continue;
        if ((kind == INDEXED || kind == STRUCTURES) && index == base) continue;
        struct state states[2];
        for (int at = 0; at < 32; at++) states[0].x[at] = next(), states[0].v[at] = next(), states[0].v[32 + at] = next();
        if (kind == INDEXED && word & 1 << 13) states[0].x[index] = (int32_t)next();
        states[0].x[base] = nowhere;
        *(uint32_t *)place = word;
        __builtin___clear_cache(place, place + 4);

        sigaction(SIGSEGV, &action, NULL), sigaction(SIGILL, &action, NULL);
        uint64_t address = first_address(run, states[0]), shift = next() % (WINDOW - 64);
        signal(SIGSEGV, SIG_DFL), signal(SIGILL, SIG_DFL);
        if (!address) continue;
        for (int at = 0; at < WINDOW / 8; at++) windows[1][at] = windows[0][at] = next();
        states[1] = states[0];
        for (int side = 0; side < 2; side++) {
            states[side].x[base] = (uintptr_t)windows[side] + shift - (address - nowhere);
            run(&states[side]);
            states[side].x[base] -= (uintptr_t)windows[side];
        }
        int is_same = !memcmp(&states[0], &states[1], sizeof *states);
        for (int at = 0; at < WINDOW / 8; at++) is_same &= windows[0][at] == windows[1][at];
        if (!is_same) return printf("%08x differs at offset %d\n", word, (int)shift), 1;
        done++;
    }
    return 0;
}
