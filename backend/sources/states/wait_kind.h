/* What a blocked thread waits for, judged by its system call. */
#pragma once

#include "backend/target/tasks.h"

enum wait_kind {
    WAIT_LOCK,
    WAIT_DISK,
    WAIT_IO, /* a socket, a pipe, a terminal or a message queue */
    WAIT_POLL,
    WAIT_SLEEP,
    WAIT_CHILD,
    WAIT_OTHER,
    /* Only wait_fine_kind_of_thread tells these from WAIT_LOCK: */
    WAIT_MUTEX,       /* or a file lock */
    WAIT_HIDDEN_LOCK, /* it may be that, but the call's arguments are withheld */
    WAIT_UNKNOWN,     /* and the number of the kinds before it */
    WAIT_DENIED       /* the kernel does not tell this user */
};

/* It looks up the call's descriptor in the thread, so the call should be a recent one.
 * WAIT_UNKNOWN where the call does not tell. */
enum wait_kind wait_kind_of_call(struct task thread, const struct wait_call *call);
/* The same with WAIT_MUTEX, for a thread that may be of a 32-bit program. */
enum wait_kind wait_fine_kind_of_call(struct task thread, const struct wait_call *call,
                                      uint64_t stack_pointer);
/* By the kernel's function in which a thread sleeps, as /proc/PID/wchan names it; or WAIT_UNKNOWN.
 */
enum wait_kind wait_kind_of_function(const char *name);
/* From /proc, for a thread in that task_stat.state. WAIT_UNKNOWN if it has woken since. */
enum wait_kind wait_kind_of_thread(struct task thread, char state);
enum wait_kind wait_fine_kind_of_thread(struct task thread, char state);

/* Whether a call of the kind WAIT_LOCK waits for a mutex or a file lock, and not for a condition,
 * a semaphore or a thread's end. */
bool wait_call_is_for_mutex(const struct wait_call *call, uint64_t stack_pointer);
