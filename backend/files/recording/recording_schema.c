/* A schema to and from the bytes of a recording. */
#include "backend/files/recording/recording.h"

enum {
    COUNTER_IS_SCALED = 1,
    COUNTER_DOUBTS_ZERO = 2,
    COUNTER_HAS_CACHES = 4,
    COUNTER_IS_MEAN = 8,
    COUNTER_IS_PEAK = 16,
    ROW_IS_COUNT = 1,
    ROW_IS_OPTIONAL = 2,
    MAX_COUNTERS = 1 << 16,
};

/* In the file's order. */
static const size_t row_texts[] = {
    offsetof(struct row, name),        offsetof(struct row, item),
    offsetof(struct row, title),       offsetof(struct row, heading),
    offsetof(struct row, description), offsetof(struct row, definition),
    offsetof(struct row, unit),        offsetof(struct row, parent),
    offsetof(struct row, advice),
};

static void put_counter(GString *out, const struct counter *counter)
{
    const size_t start = out->len;
    wire_put_text(out, counter->name);
    wire_put_number(out, counter->domains);
    wire_put_number(out, recording_status_code(counter->status));
    wire_put_text(out, counter->reason ? counter->reason : "");
    wire_put_number(out, (counter->is_scaled ? COUNTER_IS_SCALED : 0) |
                             (counter->doubts_zero ? COUNTER_DOUBTS_ZERO : 0) |
                             (counter->caches ? COUNTER_HAS_CACHES : 0) |
                             (counter->level == LEVEL_MEAN ? COUNTER_IS_MEAN : 0) |
                             (counter->level == LEVEL_PEAK ? COUNTER_IS_PEAK : 0));
    if (counter->caches) {
        wire_put_text(out, counter->caches);
    }
    wire_close_block(out, start);
}

static void put_row(GString *out, const struct row *row)
{
    const size_t start = out->len;
    for (size_t i = 0; i < G_N_ELEMENTS(row_texts); i++) {
        wire_put_text(out, G_STRUCT_MEMBER(char *, row, row_texts[i]));
    }
    wire_put_real(out, row->scale);
    wire_put_real(out, row->max);
    wire_put_number(out,
                    (row->is_count ? ROW_IS_COUNT : 0) | (row->optional ? ROW_IS_OPTIONAL : 0));
    wire_put_text(out, row->unavailable ? row->unavailable : "");
    g_autofree char *formula = row->formula ? formula_flat_text(row->formula) : NULL;
    wire_put_text(out, formula ? formula : "");
    wire_put_number(out, row->operand_count);
    for (size_t i = 0; i < row->operand_count; i++) {
        wire_put_number(out, row->operands[i]);
    }
    wire_close_block(out, start);
}

void recording_put_schema(GString *out, const struct schema *schema)
{
    wire_put_text(out, schema->core);
    wire_put_text(out, schema->target);
    wire_put_number(out, schema->axis);
    wire_put_number(out, schema->counters->len);
    for (size_t i = 0; i < schema->counters->len; i++) {
        put_counter(out, schema_counter(schema, i));
    }
    wire_put_number(out, schema->rows->len);
    for (size_t i = 0; i < schema->rows->len; i++) {
        put_row(out, schema_row(schema, i));
    }
}

static char *get_text_or_null(struct wire *wire)
{
    g_autofree char *text = wire_text(wire);
    return *text ? g_steal_pointer(&text) : NULL;
}

static bool get_counter(struct wire wire, struct schema *schema)
{
    g_autofree char *name = wire_text(&wire);
    struct counter *counter = schema_add_counter(schema, name);
    counter->domains = (unsigned)wire_number_to(&wire, DOMAIN_ALL);
    counter->status = recording_status(wire_number_to(&wire, RECORDING_MAX_STATUS));
    counter->reason = get_text_or_null(&wire);
    const uint64_t flags = wire_number(&wire);
    counter->is_scaled = flags & COUNTER_IS_SCALED;
    counter->doubts_zero = flags & COUNTER_DOUBTS_ZERO;
    counter->level = flags & COUNTER_IS_PEAK   ? LEVEL_PEAK
                     : flags & COUNTER_IS_MEAN ? LEVEL_MEAN
                                               : LEVEL_NONE;
    counter->caches = flags & COUNTER_HAS_CACHES ? get_text_or_null(&wire) : NULL;
    return !wire.failed;
}

static bool get_row(struct wire wire, struct schema *schema)
{
    struct row *row = row_new("");
    g_ptr_array_add(schema->rows, row);
    for (size_t i = 0; i < G_N_ELEMENTS(row_texts); i++) {
        g_autofree char *text = wire_text(&wire);
        row_set(&G_STRUCT_MEMBER(char *, row, row_texts[i]), text);
    }
    row->scale = wire_real(&wire);
    row->max = wire_real(&wire);
    const uint64_t flags = wire_number(&wire);
    row->is_count = flags & ROW_IS_COUNT;
    row->optional = flags & ROW_IS_OPTIONAL;
    row->unavailable = get_text_or_null(&wire);
    g_autofree char *formula = get_text_or_null(&wire);
    row->operand_count = wire_number_to(&wire, ROW_MAX_OPERANDS);
    row->operands = g_new(size_t, row->operand_count);
    for (size_t i = 0; i < row->operand_count; i++) {
        row->operands[i] = wire_number(&wire);
        wire.failed |= row->operands[i] >= schema->counters->len;
    }
    row->formula = formula ? formula_parse_flat(formula, row->operand_count, NULL) : NULL;
    return !wire.failed && !row->formula != !row->unavailable;
}

struct schema *recording_get_schema(struct wire *wire)
{
    g_autofree char *core = wire_text(wire);
    g_autofree char *target = wire_text(wire);
    struct schema *schema = schema_new(core, target);
    schema->axis = (enum axis)wire_number_to(wire, AXIS_POSITION);
    for (uint64_t left = wire_number_to(wire, MAX_COUNTERS); left > 0 && !wire->failed; left--) {
        wire->failed |= !get_counter(wire_block(wire), schema);
    }
    for (uint64_t left = wire_number_to(wire, MAX_COUNTERS); left > 0 && !wire->failed; left--) {
        wire->failed |= !get_row(wire_block(wire), schema);
    }
    if (wire->failed) {
        schema_unref(schema);
        return NULL;
    }
    schema_find_core_types(schema);
    return schema;
}

void recording_put_sampling(GString *out, uint64_t serial, const struct sampling *sampling)
{
    wire_put_number(out, serial);
    wire_put_text(out, sampling->event);
    wire_put_number(out, sampling->period);
    wire_put_number(out, sampling->frequency);
    recording_put_schema(out, sampling->schema);
}

bool recording_get_sampling(struct wire *wire, struct sampling *sampling)
{
    wire_number(wire);
    *sampling = (struct sampling){.event = wire_text(wire), .has_ended = true};
    sampling->period = wire_number(wire);
    sampling->frequency = wire_number(wire);
    const struct schema *schema = sampling->schema = recording_get_schema(wire);
    wire->failed |= !schema || schema->counters->len == 0 || schema->rows->len == 0;
    return !wire->failed;
}

void recording_clear_sampling(struct sampling *sampling)
{
    g_free((char *)sampling->event);
    schema_unref(sampling->schema);
}
