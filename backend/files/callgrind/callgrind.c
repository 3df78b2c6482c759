/* Reads Callgrind's and Cachegrind's output: a frame for each part. All of it is read at once,
 * since the profile covers the whole file. */
#include "backend/files/callgrind/callgrind_parser.h"
#include "backend/files/reader.h"

struct callgrind {
    struct reader reader;
    GArray *parts; /* uint64_t: for each part, its end and then a total for each counter */
    size_t next;   /* where the next part starts in `parts` */
};

/* The row of an event that has negative costs is the difference of two counters. */
static void add_negative_counters(const struct callgrind *file, size_t count)
{
    struct schema *schema = file->reader.schema;
    for (size_t event = 0; event < count; event++) {
        struct row *row = schema->rows->pdata[event];
        g_autofree char *name = g_strconcat(row->name, "#negative", NULL);
        struct counter *negative = schema_add_counter(schema, name);
        negative->status = STATUS_SIMULATED;
        negative->domains = DOMAIN_USER;
        bool has_any = false;
        for (size_t at = 1 + count + event; at < file->parts->len; at += 1 + 2 * count) {
            has_any |= g_array_index(file->parts, uint64_t, at) > 0;
        }
        if (has_any) {
            g_free(schema_counter(schema, event)->name);
            schema_counter(schema, event)->name = g_strconcat(row->name, "#positive", NULL);
            formula_free(row->formula);
            row->formula = formula_parse_flat("e0 - e1", 2, NULL);
            row->operands = g_renew(size_t, row->operands, 2);
            row->operands[row->operand_count++] = count + event;
        }
    }
}

static bool make_schema(struct reader *reader, char *const *events,
                        const struct callgrind_part *part, GError **error)
{
    const struct core *core = catalog_core(reader->setup->catalog, "callgrind", error);
    if (!core) {
        return false;
    }
    struct schema *schema = reader_new_schema(reader->setup, core, part->command, AXIS_POSITION);
    reader_set_schema(reader, schema);
    for (size_t i = 0; events[i]; i++) {
        const struct event *event = core_find_event(core, events[i]);
        reader_add_count(schema, events[i], event);
        if (event && callgrind_event_depends_on_caches(event)) {
            schema_counter(schema, i)->caches = g_strdup(part->caches);
        }
        schema_counter(schema, i)->status = STATUS_SIMULATED;
        schema_counter(schema, i)->domains = DOMAIN_USER;
    }
    reader_add_ratios(schema, reader->setup->catalog);
    return true;
}

static bool read_parts(struct callgrind *file, struct callgrind_parser *parser,
                       const struct callgrind_costs *costs, GError **error)
{
    struct reader *reader = &file->reader;
    uint64_t last_block = 0, end = 0;
    const struct callgrind_part *part = NULL;
    while (callgrind_parser_next(parser, &part, error)) {
        if (!part && costs->is_signed && reader->schema) {
            add_negative_counters(file, g_strv_length(costs->events));
        }
        if (!part) {
            return reader->schema ||
                   input_fail(reader->setup->input, error, "the file ends before any costs");
        }
        if (!reader->schema && !make_schema(reader, costs->events, part, error)) {
            return false;
        }
        const uint64_t length = callgrind_part_length(part, &last_block);
        end += MIN(length, UINT64_MAX - end);
        g_array_append_val(file->parts, end);
        g_array_append_vals(file->parts, part->totals,
                            reader->schema->counters->len * (costs->is_signed ? 2 : 1));
    }
    return false;
}

static bool read_callgrind(struct reader *reader, const struct frame **frame,
                           GError **error G_GNUC_UNUSED)
{
    struct callgrind *file = (struct callgrind *)reader;
    *frame = NULL;
    if (file->next < file->parts->len) {
        struct frame_builder *frames = &reader->setup->frames;
        const uint64_t *part = &g_array_index(file->parts, uint64_t, file->next);
        frame_builder_start(frames, reader->schema);
        for (size_t i = 0; i < frames->width; i++) {
            frame_builder_readings(frames, 0)[i].value = part[1 + i];
        }
        *frame = frame_builder_finish(frames, part[0]);
        file->next += 1 + frames->width;
    }
    return true;
}

static void rewind_callgrind(struct reader *reader)
{
    ((struct callgrind *)reader)->next = 0;
}

static void clear_callgrind(struct reader *reader)
{
    g_array_unref(((struct callgrind *)reader)->parts);
}

struct reader *callgrind_open(struct reader_setup *setup, GError **error)
{
    static const struct reader_ops ops = {
        .read = read_callgrind, .rewind = rewind_callgrind, .clear = clear_callgrind};
    struct callgrind *file = g_new(struct callgrind, 1);
    *file = (struct callgrind){.reader = {.ops = &ops, .setup = setup},
                               .parts = g_array_new(false, false, sizeof(uint64_t))};
    struct callgrind_costs costs = {.with_profile = setup->options.with_profile,
                                    .only_functions = setup->options.only_functions};
    struct callgrind_parser *parser = callgrind_parser_new(setup->input, &costs);
    const bool opened = read_parts(file, parser, &costs, error);
    callgrind_parser_free(parser);
    g_strfreev(costs.events);
    file->reader.profile = costs.profile;
    return reader_if(opened, &file->reader);
}
