/* Which mapping a buffer's bytes go through. A layer may have put another in the driver's place. */
#include "stand_in.h"

#include <fcntl.h>
#include <unistd.h>

static bool is_in_dev_mem(const char *address) {
    FILE *maps = fopen("/proc/self/maps", "re");
    bool is_in_it = false;
    unsigned long start, end;
    for (char line[512]; fgets(line, sizeof line, maps);)
        if (strstr(line, "/dev/mem") && sscanf(line, "%lx-%lx", &start, &end) == 2)
            is_in_it |= start <= (uintptr_t)address && (uintptr_t)address < end;
    fclose(maps);
    return is_in_it;
}

/* The rate is that of the driver's mapping. */
uint64_t copy_cost_ns(const char *device, bool writing, size_t bytes) {
    uint64_t ns = cost_ns(settings.enqueue, writing, bytes);
    return VENDOR && ns && getenv("STAND_IN_DRIVER") && is_in_dev_mem(device) ? 0 : ns;
}

/* On the virtual board, it logs the types that the page tables give those bytes' pages. */
void note_payload(const char *device, size_t bytes) {
    int types = getenv("STAND_IN_LOG") ? open("/dev/page-types", O_RDONLY | O_CLOEXEC) : -1;
    if (types < 0) return;
    for (size_t at = 0; at < bytes; at += PAGE) {
        char entry[64] = "absent";
        (void)!pread64(types, entry, sizeof entry - 1, (uintptr_t)device + at);
        note("page %s", strtok(entry, " "));
    }
    close(types);
}
