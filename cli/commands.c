#include "cli/commands.h"

#include "backend/perf/pmu_trial.h"
#include "base/suggest.h"
#include "base/text.h"
#include "eventdb/picker/picks.h"

#define ANY SIZE_MAX

/* clang-format off */
const struct command commands[] = {
    {"", COMMAND_WATCH, command_watch, true, 0, 0, "[TARGET]", "watch live; with no target, choose a process"},
    {"stat", COMMAND_STAT, command_stat, true, 0, 0, "TARGET", "totals, at the end; takes the options of perf stat"},
    {"hot", COMMAND_HOT, command_hot, true, 0, 0, "TARGET", "functions by share of samples"},
    {"compare", COMMAND_COMPARE, command_compare, false, 2, ANY, "'COMMAND' 'COMMAND'...", "run each many times, and compare with the first"},
    {"top", COMMAND_WATCH, command_top, true, 0, 0, "TARGET", "watch live, from Hot spots"},
    {"record", COMMAND_RECORD, command_record, true, 0, 0, "TARGET", "counts by thread and call stacks, into -o FILE"},
    {"mark", COMMAND_MARK, command_mark, false, 1, 1, "NAME", "start a phase in the hwtop that launched this"},
    {"report", COMMAND_REPORT, command_report, false, 1, ANY, "FILE...", "a file's hot spots"},
    {"browse", COMMAND_BROWSE, command_browse, false, 0, ANY, "[QUERY]", "the event browser"},
    {"cores", COMMAND_CORES, command_cores, false, 0, 0, "", "the known cores"},
    {"list", COMMAND_LIST, command_list, false, 0, ANY, "[QUERY]", "events, metrics, sets or groups"},
    {"describe", COMMAND_DESCRIBE, command_describe, false, 1, 1, "NAME", "all about an event, preset or metric"},
    {"plan", COMMAND_PLAN, command_plan, false, 0, 0, "[-e LIST]", "how a selection falls into groups"},
    {"import", COMMAND_IMPORT, command_import, false, 1, 1, "PATH", "add vendor event data"},
    {"replay", COMMAND_REPLAY, command_replay, false, 1, ANY, "FILE...", "a recording or another tool's file, on screen"},
    {"convert", COMMAND_CONVERT, command_convert, false, 1, ANY, "FILE...", "the same, as rows"},
    {"diff", COMMAND_DIFF, command_diff, false, 2, 2, "A B", "compare two of them"},
    {"doctor", COMMAND_DOCTOR, command_doctor, false, 0, 0, "", "what can be counted here, and how to get more"},
    {"complete", COMMAND_COMPLETE, command_complete, false, 1, ANY, "-- WORD...", "what the last word may become, for shells"},
    {0},
};
/* clang-format on */

const struct command *command_find(const char *name, GError **error)
{
    struct suggestions near = {.wrong = name};
    for (const struct command *command = commands + 1; command->name; command++) {
        if (text_equal_caseless(command->name, name)) {
            return command;
        }
        suggest_consider(&near, command->name);
    }
    g_autofree char *hint = suggest_phrase(&near);
    if (*hint) {
        error_usage(error, "unknown command '%s'%s", name, hint);
    } else {
        error_usage(error, "unknown command '%s'; to count a program, use hwtop -- %s", name, name);
    }
    return NULL;
}

const struct machine *invocation_machine(struct invocation *invocation, GError **error)
{
    const char *core = invocation->options->core;
    if (!invocation->machine) {
        invocation->machine = !core || invocation->options->all_cores
                                  ? machine_new_host(invocation->catalog)
                                  : machine_new_for_core(invocation->catalog, core, error);
        if (invocation->machine) {
            pmu_trial_find_counters(invocation->machine);
        }
    }
    return invocation->machine;
}

struct selection *invocation_selection(struct invocation *invocation, GError **error)
{
    const struct machine *machine = invocation_machine(invocation, error);
    return machine ? selection_new(machine, options_items(invocation->options), error) : NULL;
}

struct selection *invocation_selection_to_plan(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    const struct core *core = NULL;
    if (!invocation_machine(invocation, error) ||
        (!options->core &&
         !picks_find_core(invocation->machine, options_items(options), &core, error))) {
        return NULL;
    }
    if (core) {
        *invocation->machine = machine_of_core(invocation->catalog, core);
    }
    return invocation_selection(invocation, error);
}
