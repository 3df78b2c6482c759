#include "backend/export/group_table.h"

#include "eventdb/selection/group_item.h"

static bool matches(const struct hardware_group *group, const struct query *query)
{
    g_autoptr(GString) names = g_string_new(NULL);
    g_string_printf(names, " %s %s ", group->id, group->title);
    g_autofree char *words = group_item_words(group);
    g_autofree char *text = g_ascii_strdown(words, -1);
    const struct query_subject subject = {.names = g_string_ascii_down(names)->str,
                                          .text = text,
                                          .tags = "",
                                          .codes = "",
                                          .counters = "",
                                          .groups = names->str};
    return query_rank(query, &subject) != QUERY_NO_MATCH;
}

static void add_groups(struct table *table, const struct core *core, const struct query *query)
{
    for (guint i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = core->groups->pdata[i];
        if (matches(group, query)) {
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
