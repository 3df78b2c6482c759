/* A thread of hwtop's that looks at each of the target's threads, again and again.
 *
 * A sample weighs all the time that its thread was blocked since its last one, by the scheduler's
 * accounts, so the weights add up to the truth however seldom they are taken. The pauses between
 * looks are random and have no memory. So what a sample weighs does not depend on the wait that it
 * finds, and each stack gets its true share on average, whatever the rhythm of the target. */
#pragma once

#include "backend/sources/sample/wait_thread.h"
#include "backend/target/open_target.h"

struct wait_pace {
    uint64_t frequency; /* looks per second, on average and at most */
    double cpu_share;   /* it looks less often where that would take more of a CPU than this */
};

struct wait_poller;

/* Begins with `tasks` (struct task), and finds what they create as far as the target includes it.
 */
struct wait_poller *wait_poller_new(const struct open_target *target, const GArray *tasks,
                                    struct wait_pace pace, GError **error);
void wait_poller_free(struct wait_poller *poller);
/* Takes a last look. */
void wait_poller_stop(struct wait_poller *poller);

/* Tells of a new process, which it would not find if that has become an orphan. */
void wait_poller_add_process(struct wait_poller *poller, pid_t pid);

/* A sample with the copy of its stack. */
struct polled_wait {
    struct wait_sample sample;
    uint8_t stack[];
};

void polled_wait_free(struct polled_wait *wait);

/* What it has done lately, per second. */
struct wait_rates {
    double looks, switches; /* the second are the target's */
};

/* Appends the struct polled_wait since the last call, oldest first, for the caller to free. */
struct wait_rates wait_poller_take(struct wait_poller *poller, GPtrArray *waits);
