/* hwtop plan: how a selection falls into groups. */
#include "backend/export/plan_table.h"
#include "backend/perf/modifiers.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "eventdb/encoding/encode.h"
#include "eventdb/planner/conflict.h"
#include "eventdb/planner/perf_command.h"
#include "eventdb/planner/split.h"
#include "eventdb/selection/set.h"

/* Why Linux would not count the event as it is written, or NULL. For another machine, that can be
 * said only of software events and of the core's modifiers. Free with g_free. */
static char *find_kernel_obstacle(const struct machine *machine,
                                  const struct selected_event *selected)
{
    const size_t type = selected->core_type;
    struct event_use use = {.selected = selected,
                            .attr = &(struct perf_event_attr){.type = PERF_TYPE_RAW},
                            .traits = machine->is_host ? machine_traits(machine, type)
                                                       : machine->types[type].core->traits};
    if (!machine->is_host && g_strcmp0(selected->event->pmu, "software") != 0) {
        const bool is_known =
            event_uses_core_counter(selected->event) && !use.traits->layout_is_unknown;
        return is_known ? g_strdup(modifiers_refusal(&use)) : NULL;
    }
    g_autoptr(GArray) encodings = g_array_new(false, false, sizeof(struct encoding));
    g_autoptr(GError) error = NULL;
    event_encode(machine, type, selected->event, encodings, &error);
    if (encodings->len == 0) {
        return error ? g_strdup(error->message) : NULL;
    }
    use.attr = &g_array_index(encodings, struct encoding, 0).attr;
    return g_strdup(modifiers_refusal(&use));
}

static char *find_row_obstacle(const struct selection *selection, const struct plan *plan,
                               size_t index, bool is_strict)
{
    const struct row *row = selection_row(selection, index);
    char *reason = g_strdup(row->unavailable);
    for (size_t i = 0; !reason && i < row->operand_count; i++) {
        const size_t group = plan->placements[plan->bindings[index][i]].group;
        if (group == plan->group_count) {
            reason = g_strdup("no counter can count it by itself");
        } else if (plan->groups[group].resource == PLAN_BREAKPOINTS &&
                   plan->groups[group].pass > 0) {
            reason = g_strdup("breakpoints cannot take turns, so only stat --passes counts it");
        } else if (is_strict) {
            reason = find_kernel_obstacle(selection->machine,
                                          selection_event(selection, row->operands[i]));
        }
    }
    return reason;
}

/* Names each row that is split, and each that cannot be counted and was not asked for as optional.
 * Returns the number of the latter. */
static size_t report_rows(const struct selection *selection, const struct plan *plan,
                          bool is_strict)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->row_count; i++) {
        const struct row *row = selection_row(selection, i);
        g_autofree char *reason = find_row_obstacle(selection, plan, i, is_strict);
        g_autofree char *split = reason || is_strict ? NULL : split_explain(selection, plan, i);
        if (reason && !row->optional) {
            output_message("%s: %s", row->name, reason);
            count++;
        } else if (split) {
            output_message("%s %s", row->name, split);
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
    const size_t uncountable = report_rows(selection, plan, options->strict);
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

/* Says which core the plan is for, where a set asks for another than this machine's. */
static void report_core(const struct options *options, const struct machine *machine)
{
    const char *title = machine->is_host ? "this machine" : machine->types[0].core->title;
    g_auto(GStrv) names = set_cores_of(options_items(options));
    for (char **name = names; *name; name++) {
        if (!catalog_core(machine->catalog, *name, NULL)) {
            output_message("a set is for the unknown core '%s', but the plan is for %s", *name,
                           title);
        }
    }
    if (!machine->is_host) {
        output_message("the plan is for %s, as the set is; --core chooses another core", title);
    }
}

bool command_plan(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    struct selection *selection = invocation_selection_to_plan(invocation, error);
    if (!selection) {
        return false;
    }
    if (!options->core) {
        report_core(options, selection->machine);
    }
    struct plan *plan = plan_new(selection, NULL);
    struct conflict *conflict = options->strict ? conflict_find(selection) : NULL;
    const bool shown = show_plan(options, selection, plan, conflict, error);
    conflict_free(conflict);
    plan_free(plan);
    selection_free(selection);
    return shown;
}
