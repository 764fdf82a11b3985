/* card_copies TURNS read|write SHIFT THREADS SIZE...
 * Times the library's calls on a card's memory in turns with memcpy and FFmpeg's copy, and prints a
 * line "SIZE CALL NS" for each turn. With 0 turns it times only the process's very first call. */
#include "card.h"

#include <libavutil/imgutils.h>
#include <socmem.h>
#include <string.h>

enum { MOST_BYTES = 16 << 20, TURN_NS = 10000000, TYPES = 3 };
enum call { MEMCPY, FFMPEG, POINTER, FIRST_BUFFER, CALLS = FIRST_BUFFER + TYPES };
static const char *const names[CALLS] = {"memcpy", "ffmpeg", "pointer", "cached", "write-combined", "strongly-ordered"};
static socmem_buffer *buffers[TYPES];
static unsigned char *card, *heap;
static size_t shift;
static int reads;

static void copy(enum call call, size_t len) {
    void *(*volatile from_libc)(void *, const void *, size_t) = memcpy;
    unsigned char *mapped = card + shift, *data = heap + 5 * shift;
    int status = 0;
    if (call == MEMCPY) from_libc(reads ? data : mapped, reads ? mapped : data, len);
    else if (call == FFMPEG) av_image_copy_plane_uc_from(data, len, mapped, len, len, 1);
    else if (call == POINTER) status = reads ? socmem_copy_from(data, mapped, len) : socmem_copy_to(mapped, data, len);
    else if (reads) status = socmem_read(buffers[call - FIRST_BUFFER], shift, data, len);
    else status = socmem_write(buffers[call - FIRST_BUFFER], shift, data, len);
    if (status) fprintf(stderr, "%s\n", socmem_last_error()), exit(1);
    /* A write has not been made until it has left the CPU. The library's calls see to that. */
    if (!reads && call == MEMCPY) __builtin_ia32_sfence();
}

static void fill(unsigned char *bytes, size_t len, unsigned seed) {
    for (size_t at = 0; at < len; at++) bytes[at] = (unsigned char)(seed + at % 251);
}

static void turn(enum call call, size_t len, double least_ns) {
    static unsigned char *expected, seed;
    unsigned char *data = heap + 5 * shift;
    if (!expected) expected = malloc(MOST_BYTES);
    fill(expected, len, ++seed);
    memcpy(reads ? card + shift : data, expected, len);
    socmem_barrier();
    long copies = 0;
    double start = now_ns(), ns;
    do {
        for (long batch = copies / 2 + 1; batch--; copies++) copy(call, len);
    } while ((ns = now_ns() - start) < least_ns);
    if (!reads) socmem_copy_from(memset(data, 0, len), card + shift, len);
    if (memcmp(data, expected, len)) fprintf(stderr, "%s copied %zu bytes wrongly\n", names[call], len), exit(1);
    printf("%zu %s %.1f\n", len, names[call], ns / copies);
}

int main(int count, char **words) {
    int turns = atoi(words[1]), threads = atoi(words[4]);
    reads = !strcmp(words[2], "read"), shift = atoi(words[3]);
    card = map_card(MOST_BYTES + 4096);
    heap = memset(aligned_alloc(4096, MOST_BYTES + 4096), 1, MOST_BYTES + 4096);
    for (int type = 0; type < TYPES; type++) {
        socmem_from_ptr(card, MOST_BYTES + 4096, type, buffers + type);
        socmem_set_threads(buffers[type], threads);
    }
    for (int word = 5; word < count; word++) {
        size_t len = atol(words[word]);
        if (!turns) turn(POINTER, len, 0), turn(MEMCPY, len, 0);
        for (int done = 0; done < turns; done++)
            for (enum call call = MEMCPY; call < CALLS; call++)
                /* FFmpeg's needs aligned memory, and the pointer calls use no threads. */
                if (!(call == FFMPEG && (shift || !reads || threads > 1)) && !(call == POINTER && threads > 1))
                    turn(call, len, TURN_NS);
    }
    return 0;
}
