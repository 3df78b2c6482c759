/* hwtop plan: how a selection falls into groups. */
#include "backend/export/plan_table.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "eventdb/planner/conflict.h"
#include "eventdb/planner/perf_command.h"

/* Names each row that cannot be counted and was not asked for as optional. */
static size_t report_uncountable(const struct selection *selection, const struct plan *plan)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->row_count; i++) {
        const struct row *row = selection_row(selection, i);
        const char *reason = row->unavailable;
        for (size_t k = 0; !reason && k < row->operand_count; k++) {
            if (plan->placements[plan->bindings[i][k]].group == plan->group_count) {
                reason = "no counter can count it by itself";
            }
        }
        if (reason && !row->optional) {
            output_message("%s: %s", row->name, reason);
            count++;
        }
    }
    return count;
}

static bool show_perf_command(const struct options *options, const struct selection *selection,
                              GError **error)
{
    g_autofree char *command = perf_command_text(selection);
    if (!command) {
        return error_failed(error, "perf can count none of these events");
    }
    g_autoptr(GString) line = g_string_append_c(g_string_new(command), '\n');
    struct output output;
    if (output_open(&output, options, error)) {
        output_write(&output, line, error);
    }
    return output_close(&output, error);
}

static bool show_plan(const struct options *options, const struct selection *selection,
                      const struct plan *plan, const struct conflict *conflict, GError **error)
{
    const size_t uncountable = report_uncountable(selection, plan);
    if (options->strict && conflict) {
        return error_failed(error, "%s; %s", conflict->reason, conflict->advice);
    }
    for (size_t i = 0; i < plan->warnings->len; i++) {
        output_message("%s", (const char *)g_ptr_array_index(plan->warnings, i));
    }
    if (options->strict && (uncountable > 0 || plan->warnings->len > 0)) {
        return error_failed(error, "the selection cannot be counted as it is written");
    }
    return options->perf ? show_perf_command(options, selection, error)
                         : output_and_free_table(options, plan_table_new(selection, plan), error);
}

bool command_plan(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    struct selection *selection = invocation_selection(invocation, error);
    if (!selection) {
        return false;
    }
    struct plan *plan = plan_new(selection, NULL);
    struct conflict *conflict = options->strict ? conflict_find(selection) : NULL;
    const bool shown = show_plan(options, selection, plan, conflict, error);
    conflict_free(conflict);
    plan_free(plan);
    selection_free(selection);
    return shown;
}
