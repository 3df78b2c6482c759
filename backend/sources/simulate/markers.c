#include "backend/sources/simulate/markers.h"

#include <string.h>

struct open_region {
    struct region_sum *region;
    char *name;
    bool is_whole; /* its start was seen, and not a parent process's */
    uint64_t counts[CALLGRIND_MAX_EVENTS];
};

struct simulated_thread {
    uint64_t key; /* the PID in the upper half, and Valgrind's number for the thread */
    GArray *open; /* struct open_region, the outermost first */
    size_t skipped;
};

struct simulate_markers {
    struct region_sums *sums;
    size_t event_count;
    GHashTable *threads;
    GHashTable *forks; /* the regions that were open at a fork, by its basic block */
    uint64_t cost[CALLGRIND_MAX_EVENTS]; /* from one marker straight to the next */
};

static void clear_open_region(void *element)
{
    g_free(((struct open_region *)element)->name);
}

static void free_thread(void *element)
{
    g_array_unref(((struct simulated_thread *)element)->open);
    g_free(element);
}

struct simulate_markers *simulate_markers_new(struct region_sums *sums, size_t event_count)
{
    struct simulate_markers *markers = g_new(struct simulate_markers, 1);
    *markers = (struct simulate_markers){
        .sums = sums,
        .event_count = event_count,
        .threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_thread),
        .forks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    return markers;
}

void simulate_markers_free(struct simulate_markers *markers)
{
    g_hash_table_unref(markers->threads);
    g_hash_table_unref(markers->forks);
    g_free(markers);
}

/* The name, if the part was dumped for a marker of that kind. */
static const char *find_marker(const struct callgrind_part *part, enum hwtop_kind kind)
{
    const size_t length = strlen(HWTOP_DUMP_PREFIX);
    return part->request && g_str_has_prefix(part->request, HWTOP_DUMP_PREFIX) &&
                   part->request[length] == '0' + (char)kind
               ? part->request + length + 1
               : NULL;
}

const char *simulate_markers_find_mark(const struct callgrind_part *part)
{
    return find_marker(part, HWTOP_MARK);
}

static struct open_region *open_at(const GArray *open, size_t depth)
{
    return &g_array_index(open, struct open_region, depth);
}

/* As a forked child has them. `open` may be NULL. */
static GArray *inherit_regions(const GArray *open)
{
    GArray *copy = g_array_new(false, false, sizeof(struct open_region));
    g_array_set_clear_func(copy, clear_open_region);
    for (size_t i = 0; open && i < open->len; i++) {
        const struct open_region region = {.region = open_at(open, i)->region,
                                           .name = g_strdup(open_at(open, i)->name)};
        g_array_append_val(copy, region);
    }
    return copy;
}

static struct simulated_thread *find_thread(struct simulate_markers *markers,
                                            const struct callgrind_part *part)
{
    const uint64_t key = part->pid << 32 | (uint32_t)part->thread;
    struct simulated_thread *thread = g_hash_table_lookup(markers->threads, &key);
    if (!thread) {
        const GArray *forked =
            part->thread == 1
                ? g_hash_table_lookup(markers->forks, GSIZE_TO_POINTER(part->first_block))
                : NULL;
        thread = g_new(struct simulated_thread, 1);
        *thread = (struct simulated_thread){.key = key, .open = inherit_regions(forked)};
        g_hash_table_insert(markers->threads, &thread->key, thread);
    }
    return thread;
}

static void add_costs(const struct simulate_markers *markers, const GArray *open,
                      const struct callgrind_part *part)
{
    for (size_t i = 0; open->len > 0 && i < markers->event_count; i++) {
        const uint64_t cost = part->request ? markers->cost[i] : 0;
        const uint64_t count = part->totals[i] - MIN(part->totals[i], cost);
        open_at(open, open->len - 1)->region->own[i].value += count;
        for (size_t depth = 0; depth < open->len; depth++) {
            open_at(open, depth)->counts[i] += count;
        }
    }
}

static void enter(const struct simulate_markers *markers, struct simulated_thread *thread,
                  const char *name)
{
    GArray *open = thread->open;
    struct region_sum *parent = open->len > 0 ? open_at(open, open->len - 1)->region : NULL;
    struct region_sum *region =
        thread->skipped ? NULL : region_sums_find(markers->sums, parent, name);
    if (!region) {
        thread->skipped++;
        return;
    }
    const struct open_region entered = {.region = region, .name = g_strdup(name), .is_whole = true};
    g_array_append_val(open, entered);
    region->calls++;
}

static void abandon_from(const struct simulate_markers *markers, GArray *open, guint depth)
{
    if (depth < open->len && open_at(open, open->len - 1)->is_whole) {
        region_sums_report(markers->sums, HWTOP_UNENDED, open_at(open, open->len - 1)->name);
    }
    g_array_set_size(open, depth);
}

static void leave(const struct simulate_markers *markers, struct simulated_thread *thread,
                  const char *name)
{
    if (thread->skipped) {
        thread->skipped--;
        return;
    }
    guint depth = thread->open->len;
    while (depth > 0 && !g_str_equal(open_at(thread->open, depth - 1)->name, name)) {
        depth--;
    }
    if (depth == 0) {
        region_sums_report(markers->sums, HWTOP_STRAY_END, name);
        return;
    }
    abandon_from(markers, thread->open, depth);
    const struct open_region *left = open_at(thread->open, depth - 1);
    for (size_t i = 0; left->is_whole && i < markers->event_count; i++) {
        const uint64_t count = left->counts[i];
        spread_add(&left->region->spreads[i], &(struct spread){1, count, count, (double)count, 0});
    }
    g_array_set_size(thread->open, depth - 1);
}

void simulate_markers_add(struct simulate_markers *markers, const struct callgrind_part *part)
{
    struct simulated_thread *thread = find_thread(markers, part);
    const char *begun = find_marker(part, HWTOP_BEGIN), *ended = find_marker(part, HWTOP_END);
    if (ended && g_str_equal(ended, HWTOP_TRIAL_NAME)) {
        memcpy(markers->cost, part->totals, sizeof markers->cost);
        return;
    }
    add_costs(markers, thread->open, part);
    if (begun && !g_str_equal(begun, HWTOP_TRIAL_NAME)) {
        enter(markers, thread, begun);
    } else if (ended) {
        leave(markers, thread, ended);
    } else if (part->trigger == CALLGRIND_BEFORE_FORK && thread->open->len > 0) {
        g_hash_table_insert(markers->forks, GSIZE_TO_POINTER(part->last_block),
                            inherit_regions(thread->open));
    } else if (part->trigger == CALLGRIND_AT_EXIT) {
        abandon_from(markers, thread->open, 0);
        g_hash_table_remove(markers->threads, &thread->key);
    }
}
