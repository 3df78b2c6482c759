/* Starts and ends the counting of a target, for the commands that take one. */
#pragma once

#include "backend/model/run_times.h"
#include "backend/session/session.h"
#include "backend/sources/live/live.h"
#include "backend/target/launch.h"
#include "cli/commands.h"

struct counting {
    struct session_options session;
    char *record_path;
    bool record_is_new;
    GError *recording_error;
};

/* Gets the recording's file and the FIFO ready, so that nothing is launched in vain. Call
 * counting_clear whatever the result. */
bool counting_prepare(struct counting *counting, const struct options *options, GError **error);
/* Gets the command that times -p or -t ready for a run, if there is one. */
bool counting_renew_timer(struct counting *counting, const struct options *options, GError **error);
/* A recording that was cut short becomes the error, unless there is one; true when there is none.
 */
bool counting_clear(struct counting *counting, GError **error);

/* Whether the options name a target that suits them. */
bool counting_check_target(const struct options *options, GError **error);
/* The live or simulated source that the options ask for. `live` gives capture_output, the pass and
 * the sampling; the rest of it is filled in. */
struct source *counting_start(struct invocation *invocation, struct live_options live,
                              GError **error);

/* The command's status becomes hwtop's; one that still runs is left to run, and the user is told.
 * It is waited for if it `is_ending`, and for a moment if it has just been sent a `signal`. */
void counting_leave_command(struct invocation *invocation, struct launch *launch, bool is_ending,
                            int signal);
/* Does that for a launched command, and frees the source. True when there has been no error. */
bool counting_end(struct invocation *invocation, struct source *source, int signal, GError **error);
/* The same for a command that only times -p or -t. Call it before counting_clear. */
void counting_end_timer(struct invocation *invocation, const struct counting *counting);
/* The CPU times of the source's command, if that is the target and has ended. */
struct run_times counting_times(const struct options *options, const struct source *source);
