/* CPU time, faults, switches and migrations from /proc, where perf_event withholds them.
 * A value is what was seen, never an estimate. Where threads or children have taken some of it
 * with them, `running` is less than `enabled`, and where most of it, the reading is denied. */
#pragma once

#include "backend/model/reading.h"
#include "backend/target/open_target.h"

#include <linux/perf_event.h>

enum proc_count {
    PROC_CPU_TIME,
    PROC_FAULTS,
    PROC_MINOR_FAULTS,
    PROC_MAJOR_FAULTS,
    PROC_SWITCHES,
    PROC_MIGRATIONS,
    PROC_NOTHING /* and the number of the others */
};

struct proc_counts;

/* What /proc has for the event, or PROC_NOTHING. */
enum proc_count proc_count_for(const struct perf_event_attr *attr);
/* One thread's counts since its birth. */
bool proc_counts_of_thread(struct task thread, uint64_t counts[PROC_NOTHING]);

/* Counts from now. */
struct proc_counts *proc_counts_new(const struct open_target *target);
void proc_counts_free(struct proc_counts *proc);

/* Looks at the target. The more often, the less escapes. */
void proc_counts_sample(struct proc_counts *proc);
/* Call it after each sample. Returns how long orphans that are not counted may have run. */
uint64_t proc_counts_search_orphans(struct proc_counts *proc);
/* Whether the next proc_counts_take may lack a process that nothing of the target waits for. */
bool proc_counts_may_lack_process(const struct proc_counts *proc);
/* Gives what the samples have found since the last call. */
void proc_counts_take(struct proc_counts *proc, struct reading readings[PROC_NOTHING]);
