/* What the members of a group have counted from one sample to the next. Each thread has counters of
 * its own on each CPU, so a difference is between two samples of one thread on one CPU. */
#pragma once

#include "backend/model/stack.h"
#include "backend/perf/group.h"
#include "backend/perf/record.h"

#define SAMPLE_READ_FORMAT                                                                         \
    (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* In the place of a member's counter: it counts the context switches of a whole CPU. */
#define COUNTER_OF_SWITCHES (GROUP_NO_COUNTER - 1)

/* A group's counts in that format. With PERF_FORMAT_LOST, a count of losses follows each value. */
struct group_counts {
    uint64_t count, enabled, running;
    uint64_t values[];
};

struct sample_differences;

/* Borrows the groups, of which each is bound to a CPU of its own. */
struct sample_differences *sample_differences_new(const GPtrArray *groups);
void sample_differences_free(struct sample_differences *differences);

/* Call it for every record that is no sample. */
void sample_differences_take_record(struct sample_differences *differences,
                                    const struct perf_record *record, int cpu);
/* Sets the sample's weights after the first, by counter, unless the time since the last sample had
 * a gap in which other code may have run unseen. */
void sample_differences_weigh(struct sample_differences *differences,
                              const struct perf_record *record, int cpu, const struct stack *stack,
                              uint64_t *weights);
