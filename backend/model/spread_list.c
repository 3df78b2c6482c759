#include "backend/model/spread_list.h"

#include <stdbool.h>
#include <stdlib.h>

static struct region_spread *entry_at(const GArray *set, size_t index)
{
    return &g_array_index(set, struct region_spread, index);
}

static int compare_serials(const void *left, const void *right)
{
    const struct region_spread *a = left, *b = right;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

void spread_set_sort(GArray *set)
{
    g_array_sort(set, compare_serials);
    guint kept = 0;
    for (guint i = 0; i < set->len; i++) {
        if (kept > 0 && entry_at(set, kept - 1)->serial == entry_at(set, i)->serial) {
            spread_add(&entry_at(set, kept - 1)->spread, &entry_at(set, i)->spread);
        } else {
            *entry_at(set, kept++) = *entry_at(set, i);
        }
    }
    g_array_set_size(set, kept);
}

void spread_set_add(GArray **sum, GArray *more)
{
    if (!more || !*sum) {
        *sum = more ? g_array_ref(more) : *sum;
        return;
    }
    g_autoptr(GArray) old = *sum;
    g_autoptr(GArray) both = g_array_copy(old);
    spread_set_sort(g_array_append_vals(both, more->data, more->len));
    *sum = g_array_sized_new(false, false, sizeof(struct region_spread), both->len);
    g_array_append_vals(*sum, both->data, both->len);
}

struct spread spread_set_find(const GArray *set, uint64_t serial)
{
    const struct region_spread wanted = {.serial = serial};
    const struct region_spread *found =
        set ? bsearch(&wanted, set->data, set->len, sizeof wanted, compare_serials) : NULL;
    return found ? found->spread : (struct spread){0};
}

static size_t size_of(const GArray *set)
{
    return set ? set->len * sizeof(struct region_spread) : 0;
}

static void release_set(void *set)
{
    if (set) {
        g_array_unref(set);
    }
}

struct spread_list spread_list_copy(const struct spread_list *list)
{
    struct spread_list copy = {0};
    for (size_t i = 0; list->sets && i < list->sets->len; i++) {
        spread_list_add(&copy, i, spread_list_at(list, i));
    }
    return copy;
}

void spread_list_clear(struct spread_list *list)
{
    g_clear_pointer(&list->sets, g_ptr_array_unref);
    list->bytes = 0;
}

GArray *spread_list_at(const struct spread_list *list, size_t index)
{
    return list->sets && index < list->sets->len ? list->sets->pdata[index] : NULL;
}

void spread_list_add(struct spread_list *list, size_t index, GArray *more)
{
    if (!more) {
        return;
    }
    if (!list->sets) {
        list->sets = g_ptr_array_new_with_free_func(release_set);
    }
    g_ptr_array_set_size(list->sets, (gint)MAX(list->sets->len, index + 1));
    GArray *set = spread_list_at(list, index);
    list->bytes -= size_of(set);
    spread_set_add(&set, more);
    list->bytes += size_of(set);
    list->sets->pdata[index] = set;
}

void spread_list_move(struct spread_list *list, size_t from, size_t to)
{
    g_autoptr(GArray) set = spread_list_at(list, from);
    if (set) {
        list->sets->pdata[from] = NULL;
        list->bytes -= size_of(set);
        spread_list_add(list, to, set);
    }
}
