#include "eventdb/planner/conflict.h"

#include "base/text.h"
#include "eventdb/planner/explain.h"
#include "eventdb/planner/fit.h"

enum {
    MOST_NAMED_ROWS = 8
};

/* Whether the events of the `kept` rows can all be counted at the same time. */
static bool rows_fit(const struct selection_pmus *pmus, const bool *kept)
{
    for (size_t p = 0; p < pmus->all->len; p++) {
        const struct pmu_counters *pmu = g_ptr_array_index(pmus->all, p);
        struct candidate_group candidate = {0};
        for (size_t i = 0; i < pmus->selection->rows->len; i++) {
            const struct row *row = selection_row(pmus->selection, i);
            for (size_t k = 0; kept[i] && k < row->operand_count; k++) {
                const struct event_pmu *on = &pmus->by_event[row->operands[k]];
                if (on->pmu == pmu && !is_core_time(pmu_constraint(pmu, on->constraint)) &&
                    !candidate_add_with_leader(&candidate, pmu, on->constraint)) {
                    return false;
                }
            }
        }
        if (candidate.count > 0 && !fit_check(pmu, &candidate)) {
            return false;
        }
    }
    return true;
}

/* The rows to drop: the last one that is enough by itself, or else each that does not fit beside
 * the earlier ones. */
static GArray *choose_rows(const struct selection_pmus *pmus)
{
    const size_t count = pmus->selection->rows->len;
    GArray *dropped = g_array_new(false, false, sizeof(size_t));
    g_autofree bool *kept = g_new0(bool, count + 1);
    for (size_t i = 0; i < count; i++) {
        kept[i] = true;
        if (!rows_fit(pmus, kept)) {
            kept[i] = false;
            g_array_append_val(dropped, i);
        }
    }
    for (size_t i = 0; i < count; i++) {
        kept[i] = true;
    }
    for (size_t i = count; dropped->len > 1 && i-- > 0;) {
        kept[i] = false;
        if (rows_fit(pmus, kept)) {
            g_array_append_val(g_array_set_size(dropped, 0), i);
        }
        kept[i] = true;
    }
    return dropped;
}

static char *advise(const struct selection *selection, const GArray *rows)
{
    if (rows->len == selection->rows->len) {
        return g_strdup(rows->len == 1 ? "it can only be counted in turns, or in passes"
                                       : "each can only be counted in turns, or in passes");
    }
    GString *out = g_string_new("drop ");
    const size_t named = rows->len > MOST_NAMED_ROWS ? MOST_NAMED_ROWS - 1 : rows->len;
    for (size_t i = 0; i < named; i++) {
        g_string_append(out, text_list_joint(i, rows->len));
        g_string_append(out, selection_row(selection, g_array_index(rows, size_t, i))->name);
    }
    if (named < rows->len) {
        g_string_append_printf(out, " and the %zu others that do not fit", rows->len - named);
    }
    g_string_append(out, " to count the rest at once");
    return g_string_free(out, false);
}

struct conflict *conflict_find(const struct selection *selection)
{
    struct selection_pmus *pmus = selection_pmus_new(selection, NULL);
    g_autofree size_t *events = g_new(size_t, selection->events->len + 1);
    for (size_t i = 0; i < selection->events->len; i++) {
        events[i] = i;
    }
    const struct pmu_counters *overfull = NULL;
    struct candidate_group smallest = {0};
    for (size_t i = 0; i < pmus->all->len; i++) {
        const struct pmu_counters *pmu = g_ptr_array_index(pmus->all, i);
        g_autoptr(GArray) constraints = pmu_constraints_of(pmu, events, selection->events->len);
        struct candidate_group candidate;
        if (constraints->len == 0 || fit_check_list(pmu, constraints, &candidate)) {
            continue;
        }
        candidate = explain_smallest(pmu, constraints);
        if (!overfull || candidate.count < smallest.count) {
            overfull = pmu;
            smallest = candidate;
        }
    }

    struct conflict *conflict = NULL;
    if (overfull) {
        conflict = g_new(struct conflict, 1);
        conflict->events = g_array_new(false, false, sizeof(size_t));
        for (unsigned i = 0; i < smallest.count; i++) {
            const size_t event = pmu_constraint(overfull, smallest.members[i])->selected;
            g_array_append_val(conflict->events, event);
        }
        conflict->rows = choose_rows(pmus);
        conflict->reason = explain_in_words(overfull, &smallest);
        conflict->advice = advise(selection, conflict->rows);
    }
    selection_pmus_free(pmus);
    return conflict;
}

void conflict_free(struct conflict *conflict)
{
    if (!conflict) {
        return;
    }
    g_array_unref(conflict->events);
    g_array_unref(conflict->rows);
    g_free(conflict->reason);
    g_free(conflict->advice);
    g_free(conflict);
}
