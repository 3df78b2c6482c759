/* Every process on the machine, from /proc. Watching needs no permission and opens no counter. */
#pragma once

#include "backend/target/tasks.h"
#include "base/error.h"

struct process {
    uint64_t key; /* never used again, as a PID may be */
    pid_t pid;
    uid_t user;
    struct task_stat stat; /* as of when it last ran */
    /* Between the last two scans; NaN until both have seen the process. */
    double cpus_busy, faults_per_second;

    /* Private to processes.c. */
    uint64_t cpu_ns, scan;
    char *command;
};

struct processes {
    GPtrArray *all; /* struct process, in no order */
    GHashTable *by_pid;
    GHashTable *user_names;
    uint64_t scan, scanned_at, last_key;
};

struct processes *processes_new(void);
void processes_free(struct processes *processes);

/* Brings the list up to date. A process that has not run since the last scan costs one system
 * call. This frees those that have ended, so remember a process by its PID and key. */
bool processes_scan(struct processes *processes, GError **error);

/* NULL when there is none. */
struct process *processes_find(const struct processes *processes, pid_t pid);

/* The user's name, or else the number. */
const char *processes_user_name(struct processes *processes, uid_t user);
/* The command line as outside text, or "". On loan until the next scan. */
const char *process_command(struct process *process);
/* Whether the PID still belongs to this process, now. */
bool process_is_alive(const struct process *process);
