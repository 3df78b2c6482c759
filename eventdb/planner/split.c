#include "eventdb/planner/split.h"

#include "base/text.h"
#include "eventdb/planner/explain.h"

#define CONSEQUENCE "events are counted at different times"

enum {
    MOST_NAMED_ROWS = 6
};

static const char *pmu_of(const struct selection *selection, const struct plan *plan,
                          const struct plan_group *group)
{
    return plan_pmu_name(selection,
                         selection_event(selection, plan->placements[group->first].event));
}

size_t split_group_count(const struct selection *selection, const struct plan *plan, size_t row)
{
    const size_t operand_count = selection_row(selection, row)->operand_count;
    if (plan->pass_count < 2 || operand_count < 2) {
        return 1;
    }
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    size_t most = 1;
    for (size_t i = 0; i < operand_count; i++) {
        const size_t index = plan->placements[plan->bindings[row][i]].group;
        struct plan_group *group = index < plan->group_count ? &plan->groups[index] : NULL;
        if (!group || group->coverage == 0 || group->coverage == 1 ||
            g_ptr_array_find(groups, group, NULL)) {
            continue;
        }
        g_ptr_array_add(groups, group);
        size_t count = 0;
        for (guint k = 0; k < groups->len; k++) {
            count += g_str_equal(pmu_of(selection, plan, groups->pdata[k]),
                                 pmu_of(selection, plan, group));
        }
        most = MAX(most, count);
    }
    return most;
}

char *split_explain(const struct selection *selection, const struct plan *plan, size_t row)
{
    const size_t count = split_group_count(selection, plan, row);
    if (count < 2) {
        return NULL;
    }
    const struct row *split = selection_row(selection, row);
    struct selection_pmus *pmus = selection_pmus_new(selection, NULL);
    g_autofree char *cause = explain_apart(pmus, split->operands, split->operand_count);
    selection_pmus_free(pmus);
    return g_strdup_printf("is split over %zu groups, so its " CONSEQUENCE ": %s", count, cause);
}

char *split_explain_alone(const struct selection *selection)
{
    struct plan *plan = plan_new(selection, NULL);
    g_autofree char *words = plan->row_count > 0 ? split_explain(selection, plan, 0) : NULL;
    plan_free(plan);
    return words ? g_strconcat("it ", words, NULL) : NULL;
}

char *split_summarize(const struct selection *selection, const struct plan *plan)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < plan->row_count; i++) {
        if (split_group_count(selection, plan, i) > 1) {
            g_ptr_array_add(names, selection_row(selection, i)->name);
        }
    }
    if (names->len == 0) {
        return NULL;
    }
    GString *out = g_string_new(NULL);
    const guint named = names->len > MOST_NAMED_ROWS ? MOST_NAMED_ROWS - 1 : names->len;
    for (guint i = 0; i < named; i++) {
        g_string_append(g_string_append(out, text_list_joint(i, names->len)), names->pdata[i]);
    }
    if (named < names->len) {
        g_string_append_printf(out, " and %u more", names->len - named);
    }
    g_string_append_printf(out, " %s split over groups, so %s " CONSEQUENCE,
                           names->len > 1 ? "are" : "is", names->len > 1 ? "their" : "its");
    return g_string_free(out, false);
}
