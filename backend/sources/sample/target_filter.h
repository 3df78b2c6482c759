/* Tells the records of a target of threads from the others on whole CPUs, as inheritance would. */
#pragma once

#include "backend/perf/record.h"
#include "backend/target/open_target.h"

struct target_filter;

/* Make it before the events are opened, and call target_filter_list once they are. `others` are as
 * for open_target_list. */
struct target_filter *target_filter_new(const struct open_target *target, const GArray *others);
void target_filter_free(struct target_filter *filter);

/* Adds what /proc shows of the target now. */
void target_filter_list(struct target_filter *filter, const GArray *others);
/* Whether the record is the target's, or of no thread. It must see all records in their order. */
bool target_filter_take_record(struct target_filter *filter, const struct perf_record *record);
