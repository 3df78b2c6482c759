/* The kernel takes the counters from a process that gains privileges by an exec, and says nothing.
 * It shows as CPU time that no counter has seen. */
#pragma once

#include "backend/target/open_target.h"

/* Start with zeroes. */
struct setuid_check {
    pid_t pid; /* the process that is no longer counted, or 0 */
    bool has_counted;
    uint64_t counted_ns; /* since the last reading of the clock */
    uint64_t unseen_ns;  /* on the clock, since anything was counted */
};

/* Takes in what open_target_clock_advance and the counters gave for a frame, each UINT64_MAX if it
 * is not known. True the one time that it sets `pid`. */
bool setuid_check_update(struct setuid_check *setuid, const struct open_target *target,
                         uint64_t clock_ns, uint64_t counted_ns);
