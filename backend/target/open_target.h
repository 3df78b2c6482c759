/* A target once it has been found: its tasks or CPUs, and whether it still runs. */
#pragma once

#include "backend/target/launch.h"
#include "backend/target/target.h"
#include "backend/target/tasks.h"

/* A process or a thread that the user named, or the command. */
struct named {
    struct task task; /* the tid is 0 for a process */
    uint64_t start;
    struct task_identity identity; /* as it was found */
    int pidfd, folder;             /* or -1 */
    bool has_ended;
    uint64_t clock; /* its CPU time at the last subject_clock_advance */
};

struct subject {
    const struct target *target;
    char *label;
    GArray *named;         /* struct named */
    GArray *cpus;          /* the online ones that are counted; NULL for a target of tasks */
    int cgroup;            /* or -1 */
    struct launch *launch; /* or NULL; it waits for launch_start */
    int wake_fd; /* an epoll descriptor that is readable when something named may have ended */
    bool needs_polling; /* wake_fd does not cover all that is named */
};

struct source;

/* Gives `source`, if not NULL, its notices. */
struct subject *subject_new(const struct target *target, bool capture_output, struct source *source,
                            GError **error);
void subject_free(struct subject *subject);

static inline struct named *subject_named(const struct subject *subject, size_t index)
{
    return &g_array_index(subject->named, struct named, index);
}

static inline bool subject_has_descendants(const struct subject *subject)
{
    return subject->target->kind != TARGET_THREADS && !subject->target->no_children;
}

/* Whether the process, or a thread of it, is named and has not ended. */
bool subject_names(const struct subject *subject, pid_t pid);
/* Looks whether everything that is named has ended. False when nothing is named. */
bool subject_check_end(struct subject *subject);
/* Appends the target's threads as tasks_list does. `others` (pid_t, or NULL) are processes that
 * are known to belong to it, which finds them even when they are orphans. */
bool subject_list(const struct subject *subject, const GArray *others, GArray *tasks);

/* The live threads of what is named; 0 for CPUs. */
unsigned subject_thread_count(const struct subject *subject);
/* The CPU time that the named processes have taken since the last call; UINT64_MAX if unknown. */
uint64_t subject_clock_advance(struct subject *subject);
/* A named process whose privileges are no longer those that it was found with, or 0. */
pid_t subject_find_transformed(const struct subject *subject);
