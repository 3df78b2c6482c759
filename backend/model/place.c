#include "backend/model/place.h"

#include <string.h>

static guint hash_place(gconstpointer key)
{
    const struct place *place = key;
    return g_str_hash(place->symbol) * 31 + g_str_hash(place->object) + g_str_hash(place->source);
}

static gboolean same_place(gconstpointer first, gconstpointer second)
{
    const struct place *a = first, *b = second;
    return g_str_equal(a->symbol, b->symbol) && g_str_equal(a->object, b->object) &&
           g_str_equal(a->source, b->source);
}

struct places *places_new(void)
{
    struct places *places = g_rc_box_new(struct places);
    *places = (struct places){.all = g_ptr_array_new(),
                              .by_name = g_hash_table_new(hash_place, same_place),
                              .names = g_string_chunk_new(4096),
                              .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                             (GDestroyNotify)code_file_free)};
    return places;
}

struct places *places_ref(struct places *places)
{
    return g_rc_box_acquire(places);
}

static void clear_places(gpointer data)
{
    struct places *places = data;
    g_hash_table_unref(places->by_name);
    g_ptr_array_unref(places->all);
    g_hash_table_unref(places->files);
    g_string_chunk_free(places->names);
    arena_clear(&places->memory);
}

void places_unref(struct places *places)
{
    g_rc_box_release_full(places, clear_places);
}

static struct place *add(struct places *places, const char *symbol, const char *object)
{
    struct place *place = arena_alloc(&places->memory, sizeof *place);
    *place = (struct place){.symbol = symbol,
                            .object = object,
                            .source = "",
                            .canonical = place,
                            .file = g_hash_table_size(places->files) > 0
                                        ? g_hash_table_lookup(places->files, object)
                                        : NULL,
                            .index = places->all->len};
    g_ptr_array_add(places->all, place);
    return place;
}

static struct place *add_copy(struct places *places, const char *symbol, const char *object)
{
    const GPtrArray *all = places->all;
    const char *last =
        all->len > 0 ? ((const struct place *)all->pdata[all->len - 1])->object : NULL;
    return add(places, g_string_chunk_insert(places->names, symbol),
               g_strcmp0(last, object) == 0 ? last
                                            : g_string_chunk_insert_const(places->names, object));
}

const struct place *places_add(struct places *places, const char *symbol, const char *object)
{
    return add_copy(places, symbol, object);
}

const struct place *places_find(struct places *places, const char *symbol, const char *object)
{
    return places_find_in_source(places, symbol, object, "");
}

const struct place *places_find_in_source(struct places *places, const char *symbol,
                                          const char *object, const char *source)
{
    for (; places->searched_count < places->all->len; places->searched_count++) {
        struct place *place = places->all->pdata[places->searched_count];
        if (place->canonical == place) {
            g_hash_table_add(places->by_name, place);
        }
    }
    const struct place wanted = {.symbol = symbol, .object = object, .source = source};
    struct place *place = g_hash_table_lookup(places->by_name, &wanted);
    if (!place) {
        place = add_copy(places, symbol, object);
        place->source = *source ? g_string_chunk_insert_const(places->names, source) : "";
    }
    return place;
}

struct place *places_add_unnamed(struct places *places, const struct place *unknown)
{
    places->unnamed_count++;
    struct place *place = add(places, unknown->symbol, unknown->object);
    place->canonical = unknown->canonical;
    place->awaits_name = true;
    return place;
}

void places_rename(struct places *places, struct place *unnamed, const struct place *named)
{
    g_assert(places->unnamed_count > 0);
    places->unnamed_count--;
    places->rename_count++;
    unnamed->symbol = named->symbol;
    unnamed->object = named->object;
    unnamed->file = named->file;
    unnamed->canonical = named->canonical;
    unnamed->awaits_name = false;
}

struct code_file *places_find_file(struct places *places, const char *object)
{
    struct code_file *file = g_hash_table_lookup(places->files, object);
    if (!file) {
        file = code_file_new();
        g_hash_table_insert(places->files, g_strdup(object), file);
    }
    return file;
}

bool place_is_unnamed(const char *symbol)
{
    return g_str_has_prefix(symbol, UNKNOWN_NAME);
}

const char *place_short_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
