/* Stands in for the samples of a clock that the kernel withholds from an ordinary user.
 *
 * The clock counts in both modes, so the kernel's time is its count less the samples' weight, and
 * less the periods that threads have begun and not ended. That is divided among the threads by the
 * run time in /proc for which they have no samples. Their system time would not do: it comes in
 * steps of 10 ms, and is gone when a thread ends. */
#pragma once

#include "backend/perf/record.h"

#define WITHHELD_NAME "[kernel, not sampled]"

struct withheld;

/* Told how many samples a thread would have had. */
typedef void withheld_taker(struct task thread, uint64_t samples, void *context);

/* For a sample every `period` nanoseconds. NULL if that is so short that the timer falls behind. */
struct withheld *withheld_new(uint64_t period);
void withheld_free(struct withheld *withheld);

/* For each thread that is there at the start. */
void withheld_add_thread(struct withheld *withheld, struct task thread);
/* Give it every record, in the order of time. */
void withheld_take_record(struct withheld *withheld, const struct perf_record *record, int cpu);

/* Whether withheld_settle has rested for long enough that its cost stays small. */
bool withheld_is_due(const struct withheld *withheld);
/* Gives the samples that are owed for `count` nanoseconds since the start, which must have been
 * read before the records were. `lost` is the number of all lost records. */
void withheld_settle(struct withheld *withheld, uint64_t count, uint64_t lost, withheld_taker *take,
                     void *context);
