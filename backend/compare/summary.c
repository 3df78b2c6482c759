#include "backend/compare/summary.h"

#include "eventdb/selection/item.h"

#include <math.h>

enum {
    /* perf stat -r does not write its number of runs. Three is a cautious guess. */
    ASSUMED_FREEDOM = 2,
    /* Each row has a series in each phase or region, so a small file could take any memory. */
    MAX_SERIES = 1 << 19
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

struct summary *summary_new(const char *name, enum summary_kind kind)
{
    struct summary *summary = g_new(struct summary, 1);
    *summary =
        (struct summary){.name = g_strdup(name),
                         .series = g_ptr_array_new_with_free_func((GDestroyNotify)series_free),
                         .by_key = g_hash_table_new(hash_series, same_series),
                         .by_phase = kind == SUMMARY_BY_PHASE,
                         .by_region = kind == SUMMARY_BY_REGION,
                         .times = RUN_TIMES_UNKNOWN};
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
static bool find_series(struct summary *summary, const struct schema *schema, const char *phase,
                        GPtrArray *found, GError **error)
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
    return summary->series->len <= MAX_SERIES ||
           error_failed(error, "%s is past the limit of %d rows to compare; choose fewer with -e",
                        summary->name, MAX_SERIES);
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

static void add_scope(const GPtrArray *found, const struct frame *frame, size_t scope,
                      bool is_one_phase)
{
    for (size_t i = 0; i < found->len; i++) {
        if (found->pdata[i]) {
            series_add_frame(found->pdata[i], frame, scope, schema_row(frame->schema, i),
                             is_one_phase);
        }
    }
}

static bool add_regions(struct summary *summary, const struct frame *frame, GPtrArray *found,
                        GError **error)
{
    for (size_t i = 1; i < frame->scope_count; i++) {
        if (frame->scopes[i].kind == SCOPE_REGION) {
            if (!find_series(summary, frame->schema, frame->scopes[i].name, found, error)) {
                return false;
            }
            add_scope(found, frame, i, false);
        }
    }
    return true;
}

static bool add_frames(struct summary *summary, struct source *file, GError **error)
{
    const struct file_facts *facts = file_source_facts(file);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(GString) phase = g_string_new(NULL);
    const struct schema *schema = NULL;
    const struct frame *frame = NULL;
    struct spread lengths = {0};
    bool done = true;
    while (done && (done = file->ops->read(file, &frame, error)) && frame) {
        const uint64_t length = frame->end - frame->start;
        summary->duration += length;
        spread_add(&lengths, &(struct spread){.calls = 1, .mean = (double)length});
        if (summary->by_region) {
            done = add_regions(summary, frame, found, error);
            continue;
        }
        if (!schema || frame->schema != schema ||
            (summary->by_phase && !g_str_equal(frame->phase, phase->str))) {
            schema_unref(schema);
            schema = schema_ref(frame->schema);
            g_string_assign(phase, summary->by_phase ? frame->phase : "");
            done = find_series(summary, schema, phase->str, found, error);
        }
        add_scope(found, frame, 0, summary->by_phase);
        for (size_t i = 0; facts->errors && i < found->len; i++) {
            if (found->pdata[i] && !facts->has_runs && summary->duration == length) {
                state_error(found->pdata[i], frame, facts->errors);
            }
        }
    }
    schema_unref(schema);
    summary->times = facts->times;
    if (facts->has_runs) {
        summary->times.deviations[RUN_ELAPSED] = spread_deviation(&lengths);
        summary->timed_runs = (double)lengths.calls;
    }
    return done;
}

struct summary *summary_of_source(struct source *file, enum summary_kind kind, GError **error)
{
    const struct file_facts *facts = file_source_facts(file);
    const bool has_benchmarks = facts->kind == FILE_COUNTER_LOG && kind == SUMMARY_WHOLE;
    struct summary *summary = summary_new(facts->name, has_benchmarks ? SUMMARY_BY_PHASE : kind);
    if (!add_frames(summary, file, error)) {
        summary_free(summary);
        return NULL;
    }
    summary->has_runs = facts->has_runs;
    summary->has_time = file->schema->axis == AXIS_TIME;
    summary->is_cut = facts->is_cut;
    summary_link_calls(summary);
    return summary;
}

void summary_link_calls(struct summary *summary)
{
    for (guint i = 0; summary->by_region && i < summary->series->len; i++) {
        struct series *series = summary->series->pdata[i];
        series->calls = summary_find(summary, series->phase, REGION_CALLS);
    }
}

bool summary_gives_time(const struct summary *summary, enum run_time time)
{
    return summary_find(summary, "", run_time_name(time)) ||
           (summary->has_time && !summary->by_phase && !summary->by_region &&
            (time == RUN_ELAPSED || !isnan(summary->times.means[time])));
}

bool summary_add_time(struct summary *summary, enum run_time time, bool is_only_shown)
{
    const char *name = run_time_name(time);
    const double total =
        time == RUN_ELAPSED ? (double)summary->duration : summary->times.means[time];
    if (!summary_gives_time(summary, time) || summary_find(summary, "", name)) {
        return summary_gives_time(summary, time);
    }
    struct series *series = summary_add(summary, series_new("", name, NULL, NULL));
    row_set(&series->unit, "ns");
    series->is_count = true;
    series->is_only_shown = is_only_shown;
    /* Where each sample is a run, one sample stands for their mean. */
    series_add_value(series, summary->has_runs ? total / summary->timed_runs : total, STATUS_EXACT,
                     summary->has_runs ? 1 : summary->duration);
    if (!isnan(summary->times.deviations[time]) && summary->timed_runs > 1) {
        series->stated_error = summary->times.deviations[time] / sqrt(summary->timed_runs);
        series->stated_freedom = summary->timed_runs - 1;
    }
    return true;
}
