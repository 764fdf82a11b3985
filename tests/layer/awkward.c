/* awkward PATH CASE: a call on a device that goes wrong, or comes at an awkward time. It prints what happened. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 2 << 20 };
static uint8_t *device, own[2 * BYTES], in_handler[BYTES];
static volatile size_t whole = BYTES;
static volatile int handled;
static int pipe_ends[2];
static sigjmp_buf back;

static void leave(int signal) { siglongjmp(back, signal); }
static void copy_in_handler(int signal) { memcpy(in_handler, device, whole), handled += in_handler[BYTES - 1] == 7 && signal; }
static void clean_up(void *words) { puts(words); }

static void *wait_for_bytes(void *nothing) {
    pthread_cleanup_push(clean_up, "cleaned up");
    printf("%zd\n", read(pipe_ends[0], device, whole));
    pthread_cleanup_pop(0);
    return nothing;
}

static int threads(void) {
    int count = -2;
    for (DIR *tasks = opendir("/proc/self/task"); readdir(tasks);) count++;
    return count;
}

static void copy_often(void) {
    for (int turn = 0; turn < 300; turn++) {
        memcpy(own, device, whole);
        __asm__ volatile("" ::: "memory");
    }
}

static void *wait_for_a_byte(void *nothing) { return read(pipe_ends[0], own, 1) ? nothing : NULL; }
static pthread_t pooled;

/* As OpenBLAS does, from a constructor that runs before the layer's. */
static void join_pool(void) {
    if (pooled && write(pipe_ends[1], "", 1)) pthread_join(pooled, NULL);
}
static void before_all(void) { pthread_atfork(join_pool, NULL, NULL); }
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = before_all;

int main(int argc, char **argv) {
    const char *name = argv[argc - 1];
    if (truncate(argv[1], BYTES)) return 2;
    uint8_t *room = mmap(NULL, 2 * BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int access = strcmp(name, "read-only") ? PROT_READ | PROT_WRITE : PROT_READ;
    device = strcmp(name, "no-device") ? mmap(room, BYTES, access, MAP_SHARED | MAP_FIXED, open(argv[1], O_RDWR | O_SYNC), 0) : malloc(BYTES);
    if (device == MAP_FAILED || pipe(pipe_ends)) return 2;
    memset(device, 7, whole);

    if (!strcmp(name, "past-the-end")) memcpy(own, device + 4096, whole);
    if (!strcmp(name, "checked")) __builtin___memcpy_chk(own, device, whole, 4096);
    if (!strcmp(name, "no-device")) copy_often(), printf("%d threads\n", threads());
    if (!strcmp(name, "own-fault")) {
        uint8_t *half = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(half + BYTES / 2, BYTES / 2, PROT_NONE), signal(SIGSEGV, leave), copy_often();
        for (volatile int turn = 0; turn < 9; turn++) sigsetjmp(back, 1) ? puts("caught") : !memcpy(half, device, whole);
    }
    if (!strcmp(name, "in-handler")) {
        signal(SIGALRM, copy_in_handler), setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
        while (handled < 100) own[0] = *(volatile uint8_t *)realloc(calloc(1, 5000 + handled), 1);
        printf("%d threads\n", threads());
    }
    if (!strcmp(name, "cancelled")) {
        pthread_t thread;
        void *outcome;
        pthread_create(&thread, NULL, wait_for_bytes, NULL), usleep(50000), pthread_cancel(thread), pthread_join(thread, &outcome);
        printf("%d\n", outcome == PTHREAD_CANCELED);
    }
    if (!strcmp(name, "no-threads")) {
        struct sock_filter rules[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone, 2, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone3, 1, 0),
            BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, rules})) return 2;
        copy_often();
    }
    if (!strcmp(name, "fork-joins")) {
        pthread_create(&pooled, NULL, wait_for_a_byte, NULL);
        if (!fork()) _exit(0);
    }
    if (!strcmp(name, "vfork")) {
        signal(SIGBUS, leave);
        if (!vfork()) signal(SIGBUS, SIG_DFL), _exit(0);
        sigsetjmp(back, 1) ? puts("caught") : raise(SIGBUS);
    }
    if (!strcmp(name, "bus-error")) {
        signal(SIGBUS, leave), copy_often();
        if (truncate(argv[1], BYTES / 2)) return 2;
        for (volatile int turn = 0; turn < 9; turn++) sigsetjmp(back, 1) ? puts("caught") : !memcpy(own, device, whole);
        return truncate(argv[1], BYTES);
    }
    if (!strcmp(name, "timeouts")) {
        signal(SIGALRM, leave);
        for (volatile int turn = 0; turn < 50; turn++)
            if (!sigsetjmp(back, 1))
                for (ualarm(3000, 0);;) copy_often();
        copy_often();
        printf("%d\n", threads() <= sysconf(_SC_NPROCESSORS_CONF));
    }
    if (!strcmp(name, "main-ends")) copy_often(), pthread_exit(NULL);
    if (!strcmp(name, "locked")) {
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){20 << 20, 20 << 20});
        printf("%d\n", setuid(65534) * 0 + mlockall(MCL_CURRENT));
    }
    printf("%d\n", own[BYTES - 1]);
}
