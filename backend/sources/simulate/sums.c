#include "backend/sources/simulate/sums.h"

#include "backend/model/frame_builder.h"

#include <string.h>

/* The total, a process, or a thread by Valgrind's number for it. */
struct scope_sum {
    struct scope scope;
    uint64_t pid;
    uint64_t last_block;
    bool is_new, is_incomplete; /* since the last frame */
    uint64_t totals[CALLGRIND_MAX_EVENTS];
};

struct simulate_sums {
    GArray *sums; /* the total first; an ended one stays until its frame has been taken */
    uint64_t next_key, position;
    struct region_sums *regions;
    struct frame_builder frames;
};

static struct scope_sum *sum_at(const struct simulate_sums *sums, size_t index)
{
    return &g_array_index(sums->sums, struct scope_sum, index);
}

struct simulate_sums *simulate_sums_new(struct source *source)
{
    struct simulate_sums *sums = g_new(struct simulate_sums, 1);
    *sums = (struct simulate_sums){.sums = g_array_new(false, true, sizeof(struct scope_sum)),
                                   .next_key = 1};
    sums->regions = region_sums_new(source, &sums->next_key);
    g_array_set_size(sums->sums, 1);
    frame_builder_init(&sums->frames);
    return sums;
}

void simulate_sums_free(struct simulate_sums *sums)
{
    g_array_unref(sums->sums);
    region_sums_free(sums->regions);
    frame_builder_clear(&sums->frames);
    g_free(sums);
}

struct region_sums *simulate_sums_regions(const struct simulate_sums *sums)
{
    return sums->regions;
}

/* The last counter is that of calls. */
static void add_regions(struct simulate_sums *sums, bool has_rows)
{
    struct frame_builder *frames = &sums->frames;
    const size_t calls = frames->width - 1;
    for (guint scope = 1; scope < frames->scopes->len; scope++) {
        frame_builder_readings(frames, scope)[calls].missing = STATUS_UNSUPPORTED;
    }
    g_autofree struct reading *common = g_new0(struct reading, frames->width);
    for (size_t i = 0; i < frames->width; i++) {
        common[i].missing = frame_builder_readings(frames, 0)[i].missing;
    }
    region_sums_take(sums->regions, frames, calls, common, has_rows);
}

static struct scope_sum *add_to(struct scope_sum *sum, const struct callgrind_part *part)
{
    for (size_t i = 0; i < CALLGRIND_MAX_EVENTS; i++) {
        sum->totals[i] += part->totals[i];
    }
    sum->is_new = true;
    return sum;
}

static struct scope_sum *find_sum(struct simulate_sums *sums, enum scope_kind kind, uint64_t id,
                                  const struct callgrind_part *part)
{
    size_t index = 1;
    for (; index < sums->sums->len; index++) {
        const struct scope_sum *sum = sum_at(sums, index);
        if (sum->pid == part->pid && sum->scope.kind == kind && sum->scope.id == (int)id) {
            break;
        }
    }
    if (index == sums->sums->len) {
        const struct scope_sum added = {
            .scope = {.kind = kind, .id = (int)id, .key = sums->next_key++}, .pid = part->pid};
        g_array_append_val(sums->sums, added);
    }
    struct scope_sum *sum = sum_at(sums, index);
    g_autofree char *program = g_strndup(part->command, strcspn(part->command, " "));
    g_autofree char *name = g_path_get_basename(program);
    g_strlcpy(sum->scope.name, name, sizeof sum->scope.name);
    sum->scope.ended = part->trigger == CALLGRIND_AT_EXIT;
    return sum;
}

void simulate_sums_add(struct simulate_sums *sums, const struct callgrind_part *part)
{
    add_to(sum_at(sums, 0), part);
    struct scope_sum *process = add_to(find_sum(sums, SCOPE_PROCESS, part->pid, part), part);
    sums->position += callgrind_part_length(part, &process->last_block);
    if (part->thread) {
        add_to(find_sum(sums, SCOPE_THREAD, part->thread, part), part);
    }
}

bool simulate_sums_are_new(const struct simulate_sums *sums)
{
    return sum_at(sums, 0)->is_new;
}

void simulate_sums_mark_incomplete(struct simulate_sums *sums, uint64_t pid)
{
    for (size_t i = 0; i < sums->sums->len; i++) {
        struct scope_sum *sum = sum_at(sums, i);
        if (i == 0 || pid == 0 || sum->pid == pid) {
            sum->is_new = sum->is_incomplete = true;
        }
    }
}

const struct frame *simulate_sums_take(struct simulate_sums *sums, const struct schema *schema,
                                       unsigned scopes)
{
    struct frame_builder *frames = &sums->frames;
    frame_builder_start(frames, schema);
    guint kept = 0;
    for (size_t i = 0; i < sums->sums->len; i++) {
        struct scope_sum *sum = sum_at(sums, i);
        if (i == 0 || (sum->is_new && scopes & SCOPE_BIT(sum->scope.kind))) {
            const size_t scope = i == 0 ? 0 : frame_builder_add(frames, &sum->scope);
            for (size_t event = 0; event < MIN(frames->width, CALLGRIND_MAX_EVENTS); event++) {
                frame_builder_readings(frames, scope)[event].value = sum->totals[event];
            }
            if (sum->is_incomplete) {
                frame_builder_mark_incomplete(frames, scope);
            }
        }
        sum->is_new = sum->is_incomplete = false;
        memset(sum->totals, 0, sizeof sum->totals);
        if (!sum->scope.ended) {
            *sum_at(sums, kept++) = *sum;
        }
    }
    g_array_set_size(sums->sums, kept);
    if (g_str_equal(schema_counter(schema, frames->width - 1)->name, REGION_CALLS)) {
        add_regions(sums, scopes & SCOPE_BIT(SCOPE_REGION));
    }
    return frame_builder_finish(frames, sums->position);
}
