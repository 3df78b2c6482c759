/* What the looks of proc_counts.c leave for proc_readings.c. */
#pragma once

#include "backend/sources/proc/child_watch.h"
#include "backend/sources/proc/orphan_watch.h"
#include "backend/sources/proc/proc_counts.h"
#include "backend/sources/proc/proc_memory.h"

struct proc_counts {
    const struct open_target *target;
    unsigned wanted;
    struct proc_memory memory;
    GPtrArray *processes; /* parents first */
    GHashTable *by_id;
    struct fork_watch fork_watch;
    struct orphan_watch *orphans; /* NULL for a command, or where descendants are not counted */
    bool must_list, is_waiting;
    struct orphan_look look; /* what the samples have found since the last search for orphans */
    struct child_watch children;
    struct child_look child_look; /* what this sample has found */
    uint64_t sampled_at;
    /* Since the last proc_counts_take: */
    uint64_t counts[PROC_NOTHING], unseen_ns[PROC_NOTHING];
    uint64_t tail_ns; /* the most that processes may have run between a last look and their end */
    bool may_lack_process;
    /* How long unseen children may have run beyond that. Resource usage lacks them too. */
    uint64_t children_ns;
    /* Since the start: */
    uint64_t taken[PROC_NOTHING];
    uint64_t owed_ns[PROC_NOTHING]; /* time enabled less time running, over all readings */
    uint64_t before_start[PROC_NOTHING];
    bool has_unreaped;      /* processes that the command did not wait for */
    unsigned ended_orphans; /* see launch_ended_orphans */
};
