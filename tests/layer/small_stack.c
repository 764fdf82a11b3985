/* small_stack [KIB]: makes its OpenCL calls, from the queue on, on a thread with a small stack. It
 * prints how much of the stack they used. */
#include <sys/mman.h>

#include "setup.h"

enum { LEN = 32 << 20, PAINT = 0xa5 };
static char sent[LEN], back[LEN];

static void *work(void *unused) {
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem mem = clCreateBuffer(context, 0, LEN, NULL, NULL);
    CHECK(!clEnqueueWriteBuffer(queue, mem, CL_TRUE, 0, LEN, sent, 0, NULL, NULL));
    CHECK(!clEnqueueReadBuffer(queue, mem, CL_TRUE, 0, LEN, back, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, mem, CL_TRUE, 1, LEN, back, 0, NULL, NULL));
    char *mapped = clEnqueueMapBuffer(queue, mem, CL_TRUE, CL_MAP_READ, 0, LEN, 0, NULL, NULL, NULL);
    CHECK(mapped && mapped[LEN - 1] == 7 && back[LEN - 1] == 7);
    CHECK(!clEnqueueUnmapMemObject(queue, mem, mapped, 0, NULL, NULL) && !clFinish(queue));
    CHECK(!clReleaseMemObject(mem) && !clReleaseCommandQueue(queue));
    return unused;
}

int main(int argc, char **argv) {
    size_t len = (argc > 1 ? atoi(argv[1]) : 16) << 10, guard = 64 << 10, unused = 0;
    if (len < (size_t)sysconf(_SC_THREAD_STACK_MIN)) len = sysconf(_SC_THREAD_STACK_MIN);
    unsigned char *stack = (unsigned char *)mmap(NULL, guard + len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + guard;
    CHECK(!mprotect(stack, len, PROT_READ | PROT_WRITE));
    memset(stack, PAINT, len);
    memset(sent, 7, LEN);
    set_up();
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(!pthread_attr_setstack(&attributes, stack, len));
    CHECK(!pthread_create(&thread, &attributes, work, NULL) && !pthread_join(thread, NULL));
    while (stack[unused] == PAINT) unused++;
    printf("%zu bytes of stack\n", len - unused);
    return 0;
}
