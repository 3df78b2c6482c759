#include "backend/export/group_table.h"

#include "eventdb/browser/group_search.h"
#include "eventdb/selection/group_item.h"

static void add_groups(struct table *table, const struct core *core, const struct query *query)
{
    g_autoptr(GPtrArray) groups = group_search(core, query);
    for (guint i = 0; i < groups->len; i++) {
        const struct hardware_group *group = groups->pdata[i];
        g_autofree char *name = group_item_name(core, group);
        g_autofree char *events = group_item_events(group, " ");
        table_add(table, cell_text(core->name));
        table_add(table, cell_text(name));
        table_add(table, cell_text(group->id));
        table_add(table, cell_text(group->description));
        table_add(table, cell_text(events));
    }
}

struct table *group_table_new(const struct machine *machine, bool all_cores,
                              const struct query *query, GError **error)
{
    const struct core *own = machine->types[0].core;
    if (!all_cores && own->groups->len == 0) {
        error_failed(error, "%s has no hardware groups; --core all lists those of other cores",
                     own->title);
        return NULL;
    }
    struct table *table =
        table_new((const char *[]){"core", "name", "id", "description", "events", NULL});
    g_auto(GStrv) names = all_cores ? catalog_file_core_names(machine->catalog)
                                    : g_strdupv((char *[]){(char *)own->name, NULL});
    for (char **name = names; *name; name++) {
        add_groups(table, catalog_core(machine->catalog, *name, NULL), query);
    }
    return table;
}
