#include "backend/compare/renamed_objects.h"

#include <string.h>

/* From each object's short name to the set of its functions. Names in brackets stand for code that
 * has none. */
static GHashTable *functions_by_object(const struct places *places)
{
    GHashTable *objects =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    for (guint i = 0; i < places->all->len; i++) {
        const struct place *place = ((const struct place *)places->all->pdata[i])->canonical;
        const char *object = place_short_name(place->object);
        GHashTable *functions = g_hash_table_lookup(objects, object);
        if (!functions) {
            functions = g_hash_table_new(g_str_hash, g_str_equal);
            g_hash_table_insert(objects, (char *)object, functions);
        }
        if (place->symbol[0] != '[') {
            g_hash_table_add(functions, (char *)place->symbol);
        }
    }
    return objects;
}

/* From each function of the objects that `others` lacks to its object; of several, to the first by
 * name. */
static GHashTable *owners_of_functions(GHashTable *objects, GHashTable *others)
{
    GHashTable *owners = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each_object, each_function;
    gpointer object, functions, function;
    g_hash_table_iter_init(&each_object, objects);
    while (g_hash_table_iter_next(&each_object, &object, &functions)) {
        g_hash_table_iter_init(&each_function, functions);
        while (!g_hash_table_contains(others, object) &&
               g_hash_table_iter_next(&each_function, &function, NULL)) {
            const char *owner = g_hash_table_lookup(owners, function);
            if (!owner || strcmp(object, owner) < 0) {
                g_hash_table_insert(owners, function, object);
            }
        }
    }
    return owners;
}

/* The owner of the most of `functions`, or NULL; *count is of how many. */
static char *find_main_owner(GHashTable *functions, GHashTable *owners, guint *count)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    char *best = NULL;
    GHashTableIter each;
    gpointer function;
    g_hash_table_iter_init(&each, functions);
    while (g_hash_table_iter_next(&each, &function, NULL)) {
        char *owner = g_hash_table_lookup(owners, function);
        const guint owned = GPOINTER_TO_UINT(g_hash_table_lookup(counts, owner)) + 1;
        g_hash_table_insert(counts, owner, GUINT_TO_POINTER(owned));
        if (owner && owned > *count) {
            best = owner;
            *count = owned;
        }
    }
    return best;
}

GHashTable *renamed_objects_find(const struct places *before, const struct places *after)
{
    g_autoptr(GHashTable) earlier = functions_by_object(before);
    g_autoptr(GHashTable) later = functions_by_object(after);
    g_autoptr(GHashTable) owners = owners_of_functions(earlier, later);
    GHashTable *renamed = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    gpointer object, functions;
    g_hash_table_iter_init(&each, later);
    while (g_hash_table_iter_next(&each, &object, &functions)) {
        guint shared = 0;
        char *old_name = g_hash_table_contains(earlier, object)
                             ? NULL
                             : find_main_owner(functions, owners, &shared);
        if (old_name &&
            2 * shared >= MIN(g_hash_table_size(functions),
                              g_hash_table_size(g_hash_table_lookup(earlier, old_name)))) {
            g_hash_table_insert(renamed, object, old_name);
        }
    }
    return renamed;
}
