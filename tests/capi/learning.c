/* Copies stay right, and end, whatever happens in the middle of their learning. */
#define _GNU_SOURCE
#include "check.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BYTES = 1 << 17, MAPPINGS = 5000, THREADS = 6 };
static enum { TRUE_CLOCK, COARSE_CLOCK, STOPPED_CLOCK } clock_kind;
static unsigned char *shared;
static volatile int is_over;

/* The library's calls come here first. */
int clock_gettime(clockid_t clock, struct timespec *now) {
    syscall(SYS_clock_gettime, clock, now);
    if (clock_kind == COARSE_CLOCK) now->tv_nsec -= now->tv_nsec % 10000000;
    if (clock_kind == STOPPED_CLOCK) now->tv_sec = 5, now->tv_nsec = 0;
    return 0;
}

static void there_and_back(unsigned char *mapped, size_t len, unsigned seed) {
    unsigned char sent[BYTES], back[BYTES + 1];
    for (size_t at = 0; at < len; at++) sent[at] = (unsigned char)(seed + at % 253);
    back[len] = 0x5a;
    errno = EDOM;
    CHECK(!socmem_copy_to(mapped, sent, len) && !socmem_copy_from(back, mapped, len));
    CHECK(errno == EDOM && back[len] == 0x5a && !memcmp(back, sent, len) && !memcmp(mapped, sent, len));
}

static void many_sizes(unsigned char *mapped, unsigned turns) {
    for (unsigned turn = 0; turn < turns; turn++) there_and_back(mapped + turn % 3, (200u << turn % 10) + turn % 7, turn);
}

static unsigned char *map(void *at, size_t len, int sharing) {
    void *mapped = mmap(at, len, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | sharing, -1, 0);
    CHECK(mapped != MAP_FAILED);
    return mapped;
}

static void *copy_until_over(void *index) {
    while (!is_over) many_sizes(shared + (size_t)index * BYTES, 30);
    return NULL;
}

static void threads_and_forks(void) {
    pthread_t threads[THREADS];
    shared = map(NULL, (THREADS + 1) * BYTES, MAP_PRIVATE);
    for (size_t index = 0; index < THREADS; index++) pthread_create(threads + index, NULL, copy_until_over, (void *)index);
    for (int child = 0; child < 20; child++) {
        int status;
        if (!fork()) alarm(60), many_sizes(shared + THREADS * BYTES, 200), _exit(0);
        CHECK(wait(&status) > 0 && status == 0);
    }
    is_over = 1;
    for (int index = 0; index < THREADS; index++) pthread_join(threads[index], NULL);
}

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void thousands_of_mappings(void) {
    static unsigned char *all[MAPPINGS];
    for (int index = 0; index < MAPPINGS; index++) memset(all[index] = map(NULL, 4096, MAP_SHARED), 1, 4096);
    long before = peak_kib();
    for (int turn = 0; turn < 20 * MAPPINGS; turn++) there_and_back(all[turn % MAPPINGS], 300 + turn % 3000, turn);
    CHECK(peak_kib() - before < 1024);
}

int main(void) {
    threads_and_forks();
    for (clock_kind = TRUE_CLOCK; clock_kind <= STOPPED_CLOCK; clock_kind++) {
        unsigned char *mapped = map(NULL, BYTES, MAP_PRIVATE);
        for (int again = 0; again < 6; again++) {
            many_sizes(mapped, 100 << again % 2 * 3);
            map(mapped, BYTES, MAP_FIXED | (again % 2 ? MAP_PRIVATE : MAP_SHARED));
        }
    }
    clock_kind = TRUE_CLOCK;
    thousands_of_mappings();
    return 0;
}
