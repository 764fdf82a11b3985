/* uses PATH OFFSET sync|plain STEP...: maps 1 MiB of a device, and uses it as a program with no OpenCL does.
   A comment names each line that a test looks for. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) void
#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stdout, "line %d\n", __LINE__), exit(9)))
enum { BYTES = 1 << 20, ROW = 1920 };

static uint8_t *device, *own;
static int file;
static off_t offset;
static volatile size_t whole = BYTES, row = ROW;
static volatile uint32_t sink;
static volatile int ticks;
static sigjmp_buf after_fault;

static int for_cpu_ms(clock_t start, int ms) { return (clock() - start) * 1000.0 < 1.0 * ms * CLOCKS_PER_SEC; }

STEP frames(void) {
    for (int frame = 0; frame < 200; frame++) {
        memcpy(own, device, whole); /* frames */
        sink = own[frame];
    }
}

STEP rows(void) {
    for (int at = 0; at < 500; at++)
        memcpy(device + at * ROW, own + at * ROW, row); /* rows */
}

STEP words(void) {
    for (int turn = 0; turn < 3000000; turn++) memcpy(own, device + turn % 1000 * 64, row / 30), sink = own[0];
}

STEP calls(void) {
    int pair[2];
    FILE *stream = tmpfile();
    struct iovec pieces[2] = {{own, 10}, {device, 990}};
    memset(device, 7, row);
    memmove(device + 1, device, row);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    CHECK(write(pair[0], device, 1000) == 1000 && read(pair[1], device, whole) == 1000);
    CHECK(send(pair[0], device, 1000, 0) == 1000 && recv(pair[1], device, whole, 0) == 1000);
    CHECK(writev(pair[0], pieces, 2) == 1000 && readv(pair[1], pieces, 2) == 1000);
    CHECK(fwrite(device, 10, 100, stream) == 100 && !fseek(stream, 0, SEEK_SET));
    CHECK(fread(device, 300, 9, stream) == 3);
}

STEP loop(void) {
    for (clock_t start = clock(); for_cpu_ms(start, 300);) {
        uint32_t sum = 0;
        const volatile uint32_t *words = (uint32_t *)device;
        for (size_t at = 0, step = whole / 8192; at < BYTES / 4; at++) sum += words[at * step % (BYTES / 4)]; /* loop */
        sink = sum;
    }
}

/* A register points into the mapping all the while. */
STEP bystander(void) {
    for (clock_t start = clock(); for_cpu_ms(start, 300);) {
        uint8_t *pointer = device;
        for (size_t at = 0; at < BYTES; at++) {
            sink += own[at];
            __asm__ volatile("" : "+r"(pointer));
        }
    }
}

static void *loop_and_end(void *nothing) { return loop(), nothing; }

STEP thread(void) {
    pthread_t id;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    CHECK(!pthread_create(&id, &attributes, loop_and_end, NULL) && !pthread_join(id, NULL) && !setuid(getuid()));
}

STEP child(void) {
    int status;
    if (!fork()) frames(), loop(), _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
}

/* Ordinary memory takes the mapping's old place. */
STEP moved(void) {
    uint8_t *old = device, *place = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    device = mremap(old, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, place);
    own = mmap(old, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    CHECK(device == place && own == old);
}

STEP unmapped(void) {
    CHECK(!munmap(device, BYTES));
    CHECK(mmap(device, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == device);
}

STEP many(void) {
    for (int at = 0; at < 10000; at++) {
        uint8_t *page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, file, offset + 4096 * (off_t)at);
        CHECK(page != MAP_FAILED);
        memcpy(own, page, row);
    }
}

static void tick(int signal) { ticks += signal == SIGPROF; }
static void leave(int signal) { siglongjmp(after_fault, signal); }

STEP profiled(void) {
    struct itimerval every = {{0, 10000}, {0, 10000}};
    CHECK(signal(SIGPROF, tick) == SIG_DFL && !setitimer(ITIMER_PROF, &every, NULL));
    loop();
    CHECK(ticks > 0);
}

STEP dies(void) {
    CHECK(!ftruncate(file, 0));
    sink = *(volatile uint32_t *)(device + 4100); /* dies */
}

STEP survives(void) {
    CHECK(signal(SIGBUS, leave) == SIG_DFL);
    if (!sigsetjmp(after_fault, 1)) dies(), exit(9);
    CHECK(signal(SIGBUS, SIG_DFL) == leave);
}

STEP syncs(void) {
    FILE *trigger = fopen("sys/class/u-dma-buf/udmabuf0/sync_for_cpu", "w");
    CHECK(trigger && fputs("1", trigger) >= 0 && !fclose(trigger));
}

int main(int argc, char **argv) {
#define NAMED(step) {#step, step}
    const struct { const char *name; void (*run)(void); } steps[] = {
        NAMED(frames), NAMED(rows), NAMED(words), NAMED(calls), NAMED(loop), NAMED(bystander), NAMED(thread), NAMED(child), NAMED(moved),
        NAMED(unmapped), NAMED(many), NAMED(profiled), NAMED(dies), NAMED(survives), NAMED(syncs)};
    file = open(argv[1], O_RDWR | (strcmp(argv[3], "sync") ? 0 : O_SYNC));
    offset = strtoll(argv[2], NULL, 0);
    own = calloc(1, BYTES);
    device = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
    CHECK(device != MAP_FAILED);
    for (int word = 4; word < argc; word++)
        for (size_t at = 0; at < sizeof steps / sizeof *steps; at++)
            if (!strcmp(argv[word], steps[at].name)) steps[at].run();
}
