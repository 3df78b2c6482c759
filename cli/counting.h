/* Starts and ends the counting of a target, for the commands that take one. */
#pragma once

#include "backend/session/session.h"
#include "backend/sources/live/live.h"
#include "backend/target/launch.h"
#include "cli/commands.h"

struct counting {
    struct session_options session;
    char *record_path;
    bool record_is_new;
};

/* Gets the recording's file and the FIFO ready, so that nothing is launched in vain. Call
 * counting_clear whatever the result. */
bool counting_prepare(struct counting *counting, const struct options *options, GError **error);
void counting_clear(struct counting *counting);

/* Whether the options name a target that suits them. */
bool counting_check_target(const struct options *options, GError **error);
/* The live or simulated source that the options ask for. `live` gives capture_output, the pass and
 * the sampling; the rest of it is filled in. */
struct source *counting_start(struct invocation *invocation, struct live_options live,
                              GError **error);

/* Frees the source. A launched command's captured output is printed, and its status becomes
 * hwtop's; one that still runs is left to run, and the user is told. `signal` is one that the
 * command has just been sent, or 0. Leaves an earlier error as it is; true when there is none. */
bool counting_end(struct invocation *invocation, struct source *source, int signal, GError **error);
