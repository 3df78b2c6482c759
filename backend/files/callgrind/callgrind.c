/* Reads Callgrind's and Cachegrind's output: a frame for each part. All of it is read at once,
 * since the profile covers the whole file. */
#include "backend/files/callgrind/callgrind_parser.h"
#include "backend/files/reader.h"

struct callgrind {
    struct reader reader;
    GArray *ends; /* uint64_t, by part */
    GArray *readings;
    size_t next;
    struct frame frame;
};

static bool make_schema(struct reader *reader, char *const *events, const char *command,
                        GError **error)
{
    const struct core *core = catalog_core(reader->setup->catalog, "callgrind", error);
    if (!core) {
        return false;
    }
    struct schema *schema = reader_new_schema(reader->setup, core, command, AXIS_POSITION);
    reader_set_schema(reader, schema);
    for (size_t i = 0; events[i]; i++) {
        reader_add_count(schema, events[i], core_find_event(core, events[i]));
        schema_counter(schema, i)->status = STATUS_SIMULATED;
        schema_counter(schema, i)->domains = DOMAIN_USER;
    }
    reader_add_ratios(schema, reader->setup->catalog);
    return true;
}

static void add_part(struct callgrind *file, const struct callgrind_part *part, uint64_t end)
{
    g_array_append_val(file->ends, end);
    for (size_t i = 0; i < file->reader.schema->counters->len; i++) {
        const struct reading reading = {.value = part->totals[i]};
        g_array_append_val(file->readings, reading);
    }
}

static bool read_parts(struct callgrind *file, struct callgrind_parser *parser,
                       const struct callgrind_costs *costs, GError **error)
{
    struct reader *reader = &file->reader;
    uint64_t last_block = 0, end = 0;
    const struct callgrind_part *part = NULL;
    while (callgrind_parser_next(parser, &part, error)) {
        if (!part) {
            return reader->schema ||
                   input_fail(reader->setup->input, error, "the file ends before any costs");
        }
        if (!reader->schema && !make_schema(reader, costs->events, part->command, error)) {
            return false;
        }
        const uint64_t length = callgrind_part_length(part, &last_block);
        end += MIN(length, UINT64_MAX - end);
        add_part(file, part, end);
    }
    return false;
}

static bool read_callgrind(struct reader *reader, const struct frame **frame,
                           GError **error G_GNUC_UNUSED)
{
    struct callgrind *file = (struct callgrind *)reader;
    *frame = NULL;
    if (file->next < file->ends->len) {
        const size_t first = file->next * reader->schema->counters->len;
        file->frame = reader_frame(reader, &g_array_index(file->readings, struct reading, first));
        file->frame.start = file->next ? g_array_index(file->ends, uint64_t, file->next - 1) : 0;
        file->frame.end = g_array_index(file->ends, uint64_t, file->next++);
        *frame = &file->frame;
    }
    return true;
}

static void rewind_callgrind(struct reader *reader)
{
    ((struct callgrind *)reader)->next = 0;
}

static void clear_callgrind(struct reader *reader)
{
    struct callgrind *file = (struct callgrind *)reader;
    g_array_unref(file->ends);
    g_array_unref(file->readings);
}

struct reader *callgrind_open(struct reader_setup *setup, GError **error)
{
    static const struct reader_ops ops = {
        .read = read_callgrind, .rewind = rewind_callgrind, .clear = clear_callgrind};
    struct callgrind *file = g_new(struct callgrind, 1);
    *file = (struct callgrind){.reader = {.ops = &ops, .setup = setup},
                               .ends = g_array_new(false, false, sizeof(uint64_t)),
                               .readings = g_array_new(false, false, sizeof(struct reading))};
    struct callgrind_costs costs = {.with_profile = setup->options.with_profile};
    struct callgrind_parser *parser = callgrind_parser_new(setup->input, &costs);
    const bool opened = read_parts(file, parser, &costs, error);
    callgrind_parser_free(parser);
    g_strfreev(costs.events);
    file->reader.profile = costs.profile;
    return reader_if(opened, &file->reader);
}
