/* unaligned heap|frames|registers STEP...: uses memory as ordinary programs do, with no thought of
   alignment, and prints what came of each step. A comment names each line that a test looks for. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEP static __attribute__((noinline)) void
#define CHECK(holds) ((holds) ? (void)0 : (printf("line %d\n", __LINE__), exit(9)))
enum { PAGE = 4096, BYTES = 16 * PAGE };

static uint8_t *memory, own[BYTES];
static volatile size_t odd = 20001, few = 37;
static volatile int is_stopping;
static char **arguments;
static sigjmp_buf after_fault;

static void say(uint64_t number) { printf(" %llx", (unsigned long long)number); }

static uint64_t load(const void *from) {
    uint64_t value;
    __asm__ volatile("ldr %0, [%1]" : "=r"(value) : "r"(from) : "memory");
    return value;
}

static void say_digest(const uint8_t *bytes) {
    uint64_t digest = 0;
    for (size_t at = 0; at < BYTES; at += 8) digest = (digest ^ digest >> 31 ^ load(bytes + at)) * 0x100000001b3;
    say(digest);
}

/* Calls, and the loops that compilers make. */

STEP copy_out(void) { memcpy(own, memory + 1, odd); /* copy_out */ say(own[0]); }
STEP copy_in(void) { memcpy(memory + 3, own, odd); say(0); }
STEP scroll(void) { memmove(memory + 5, memory + 1926, odd), memmove(memory + 9, memory + 2, odd); say(0); }
STEP fill(void) { memset(memory + 1, 0, odd), memset(memory + 30001, 7, few); say(0); }
STEP crop(void) { for (int row = 0; row < 40; row++) memcpy(own + row * few, memory + row * 1023 + 5, few); }
STEP compare(void) { memcpy(own, memory + 3, 999), own[900] ^= 1, say(memcmp(own, memory + 3, odd) < 0); }
STEP inlined(void) { struct header { char bytes[45]; } *in = (void *)(memory + 7); in[3] = in[1]; }

STEP streams(void) {
    FILE *file = tmpfile();
    CHECK(fwrite("P6 ", 1, 3, file) == 3 && fwrite(memory + 1, 1, odd, file) == odd && fwrite(memory + 3, 1, few, file) == few);
    rewind(file);
    CHECK(fread(memory + 30001, 1, few, file) == few && fread(memory + 31003, 1, odd, file) == odd);
}

STEP blur(void) {
    const uint8_t *restrict in = memory + 1;
    for (size_t at = 0, end = odd; at < end; at++) own[at] = (in[at] + in[at + 2]) / 2; /* blur */
}

STEP long_blur(void) {
    for (int frame = 0; frame < 8; frame++) {
        blur();
        __asm__ volatile("" ::: "memory");
    }
}

/* Signals. */

static void *load_and_say_mask(void *nothing) {
    sigset_t mask;
    CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &mask));
    uint32_t first_signals;
    memcpy(&first_signals, &mask, sizeof first_signals);
    say(load(memory + 1)), say(first_signals);
    return nothing;
}

static void *load_for_long(void *nothing) {
    for (uint64_t first = load(memory + 1); !is_stopping;) CHECK(load(memory + 1) == first);
    return nothing;
}

static void load_in_handler(int signal) { say(signal), say(load(memory + 3)); }
static void leave(int signal) { siglongjmp(after_fault, signal); }
static void exclusive(void) { __asm__ volatile("ldxr x9, [%0]" :: "r"(memory + 15) : "x9"); }

static void set_mask(int how, int signal) {
    sigset_t set;
    signal ? (sigemptyset(&set), sigaddset(&set, signal)) : sigfillset(&set);
    CHECK(!sigprocmask(how, &set, NULL));
}

STEP show(void) { load_and_say_mask(NULL); }
STEP block(void) { set_mask(SIG_BLOCK, SIGBUS); }
STEP block_all(void) { set_mask(SIG_SETMASK, 0); }
STEP unblock(void) { set_mask(SIG_UNBLOCK, SIGBUS); }
STEP ignore(void) { say(signal(SIGBUS, SIG_IGN) == SIG_DFL); }
STEP handle(void) { say(signal(SIGBUS, leave) == SIG_DFL); }
STEP thread(void) { pthread_t id; CHECK(!pthread_create(&id, NULL, load_and_say_mask, NULL) && !pthread_join(id, NULL)); }
STEP exec(void) { execl(arguments[0], arguments[0], arguments[1], "show", "unblock", "show", NULL); }

STEP in_handlers(void) {
    struct sigaction action = {.sa_handler = load_in_handler}, found;
    sigset_t all_but_one;
    sigaddset(&action.sa_mask, SIGBUS);
    CHECK(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGBUS, &action, NULL) && !raise(SIGUSR1) && !raise(SIGBUS));
    CHECK(!sigaction(SIGUSR1, NULL, &found));
    say(*(uint64_t *)&found.sa_mask);
    CHECK(!sigaction(SIGBUS, NULL, &found) && found.sa_handler == load_in_handler);
    say(*(uint64_t *)&found.sa_mask), say(found.sa_flags & (SA_NODEFER | SA_SIGINFO | SA_RESTART));
    signal(SIGUSR2, load_in_handler), set_mask(SIG_BLOCK, SIGUSR2), sigfillset(&all_but_one), sigdelset(&all_but_one, SIGUSR2);
    CHECK(!raise(SIGUSR2) && sigsuspend(&all_but_one) && !raise(SIGUSR2) && ppoll(NULL, 0, NULL, &all_but_one) < 0 && errno == EINTR);
}

