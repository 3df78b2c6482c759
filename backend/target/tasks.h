/* Threads and processes, as /proc shows them. Each reader is false when its task is gone. */
#pragma once

#include "base/number.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The most by which the CPU time of a task that is running lags behind: one scheduler tick. */
#define TASK_CLOCK_LAG_NS (10 * NS_PER_MS)

enum {
    TASK_NAME_SIZE = 64,
    WAIT_CALL_ARGUMENTS = 6
};

struct task {
    pid_t pid; /* of its process */
    pid_t tid; /* 0 stands for the whole process */
};

/* Executable memory of a process. */
struct mapping {
    uint64_t start, size, offset, inode;
    const char *name; /* a file's path, or the kernel's word for other memory */
    /* The kernel gives a file's build id in place of its inode, where it can. Else the size is 0.
     */
    const unsigned char *build_id;
    size_t build_id_size;
};

struct task_stat {
    char name[TASK_NAME_SIZE]; /* outside text */
    char state;
    pid_t parent;
    unsigned threads;
    bool is_kernel;
    bool is_exiting;       /* it may run long yet, to free its memory */
    bool ignores_children; /* and so never gets their counts, since it ignores SIGCHLD */
    uint64_t resident_pages;
    uint64_t start;       /* in clock ticks; tells the task from a later one with its id */
    uint64_t stack_start; /* an exec changes it; 0 where it is hidden */
    uint64_t minor_faults, major_faults;
    uint64_t user_ns, system_ns; /* rounded down to clock ticks */
    /* Of the children that the process has waited for. */
    uint64_t reaped_minor_faults, reaped_major_faults, reaped_ns;
    uint64_t reaped_system_ns; /* a part of reaped_ns */
};

struct task_schedule {
    uint64_t run_ns, switches;
    uint64_t migrations; /* 0 without tasks_show_migrations */
};

/* A thread's sums since its birth. The times lack its present stay on a CPU, from the last tick,
 * and its present stay in a CPU's queue. */
struct task_schedstat {
    uint64_t run_ns, queue_ns;
    uint64_t arrivals; /* on a CPU */
};

struct task_switches {
    uint64_t voluntary, all;
};

/* A system call, by the numbers of the architecture that hwtop is built for. */
struct wait_call {
    long number;
    uint64_t arguments[WAIT_CALL_ARGUMENTS];
};

/* Bytes to and from storage. A process has those of the children that it has waited for too. */
struct task_io {
    uint64_t read, written;
};

/* Resident bytes of a process: now, and the most since its last exec. */
struct task_memory {
    uint64_t resident, peak;
    uint64_t pinned; /* which counts against RLIMIT_MEMLOCK */
};

struct task_identity {
    pid_t pid;
    pid_t inner_pid, inner_tid; /* in its own PID namespace */
    uid_t real_user;
    /* What a setuid, setgid or file-capability program changes. */
    uint64_t user, group, capabilities;
};

bool task_read_stat(struct task task, struct task_stat *stat);
bool task_read_schedule(struct task thread, struct task_schedule *schedule);
bool task_read_schedstat(struct task thread, struct task_schedstat *sums);
bool task_read_switches(struct task thread, struct task_switches *switches);
/* For a caller that reads a file often: a descriptor or -1, and what the text of "sched" or
 * "schedstat" says. */
int task_open_file(struct task task, const char *file);
bool task_parse_sched(const char *text, struct task_schedule *schedule);
struct task_schedstat task_parse_schedstat(const char *text);
/* It needs the right to trace the task, which an ordinary user lacks for one that has ended. */
bool task_read_io(struct task task, struct task_io *io);
/* False too for a thread that has ended, or is the kernel's. */
bool task_read_memory(struct task thread, struct task_memory *memory);
bool task_read_identity(pid_t tid, struct task_identity *identity);
/* The CPU time of a process, with that of its ended threads. */
bool task_read_process_clock(pid_t pid, uint64_t *nanoseconds);

/* The task_stat.start of a task that was created so long after the boot, or is now. */
uint64_t tasks_start_of(uint64_t boot_ns);
uint64_t tasks_start_of_now(void);
/* Whether its id still belongs to the task with that task_stat.start. */
bool task_is_same(struct task task, uint64_t start);
/* Whether no task has that id. It costs far less than to miss a file in /proc. */
bool task_is_gone(pid_t id);

static inline bool task_is_dead(const struct task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

/* The part of `run_ns`, a task's CPU time, that it spent in the kernel. It is never less than
 * `last_system_ns`, which this gave for `last_run_ns`, and nor does the rest shrink. */
uint64_t task_system_ns(const struct task_stat *stat, uint64_t run_ns, uint64_t last_run_ns,
                        uint64_t last_system_ns);

bool tasks_show_migrations(void);

/* Appends a struct task for each thread of the processes in `pids` (pid_t) and, if asked, of their
 * descendants: parents first, a process's threads together, each once. Under churn, /proc may
 * pass over a thread. False, with errno set, when descriptors ran out. */
bool tasks_list(const GArray *pids, bool descendants, GArray *tasks);

/* Appends the children (pid_t) of the processes in `pids`. */
void tasks_list_children(const GArray *pids, GArray *children);

/* Tells in one read that no task has been created on the whole machine, so that a listing of
 * threads can be skipped. It compares the last PID that the kernel has given out. */
struct fork_watch {
    int fd;
    pid_t last;       /* or 0 if it cannot be read */
    pid_t earlier[2]; /* its values before that, the latest first */
};

struct fork_watch fork_watch_open(void);
void fork_watch_close(struct fork_watch *watch);
/* Whether one may have been since the last call. */
bool fork_watch_check(struct fork_watch *watch);
