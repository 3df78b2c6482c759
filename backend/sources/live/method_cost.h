/* Estimates what watching a running target would cost, with what the target and the rest of the
 * machine pay. Costs are nanoseconds of CPU time for each second. */
#pragma once

#include "backend/target/open_target.h"

struct target_load {
    size_t threads;
    double switches; /* each second, over its life so far */
    double births;   /* each second, of threads that get a row */
    double seconds;  /* for which it is likely to be watched */
};

/* Reads a few of the threads, and takes them for all. `is_recorded` is for hwtop record, which
 * lasts long and gives each thread a row. */
struct target_load method_cost_read_load(const struct open_target *target, bool with_descendants,
                                         bool is_recorded);
/* Each second, since the boot. */
double method_cost_read_machine_switches(void);

double method_cost_of_perf_event(struct target_load load);
double method_cost_of_bpf(struct target_load load, double machine_switches);
