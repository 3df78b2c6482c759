#include "backend/export/plan_table.h"

#include "eventdb/encoding/event_syntax.h"

/* For each placement, the presets and metrics that read it, or NULL. */
static GPtrArray *find_readers(const struct selection *selection, const struct plan *plan)
{
    GPtrArray *readers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(readers, (int)plan->placement_count);
    for (size_t i = 0; i < plan->row_count; i++) {
        const struct row *row = selection_row(selection, i);
        for (size_t k = 0; *row->definition && k < row->operand_count; k++) {
            g_autofree char *earlier = g_ptr_array_index(readers, plan->bindings[i][k]);
            g_ptr_array_index(readers, plan->bindings[i][k]) =
                earlier ? g_strjoin(" ", earlier, row->name, NULL) : g_strdup(row->name);
        }
    }
    return readers;
}

/* For each event, the name that the user gave it, or else its own. */
static const char **find_names(const struct selection *selection)
{
    const char **names = g_new(const char *, selection->events->len + 1);
    for (size_t i = 0; i < selection->events->len; i++) {
        names[i] = selection_event(selection, i)->name;
    }
    for (size_t i = selection->rows->len; i-- > 0;) {
        const struct row *row = selection_row(selection, i);
        if (!*row->definition && row->operand_count == 1) {
            names[row->operands[0]] = row->name;
        }
    }
    return names;
}

struct table *plan_table_new(const struct selection *selection, const struct plan *plan)
{
    static const char *const columns[] = {"group", "counter",  "event",   "code", "hardware_group",
                                          "pmu",   "coverage", "used_by", NULL};
    struct table *table = table_new(columns);
    g_autoptr(GPtrArray) readers = find_readers(selection, plan);
    g_autofree const char **names = find_names(selection);
    for (size_t i = 0; i < plan->placement_count; i++) {
        const struct placement *placement = &plan->placements[i];
        if (placement->group == plan->group_count) {
            break;
        }
        const struct plan_group *group = &plan->groups[placement->group];
        const struct selected_event *selected = selection_event(selection, placement->event);
        const struct core *core = selection->machine->types[selected->core_type].core;
        g_autofree char *counter = plan_counter_name(selection, group, placement->counter);
        g_autofree char *code = event_syntax_code(core, selected->event);
        table_add(table, cell_number(placement->group + 1));
        table_add(table, cell_text(counter));
        table_add(table, cell_text(names[placement->event]));
        table_add(table, cell_text(code));
        table_add(table, cell_text(group->hardware_group ? group->hardware_group->id : NULL));
        table_add(table, cell_text(plan_pmu_name(selection, selected)));
        table_add(table, cell_number(group->coverage));
        table_add(table, cell_text(g_ptr_array_index(readers, i)));
    }
    return table;
}
