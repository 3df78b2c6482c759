#include "cli/cgroups.h"

#include "backend/sources/live/several_cgroups.h"
#include "cli/commands.h"
#include "eventdb/selection/item.h"

#include <string.h>

static const char *cgroup_of(const struct options *options, size_t event)
{
    return event < options->cgroups->len ? options->cgroups->pdata[event] : "";
}

static GPtrArray *split_items(const struct options *options)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *list = options_items(options); *list; list++) {
        g_autofree char **items = item_split(*list);
        for (char **item = items; *item; item++) {
            g_ptr_array_add(all, *item);
        }
    }
    return all;
}

/* Each member of a group takes a name. */
static size_t count_events(const char *item)
{
    const char *end = *item == '{' ? strrchr(item, '}') : NULL;
    g_autofree char *inner = end ? g_strndup(item + 1, (size_t)(end - item - 1)) : NULL;
    g_auto(GStrv) members = inner ? item_split(inner) : NULL;
    return members ? MAX(g_strv_length(members), 1) : 1;
}

static bool are_alike(const struct options *options, size_t first, size_t count)
{
    for (size_t i = first + 1; i < first + count; i++) {
        if (!g_str_equal(cgroup_of(options, i), cgroup_of(options, first))) {
            return false;
        }
    }
    return true;
}

bool cgroups_settle(struct options *options, GError **error)
{
    const size_t names = options->cgroups->len;
    g_autoptr(GPtrArray) items = names > 1 ? split_items(options) : g_ptr_array_new();
    size_t events = 0;
    for (guint i = 0; i < items->len; i++) {
        const char *item = items->pdata[i];
        if (!are_alike(options, events, count_events(item))) {
            return error_usage(error, "the group %s is counted together, so give it one cgroup",
                               item);
        }
        events += count_events(item);
    }
    if (are_alike(options, 0, MAX(names, events))) {
        if (names > 0) {
            const char *name = cgroup_of(options, 0);
            options->target.kind = *name ? TARGET_CGROUP : TARGET_CPUS;
            options->target.cgroup = *name ? name : NULL;
        }
        g_ptr_array_set_size(options->cgroups, 0);
        return true;
    }
    if (options->command->id != COMMAND_STAT) {
        return error_usage(error, "only stat counts in several cgroups at once");
    }
    if (options->passes) {
        return error_usage(error, "--passes takes one cgroup; leave it out, or run once for each");
    }
    return names <= events ||
           error_usage(error, "-G has more cgroups than -e has events; name an event once for each "
                              "cgroup, as in -e cs,cs -G a,b");
}

static void clear_part(void *part)
{
    g_ptr_array_unref(((struct cgroup_part *)part)->items);
}

GArray *cgroups_parts(const struct options *options)
{
    GArray *parts = g_array_new(false, false, sizeof(struct cgroup_part));
    g_array_set_clear_func(parts, clear_part);
    g_autoptr(GPtrArray) items = split_items(options);
    struct cgroup_part part = {0};
    for (size_t i = 0, event = 0; i < items->len; event += count_events(items->pdata[i++])) {
        if (g_strcmp0(part.cgroup, cgroup_of(options, event)) != 0) {
            part = (struct cgroup_part){cgroup_of(options, event),
                                        g_ptr_array_new_null_terminated(1, g_free, true)};
            g_array_append_val(parts, part);
        }
        g_ptr_array_add(part.items, g_strdup(items->pdata[i]));
    }
    return parts;
}
