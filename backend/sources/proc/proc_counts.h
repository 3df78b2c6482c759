/* Counts from /proc: those that perf_event lacks, and those that it may withhold.
 * A value is what was seen, never scaled up. Where threads or children have taken some of it
 * with them, `running` is less than `enabled`, and where most of it, the reading is denied. */
#pragma once

#include "backend/model/reading.h"
#include "backend/target/open_target.h"
#include "eventdb/task_event.h"

#include <linux/perf_event.h>

enum proc_count {
    PROC_CPU_TIME,
    PROC_USER_TIME,
    PROC_SYSTEM_TIME,
    PROC_FAULTS,
    PROC_MINOR_FAULTS,
    PROC_MAJOR_FAULTS,
    PROC_READ_BYTES,
    PROC_WRITE_BYTES,
    PROC_SWITCHES,
    PROC_MIGRATIONS,
    PROC_RSS,
    PROC_PEAK_RSS,
    PROC_NOTHING /* and the number of the others */
};

/* For a set of them. */
#define PROC_BIT(count) (1U << (count))
#define PROC_IO_BITS (PROC_BIT(PROC_READ_BYTES) | PROC_BIT(PROC_WRITE_BYTES))
#define PROC_MEMORY_BITS (PROC_BIT(PROC_RSS) | PROC_BIT(PROC_PEAK_RSS))
#define PROC_SCHEDULE_BITS (PROC_BIT(PROC_SWITCHES) | PROC_BIT(PROC_MIGRATIONS))

struct live;
struct proc_counts;

/* What /proc has for the event, or PROC_NOTHING. */
enum proc_count proc_count_for(const struct perf_event_attr *attr);
enum proc_count proc_count_of_task_event(enum task_event event);
/* Updates one thread's counts since its birth, of those that perf_event has too. It saves work with
 * a `proc` that has just been sampled; else pass NULL. */
bool proc_counts_of_thread(const struct proc_counts *proc, struct task thread,
                           uint64_t counts[PROC_NOTHING]);

/* Counts the source's target from now. What is not `wanted`, as PROC_BITs, may be left uncounted.
 */
struct proc_counts *proc_counts_new(const struct live *live, unsigned wanted);
/* Call it just after proc_counts_take. */
void proc_counts_change(struct proc_counts *proc, unsigned wanted);
void proc_counts_free(struct proc_counts *proc);

/* Looks at the target. The more often, the less escapes. */
void proc_counts_sample(struct proc_counts *proc);
/* Call it after each sample. Returns how long orphans that are not counted may have run. */
uint64_t proc_counts_search_orphans(struct proc_counts *proc);
/* Whether the next proc_counts_take may lack a process that nothing of the target waits for. */
bool proc_counts_may_lack_process(const struct proc_counts *proc);
/* That of a thread's process at the last sample, or zeroes. */
struct task_memory proc_counts_memory(const struct proc_counts *proc, struct task thread);
/* Gives what the samples have found since the last call. */
void proc_counts_take(struct proc_counts *proc, struct reading readings[PROC_NOTHING]);
