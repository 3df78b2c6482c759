/* A process that lives between two looks leaves its counts only with a parent that waits for it.
 * One that ignores SIGCHLD or has set SA_NOCLDWAIT does not, and /proc does not show that flag.
 * This tells when there was such a process, or may have been.
 *
 * Where a back end counts the target's births, those that no look has found are known. Elsewhere,
 * any id that the kernel has given out and that is free again may have been such a process's. For a
 * command, an inherited event also counts the faults of all descendants, waited for or not. */
#pragma once

#include "backend/target/tasks.h"

struct live;

struct child_watch {
    const struct live *live;
    uint64_t births; /* see live_count_births; from just before the last look */
    /* The births that no look has found. Negative for processes that were born during the last. */
    int64_t unfound;
    bool is_logged;           /* `births` is known for both ends of the last span between looks */
    bool had_run, had_reaped; /* at the last look */
    bool is_waiting;          /* the next look will tell of `unfound`, and should come soon */
    int faults_fd;            /* or -1 */
    uint64_t faults;          /* its count just before the last look, once the command has ended */
    uint64_t lost_faults;     /* those of them that have been reported */
};

/* Borrows the source. Call it before the first look. */
struct child_watch child_watch_open(const struct live *live);
void child_watch_close(struct child_watch *watch);

/* Call it before each look. True if the look has to list and read every process. It then appends
 * those (pid_t) that are known to be the target's, orphans among them. */
bool child_watch_begin_look(struct child_watch *watch, GArray *pids);

/* What a look at the target has found. */
struct child_look {
    GHashTable *counted;            /* has the PID of each process that is counted as a key */
    const struct fork_watch *forks; /* NULL if the machine has had none since the last look */
    unsigned found;                 /* processes that no earlier look had */
    bool has_run, has_reaped;       /* some process has */
    bool has_ignoring;              /* one has run that ignores SIGCHLD */
};

enum unseen_children {
    UNSEEN_NONE, /* or they are left to child_watch_take_lost_faults */
    UNSEEN_MAYBE_LOST,
    UNSEEN_LOST
};

enum unseen_children child_watch_end_look(struct child_watch *watch, struct child_look look);
/* The minor faults that a command that has ended is newly known to have had beyond `counted`. */
uint64_t child_watch_take_lost_faults(struct child_watch *watch, uint64_t counted);
