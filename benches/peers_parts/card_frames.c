/* card_frames PHASE...: uses a graphics card's memory as an ordinary program would, and prints each phase's
 * time in seconds. With CARD_FILE set it maps that file instead. As a library it only maps the memory. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "card.h"

#define PHASE __attribute__((noinline)) static void
enum { ROW = 1920, FRAME = ROW * 1080, FRAMES = 100 };

static uint8_t *card, *own;
static volatile size_t row = ROW, frame = FRAME;
static volatile uint32_t sink;
static int frames;

void *map_frame(void) {
    const char *path = getenv("CARD_FILE");
    return path ? mmap(NULL, FRAME, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0) : map_card(FRAME);
}

static inline void keep(void) { __asm__ volatile("" ::: "memory"); }

PHASE whole(void) {
    for (int turn = 0; turn < frames; turn++) memcpy(own, card, frame), keep();
}

PHASE rows(void) {
    for (int turn = 0; turn < frames; turn++)
        for (size_t at = 0; at < FRAME; at += ROW) memcpy(own + at, card + at, row), keep();
}

PHASE to_file(void) {
    int file = fileno(tmpfile());
    for (int turn = 0; turn < frames; turn++) need(!lseek(file, 0, SEEK_SET) && write(file, card, frame) == FRAME, "write");
}

PHASE to_stream(void) {
    FILE *stream = tmpfile();
    for (int turn = 0; turn < frames; turn++) need(!fseek(stream, 0, SEEK_SET) && fwrite(card, 1, frame, stream) == FRAME, "write");
}

PHASE in_place(void) {
    uint32_t sum = 0;
    for (size_t at = 0; at < FRAME / 4; at++) sum += ((volatile uint32_t *)card)[at];
    sink = sum;
}

/* A register points into the mapping all the while. */
PHASE elsewhere(void) {
    uint8_t *pointer = card;
    for (size_t at = 0; at < 100u * FRAME; at++) {
        sink += own[at % 4096];
        __asm__ volatile("" : "+r"(pointer));
    }
}

static void in_pieces(uint8_t *to, const uint8_t *from, size_t len, int turns) {
    for (int turn = 0; turn < turns; turn++)
        for (size_t at = 0; at + len <= FRAME; at += len) memcpy(to + at, from + at, len), keep();
}

PHASE write_frames(void) { in_pieces(card, own, frame, 1000); }
PHASE write_4k(void) { in_pieces(card, own, row / ROW * 4096, 1000); }
PHASE write_512(void) { in_pieces(card, own, row / ROW * 512, 1000); }
PHASE read_frames(void) { in_pieces(own, card, frame, 1000); }
PHASE read_4k(void) { in_pieces(own, card, row / ROW * 4096, 1000); }
PHASE ordinary_32(void) { in_pieces(own, own + FRAME, row / ROW * 32, 1000); }

int main(int argc, char **argv) {
#define NAMED(phase) {#phase, phase}
    const struct { const char *name; void (*run)(void); } phases[] = {
        NAMED(whole), NAMED(rows), NAMED(to_file), NAMED(to_stream), NAMED(in_place), NAMED(elsewhere),
        NAMED(write_frames), NAMED(write_4k), NAMED(write_512), NAMED(read_frames), NAMED(read_4k), NAMED(ordinary_32)};
    frames = getenv("FRAMES") ? atoi(getenv("FRAMES")) : FRAMES;
    card = map_frame(), own = memset(malloc(2 * FRAME), 1, 2 * FRAME);
    memset(card, 2, frame);
    for (int word = 1; word < argc; word++)
        for (size_t at = 0; at < sizeof phases / sizeof *phases; at++) {
            if (strcmp(argv[word], phases[at].name)) continue;
            double start = now_ns();
            phases[at].run();
            printf("%s %.9f\n", argv[word], (now_ns() - start) / 1e9);
        }
}
