#include "backend/sources/regions/area.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)

/* hwtop's own copy of what it has learnt of a node. */
struct area_node {
    /* Its own, or past a limit the nearest around it; NULL if there is none. */
    struct region_sum *region;
    bool is_own;
    uint32_t depth;
    uint64_t *advances; /* by slot, or NULL: what the region has got ahead of the thread's tally */
};

struct region_area {
    struct hwtop_area *shared;
    size_t size;
    struct area_layout layout;
    bool saw_start;
    uint32_t half; /* the one that the thread is to add to */
    bool has_untaken_half;
    uint64_t sequence; /* at the last switch or close */
    GArray *nodes;     /* struct area_node */
    bool has_reported[HWTOP_FAULT_COUNT];
    /* The open region, from the marker of `open_sequence` on. */
    uint64_t look_sequence, open_sequence;
    uint32_t open_node;
    uint64_t open_counts[HWTOP_MAX_SLOTS];
};

static struct area_node *node_at(const struct region_area *area, uint32_t node)
{
    return &g_array_index(area->nodes, struct area_node, node);
}

static void clear_node(void *node)
{
    g_free(((struct area_node *)node)->advances);
}

struct region_area *area_new(const struct area_layout *layout, bool saw_start, int *fd)
{
    const size_t size = sizeof(struct hwtop_area) +
                        sizeof(struct hwtop_tally) * HWTOP_MAX_NODES * 2 * layout->slot_count;
    *fd = memfd_create("hwtop-regions", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* Without the seals, either side could end the other with SIGBUS. */
    struct hwtop_area *shared =
        *fd >= 0 && ftruncate(*fd, (off_t)size) == 0 &&
                fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0
            ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0)
            : MAP_FAILED;
    if (shared == MAP_FAILED) {
        return NULL;
    }
    shared->size = size;
    shared->group_count = layout->group_count;
    shared->slot_count = layout->slot_count;
    memcpy(shared->groups, layout->groups, sizeof shared->groups);
    shared->node_count = 1;
    struct region_area *area = g_new(struct region_area, 1);
    *area = (struct region_area){.shared = shared,
                                 .size = size,
                                 .layout = *layout,
                                 .saw_start = saw_start,
                                 .nodes = g_array_new(false, true, sizeof(struct area_node))};
    g_array_set_clear_func(area->nodes, clear_node);
    g_array_set_size(area->nodes, HWTOP_FIRST_NODE);
    return area;
}

void area_free(struct region_area *area)
{
    munmap(area->shared, area->size);
    g_array_unref(area->nodes);
    g_free(area);
}

void area_switch_halves(struct region_area *area)
{
    if (!area->has_untaken_half) {
        area->has_untaken_half = true;
        area->half ^= 1;
        STORE(area->shared->half, area->half);
        area->sequence = LOAD(area->shared->sequence);
    }
}

void area_close(struct region_area *area)
{
    STORE(area->shared->is_closed, 1);
    area->sequence = LOAD(area->shared->sequence);
}

bool area_is_settled(const struct region_area *area)
{
    return area->sequence % 2 == 0 || LOAD(area->shared->sequence) != area->sequence;
}

bool area_has_lost_counters(const struct region_area *area)
{
    return LOAD(area->shared->has_lost);
}

bool area_is_uncounted(const struct region_area *area)
{
    return area->layout.lacks_groups || LOAD(area->shared->is_uncounted);
}

static void copy_name(char *name, const char *shared)
{
    memcpy(name, shared, HWTOP_NAME_SIZE);
    name[HWTOP_NAME_SIZE - 1] = '\0';
}

