/* Learns which thread creates which, and when, among watched threads and their descendants. */
#pragma once

#include "backend/target/tasks.h"

struct fork_log;

struct logged_fork {
    pid_t creator;
    uint64_t time; /* when the clone or fork was all but done, as number_now_ns gives it */
};

typedef void fork_listener(const struct logged_fork *logged, void *context);

/* NULL when the kernel has no room for it. */
struct fork_log *fork_log_new(fork_listener *listen, void *context);
void fork_log_free(struct fork_log *forks);

/* Takes a descriptor for each CPU. A thread that has ended is no failure. */
bool fork_log_watch(struct fork_log *forks, pid_t tid);
/* Takes in the kernel's records, and tells the listener. False when some were lost. */
bool fork_log_update(struct fork_log *forks);
/* NULL for a thread whose birth has not been seen. */
const struct logged_fork *fork_log_find(const struct fork_log *forks, pid_t tid);
