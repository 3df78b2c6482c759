/* What a pick would do. */
#include "eventdb/picker/picks_rows.h"

#include "eventdb/browser/describe.h"
#include "eventdb/planner/conflict.h"
#include "eventdb/planner/split.h"

/* Why the core, or the file or simulation, has no number for the row; or NULL. */
static const char *find_row_obstacle(const struct picks *picks, const struct row *row)
{
    const char *const *reasons = picks->stored ? picks->stored->reasons : NULL;
    const char *obstacle = row->unavailable;
    for (size_t i = 0; reasons && !obstacle && i < row->operand_count; i++) {
        obstacle = reasons[row->operands[i]];
    }
    return obstacle;
}

/* On a hybrid machine, it is enough that one core type can give it. */
static const char *find_obstacle(const struct picks *picks, const struct selection *own)
{
    const char *obstacle = "it selects nothing";
    for (size_t i = 0; obstacle && i < own->rows->len; i++) {
        if (!row_is_implied(selection_row(own, i))) {
            obstacle = find_row_obstacle(picks, selection_row(own, i));
        }
    }
    return obstacle;
}

/* How the plan of some picks serves the rows that one item selects. */
struct service {
    double coverage; /* the lowest */
    size_t row;      /* one with that coverage, and a split one if there is any */
};

static struct service find_service(const struct picks *picks, const struct selection *own)
{
    struct service service = {.coverage = 1};
    for (size_t i = 0; i < picks->selection->rows->len; i++) {
        if (picks_has_row(own, picks->selection, selection_row(picks->selection, i))) {
            const double coverage = plan_row_coverage(picks->selection, picks->plan, i);
            if (coverage < service.coverage ||
                split_group_count(picks->selection, picks->plan, i) > 1) {
                service = (struct service){MIN(coverage, service.coverage), i};
            }
        }
    }
    return service;
}

/* The groups that do not run all the time, or at all. */
static size_t count_partial_groups(const struct plan *plan)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->group_count; i++) {
        count += plan->groups[i].coverage < 1;
    }
    return count;
}

/* Takes `words`, and adds that the row is split, if it is; or else with `gives_cause`, why the
 * picks cannot all be counted at once. */
static char *add_cause(char *words, const struct picks *picks, struct service service,
                       bool gives_cause)
{
    g_autofree char *start = words;
    g_autofree char *split =
        service.coverage < 1 ? split_explain(picks->selection, picks->plan, service.row) : NULL;
    if (split) {
        return g_strconcat(start, "; it ", split, NULL);
    }
    struct conflict *conflict = gives_cause ? conflict_find(picks->selection) : NULL;
    words = conflict ? g_strconcat(start, ": ", conflict->reason, NULL) : g_strdup(start);
    conflict_free(conflict);
    return words;
}

static char *explain_pick(enum pick_verdict verdict, const struct picks *before,
                          const struct picks *after, struct service service)
{
    const size_t turns = plan_turn_count(after->plan);
    switch (verdict) {
    case VERDICT_FITS:
        return g_strdup("it fits beside what is picked, and is counted all the time");
    case VERDICT_PART_TIME:
        return add_cause(g_strdup_printf("it costs the others nothing, but takes turns with them "
                                         "and is counted %.0f%% of the time",
                                         100 * service.coverage),
                         after, service, false);
    case VERDICT_MULTIPLEXES:
        return add_cause(
            g_strdup_printf("%zu groups would take turns, each counted %.0f%% of the time", turns,
                            100.0 / (double)turns),
            after, service, count_partial_groups(before->plan) == 0);
    default:
        return add_cause(g_strdup("no counter is left for it"), after, service, true);
    }
}

static enum pick_verdict verdict_by_plan(const struct picks *picks, const char *name,
                                         const struct selection *own, char **words)
{
    g_auto(GStrv) items = picks_items_with(picks, name);
    g_autoptr(GError) error = NULL;
    struct picks *after = picks_new(picks->machine, (const char *const *)items, NULL, &error);
    if (!after) {
        if (words) {
            *words = g_strdup(error->message);
        }
        return VERDICT_IMPOSSIBLE;
    }
    const struct service service = find_service(after, own);
    const bool adds_group = count_partial_groups(after->plan) > count_partial_groups(picks->plan);
    const enum pick_verdict verdict = service.coverage == 0  ? VERDICT_IMPOSSIBLE
                                      : adds_group           ? VERDICT_MULTIPLEXES
                                      : service.coverage < 1 ? VERDICT_PART_TIME
                                                             : VERDICT_FITS;
    if (words) {
        *words = explain_pick(verdict, picks, after, service);
    }
    picks_free(after);
    return verdict;
}

static char *explain_coverage(const struct picks *picks, const struct selection *own)
{
    const struct service service = find_service(picks, own);
    return service.coverage == 1
               ? g_strdup("it gets its counters all the time")
               : add_cause(g_strdup_printf("it gets its counters %.0f%% of the time",
                                           100 * service.coverage),
                           picks, service, service.coverage == 0);
}

enum pick_verdict picks_verdict(const struct picks *picks, const char *name, char **words)
{
    g_autoptr(GError) error = NULL;
    struct selection *own = picks_select(picks, name, &error);
    g_autofree char *reason = g_strdup(own ? find_obstacle(picks, own) : error->message);
    enum pick_verdict verdict = reason ? VERDICT_IMPOSSIBLE : VERDICT_FITS;
    if (!reason && !picks->stored && picks->machine->is_host) {
        reason = describe_obstacle(picks->machine, name);
        verdict = reason ? VERDICT_NOT_HERE : verdict;
    }
    /* An optional row that cannot be counted is not shown, so it is not reported as picked. */
    const struct row *picked = own ? picks_find_shared_row(picks->selection, own) : NULL;
    const bool is_picked = picked && !(reason && picked->optional);
    if (!reason && !is_picked && !picks->stored) {
        verdict = verdict_by_plan(picks, name, own, words);
    } else if (words) {
        *words = reason          ? g_steal_pointer(&reason)
                 : picks->stored ? g_strdup("these counts have what it needs")
                                 : explain_coverage(picks, own);
    }
    selection_free(own);
    return is_picked ? VERDICT_PICKED : verdict;
}

bool picks_have_room(const struct picks *picks, const char *item, const struct selection *own)
{
    return verdict_by_plan(picks, item, own, NULL) == VERDICT_FITS;
}

bool picks_can_count(const struct picks *picks, const struct row *row)
{
    const bool core_has_it = !find_row_obstacle(picks, row);
    g_autofree char *obstacle = core_has_it && picks->machine->is_host
                                    ? describe_obstacle(picks->machine, row->item)
                                    : NULL;
    return core_has_it && !obstacle;
}
