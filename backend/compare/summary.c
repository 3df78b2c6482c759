#include "backend/compare/summary.h"

#include "eventdb/selection/item.h"

#include <math.h>

enum {
    /* perf stat -r does not write its number of runs. Three is a cautious guess. */
    ASSUMED_FREEDOM = 2
};

static guint hash_series(gconstpointer key)
{
    const struct series *series = key;
    guint hash = g_str_hash(series->phase);
    for (const char *at = series->name; *at; at++) {
        hash = hash * 33 + (guchar)g_ascii_tolower(*at);
    }
    return hash;
}

static gboolean same_series(gconstpointer first, gconstpointer second)
{
    const struct series *a = first, *b = second;
    return g_str_equal(a->phase, b->phase) && item_same_name(a->name, b->name);
}

struct summary *summary_new(const char *name, bool by_phase)
{
    struct summary *summary = g_new(struct summary, 1);
    *summary =
        (struct summary){.name = g_strdup(name),
                         .series = g_ptr_array_new_with_free_func((GDestroyNotify)series_free),
                         .by_key = g_hash_table_new(hash_series, same_series),
                         .by_phase = by_phase};
    return summary;
}

void summary_free(struct summary *summary)
{
    if (summary) {
        g_hash_table_unref(summary->by_key);
        g_ptr_array_unref(summary->series);
        g_free(summary->name);
        g_free(summary);
    }
}

struct series *summary_find(const struct summary *summary, const char *phase, const char *name)
{
    const struct series wanted = {.phase = (char *)phase, .name = (char *)name};
    return g_hash_table_lookup(summary->by_key, &wanted);
}

struct series *summary_add(struct summary *summary, struct series *series)
{
    g_ptr_array_add(summary->series, series);
    g_hash_table_add(summary->by_key, series);
    return series;
}

/* For each of the schema's rows, its series; NULL if an earlier row of that name differs. */
static void find_series(struct summary *summary, const struct schema *schema, const char *phase,
                        GPtrArray *found)
{
    g_ptr_array_set_size(found, 0);
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        struct series *series = summary_find(summary, phase, row->name);
        if (!series) {
            series = summary_add(summary, series_new(phase, row->name, schema, row));
        }
        const struct row *first = series->row;
        const bool is_same =
            first == row || (series->schema != schema && row->formula && first->formula &&
                             first->operand_count == row->operand_count &&
                             formula_equal(first->formula, row->formula));
        g_ptr_array_add(found, is_same ? series : NULL);
    }
}

/* The errors of a row's operands, carried through its formula as if they were independent. */
static void state_error(struct series *series, const struct frame *frame, const double *errors)
{
    const struct row *row = series->row;
    g_autofree struct reading *operands = g_new(struct reading, row->operand_count);
    for (size_t i = 0; i < row->operand_count; i++) {
        operands[i] = frame->readings[row->operands[i]];
    }
    const uint64_t duration = frame->end - frame->start;
    const struct value mean = value_of_operands(frame->schema, row, operands, duration);
    long double squares = 0;
    for (size_t i = 0; i < row->operand_count; i++) {
        const uint64_t count = operands[i].value;
        const double error = (double)count * MIN(errors[row->operands[i]], 1);
        const double step = ceil(MIN(error, (double)(UINT64_MAX - count) / 2));
        operands[i].value += (uint64_t)step;
        const struct value moved = value_of_operands(frame->schema, row, operands, duration);
        squares += step > 0 ? powl((moved.number - mean.number) * error / step, 2) : 0;
        operands[i].value = count;
    }
    series->stated_error = (double)sqrtl(squares);
    series->stated_freedom = ASSUMED_FREEDOM;
}

static bool add_frames(struct summary *summary, struct source *file, GError **error)
{
    const struct file_facts *facts = file_source_facts(file);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(GString) phase = g_string_new(NULL);
    const struct schema *schema = NULL;
    const struct frame *frame = NULL;
    bool done = true;
    while ((done = file->ops->read(file, &frame, error)) && frame) {
        if (!schema || frame->schema != schema ||
            (summary->by_phase && !g_str_equal(frame->phase, phase->str))) {
            schema_unref(schema);
            schema = schema_ref(frame->schema);
            g_string_assign(phase, summary->by_phase ? frame->phase : "");
            find_series(summary, schema, phase->str, found);
        }
        for (size_t i = 0; i < found->len; i++) {
            struct series *series = g_ptr_array_index(found, i);
            if (series) {
                series_add_frame(series, frame, schema_row(schema, i), summary->by_phase);
            }
            if (series && facts->errors && !facts->has_runs && summary->duration == 0) {
                state_error(series, frame, facts->errors);
            }
        }
        summary->duration += frame->end - frame->start;
    }
    schema_unref(schema);
    return done;
}

struct summary *summary_of_source(struct source *file, bool by_phase, GError **error)
{
    const struct file_facts *facts = file_source_facts(file);
    struct summary *summary = summary_new(facts->name, by_phase || facts->kind == FILE_COUNTER_LOG);
    if (!add_frames(summary, file, error)) {
        summary_free(summary);
        return NULL;
    }
    summary->has_runs = facts->has_runs;
    summary->has_time = file->schema->axis == AXIS_TIME;
    summary->is_cut = facts->is_cut;
    return summary;
}
