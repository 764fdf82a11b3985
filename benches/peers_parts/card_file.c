/* A preload that puts a card's memory under every mapping of the file that $CARD_FILE names. */
#define _GNU_SOURCE
#include "card.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned char *card;
static size_t card_bytes;

void *mmap64(void *hint, size_t len, int access, int flags, int descriptor, off64_t offset) {
    struct stat wanted, given;
    const char *path = getenv("CARD_FILE");
    int is_it = path && descriptor >= 0 && !stat(path, &wanted) && !fstat(descriptor, &given) &&
                wanted.st_dev == given.st_dev && wanted.st_ino == given.st_ino;
    if (!is_it) return (void *)syscall(SYS_mmap, hint, len, access, flags, descriptor, offset);
    if (!card) card = map_card(card_bytes = wanted.st_size);
    return card + offset;
}

int munmap(void *start, size_t len) {
    if ((uintptr_t)start - (uintptr_t)card < card_bytes) return 0;
    return syscall(SYS_munmap, start, len);
}
