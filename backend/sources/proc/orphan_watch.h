/* /proc does not tell where an orphan came from, so one that the target leaves between two looks
 * cannot be counted. This tells when there may be one: a process of the target has ended, and in
 * the same span of time one of the target's ancestors has adopted or waited for a process. */
#pragma once

#include "backend/target/descendants.h"

struct orphan_watch;

/* Borrows the descendants, which are those of running processes. */
struct orphan_watch *orphan_watch_new(struct descendants *descendants);
void orphan_watch_free(struct orphan_watch *watch);

/* What a look at the target has found. */
struct orphan_look {
    GHashTable *counted; /* has the PID of each process that is counted as a key */
    bool had_forks;      /* on the whole machine, since the last look */
    bool had_ends;       /* a process of the target has ended since then */
    uint64_t since_last_ns;
};

/* Returns how long such orphans may have run since the last look. */
uint64_t orphan_watch_check(struct orphan_watch *watch, struct orphan_look look);
