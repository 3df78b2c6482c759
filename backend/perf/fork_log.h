/* Learns which thread creates which, and when, among watched threads and their descendants. */
#pragma once

#include "backend/target/tasks.h"

struct fork_log;

struct logged_fork {
    pid_t parent;  /* the thread that called clone or fork */
    uint64_t time; /* near the end of that call, as number_now_ns gives it */
};

typedef void fork_listener(const struct logged_fork *logged, void *context);

/* NULL when the kernel has no room for it. */
struct fork_log *fork_log_new(fork_listener *listen, void *context);
void fork_log_free(struct fork_log *log);

/* Takes a descriptor for each CPU. A thread that has ended is no failure. */
bool fork_log_watch(struct fork_log *log, pid_t tid);
/* Takes in the kernel's records, and tells the listener of each. False once any have been lost. */
bool fork_log_update(struct fork_log *log);
/* The fork that created a thread, or NULL if that has not been seen. */
const struct logged_fork *fork_log_find(const struct fork_log *log, pid_t tid);
