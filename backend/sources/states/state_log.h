/* The kernel's log of the target's forks, exits and switches. It needs no privilege. */
#pragma once

#include "backend/sources/states/thread_times.h"
#include "backend/target/open_target.h"

struct state_log;

struct state_change {
    enum {
        CHANGE_FORK,
        CHANGE_SWITCH,
        CHANGE_EXIT
    } kind;
    struct task task;
    uint64_t time;
    enum thread_state state; /* after a switch */
};

typedef void state_change_visitor(const struct state_change *change, void *context);

/* Logs `tasks` (struct task) and what they create, and wakes the target's wake_fd when it should be
 * drained before its due time. NULL where that is not permitted for all, or would take too many
 * descriptors. */
struct state_log *state_log_new(const struct open_target *target, const GArray *tasks,
                                bool is_read_in_batches);
void state_log_free(struct state_log *log);

/* False when changes come too fast: some were lost, or they cost too much. It is then of no more
 * use, and what it has just given may have gaps. */
bool state_log_drain(struct state_log *log, state_change_visitor *visit, void *context);
/* Of the next drain, or TIME_NEVER. */
uint64_t state_log_due_time(const struct state_log *log);
