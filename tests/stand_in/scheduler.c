/* Altera's scheduler. It has no thread: commands start, and copies run, inside the program's
 * own calls. Only a kernel goes on by itself. */
#include "stand_in.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

static struct command {
    cl_command_type type;
    cl_command_queue queue;
    cl_event event;
    cl_event gate; /* holds a kernel back in PoCL */
    void (*work)(void *);
    void *data;
    uint64_t number, queued_ns, start_ns;
    _Atomic uint64_t end_ns;
    unsigned references;
    struct command *next;
    cl_uint waits;
    uint64_t waits_for[]; /* numbers */
} *commands;              /* the oldest first */
static uint64_t last_number;
/* Held during a copy, so copies run one at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static pthread_mutex_t endings_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_ended = PTHREAD_COND_INITIALIZER;
static _Atomic uint64_t endings;

static void end(struct command *command) {
    pthread_mutex_lock(&endings_lock);
    command->end_ns = now_ns();
    endings++;
    pthread_cond_broadcast(&one_ended);
    pthread_mutex_unlock(&endings_lock);
}

static void on_kernel_end(cl_event, cl_int, void *command) {
    /* An FPGA takes no core from the host, so PoCL's threads must not preempt it when they wake. */
    if (gettid() != getpid()) sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    end(command);
}

static struct command *command_of(cl_event event) {
    struct command *command = commands;
    while (command && command->event != event) command = command->next;
    return command;
}

static bool is_held_back(const struct command *command) {
    for (struct command *earlier = commands; earlier != command; earlier = earlier->next) {
        if (earlier->end_ns) continue;
        if (earlier->queue == command->queue) return true;
        for (cl_uint index = 0; index < command->waits; index++)
            if (command->waits_for[index] == earlier->number) return true;
    }
    return false;
}

static void start(struct command *command) {
    command->start_ns = now_ns();
    if (command->gate) {
        pocl->clSetUserEventStatus(command->gate, CL_COMPLETE);
        pocl->clReleaseEvent(command->gate);
        return;
    }
    if (command->work) command->work(command->data);
    pocl->clSetUserEventStatus(command->event, CL_COMPLETE);
    end(command);
}

static void forget_released(void) {
    for (struct command **link = &commands, *command; (command = *link);) {
        if (command->references || !command->end_ns) {
            link = &command->next;
            continue;
        }
        *link = command->next;
        pocl->clReleaseEvent(command->event);
        free(command);
    }
}

static void advance(void) {
    for (bool moved = true; moved;) {
        moved = false;
        for (struct command *command = commands; command; command = command->next)
            if (!command->start_ns && !is_held_back(command)) start(command), moved = true;
    }
    forget_released();
}

static void advance_until(bool (*is_reached)(void *), void *subject) {
    for (;;) {
        uint64_t seen = endings;
        pthread_mutex_lock(&lock);
        advance();
        bool reached = is_reached(subject);
        pthread_mutex_unlock(&lock);
        if (reached) return;
        pthread_mutex_lock(&endings_lock);
        while (endings == seen) pthread_cond_wait(&one_ended, &endings_lock);
        pthread_mutex_unlock(&endings_lock);
    }
}

static bool has_ended(void *event) {
    struct command *command = command_of(event);
    return !command || command->end_ns;
}

static bool all_have_started(void *queue) {
    for (struct command *command = commands; command; command = command->next)
        if (command->queue == queue && !command->start_ns) return false;
    return true;
}

static bool all_have_ended(void *queue) {
    for (struct command *command = commands; command; command = command->next)
        if (command->queue == queue && !command->end_ns) return false;
    return true;
}

void await_event(cl_event event) { advance_until(has_ended, event); }

void await_submission(cl_command_queue queue) { advance_until(all_have_started, queue); }

void await_queue(cl_command_queue queue) { advance_until(all_have_ended, queue); }

void count_event_reference(cl_event event, int change) {
    pthread_mutex_lock(&lock);
    struct command *command = command_of(event);
    if (command) command->references += change;
    forget_released();
    pthread_mutex_unlock(&lock);
}

cl_event new_gate(cl_command_queue queue) {
    cl_context context;
    pocl->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    return pocl->clCreateUserEvent(context, NULL);
}

static void schedule(struct order order, struct command parts) {
    struct command *command = malloc(sizeof *command + order.waits * sizeof(uint64_t));
    *command = parts;
    command->type = order.type, command->queue = order.queue, command->waits = order.waits;
    command->queued_ns = now_ns();
    command->references = 1;
    if (parts.gate) pocl->clSetEventCallback(parts.event, CL_COMPLETE, on_kernel_end, command);

    pthread_mutex_lock(&lock);
    command->number = ++last_number;
    for (cl_uint index = 0; index < order.waits; index++) {
        struct command *earlier = command_of(order.wait_list[index]);
        if (!earlier) misused("a wait list", "it has an event that was released");
        command->waits_for[index] = earlier->number;
    }
    struct command **link = &commands;
    while (*link) link = &(*link)->next;
    *link = command;
    advance();
    pthread_mutex_unlock(&lock);

    if (order.blocking) await_event(parts.event);
    if (order.event) *order.event = parts.event;
    else count_event_reference(parts.event, -1);
}

void schedule_work(struct order order, void (*work)(void *), void *data) {
    schedule(order, (struct command){.event = new_gate(order.queue), .work = work, .data = data});
}

void schedule_kernel(struct order order, cl_event launch, cl_event gate) {
    schedule(order, (struct command){.event = launch, .gate = gate});
}

bool look_up_event(cl_event event, bool nudge, struct event_facts *facts) {
    pthread_mutex_lock(&lock);
    if (nudge) advance();
    struct command *it = command_of(event);
    if (it)
        *facts = (struct event_facts){it->type, it->queue, it->queued_ns, it->start_ns, it->end_ns};
    pthread_mutex_unlock(&lock);
    return it;
}
