/* What a pick would do. */
#include "eventdb/picker/picks_rows.h"

#include "eventdb/browser/describe.h"
#include "eventdb/planner/conflict.h"

static const char *find_event_obstacle(const struct selection *selection, size_t index)
{
    const struct selected_event *selected = selection_event(selection, index);
    const struct event *event = selected->event;
    if (event && (event->kind == EVENT_ATTRIBUTE || event->kind == EVENT_TRAP)) {
        return "no counter can count it by itself";
    }
    const GPtrArray *events = selection->machine->types[selected->core_type].core->events;
    for (size_t i = 0; event && !event->has_code && !*event->generic && i < events->len; i++) {
        if (((const struct event *)events->pdata[i])->base == event) {
            return "it needs one of its unit masks";
        }
    }
    return NULL;
}

/* On a hybrid machine, it is enough that one core type can give it. */
static const char *find_obstacle(const struct selection *selection)
{
    const char *obstacle = "it selects nothing";
    for (size_t i = 0; obstacle && i < selection->rows->len; i++) {
        const struct row *row = selection_row(selection, i);
        if (row_is_implied(row)) {
            continue;
        }
        obstacle = row->unavailable;
        for (size_t k = 0; !obstacle && k < row->operand_count; k++) {
            obstacle = find_event_obstacle(selection, row->operands[k]);
        }
    }
    return obstacle;
}

/* The groups that do not run all the time. */
static size_t count_partial_groups(const struct plan *plan)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->group_count; i++) {
        count += plan->groups[i].coverage < 1;
    }
    return count;
}

static char *explain_turns(const struct picks *before, const struct picks *after)
{
    g_autofree char *turns =
        g_strdup_printf("%zu groups would take turns, each counted %.0f%% of the time",
                        after->plan->pass_count, 100.0 / (double)after->plan->pass_count);
    struct conflict *conflict =
        count_partial_groups(before->plan) == 0 ? conflict_find(after->selection) : NULL;
    char *words = conflict ? g_strconcat(turns, ": ", conflict->reason, NULL) : g_strdup(turns);
    conflict_free(conflict);
    return words;
}

static enum pick_verdict verdict_by_plan(const struct picks *picks, const char *name, char **words)
{
    g_auto(GStrv) items = picks_items_with(picks, name);
    g_autoptr(GError) error = NULL;
    struct picks *after = picks_new(picks->machine, (const char *const *)items, NULL, &error);
    enum pick_verdict verdict = after ? VERDICT_FITS : VERDICT_IMPOSSIBLE;
    if (after && count_partial_groups(after->plan) > count_partial_groups(picks->plan)) {
        verdict = VERDICT_MULTIPLEXES;
    }
    if (words) {
        *words = verdict == VERDICT_MULTIPLEXES ? explain_turns(picks, after)
                 : after ? g_strdup("it fits beside what is picked, at no cost in coverage")
                         : g_strdup(error->message);
    }
    picks_free(after);
    return verdict;
}

static char *explain_coverage(const struct picks *picks, const struct row *row)
{
    const struct plan *plan = picks->plan;
    guint index = 0;
    g_ptr_array_find(picks->selection->rows, row, &index);
    double coverage = 1;
    for (size_t i = 0; i < row->operand_count; i++) {
        const size_t group = plan->placements[plan->bindings[index][i]].group;
        coverage = MIN(coverage, group < plan->group_count ? plan->groups[group].coverage : 0);
    }
    return coverage == 1
               ? g_strdup("it gets its counters all the time")
               : g_strdup_printf("it gets its counters %.0f%% of the time", 100 * coverage);
}

enum pick_verdict picks_verdict(const struct picks *picks, const char *name, char **words)
{
    g_autoptr(GError) error = NULL;
    struct selection *own = picks_select(picks, name, &error);
    g_autofree char *reason = g_strdup(own ? find_obstacle(own) : error->message);
    enum pick_verdict verdict = reason ? VERDICT_IMPOSSIBLE : VERDICT_FITS;
    if (!reason && !picks->stored && picks->machine->is_host) {
        reason = describe_obstacle(picks->machine, name);
        verdict = reason ? VERDICT_NOT_HERE : verdict;
    }
    /* An optional row that cannot be counted is not shown, so it is not reported as picked. */
    const struct row *picked = own ? picks_find_shared_row(picks->selection, own) : NULL;
    const bool is_picked = picked && !(reason && picked->optional);
    selection_free(own);
    if (!reason && !is_picked && !picks->stored) {
        return verdict_by_plan(picks, name, words);
    }
    if (words) {
        *words = reason          ? g_steal_pointer(&reason)
                 : picks->stored ? g_strdup("these counts have what it needs")
                                 : explain_coverage(picks, picked);
    }
    return is_picked ? VERDICT_PICKED : verdict;
}

bool picks_can_count(const struct picks *picks, const struct row *row)
{
    g_autofree char *obstacle = !row->unavailable && picks->machine->is_host
                                    ? describe_obstacle(picks->machine, row->item)
                                    : NULL;
    return !row->unavailable && !obstacle;
}
