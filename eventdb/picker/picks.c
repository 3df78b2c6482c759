#include "eventdb/picker/picks_rows.h"

struct selection *picks_select(const struct picks *picks, const char *item, GError **error)
{
    return selection_new_stored(picks->machine, (const char *[]){item, NULL}, picks->stored, error);
}

struct picks *picks_new(const struct machine *machine, const char *const *items,
                        const struct stored_counts *stored, GError **error)
{
    struct picks picks = {.machine = machine, .stored = stored};
    picks.selection = selection_new_stored(
        machine, *items ? items : (const char *[]){PICKS_NOTHING, NULL}, stored, error);
    if (!picks.selection) {
        return NULL;
    }
    picks.items = g_strdupv((char **)items);
    g_autofree bool *left_out = g_new0(bool, picks.selection->events->len + 1);
    for (size_t i = 0; machine->is_host && !stored && i < picks.selection->events->len; i++) {
        const struct selected_event *selected = selection_event(picks.selection, i);
        left_out[i] =
            event_uses_core_counter(selected->event) && !machine->types[selected->core_type].pmu;
    }
    picks.plan = plan_new(picks.selection, &(struct plan_limits){.left_out = left_out});
    return g_memdup2(&picks, sizeof picks);
}

void picks_free(struct picks *picks)
{
    if (!picks) {
        return;
    }
    plan_free(picks->plan);
    selection_free(picks->selection);
    g_strfreev(picks->items);
    g_free(picks);
}

static bool rows_are_same(const struct selection *own, const struct row *row,
                          const struct selection *theirs, const struct row *other)
{
    bool same = row->operand_count > 0 && row->operand_count == other->operand_count &&
                g_str_equal(row->definition, other->definition) &&
                (!*row->definition || g_str_equal(row->description, other->description));
    for (size_t i = 0; same && i < row->operand_count; i++) {
        same = g_str_equal(selection_event(own, row->operands[i])->name,
                           selection_event(theirs, other->operands[i])->name);
    }
    return same || g_str_equal(row->name, other->name);
}

bool picks_has_row(const struct selection *selection, const struct selection *theirs,
                   const struct row *row)
{
    for (size_t i = 0; !row_is_implied(row) && i < selection->rows->len; i++) {
        if (rows_are_same(selection, selection_row(selection, i), theirs, row)) {
            return true;
        }
    }
    return false;
}

const struct row *picks_find_shared_row(const struct selection *selection,
                                        const struct selection *other)
{
    for (size_t i = 0; i < selection->rows->len; i++) {
        if (picks_has_row(other, selection, selection_row(selection, i))) {
            return selection_row(selection, i);
        }
    }
    return NULL;
}

bool picks_find_core(const struct machine *machine, const char *const *items,
                     const struct core **core, GError **error)
{
    g_auto(GStrv) names = set_cores_of(items);
    const struct core *other = NULL;
    *core = NULL;
    for (char **name = names; *name; name++) {
        const struct core *found = catalog_core(machine->catalog, *name, NULL);
        if (found && !*core && machine_find_type(machine, found->name) == machine->type_count) {
            *core = found;
        } else if (found && found != *core) {
            other = found;
        }
    }
    return !*core || !other ||
           error_usage(error, "the sets are for different cores, %s and %s; choose one with --core",
                       (*core)->name, other->name);
}
