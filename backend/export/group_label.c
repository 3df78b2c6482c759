#include "backend/export/group_label.h"

#include <inttypes.h>

char *group_label(const struct code_group *group)
{
    if (group->key == KEY_OF_OBJECT) {
        return g_strdup(place_short_name(group->object));
    }
    if (group->key == KEY_OF_THREAD || group->key == KEY_OF_NAME) {
        return group->tid ? g_strdup_printf("%s/%d", group->name, group->tid)
                          : g_strdup(group->name);
    }
    GString *label = g_string_new(group->symbol);
    if (place_is_unnamed(group->symbol) && *group->object &&
        !g_str_equal(group->object, UNKNOWN_NAME)) {
        g_string_append_printf(label, " in %s", place_short_name(group->object));
    }
    if (group->address) {
        g_string_append_printf(label, " at 0x%" PRIx64, group->address);
    }
    if (group->line) {
        g_string_append_printf(label, " (%s:%u)", place_short_name(group->file), group->line);
    } else if (group->key == KEY_OF_FUNCTION && *group->file) {
        g_string_append_printf(label, " (%s)", place_short_name(group->file));
    }
    return g_string_free(label, false);
}

char *group_label_of_place(const struct place *place)
{
    return group_label(&(struct code_group){.key = KEY_OF_FUNCTION,
                                            .symbol = place->canonical->symbol,
                                            .object = place->canonical->object,
                                            .file = ""});
}