static void learn_nodes(struct region_area *area, struct region_sums *sums)
{
    const uint32_t count = LOAD(area->shared->node_count);
    while (area->nodes->len < MIN(count, HWTOP_MAX_NODES)) {
        const struct hwtop_node *shared = &area->shared->nodes[area->nodes->len];
        const uint32_t parent = LOAD(shared->parent);
        struct area_node node = {0};
        if (parent == 0 || (parent < area->nodes->len && node_at(area, parent)->is_own)) {
            char name[HWTOP_NAME_SIZE];
            copy_name(name, shared->name);
            node.region = region_sums_find(sums, node_at(area, parent)->region, name);
            node.is_own = node.region != NULL;
            node.depth = node_at(area, parent)->depth + 1;
        }
        if (!node.is_own && parent < area->nodes->len) {
            node.region = node_at(area, parent)->region;
        }
        g_array_append_val(area->nodes, node);
    }
}

static void report_faults(struct region_area *area, struct region_sums *sums)
{
    for (enum hwtop_fault fault = 0; fault < HWTOP_FAULT_COUNT; fault++) {
        const uint32_t count = LOAD(area->shared->faults[fault]);
        /* No more regions can have been open when hwtop came. */
        const bool is_stray =
            fault == HWTOP_EARLY_END && (area->saw_start || count > HWTOP_MAX_DEPTH);
        if (count > 0 && !area->has_reported[fault]) {
            char name[HWTOP_NAME_SIZE];
            copy_name(name, area->shared->fault_names[fault]);
            region_sums_report(sums, is_stray ? HWTOP_STRAY_END : fault, name);
            area->has_reported[fault] = fault != HWTOP_EARLY_END || is_stray;
        }
    }
}

/* `counts` is by slot. */
static void add_counts(const struct region_area *area, struct region_sum *region,
                       const uint64_t *counts)
{
    const struct area_layout *layout = &area->layout;
    for (uint32_t i = 0; i < layout->group_count; i++) {
        const uint32_t first = layout->groups[i].first_slot;
        /* With turns on the counters, the markers' own cost is not known either. */
        struct reading reading = layout->is_multiplexed[i]
                                     ? (struct reading){.enabled = counts[first],
                                                        .running = counts[first + 1],
                                                        .missing = STATUS_SCALED}
                                     : (struct reading){.enabled = 1, .running = 1};
        for (uint32_t k = 0; k < layout->groups[i].event_count; k++) {
            reading.value = counts[first + HWTOP_GROUP_TIMES + k];
            reading_add(&region->own[layout->counters[first + HWTOP_GROUP_TIMES + k]], &reading);
        }
    }
}

static struct spread spread_of(const struct hwtop_tally *tally, uint64_t calls)
{
    const long double squares = tally->squares_high * 0x1p64L + tally->squares_low;
    const long double mean = (long double)tally->sum / calls;
    return (struct spread){.calls = calls,
                           .least = MIN(tally->least, tally->most),
                           .most = tally->most,
                           .mean = (double)mean,
                           .squares = (double)fmaxl(squares - mean * tally->sum, 0)};
}

static void add_spreads(const struct region_area *area, struct region_sum *region,
                        const struct hwtop_tally *tallies, uint64_t calls)
{
    const struct area_layout *layout = &area->layout;
    for (uint32_t i = 0; i < layout->group_count; i++) {
        const uint32_t first = layout->groups[i].first_slot + HWTOP_GROUP_TIMES;
        for (uint32_t k = 0; !layout->is_multiplexed[i] && k < layout->groups[i].event_count; k++) {
            const struct spread spread = spread_of(&tallies[first + k], calls);
            spread_add(&region->spreads[layout->counters[first + k]], &spread);
        }
    }
}

