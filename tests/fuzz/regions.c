#include "backend/sources/regions/area.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CALLS = 3, /* the counter after those of the layout */
    STEP_SIZE = 8
};

enum step_kind {
    STEP_HEAD,
    STEP_NODE,
    STEP_TALLY,
    STEP_NAME,
    STEP_COUNT,
    STEP_FRAME,
    STEP_KINDS
};

static const struct area_layout LAYOUT = {
    .group_count = 2,
    .slot_count = 7,
    .groups = {{.first_slot = 0, .event_count = 2}, {.first_slot = 4, .event_count = 1}},
    .is_multiplexed = {false, true},
    .counters = {[2] = 0, [3] = 1, [6] = 2}};

static void free_nothing(struct source *source G_GNUC_UNUSED)
{
}

static void check_frame(struct region_sums *sums, struct frame_builder *builder,
                        const struct schema *schema)
{
    frame_builder_start(builder, schema);
    region_sums_take(sums, builder, CALLS, NULL, true);
    const struct frame *frame = frame_builder_finish(builder, 0);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 1; i < frame->scope_count; i++) {
        const char *name = frame->scopes[i].name, *last = strrchr(name, REGION_SEPARATOR);
        g_autofree char *parent = last ? g_strndup(name, (size_t)(last - name)) : NULL;
        g_assert_true(*name && (!parent || g_hash_table_contains(names, parent)));
        g_assert_true(g_hash_table_add(names, (char *)name));
        for (size_t k = 0; k < CALLS; k++) {
            const struct spread *spread = &frame_spreads(frame, i)[k];
            g_assert_true(spread->least <= spread->most && !(spread->squares < 0));
        }
    }
}

/* A step is its kind, a place of two bytes, a node, and four bytes to write. */
static void write_step(struct hwtop_area *shared, const uint8_t *step)
{
    const size_t place = 4 * (size_t)(step[1] | step[2] << 8);
    struct hwtop_node *node = &shared->nodes[step[3]];
    char *at = NULL;
    switch (step[0] % STEP_KINDS) {
    case STEP_HEAD:
        at = (char *)shared + place % offsetof(struct hwtop_area, now);
        break;
    case STEP_NODE:
        at = (char *)node + place % sizeof *node;
        break;
    case STEP_TALLY:
        at = (char *)(shared + 1) + place;
        break;
    case STEP_NAME:
        memset(node->name, step[4], MIN(place, sizeof node->name));
        node->parent = step[5];
        node->calls[0] = node->calls[1] = node->whole_calls[step[6] % 2] = step[7];
        shared->node = step[3];
        return;
    default:
        at = (char *)&shared->node_count;
    }
    memcpy(at, step + 4, 4);
}

/* The bytes are what a thread writes to its area, between hwtop's frames. */
void fuzz_regions(const char *data, size_t size)
{
    static const uint64_t now[HWTOP_MAX_SLOTS] = {9, 9, 9, 9, 9, 9, UINT64_MAX};
    struct source source;
    source_init(&source, &(const struct source_ops){.free = free_nothing}, SOURCE_POLLED);
    struct schema *schema = schema_new("", "");
    for (size_t i = 0; i <= CALLS; i++) {
        schema_add_counter(schema, "counter");
    }
    source_set_schema(&source, schema);
    struct frame_builder builder;
    frame_builder_init(&builder);
    uint64_t next_key = 1;
    struct region_sums *sums = region_sums_new(&source, &next_key);
    region_sums_set_counters(sums, CALLS + 1, NULL);
    int fd = -1;
    struct region_area *area = area_new(&LAYOUT, size % 2, &fd);
    const size_t length = (size_t)lseek(fd, 0, SEEK_END);
    struct hwtop_area *shared = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    g_assert_true(shared != MAP_FAILED && ftruncate(fd, 0) != 0);
    for (size_t i = 0; i + STEP_SIZE <= size; i += STEP_SIZE) {
        if ((uint8_t)data[i] % STEP_KINDS != STEP_FRAME) {
            write_step(shared, (const uint8_t *)data + i);
            continue;
        }
        area_switch_halves(area);
        area_take_half(area, sums);
        if (area_look_at_open_region(area)) {
            area_take_open_region(area, now);
        }
        check_frame(sums, &builder, schema);
    }
    area_take_all(area, sums, true);
    check_frame(sums, &builder, schema);
    munmap(shared, length);
    close(fd);
    area_free(area);
    region_sums_free(sums);
    frame_builder_clear(&builder);
    source_free(&source);
}
