#include "backend/sources/regions/region_sums.h"

#include <string.h>

enum {
    MAX_REPORTS = 8 /* of each fault */
};

G_STATIC_ASSERT((int)HWTOP_NAME_SIZE == (int)SCOPE_NAME_SIZE);

struct region_sums {
    struct source *source;
    uint64_t *next_key;
    size_t width;
    GPtrArray *regions; /* each is followed by those within it */
    GHashTable *by_path;
    guint reports[HWTOP_FAULT_COUNT];
};

static void free_region(void *element)
{
    struct region_sum *region = element;
    g_free(region->own);
    g_free(region->spreads);
    g_free(region);
}

struct region_sums *region_sums_new(struct source *source, uint64_t *next_key)
{
    struct region_sums *sums = g_new0(struct region_sums, 1);
    sums->source = source;
    sums->next_key = next_key;
    sums->regions = g_ptr_array_new_with_free_func(free_region);
    sums->by_path = g_hash_table_new(g_str_hash, g_str_equal);
    return sums;
}

void region_sums_free(struct region_sums *sums)
{
    g_hash_table_unref(sums->by_path);
    g_ptr_array_unref(sums->regions);
    g_free(sums);
}

void region_sums_set_counters(struct region_sums *sums, size_t width, const size_t *matches)
{
    sums->width = width;
    for (guint i = 0; i < sums->regions->len; i++) {
        struct region_sum *region = sums->regions->pdata[i];
        g_autofree struct reading *own = region->own;
        g_autofree struct spread *spreads = region->spreads;
        region->own = g_new0(struct reading, width + 1);
        region->spreads = g_new0(struct spread, width + 1);
        for (size_t k = 0; matches && k < width; k++) {
            if (matches[k] != SIZE_MAX) {
                region->own[k] = own[matches[k]];
                region->spreads[k] = spreads[matches[k]];
            } else if (region->calls > 0) {
                region->own[k].missing = STATUS_SCALED;
            }
        }
    }
}

static bool is_within(const struct region_sum *region, const struct region_sum *outer)
{
    while (region && region != outer) {
        region = region->parent;
    }
    return region == outer;
}

static size_t depth_of(const struct region_sum *region)
{
    size_t depth = 0;
    for (; region; region = region->parent) {
        depth++;
    }
    return depth;
}

struct region_sum *region_sums_find(struct region_sums *sums, struct region_sum *parent,
                                    const char *name)
{
    static const char separator[] = {REGION_SEPARATOR, '\0'};
    g_autofree char *own_name = g_strdelimit(g_strdup(*name ? name : "?"), separator, '|');
    g_autofree char *path =
        g_strconcat(parent ? parent->scope.name : "", parent ? separator : "", own_name, NULL);
    struct region_sum *region = g_hash_table_lookup(sums->by_path, path);
    if (region) {
        return region;
    }
    if (strlen(path) >= SCOPE_NAME_SIZE || depth_of(parent) == HWTOP_MAX_DEPTH ||
        sums->regions->len == REGION_SUMS_MAX_REGIONS) {
        region_sums_report(sums, HWTOP_PAST_LIMIT, name);
        return NULL;
    }
    region = g_new(struct region_sum, 1);
    *region = (struct region_sum){
        .scope = {.kind = SCOPE_REGION, .id = SCOPE_NO_ID, .key = (*sums->next_key)++},
        .parent = parent,
        .own = g_new0(struct reading, sums->width + 1),
        .spreads = g_new0(struct spread, sums->width + 1)};
    g_strlcpy(region->scope.name, path, sizeof region->scope.name);
    guint place = sums->regions->len;
    while (place > 0 && !is_within(sums->regions->pdata[place - 1], parent)) {
        place--;
    }
    g_ptr_array_insert(sums->regions, (gint)place, region);
    g_hash_table_insert(sums->by_path, region->scope.name, region);
    return region;
}

void region_sums_mark(const struct region_sums *sums, struct region_sum *region, enum status status)
{
    for (size_t i = 0; i < sums->width; i++) {
        reading_add(&region->own[i], &(struct reading){.missing = status});
    }
}

void region_sums_report(struct region_sums *sums, enum hwtop_fault fault, const char *name)
{
    struct source *source = sums->source;
    const guint said = g_hash_table_size(source->said);
    if (sums->reports[fault] == MAX_REPORTS) {
        return;
    }
    if (fault == HWTOP_UNENDED) {
        source_notify(source, NOTICE_REGION,
                      "unbalanced markers: the region '%s' was not ended, so it ran on until the "
                      "region around it or its thread did end",
                      name);
    } else if (fault == HWTOP_STRAY_END) {
        source_notify(source, NOTICE_REGION,
                      "unbalanced markers: hwtop_end(\"%s\") had no hwtop_begin on its thread",
                      name);
    } else if (fault == HWTOP_EARLY_END) {
        source_notify(source, NOTICE_REGION,
                      "a call of '%s' began before hwtop watched; it is left out, and regions "
                      "within it are named without it",
                      name);
    } else {
        source_notify(source, NOTICE_REGION,
                      "the region '%.40s' has no row: regions nest %d deep, a path has %d bytes, a "
                      "thread %d regions and a target %d",
                      name, HWTOP_MAX_DEPTH, HWTOP_NAME_SIZE - 1,
                      HWTOP_MAX_NODES - HWTOP_FIRST_NODE, REGION_SUMS_MAX_REGIONS);
    }
    sums->reports[fault] += g_hash_table_size(source->said) - said;
}

bool region_sums_are_empty(const struct region_sums *sums)
{
    return sums->regions->len == 0;
}

static void add_row(struct region_sum *region, struct frame_builder *builder, size_t calls_counter,
                    const struct reading *common)
{
    region->place = frame_builder_add(builder, &region->scope);
    region->own[calls_counter] = (struct reading){0};
    for (const struct region_sum *outer = region; outer; outer = outer->parent) {
        frame_builder_add_readings(builder, outer->place, region->own);
    }
    if (common) {
        frame_builder_add_readings(builder, region->place, common);
    }
    frame_builder_readings(builder, region->place)[calls_counter].value = region->calls;
    memcpy(frame_builder_spreads(builder, region->place), region->spreads,
           builder->width * sizeof *region->spreads);
}

void region_sums_take(struct region_sums *sums, struct frame_builder *builder, size_t calls_counter,
                      const struct reading *common, bool has_rows)
{
    g_assert(builder->width == sums->width && calls_counter < sums->width);
    for (guint i = 0; i < sums->regions->len; i++) {
        struct region_sum *region = sums->regions->pdata[i];
        frame_builder_readings(builder, 0)[calls_counter].value += region->calls;
        if (has_rows) {
            add_row(region, builder, calls_counter, common);
        }
        region->calls = 0;
        memset(region->own, 0, sums->width * sizeof *region->own);
        memset(region->spreads, 0, sums->width * sizeof *region->spreads);
    }
    if (common) {
        reading_add(&frame_builder_readings(builder, 0)[calls_counter], &common[calls_counter]);
    }
}
