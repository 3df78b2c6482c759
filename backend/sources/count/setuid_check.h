/* The kernel takes the counters from a process that gains privileges by an exec, or that runs a
 * file which the user may not read, and says nothing. There are two signs of it.
 *
 * In a log of the target's tasks, the exec is followed by an exit with no code mapped in between.
 * That is certain, and covers descendants. Where the log may have missed an exec, the counts are
 * not exact either.
 *
 * A named process also shows CPU time that no counter has seen. */
#pragma once

#include "backend/session/source.h"
#include "backend/sources/count/exec_log.h"
#include "backend/target/open_target.h"

/* Start with zeroes. */
struct setuid_check {
    pid_t named; /* a named process that is no longer counted, or 0 */

    struct source *source; /* gets the notices */
    const struct open_target *target;
    struct exec_log *log; /* or NULL */
    GHashTable *in_exec;  /* by PID: the name of each that has mapped nothing since its exec */
    GArray *descendants;  /* those that are no longer counted, and may still run */

    bool has_counted;
    uint64_t counted_ns; /* since the last reading of the clock */
    uint64_t unseen_ns;  /* on the clock, since anything was counted */
};

void setuid_check_start(struct setuid_check *check, const struct open_target *target,
                        struct source *source, bool with_log);
void setuid_check_clear(struct setuid_check *check);

/* Call it whenever the source is woken. */
void setuid_check_read_log(struct setuid_check *check);

struct setuid_frame {
    /* What open_target_clock_advance and the counters gave, each UINT64_MAX if it is not known. */
    uint64_t clock_ns, counted_ns;
    bool had_forks; /* as for exec_log_check_missed */
};

/* Returns how long descendants have run, or may have, without being counted. */
uint64_t setuid_check_frame(struct setuid_check *check, struct setuid_frame frame);
/* Whether that process was one of them. */
bool setuid_check_has_lost(const struct setuid_check *check, pid_t pid);