static uint64_t take_node(struct region_area *area, struct region_sums *sums, uint32_t index,
                          uint32_t half)
{
    const struct area_node *node = node_at(area, index);
    struct hwtop_node *shared = &area->shared->nodes[index];
    const size_t slot_count = area->layout.slot_count;
    struct hwtop_tally *shared_tallies =
        (struct hwtop_tally *)(area->shared + 1) + (2 * index + half) * slot_count;
    struct hwtop_tally tallies[HWTOP_MAX_SLOTS];
    memcpy(tallies, shared_tallies, slot_count * sizeof *tallies);
    memset(shared_tallies, 0, slot_count * sizeof *tallies);
    const uint64_t calls = __atomic_exchange_n(&shared->calls[half], 0, __ATOMIC_RELAXED);
    const uint64_t whole = __atomic_exchange_n(&shared->whole_calls[half], 0, __ATOMIC_RELAXED);

    uint64_t counts[HWTOP_MAX_SLOTS] = {0};
    bool is_active = calls > 0 || whole > 0;
    for (size_t i = 0; i < slot_count; i++) {
        const uint64_t repaid = node->advances ? MIN(node->advances[i], tallies[i].own) : 0;
        counts[i] = tallies[i].own - repaid;
        is_active |= counts[i] > 0;
        if (repaid > 0) {
            node->advances[i] -= repaid;
        }
    }
    if (!node->region || !is_active) {
        return 0;
    }
    if (area_is_uncounted(area)) {
        region_sums_mark(sums, node->region, STATUS_STARVED);
    } else {
        add_counts(area, node->region, counts);
        if (node->is_own && whole > 0) {
            add_spreads(area, node->region, tallies, whole);
        }
    }
    node->region->calls += node->is_own ? calls : 0;
    return node->is_own ? calls : 0;
}

static uint64_t take(struct region_area *area, struct region_sums *sums, uint32_t half)
{
    uint64_t calls = 0;
    learn_nodes(area, sums);
    report_faults(area, sums);
    for (uint32_t i = HWTOP_FIRST_NODE; i < area->nodes->len; i++) {
        calls += take_node(area, sums, i, half);
    }
    return calls;
}

uint64_t area_take_half(struct region_area *area, struct region_sums *sums)
{
    g_assert(area->has_untaken_half);
    area->has_untaken_half = false;
    return take(area, sums, area->half ^ 1);
}

/* Or NULL. */
static struct area_node *find_open_node(struct region_area *area)
{
    area->open_node = LOAD(area->shared->node);
    return area->open_node < area->nodes->len && node_at(area, area->open_node)->region
               ? node_at(area, area->open_node)
               : NULL;
}

bool area_look_at_open_region(struct region_area *area)
{
    area->look_sequence = LOAD(area->shared->sequence);
    return find_open_node(area) != NULL;
}

void area_take_open_region(struct region_area *area, const uint64_t *now)
{
    const size_t slot_count = area->layout.slot_count;
    uint64_t counts[HWTOP_MAX_SLOTS] = {0};
    struct area_node *node = find_open_node(area);
    for (size_t i = 0; i < slot_count; i++) {
        const uint64_t from = LOAD(area->shared->last[i]) + LOAD(area->shared->cost[i]);
        counts[i] = now[i] - MIN(now[i], from);
    }
    /* A thread that is passing markers will soon add those counts itself. */
    if (!node || area->look_sequence % 2 || area->look_sequence != area->sequence ||
        LOAD(area->shared->sequence) != area->sequence || area_is_uncounted(area) ||
        area_has_lost_counters(area)) {
        return;
    }
    if (area->open_sequence != area->sequence) {
        area->open_sequence = area->sequence;
        memset(area->open_counts, 0, sizeof area->open_counts);
    }
    node->advances = node->advances ? node->advances : g_new0(uint64_t, slot_count + 1);
    for (size_t i = 0; i < slot_count; i++) {
        counts[i] -= MIN(counts[i], area->open_counts[i]);
        area->open_counts[i] += counts[i];
        node->advances[i] += counts[i];
    }
    add_counts(area, node->region, counts);
}

uint64_t area_take_all(struct region_area *area, struct region_sums *sums, bool has_thread_ended)
{
    const uint64_t calls = take(area, sums, 0) + take(area, sums, 1);
    const struct area_node *open = find_open_node(area);
    if (open && (!has_thread_ended || area_has_lost_counters(area))) {
        region_sums_mark(sums, open->region, STATUS_SCALED);
    }
    if (open && has_thread_ended && open->depth > LOAD(area->shared->carried)) {
        region_sums_report(sums, HWTOP_UNENDED, open->region->scope.name);
    }
    return calls;
}
