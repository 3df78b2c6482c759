/* CPU time, faults, switches and migrations from /proc, where perf_event withholds them.
 * A value is what was seen, never an estimate. Where threads or children have taken some of it
 * with them, `running` is less than `enabled`, and where most of it, the reading is denied. */
#pragma once

#include "backend/model/reading.h"
#include "backend/target/open_target.h"

#include <linux/perf_event.h>

enum tally_count {
    TALLY_CPU_TIME,
    TALLY_FAULTS,
    TALLY_MINOR_FAULTS,
    TALLY_MAJOR_FAULTS,
    TALLY_SWITCHES,
    TALLY_MIGRATIONS,
    TALLY_NOTHING /* and the number of the others */
};

struct tally;

/* What /proc has for the event, or TALLY_NOTHING. */
enum tally_count tally_count_for(const struct perf_event_attr *attr);
/* One thread's counts since its birth. */
bool tally_thread(struct task thread, uint64_t counts[TALLY_NOTHING]);

/* Counts from now. */
struct tally *tally_new(const struct subject *subject);
void tally_free(struct tally *tally);

/* Looks at the target. The more often, the less escapes. */
void tally_sample(struct tally *tally);
/* Gives what the samples have found since the last call. */
void tally_take(struct tally *tally, struct reading readings[TALLY_NOTHING]);
