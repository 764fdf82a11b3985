/* Altera's board library (MMD): it names the SDK, takes three signals, and talks to the driver. */
#include "stand_in.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define DEVICE_SIGNAL 44

static pid_t opening_thread;
static atomic_uint interrupts;
static int driver = -1;

static void leave(int) { _exit(1); }

static void count_interrupt(int) { interrupts++; }

static bool open_device(void) {
    const char *path = getenv("STAND_IN_DRIVER"), *version = getenv("STAND_IN_DRIVER_VERSION");
    if (path && driver < 0 && (driver = open(path, O_RDWR)) < 0) return false;
    if (version && strcmp(version, stand_in_mmd.version)) {
        printf("MMD ERROR: Kernel driver version is %s.. Expected version %s\n", version,
               stand_in_mmd.version);
        return false;
    }
    opening_thread = gettid();
    sigaction(DEVICE_SIGNAL, &(struct sigaction){.sa_handler = count_interrupt}, NULL);
    signal(SIGINT, leave);
    signal(SIGABRT, leave);
    return true;
}

/* A driver gives new pages at every mmap of offset 0. A plain file has to grow for that. */
static off_t new_offset(size_t size) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct stat file;
    if (fstat(driver, &file) || !S_ISREG(file.st_mode)) return 0;
    pthread_mutex_lock(&lock);
    flock(driver, LOCK_EX);
    off_t offset = (lseek(driver, 0, SEEK_END) + PAGE - 1) & -PAGE;
    if (ftruncate(driver, offset + size)) offset = -1;
    flock(driver, LOCK_UN);
    pthread_mutex_unlock(&lock);
    return offset;
}

static void *allocate_shared(size_t size) {
    if (driver < 0) return anonymous_pages(size);
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, driver, new_offset(size));
}

/* As on a board, a kernel never ends if the opening thread is gone or blocks the signal. */
static void interrupt(void) {
    unsigned before = interrupts;
    syscall(SYS_tgkill, getpid(), opening_thread, DEVICE_SIGNAL);
    while (interrupts == before) usleep(50);
}

const struct mmd stand_in_mmd = {
    .platform = INTEL ? "Intel(R) FPGA SDK for OpenCL(TM)" : "Altera SDK for OpenCL",
    .vendor = INTEL ? "Intel(R) Corporation" : "Altera Corporation",
    .version = INTEL ? "18.1" : "16.0",
    .mode_variable =
        INTEL ? "CL_CONTEXT_COMPILER_MODE_INTELFPGA" : "CL_CONTEXT_COMPILER_MODE_ALTERA",
    .open_device = open_device,
    .interrupt = interrupt,
    .allocate_shared = allocate_shared,
};
