/* The items after a pick or a drop, and as a set. */
#include "eventdb/picker/picks_rows.h"

#include "base/text.h"
#include "eventdb/selection/group_item.h"
#include "eventdb/selection/item.h"

#include <string.h>

#define ADDED_HEADING "Picked"

/* Single items, each with its heading. */
static struct set *list_items(const struct picks *picks)
{
    struct set *list = set_new("");
    g_autoptr(GString) heading = g_string_new(NULL);
    for (char **item = picks->items; *item; item++) {
        g_auto(GStrv) parts = item_split(*item);
        for (char **part = parts; *part; part++) {
            if (!item_read_heading(*part, heading)) {
                set_add(list, heading->str, *part);
            }
        }
    }
    return list;
}

char **picks_items_of(struct set *list)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    const char *heading = "";
    for (size_t i = 0; i < list->items->len; i++) {
        const struct set_item *item = g_ptr_array_index(list->items, i);
        if (!g_str_equal(item->heading, heading)) {
            heading = item->heading;
            g_autofree char *marker = g_strdup_printf("[%s]", heading);
            g_strv_builder_add(items, marker);
        }
        g_strv_builder_add(items, item->text);
    }
    set_free(list);
    return g_strv_builder_end(items);
}

char **picks_items_with(const struct picks *picks, const char *item)
{
    bool has_headings = false;
    for (size_t i = 0; i < picks->selection->rows->len; i++) {
        const struct row *row = selection_row(picks->selection, i);
        has_headings |= *row->heading && !row_is_implied(row);
    }
    struct set *list = list_items(picks);
    set_add(list, has_headings ? ADDED_HEADING : "", item);
    return picks_items_of(list);
}

/* The items of the set that `item` names, or NULL. */
static struct set *open_set(const struct set_item *item)
{
    const bool is_optional = *item->text == '?';
    struct set *set =
        item->text[is_optional] == '@' ? set_load(item->text + is_optional + 1, NULL) : NULL;
    for (size_t i = 0; set && i < set->items->len; i++) {
        struct set_item *inner = g_ptr_array_index(set->items, i);
        g_autofree char *text =
            g_strconcat(is_optional && *inner->text != '?' ? "?" : "", inner->text, NULL);
        row_set(&inner->text, text);
        if (!*inner->heading) {
            row_set(&inner->heading, item->heading);
        }
    }
    return set;
}

/* For braces or an item with several rows: adds its rows to `kept`, but for the unwanted ones. */
static void keep_other_rows(const struct set_item *item, const struct selection *own,
                            const struct selection *unwanted, struct set *kept)
{
    const char *brace_end = item->text[*item->text == '?'] == '{' ? strrchr(item->text, '}') : NULL;
    g_autoptr(GString) members = g_string_new(NULL);
    for (size_t i = 0; i < own->rows->len; i++) {
        const struct row *row = selection_row(own, i);
        if (row_is_implied(row) || picks_has_row(unwanted, own, row)) {
            continue;
        }
        g_autofree char *text = g_strconcat(row->optional ? "?" : "", row->item, NULL);
        if (brace_end) {
            g_string_append_printf(members, "%c%s", members->len > 0 ? ',' : '{', text);
        } else {
            set_add(kept, item->heading, text);
        }
    }
    if (members->len > 0) {
        set_add(kept, item->heading, g_string_append(members, brace_end)->str);
    }
}

static void keep_others(const struct picks *picks, const struct set *list,
                        const struct selection *unwanted, struct set *kept)
{
    for (size_t i = 0; i < list->items->len; i++) {
        const struct set_item *item = g_ptr_array_index(list->items, i);
        struct selection *own = picks_select(picks, item->text, NULL);
        const bool is_touched = own && unwanted && picks_find_shared_row(own, unwanted);
        struct set *inner = is_touched ? open_set(item) : NULL;
        if (inner) {
            keep_others(picks, inner, unwanted, kept);
        } else if (is_touched) {
            keep_other_rows(item, own, unwanted, kept);
        } else {
            set_add(kept, item->heading, item->text);
        }
        set_free(inner);
        selection_free(own);
    }
}

/* Removes each item with that text. False if there was none. */
static bool remove_item(struct set *list, const char *text)
{
    const guint before = list->items->len;
    for (guint i = before; i-- > 0;) {
        if (text_equal_caseless(((struct set_item *)list->items->pdata[i])->text, text)) {
            g_ptr_array_remove_index(list->items, i);
        }
    }
    return list->items->len < before;
}

bool picks_has_item(const struct picks *picks, const char *item)
{
    struct set *list = list_items(picks);
    const bool has = remove_item(list, item);
    set_free(list);
    return has;
}

static bool is_list(const struct picks *picks, const char *item)
{
    return *item == '@' || group_item_find_on(picks->machine, item);
}

bool picks_are_one_list(const struct picks *picks)
{
    struct set *list = list_items(picks);
    const bool is_one =
        list->items->len == 1 && is_list(picks, ((struct set_item *)list->items->pdata[0])->text);
    set_free(list);
    return is_one;
}

char **picks_items_without(const struct picks *picks, const char *item)
{
    struct set *list = list_items(picks);
    /* Other sets and hardware groups keep the rows that they share with this one. */
    if (is_list(picks, item) && remove_item(list, item)) {
        return picks_items_of(list);
    }
    struct selection *unwanted = picks_select(picks, item, NULL);
    struct set *kept = set_new("");
    keep_others(picks, list, unwanted, kept);
    set_free(list);
    selection_free(unwanted);
    return picks_items_of(kept);
}

/* Appends the items. A set that is or includes `out` is replaced by its own items, since saving
 * would make it include itself; so is one from a path, which may move. True if there was one. */
static bool unfold(const struct set *list, struct set *out, int levels)
{
    bool includes = false;
    for (size_t i = 0; i < list->items->len; i++) {
        const struct set_item *item = g_ptr_array_index(list->items, i);
        struct set *inner = levels > 0 ? open_set(item) : NULL;
        const guint before = out->items->len;
        if (inner && (unfold(inner, out, levels - 1) || set_is_path(inner->name) ||
                      text_equal_caseless(inner->name, out->name))) {
            includes = true;
        } else {
            g_ptr_array_set_size(out->items, (int)before);
            set_add(out, item->heading, item->text);
        }
        set_free(inner);
    }
    return includes;
}

/* Whether the items have a name that another core would not know, or a code that would mean
 * another event there. */
static bool is_bound_to_core(const struct picks *picks)
{
    struct machine *generic = machine_new_for_core(picks->machine->catalog, "generic", NULL);
    struct picks *portable = picks_new(generic, (const char *const *)picks->items, NULL, NULL);
    bool is_bound = !portable;
    for (size_t i = 0; !is_bound && i < portable->selection->events->len; i++) {
        is_bound = !selection_event(portable->selection, i)->event->pmu;
    }
    picks_free(portable);
    machine_free(generic);
    return is_bound;
}

struct set *picks_to_set(const struct picks *picks, const char *name)
{
    struct set *set = set_new(name);
    struct set *old = set_load(name, NULL);
    if (old) {
        row_set(&set->title, old->title);
        row_set(&set->description, old->description);
    }
    set_free(old);
    const struct core *core = picks->machine->types[0].core;
    const bool is_for_another = !picks->machine->is_host && !picks->stored &&
                                core != catalog_generic(picks->machine->catalog);
    if (is_for_another || is_bound_to_core(picks)) {
        row_set(&set->core, core->name);
    }
    struct set *list = list_items(picks);
    unfold(list, set, SELECTION_MAX_SET_LEVELS);
    set_free(list);
    return set;
}
