#include "eventdb/browser/group_search.h"

#include "eventdb/browser/search.h"
#include "eventdb/selection/group_item.h"

GPtrArray *group_search(const struct core *core, const struct query *query)
{
    GPtrArray *found = g_ptr_array_new();
    if (core->groups->len == 0) {
        return found;
    }
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct search_entry *entries = g_new(struct search_entry, core->groups->len);
    for (guint i = 0; i < core->groups->len; i++) {
        const struct hardware_group *group = core->groups->pdata[i];
        g_autofree char *events = group_item_events(group, " ");
        g_ptr_array_add(texts,
                        g_strjoin(" ", group->id, group->title, group->description, events, NULL));
        entries[i] = (struct search_entry){group->title, group->id, texts->pdata[i]};
    }
    g_autofree bool *is_match = search_entries(entries, core->groups->len, query);
    for (guint i = 0; i < core->groups->len; i++) {
        if (is_match[i]) {
            g_ptr_array_add(found, core->groups->pdata[i]);
        }
    }
    return found;
}

GPtrArray *group_search_text(const struct core *core, const char *text)
{
    struct query *query = query_parse(text, NULL);
    GPtrArray *found = query ? group_search(core, query) : g_ptr_array_new();
    g_clear_pointer(&query, query_free);
    return found;
}
