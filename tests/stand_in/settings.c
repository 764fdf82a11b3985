/* The switches, read from the environment, and the log. */
#include "stand_in.h"

#include <fcntl.h>
#include <stdarg.h>

struct settings settings;
static int log_file = -1;

/* A mistyped switch must not pass for a healthy runtime. */
void misused(const char *problem, const char *value) {
    fprintf(stderr, "stand-in: %s: %s\n", problem, value);
    _exit(99);
}

/* One write a line, since several workers may share the log. */
void note(const char *format, ...) {
    char line[256];
    va_list values;
    if (log_file < 0) return;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    dprintf(log_file, "%s\n", line);
}

/* "30e6", or "100e6,20e6" for writes and reads. */
static struct rates pair_from(const char *variable) {
    const char *text = getenv(variable);
    char *rest;
    if (!text) return (struct rates){0};
    double first = strtod(text, &rest);
    double second = *rest == ',' ? strtod(rest + 1, &rest) : first;
    if (*rest) misused(variable, text);
    return (struct rates){first, second};
}

static uint64_t number_from(const char *variable) { return pair_from(variable).write; }

static int events_from(const char *variable) {
    const char *text = getenv(variable);
    if (!text) return EVENTS_TRUE;
    if (!strcmp(text, "zero")) return EVENTS_ZERO;
    if (!strcmp(text, "backwards")) return EVENTS_BACKWARDS;
    misused(variable, text);
}

__attribute__((constructor)) static void read_settings(void) {
    settings = (struct settings){
        .enqueue = pair_from("STAND_IN_ENQUEUE_RATE"),
        .pageable = pair_from("STAND_IN_PAGEABLE_RATE"),
        .mapping = pair_from("STAND_IN_MAPPING_RATE"),
        .link = pair_from("STAND_IN_LINK_RATE"),
        .event_ns = number_from("STAND_IN_EVENT_NS"),
        .cma_bytes = number_from("STAND_IN_CMA_BYTES"),
        .libc_sigbus = number_from("STAND_IN_LIBC_SIGBUS"),
        .work_group = number_from("STAND_IN_WORK_GROUP"),
        .two_banks = VENDOR && number_from("STAND_IN_TWO_BANKS"),
        .events = events_from("STAND_IN_EVENTS"),
        .design = getenv("STAND_IN_DESIGN"),
        .device_name = getenv("STAND_IN_DEVICE_NAME"),
    };
    const char *log_path = getenv("STAND_IN_LOG");
    if (log_path) log_file = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
}
