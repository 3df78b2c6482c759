/* A target once it has been found: its tasks or CPUs, and whether it still runs. */
#pragma once

#include "backend/target/descendants.h"
#include "backend/target/target.h"
#include "backend/target/task_table.h"

/* A process or a thread that the user named, or the command. */
struct target_task {
    struct task task; /* the tid is 0 for a process */
    uint64_t start;
    struct task_identity identity; /* as it was found */
    int pidfd;                     /* or -1 */
    int folder; /* /proc/PID/task, whose link count tells the number of threads; or -1 */
    bool has_ended;
    uint64_t clock; /* its CPU time at the last open_target_clock_advance */
};

struct open_target {
    const struct target *request;
    struct target as_threads; /* what `request` points at under no_inherit */
    char *label;
    GArray *named;         /* struct target_task */
    GArray *cpus;          /* the online ones that are counted; NULL for a target of tasks */
    int cgroup;            /* or -1 */
    struct launch *launch; /* or NULL; it waits for launch_start */
    int wake_fd; /* an epoll descriptor that is readable when something named may have ended */
    bool needs_polling;              /* wake_fd does not cover all that is named */
    struct descendants *descendants; /* or NULL where they are not counted */
    /* The processes (pid_t) that lived on when all that is named had ended, as descendants_name
     * gives them. Empty until then, and once they have ended too. */
    GArray *remaining;
    struct task_table *table; /* or NULL; a back end lends it, and open_target_list reads it */
};

struct source;

/* Forks a command, but does not start it. Gives `source`, if not NULL, its notices. */
struct open_target *open_target_new(const struct target *request, bool capture_output,
                                    struct source *source, GError **error);
void open_target_free(struct open_target *target);
/* See descendants_mark. `known` are all of its processes (pid_t), or NULL for those named. */
void open_target_mark_descendants(const struct open_target *target, const GArray *known);

static inline struct target_task *open_target_task(const struct open_target *target, size_t index)
{
    return &g_array_index(target->named, struct target_task, index);
}

static inline bool open_target_has_descendants(const struct open_target *target)
{
    return target->request->kind != TARGET_THREADS && !target->request->no_children;
}

/* Whether it is a command that has yet to be started. */
static inline bool open_target_awaits_exec(const struct open_target *target)
{
    return target->launch && !target->cpus && !launch_has_started(target->launch);
}

/* Takes the label anew from the first task that is named, unless that is a command or has ended. */
void open_target_relabel(struct open_target *target);
/* Whether the process, or a thread of it, is named and has not ended. */
bool open_target_names(const struct open_target *target, pid_t pid);
/* Looks whether everything that is named has ended. False when nothing is named. */
bool open_target_check_end(struct open_target *target);
/* Call it once that is true. Looks whether descendants live on, and names them in a notice that
 * says whether they are `still_counted`. */
bool open_target_check_remaining(struct open_target *target, bool still_counted,
                                 struct source *source);
/* Appends the target's threads as tasks_list does. `others` (pid_t, or NULL) are processes that
 * are known to belong to it, which finds them even when they are orphans. */
bool open_target_list(const struct open_target *target, const GArray *others, GArray *tasks);

/* The live threads of what is named; 0 for CPUs. */
unsigned open_target_thread_count(const struct open_target *target);
/* The CPU time that the named processes have taken since the last call; UINT64_MAX if unknown. */
uint64_t open_target_clock_advance(struct open_target *target);
/* A named process whose privileges are no longer those that it was found with, or 0. */
pid_t open_target_find_setuid(const struct open_target *target);
