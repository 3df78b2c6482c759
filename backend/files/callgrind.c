/* Reads Callgrind's and Cachegrind's output: a frame for each part. */
#include "backend/files/callgrind_parser.h"
#include "backend/files/held_frames.h"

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

static bool read_parts(struct held_frames *held, struct callgrind_parser *parser,
                       const struct callgrind_costs *costs, GError **error)
{
    uint64_t last_block = 0;
    const struct callgrind_part *part = NULL;
    while (callgrind_parser_next(parser, &part, error)) {
        if (!part) {
            return held->reader.schema ||
                   input_fail(held->reader.setup->input, error, "the file ends before any costs");
        }
        if (!held->reader.schema &&
            !make_schema(&held->reader, costs->events, part->command, error)) {
            return false;
        }
        struct reading *readings =
            held_frames_add(held, callgrind_part_length(part, &last_block), "");
        for (size_t i = 0; i < held->reader.schema->counters->len; i++) {
            readings[i] = reader_count(part->totals[i]);
        }
    }
    return false;
}

struct reader *callgrind_open(struct reader_setup *setup, GError **error)
{
    struct held_frames *held = held_frames_new(setup);
    struct callgrind_costs costs = {.with_profile = setup->options.with_profile};
    struct callgrind_parser *parser = callgrind_parser_new(setup->input, &costs);
    const bool opened = read_parts(held, parser, &costs, error);
    callgrind_parser_free(parser);
    g_strfreev(costs.events);
    held->reader.profile = costs.profile;
    return reader_if(opened, &held->reader);
}
