#include "backend/sources/live/several_cgroups.h"

#include "backend/model/frame_builder.h"
#include "backend/target/launch.h"

struct counted_cgroup {
    struct target target;
    struct source *source;
    size_t first_counter; /* in the joint schema */
};

struct several_cgroups {
    struct source source;
    struct frame_builder builder;
    uint64_t origin; /* on the axis of the first part */
    size_t count;
    struct counted_cgroup parts[];
};

static void name_cgroup(char **name, const char *cgroup)
{
    if (cgroup) {
        g_autofree char *whole = g_strconcat(*name, ",", cgroup, NULL);
        row_set(name, whole);
    }
}

static void add_to_schema(struct schema *schema, struct counted_cgroup *part)
{
    const struct schema *own = part->source->schema;
    part->first_counter = schema->counters->len;
    for (size_t i = 0; i < own->counters->len; i++) {
        name_cgroup(&schema_copy_counter(schema, schema_counter(own, i))->name,
                    part->target.cgroup);
    }
    for (size_t i = 0; i < own->rows->len; i++) {
        struct row *row = row_copy(schema_row(own, i));
        for (size_t operand = 0; operand < row->operand_count; operand++) {
            row->operands[operand] += part->first_counter;
        }
        /* A row without counts, as duration_time is, is the same for every cgroup. */
        if (row->operand_count > 0 || row->unavailable) {
            name_cgroup(&row->name, part->target.cgroup);
            name_cgroup(&row->title, part->target.cgroup);
            row_set(&row->item, row->name);
        }
        g_ptr_array_add(schema->rows, row);
    }
}

/* The parts have the same scopes, unless a CPU came or went between their reads. */
static size_t take_scope(struct frame_builder *builder, const struct scope *scope, size_t likely)
{
    for (size_t i = 0; i < builder->scopes->len; i++) {
        const size_t index = (likely + i) % builder->scopes->len;
        const struct scope *known = &g_array_index(builder->scopes, struct scope, index);
        if (known->kind == scope->kind && known->id == scope->id) {
            return index;
        }
    }
    return frame_builder_add(builder, scope);
}

static bool read_cgroups(struct source *source, const struct frame **frame, GError **error)
{
    struct several_cgroups *all = (struct several_cgroups *)source;
    uint64_t end = 0;
    frame_builder_start(&all->builder, source->schema);
    for (size_t i = 0; i < all->count; i++) {
        const struct counted_cgroup *part = &all->parts[i];
        const struct frame *own = NULL;
        if (!part->source->ops->read(part->source, &own, error)) {
            return false;
        }
        for (size_t scope = 0; scope < own->scope_count; scope++) {
            const size_t index = take_scope(&all->builder, &own->scopes[scope], scope);
            for (size_t counter = 0; counter < own->schema->counters->len; counter++) {
                frame_builder_readings(&all->builder, index)[part->first_counter + counter] =
                    frame_readings(own, scope)[counter];
            }
        }
        for (struct notice *notice; (notice = source_take_notice(part->source));) {
            source_add_notice(source, notice);
        }
        end = i == 0 ? own->end : end;
    }
    *frame = frame_builder_finish(&all->builder, end - all->origin);
    return true;
}

static bool wake_cgroups(struct source *source)
{
    return source->ended = launch_ended(source->launch, false, NULL);
}

static void free_cgroups(struct source *source)
{
    struct several_cgroups *all = (struct several_cgroups *)source;
    for (size_t i = 0; i < all->count; i++) {
        source_free(all->parts[i].source);
    }
    launch_free(source->launch);
    frame_builder_clear(&all->builder);
    g_free(all);
}

static bool open_parts(struct several_cgroups *all, const struct machine *host, const char *cpus,
                       const GArray *parts, struct live_options options, GError **error)
{
    struct schema *schema = schema_new(host->types[0].core->name, "several cgroups");
    source_set_schema(&all->source, schema);
    options.is_never_woken = true;
    for (; all->count < parts->len; all->count++) {
        const struct cgroup_part *wanted = &g_array_index(parts, struct cgroup_part, all->count);
        struct counted_cgroup *part = &all->parts[all->count];
        part->target = (struct target){.kind = *wanted->cgroup ? TARGET_CGROUP : TARGET_CPUS,
                                       .cgroup = *wanted->cgroup ? wanted->cgroup : NULL,
                                       .cpus = cpus};
        options.items = (const char *const *)wanted->items->pdata;
        if (!(part->source = live_source_new(host, &part->target, &options, NULL, error))) {
            return false;
        }
        add_to_schema(schema, part);
    }
    return true;
}

/* Each part has counted since it was opened. One frame is dropped, so that all begin together. */
static bool start_cgroups(struct several_cgroups *all, int *exec_status, GError **error)
{
    struct source *source = &all->source;
    const struct frame *dropped = NULL;
    if (!read_cgroups(source, &dropped, error)) {
        return false;
    }
    all->origin = dropped->end;
    all->builder.frame.end = 0;
    if (source->launch && !launch_start(source->launch, error)) {
        launch_ended(source->launch, true, exec_status);
        return false;
    }
    source->wake_fd = source->launch ? launch_wake_fd(source->launch) : -1;
    return true;
}

struct source *several_cgroups_source_new(const struct machine *host, const struct target *target,
                                          const GArray *parts, const struct live_options *options,
                                          int *exec_status, GError **error)
{
    static const struct source_ops ops = {
        .read = read_cgroups, .wake = wake_cgroups, .free = free_cgroups};
    struct several_cgroups *all = g_malloc0(sizeof *all + parts->len * sizeof all->parts[0]);
    struct source *source = &all->source;
    source_init(source, &ops, SOURCE_POLLED);
    frame_builder_init(&all->builder);
    if ((target->command && !(source->launch = launch_new(target->command, false, error))) ||
        !open_parts(all, host, target->cpus, parts, *options, error) ||
        !start_cgroups(all, exec_status, error)) {
        source_free(source);
        return NULL;
    }
    return source;
}