STEP sent(void) {
    sigset_t pending;
    signal(SIGBUS, load_in_handler), block();
    CHECK(!kill(getpid(), SIGBUS) && !sigpending(&pending));
    say(sigismember(&pending, SIGBUS)), unblock();
}

STEP racing(void) {
    pthread_t id;
    CHECK(!pthread_create(&id, NULL, load_for_long, NULL));
    for (int turn = 0; turn < 500; turn++) signal(SIGBUS, turn % 2 ? SIG_DFL : leave);
    is_stopping = 1;
    CHECK(!pthread_join(id, NULL));
}

/* The edges of the mapping, and what must not be mended. */

static void put_beside(uint8_t *page, int access) { CHECK(!mprotect(page, PAGE, access)); }

STEP edges(void) {
    put_beside(memory - PAGE, PROT_READ | PROT_WRITE), put_beside(memory + BYTES, PROT_READ | PROT_WRITE);
    say(load(memory + BYTES - 3)), say(load(memory - 3));
    __asm__ volatile("str %0, [%1]" :: "r"(0x1122334455667788), "r"(memory + BYTES - 5) : "memory");
    say(load(memory + BYTES));
}

STEP store(void) { __asm__ volatile("str xzr, [%0]" :: "r"(memory + BYTES - 5) : "memory"); }
STEP past_the_end(void) { say(load(memory + BYTES - 3)); }
STEP into_read_only(void) { put_beside(memory + BYTES, PROT_READ), store(); }
STEP read_only(void) { put_beside(memory + BYTES, PROT_READ | PROT_WRITE), put_beside(memory + BYTES - PAGE, PROT_READ), store(); }
STEP atomic(void) { exclusive(); }
STEP catch_atomic(void) { sigsetjmp(after_fault, 1) ? say(1) : exclusive(); }
STEP elsewhere(void) { say(load(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0))); }

/* QEMU answers at every address, so the test driver's last page gives the error. The load starts before it. */
STEP bus_error(void) {
    uint8_t *buffer = mmap(NULL, 2 << 20, PROT_READ, MAP_SHARED, open("/dev/udmabuf0", O_RDONLY | O_SYNC), 0);
    CHECK(buffer != MAP_FAILED);
    say(load(buffer + (2 << 20) - 2 * PAGE));
    sigsetjmp(after_fault, 1) ? say(1) : say(load(buffer + (2 << 20) - PAGE - 3));
}

int main(int argc, char **argv) {
#define NAMED(step) {#step, step}
    const struct { const char *name; void (*run)(void); } steps[] = {
        NAMED(copy_out), NAMED(copy_in), NAMED(scroll), NAMED(fill), NAMED(crop), NAMED(compare), NAMED(inlined),
        NAMED(streams), NAMED(blur), NAMED(long_blur), NAMED(show), NAMED(block), NAMED(block_all), NAMED(unblock),
        NAMED(ignore), NAMED(handle), NAMED(thread), NAMED(exec), NAMED(in_handlers), NAMED(sent), NAMED(racing),
        NAMED(edges), NAMED(past_the_end), NAMED(into_read_only), NAMED(read_only), NAMED(atomic), NAMED(catch_atomic),
        NAMED(elsewhere), NAMED(bus_error)};
    const int both = PROT_READ | PROT_WRITE, anonymous = MAP_PRIVATE | MAP_ANONYMOUS, file = open("/dev/uio0", O_RDWR);
    uint64_t seed = 1;
    arguments = argv;
    setvbuf(stdout, NULL, _IONBF, 0);
    memory = (uint8_t *)mmap(NULL, BYTES + 2 * PAGE, PROT_NONE, anonymous, -1, 0) + PAGE;
    if (!strcmp(argv[1], "registers")) {
        CHECK(mmap(memory, PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) == memory);
        return say(load(memory + 1)), 0;
    }
    CHECK(memory == (strcmp(argv[1], "heap") ? mmap(memory, BYTES, both, MAP_SHARED | MAP_FIXED, file, PAGE)
                                             : mmap(memory, BYTES, both, anonymous | MAP_FIXED, -1, 0)));
    for (int word = 2; word < argc; word++) {
        size_t step = 0;
        while (strcmp(argv[word], steps[step].name)) CHECK(++step < sizeof steps / sizeof *steps);
        for (size_t at = 0; at < BYTES; at += 8) {
            seed = (seed ^ seed >> 29) * 6364136223846793005u + 1;
            *(volatile uint64_t *)(memory + at) = seed, own[at / 8] = own[at] = seed >> 40;
        }
        printf("%s:", argv[word]), steps[step].run(), say_digest(memory), say_digest(own), puts("");
    }
}
