/* random_copies PATH OFFSET SEED: makes random calls on a device from three threads, and checks each against
   a model in ordinary memory that only byte loops touch. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define CHECK(holds) ((holds) ? (void)0 : (printf("line %d, step %d\n", __LINE__, step), exit(9)))
enum { THREADS = 3, BYTES = 320 << 10, STEPS = 700 };

static int file;
static off_t first;
static unsigned seed;

static void move(volatile uint8_t *to, const volatile uint8_t *from, size_t len) {
    for (size_t at = 0; at < len; at++) to < from ? (to[at] = from[at]) : (to[len - 1 - at] = from[len - 1 - at]);
}

static void *work(void *number) {
    unsigned state = seed * THREADS + (uintptr_t)number;
    off_t offset = first + (uintptr_t)number * BYTES;
    uint8_t *device = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
    uint8_t *own = malloc(BYTES), *model = malloc(BYTES), *own_model = malloc(BYTES);
    FILE *stream = tmpfile();
    int disk = fileno(tmpfile()), pair[2], step = 0;
    CHECK(device != MAP_FAILED && !socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
    for (size_t at = 0; at < BYTES; at++) own[at] = rand_r(&state) >> 8;
    move(own_model, own, BYTES), move(device, own, BYTES), move(model, own, BYTES);

    for (; step < STEPS; step++) {
        size_t len = 1 + rand_r(&state) % (BYTES >> rand_r(&state) % 11), cut = rand_r(&state) % len;
        size_t from = rand_r(&state) % (BYTES - len + 1), to = rand_r(&state) % (BYTES - len + 1);
        int byte = rand_r(&state) % 256;
        struct iovec out[2] = {{own + from, cut}, {device + from + cut, len - cut}}, in[2] = {{device + to, cut}, {device + to + cut, len - cut}};
        ssize_t sent;
        errno = EDOM;
        switch (rand_r(&state) % 10) {
        case 0:
            CHECK(memcpy(own + to, device + from, len) == own + to && errno == EDOM);
            move(own_model + to, model + from, len);
            break;
        case 1:
            CHECK(mempcpy(device + to, own + from, len) == device + to + len && errno == EDOM);
            move(model + to, own_model + from, len);
            break;
        case 2:
            to = from + cut <= BYTES - len && byte % 2 ? from + cut : to;
            CHECK(memmove(device + to, device + from, len) == device + to && errno == EDOM);
            move(model + to, model + from, len);
            break;
        case 3:
            CHECK(memset(device + to, byte, len - cut) == device + to && errno == EDOM);
            for (size_t at = 0; at < len - cut; at++) ((volatile uint8_t *)model)[to + at] = byte;
            break;
        case 4: /* The file ends early. */
            CHECK(!ftruncate(disk, 0) && pwrite(disk, device + from, cut, 0) == (ssize_t)cut);
            CHECK(pread(disk, device + to, len, 0) == (ssize_t)cut && errno == EDOM);
            move(model + to, model + from, cut);
            break;
        case 5:
            CHECK(pwritev(disk, out, 2, 0) == (ssize_t)len && preadv(disk, in, 2, 0) == (ssize_t)len);
            move(model + to + cut, model + from + cut, len - cut), move(model + to, own_model + from, cut);
            break;
        case 6: /* The socket takes only what fits. */
            CHECK(recv(pair[1], device + to, len, 0) == -1 && errno == EAGAIN);
            CHECK((sent = send(pair[0], device + from, len, MSG_NOSIGNAL)) > 0);
            CHECK(recvmsg(pair[1], &(struct msghdr){.msg_iov = in, .msg_iovlen = 2}, 0) == sent);
            move(model + to, model + from, sent);
            break;
        case 7:
            CHECK(!fseek(stream, 0, SEEK_SET) && fwrite(device + from, len, 1, stream) == 1);
            CHECK(!fseek(stream, 0, SEEK_SET) && fread(device + to, 1, len, stream) == len);
            move(model + to, model + from, len);
            break;
        case 8:
            CHECK(write(-1, device + from, len) == -1 && errno == EBADF);
            CHECK(!munmap(device, BYTES));
            CHECK((device = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset)) != MAP_FAILED);
            break;
        default:
            CHECK(!mprotect(device, BYTES, PROT_READ) && pwrite(disk, own, len, 0) == (ssize_t)len);
            CHECK(pread(disk, device + to, len, 0) == -1 && errno == EFAULT);
            CHECK(!mprotect(device, BYTES, PROT_READ | PROT_WRITE));
        }
        for (size_t at = 0; at < BYTES / 8; at++)
            CHECK(((volatile uint64_t *)device)[at] == ((uint64_t *)model)[at] && ((uint64_t *)own)[at] == ((uint64_t *)own_model)[at]);
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    if (argc != 4 || (file = open(argv[1], O_RDWR | O_SYNC)) < 0) return 2;
    first = strtoll(argv[2], NULL, 0), seed = atoi(argv[3]);
    for (uintptr_t at = 0; at < THREADS; at++) pthread_create(&threads[at], NULL, work, (void *)at);
    for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
}
