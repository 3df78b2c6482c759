/* The commands of hwtop compare, and one run of each kind: timed, counted or sampled. */
#pragma once

#include "backend/target/repeated_input.h"
#include "backend/target/timed_runs.h"
#include "cli/commands.h"
#include "cli/profiles.h"

struct compared_command {
    const char *text; /* as the user gave it */
    /* The user's, with this command as the target. */
    struct options options;
    struct invocation invocation;
    bool left_orphans; /* in a run that was only timed */
    uint64_t run_count;
    /* With --by: the samples of all runs, and the source of the first. */
    struct source *profiled;
    struct source_profile profile;
};

struct compared_commands {
    struct compared_command *all;
    size_t count;
    GPtrArray *words; /* of each, as exec takes them */
    bool uses_shell;
    GHashTable *said; /* see source_share_said */
    struct repeated_input *input;
    int discard, stdout_copy, stderr_copy;
    struct timed_runs *timed; /* NULL where the runs are counted */

    /* After the first measured run: the rows of each, and which of them the user asked for. */
    const struct schema *schema;
    bool *is_asked_for;
    struct selection *asked; /* by -e and -s, or NULL */

    GPtrArray *items; /* of a counted run: the times and the memory, and then the user's */
};

/* Call compared_commands_clear whatever the result. */
bool compared_commands_init(struct compared_commands *compared, struct invocation *invocation,
                            GError **error);
void compared_commands_clear(struct compared_commands *compared);

/* These run a command, once for each group of counters. A run that fails is an error; one that is
 * interrupted gives false without an error. The first appends a struct value for each row. */
bool compared_commands_measure(struct compared_commands *compared, size_t command, GArray *values,
                               GError **error);
bool compared_commands_profile(struct compared_commands *compared, size_t command, GError **error);
