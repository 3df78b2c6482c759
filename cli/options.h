/* The command line. One table declares each option, its commands and its help. */
#pragma once

#include "backend/export/format.h"
#include "backend/model/call_tree.h"
#include "backend/sources/live/live.h"
#include "base/error.h"
#include "eventdb/host/topology.h"

#include <stdint.h>

/* As bits, so that an option can list the commands that take it. */
enum command_id {
    COMMAND_WATCH = 1 << 0,
    COMMAND_STAT = 1 << 1,
    COMMAND_HOT = 1 << 2,
    COMMAND_BROWSE = 1 << 3,
    COMMAND_CORES = 1 << 4,
    COMMAND_LIST = 1 << 5,
    COMMAND_DESCRIBE = 1 << 6,
    COMMAND_PLAN = 1 << 7,
    COMMAND_IMPORT = 1 << 8,
    COMMAND_REPLAY = 1 << 9,
    COMMAND_CONVERT = 1 << 10,
    COMMAND_DIFF = 1 << 11,
    COMMAND_DOCTOR = 1 << 12,
    COMMAND_COMPLETE = 1 << 13,
    COMMAND_MARK = 1 << 21,
    COMMAND_COMPARE = 1 << 20,
    COMMAND_RECORD = 1 << 15,
    COMMAND_REPORT = 1 << 16,

    /* Their operands are files. */
    COMMANDS_READING = COMMAND_REPLAY | COMMAND_REPORT | COMMAND_CONVERT | COMMAND_DIFF,
    COMMANDS_RANKING = COMMAND_HOT | COMMAND_REPORT | COMMAND_CONVERT, /* they print profiles */
    COMMANDS_ALL = INT32_MAX,
};

/* What was not given is 0, false or NULL. */
struct options {
    const struct command *command;
    GPtrArray *operands; /* const char *, NULL-terminated */
    GPtrArray *items;    /* from -e, and from -s as "@set"; NULL-terminated */
    GArray *ids;         /* the storage of target.ids */
    struct target target;
    unsigned scopes;
    enum live_method method;
    uint64_t interval_ns, interval_count;
    uint64_t max_time_ns;
    bool batch, simulate;
    const char *core, *theme;
    bool all_cores; /* --core all */
    const char *output, *separator;
    enum format format;
    bool format_given;
    const char *record, *marks;
    uint64_t keep_ns, from_ns, to_ns;
    bool force;
    bool passes, per_phase;
    uint64_t repeat, period, frequency;
    bool stacks, idle;
    enum profile_key key;
    bool strict, perf;
    bool metrics, sets, groups;
    const char *image, *headers;
    bool profile; /* also implied by what only a profile can give */
    bool totals, describe_headers;
    bool rates, has_limit;
    double limit; /* of --fail-above */
    /* What perf stat has too. */
    char *const *timer; /* with -p or -t, a command that only sets how long to count */
    enum topology_level cpu_level;
    unsigned detail, domains;
    GPtrArray *metric_names; /* of -M */
    GPtrArray *cgroups;      /* of -G, where they differ: cgroups.h; NULL-terminated */
    GArray *filters;         /* struct event_filter */
    uint64_t delay_ns, timeout_ns;
    const char *control, *pre, *post;
    bool sync;
    bool append, summary, no_scale;
    bool awaits_command; /* after the last interval */

    bool help, version;
};

struct option_spec {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* its name in the help, or NULL */
    unsigned commands;
    unsigned adds_up; /* the commands where each use adds; others refuse a second value */
    bool (*set)(const struct option_spec *spec, const char *value, struct options *options,
                GError **error);
    size_t field; /* for the setters that serve many options: an offset in struct options */
    const char *help;
};

/* Ends with an entry whose name is NULL. */
extern const struct option_spec option_specs[];
/* What --format takes, by enum format; ends with NULL. */
extern const char *const option_format_names[];
/* From LIVE_BPF on; NULL-terminated. */
extern const char *const option_backend_names[];

/* Call options_clear whatever the result. */
bool options_parse(struct options *options, int argc, char **argv, GError **error);
void options_clear(struct options *options);

static inline const char *const *options_items(const struct options *options)
{
    return (const char *const *)options->items->pdata;
}

static inline const char *const *options_operands(const struct options *options)
{
    return (const char *const *)options->operands->pdata;
}
