/* The readings of rss and peak_rss for the whole target, from looks at /proc. */
#pragma once

#include "backend/model/reading.h"
#include "backend/target/open_target.h"

struct proc_memory {
    struct task_memory last; /* `resident` is 0 when no process was there */
    uint64_t seen_at, taken_at;
    struct reading mean; /* of the looks since the last reading */
    bool may_lack_peak;  /* a process has ended since then, and its last peak was not seen */
    uint64_t owed_ns;    /* the peak's time enabled less time running, over all readings */
    /* A command's resource usage has the peak of the process that its exec replaced, which was at
     * most this. */
    uint64_t hidden_peak;
};

void proc_memory_init(struct proc_memory *memory, const struct open_target *target);
/* `all` has the sum of the processes' resident memory, and the highest of their peaks. */
void proc_memory_note(struct proc_memory *memory, struct task_memory all);

/* The level at the last look. Once the target has ended, the mean of the looks before that. */
struct reading proc_memory_take_rss(struct proc_memory *memory);
/* `usage` is that of a command that has ended, or NULL. */
struct reading proc_memory_take_peak(struct proc_memory *memory, const struct rusage *usage,
                                     bool usage_is_whole);
