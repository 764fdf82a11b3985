/* second_mapping PATH STEP...: maps 1 MiB of a device with O_SYNC, under a POSIX lock, and copies through it. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(holds) ((holds) ? (void)0 : (printf("line %d\n", __LINE__), exit(9)))
enum { BYTES = 1 << 20, HALF = BYTES / 2, PROBE = 64 << 10 };

static const char *path;
static int file;
static uint8_t *device, sent[HALF], back[HALF];
static volatile size_t len = HALF - 77;

static void put(void) {
    for (size_t at = 0; at < HALF; at++) sent[at] = rand();
    memcpy(device + 5, sent, len);
}

static void get_from(size_t offset) {
    memcpy(back, device + offset + 5, len);
    CHECK(!memcmp(back, sent, len));
}

static void get(void) { get_from(0); }

/* A byte at a time, through the program's own mapping. */
static void look(void) {
    for (size_t at = 0; at < len; at++) CHECK(((volatile uint8_t *)device)[5 + at] == sent[at]);
}

/* A Zynq MPSoC's engine, by AMD's register reference UG1087, copies the first half to the second. */
static void dma(void) {
    char name[128];
    unsigned long long address;
    snprintf(name, sizeof name, "/sys/class/%s/%s/phys_addr", strstr(path, "uiomem") ? "uiomem" : "u-dma-buf", basename(path));
    CHECK(fscanf(fopen(name, "r"), "%llx", &address) == 1);
    volatile uint32_t *words = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open("/dev/uio0", O_RDWR), 0);
    for (int end = 0; end < 2; end++, address += HALF) {
        volatile uint32_t *descriptor = words + 0x128 / 4 + 4 * end;
        descriptor[0] = address, descriptor[1] = address >> 32, descriptor[2] = HALF;
    }
    words[0x200 / 4] = 1;
    while (!(words[0x100 / 4] & 1 << 10)) continue;
    words[0x100 / 4] = 0xfff;
    get_from(HALF);
}

/* A line for each mapping of the device: whose it is, its rights, and the type of one page if that is there. */
static void list(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int types = open("/dev/page-types", O_RDONLY);
    unsigned long start;
    for (char line[512], rights[5]; fgets(line, sizeof line, maps);) {
        char entry[64] = "absent";
        if (!strstr(line, basename(path)) || sscanf(line, "%lx-%*x %2s", &start, rights) != 2) continue;
        if (types >= 0) (void)!pread64(types, entry, sizeof entry - 1, start + PROBE);
        printf("%s %s %s\n", (uint8_t *)start == device ? "own" : "other", rights, strtok(entry, " "));
    }
    fclose(maps);
}

static void protect(void) { CHECK(!mprotect(device, BYTES, PROT_READ | PROT_WRITE)); }
static void unmap_end(void) { CHECK(!munmap(device + BYTES - 4096, 4096)); }

static void replace(void) {
    CHECK(mmap(device, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == device);
}

static void move(void) {
    void *place = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK((device = mremap(device, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, place)) == place);
}

int main(int argc, char **argv) {
#define NAMED(step) {#step, step}
    const struct { const char *name; void (*run)(void); } steps[] = {
        NAMED(put), NAMED(get), NAMED(look), NAMED(dma), NAMED(list), NAMED(protect), NAMED(unmap_end), NAMED(replace), NAMED(move)};
    struct flock lock = {.l_type = F_WRLCK, .l_len = 1};
    int status;
    file = open(path = argv[1], O_RDWR | O_SYNC);
    CHECK(!fcntl(file, F_SETLK, &lock));
    CHECK((device = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) != MAP_FAILED);
    for (int word = 2; word < argc; word++)
        for (size_t at = 0; at < sizeof steps / sizeof *steps; at++)
            if (!strcmp(argv[word], steps[at].name)) steps[at].run();
    if (!fork()) _exit(fcntl(file, F_GETLK, &lock) || lock.l_type != F_WRLCK);
    CHECK(wait(&status) > 0 && status == 0);
}
