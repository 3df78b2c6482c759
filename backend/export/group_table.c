#include "backend/export/group_table.h"

#include "eventdb/browser/search.h"
#include "eventdb/selection/group_item.h"

/* For each of the core's groups, whether it matches. Free with g_free. */
static bool *match_groups(const struct core *core, const struct query *query)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct search_entry *entries = g_new(struct search_entry, core->groups->len);
    for (guint i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = core->groups->pdata[i];
        g_ptr_array_add(texts, group_item_words(group));
        entries[i] = (struct search_entry){group->title, group->id, texts->pdata[i]};
    }
    return search_entries(entries, core->groups->len, query);
}

static void add_groups(struct table *table, const struct core *core, const struct query *query)
{
    g_autofree bool *is_match = match_groups(core, query);
    for (guint i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = core->groups->pdata[i];
        if (is_match[i]) {
            g_autofree char *name = group_item_name(core, group);
            g_autofree char *events = group_item_events(group, " ");
            table_add(table, cell_text(core->name));
            table_add(table, cell_text(name));
            table_add(table, cell_text(group->id));
            table_add(table, cell_text(group->description));
            table_add(table, cell_text(events));
        }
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
