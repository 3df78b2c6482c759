#include "tests/unit/support/interpose.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/syscall.h>

enum {
    SYSTEM_CALL_ARGUMENTS = 6
};

static open_filter *the_filter;
static open_listener *the_listener;
static struct perf_site the_site;

struct perf_site interpose_site(void)
{
    return the_site;
}

void interpose_perf_open(open_filter *filter, open_listener *listener)
{
    the_filter = filter;
    the_listener = listener;
}

long syscall(long number, ...);

/* Takes the place of the C library's, and like it reads six arguments whatever was passed. */
__attribute__((no_sanitize("address"))) long syscall(long number, ...)
{
    long (*real)(long, ...) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, number);
    void *first = va_arg(list, void *);
    long rest[SYSTEM_CALL_ARGUMENTS - 1];
    for (size_t i = 0; i < SYSTEM_CALL_ARGUMENTS - 1; i++) {
        rest[i] = va_arg(list, long);
    }
    va_end(list);
    const bool is_open = number == SYS_perf_event_open;
    if (is_open) {
        the_site = (struct perf_site){.task = (pid_t)rest[0], .cpu = (int)rest[1]};
    }
    const int refusal = is_open && the_filter ? the_filter(first, (int)rest[2]) : 0;
    if (refusal) {
        errno = refusal;
        return -1;
    }
    const long result = real(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
    if (is_open && result >= 0 && the_listener) {
        the_listener((int)result);
    }
    return result;
}
