#include "backend/session/runs.h"

#include <math.h>

/* Welford's running mean and sum of squared differences. */
struct moments {
    struct value mean;
    long double squares;
};

struct runs {
    const struct schema *schema;
    unsigned count;
    uint64_t duration;
    struct moments *rows;
    struct value *means;
    double *deviations;
    struct spread time_spreads[RUN_TIME_COUNT];
    struct run_times times;
};

struct runs *runs_new(void)
{
    return g_new0(struct runs, 1);
}

void runs_free(struct runs *runs)
{
    schema_unref(runs->schema);
    g_free(runs->rows);
    g_free(runs->means);
    g_free(runs->deviations);
    g_free(runs);
}

static bool find_row(const struct history *pass, const struct row *row, size_t *index)
{
    *index = schema_find_row(history_schema(pass), row->name);
    return *index != SCHEMA_NO_ROW &&
           schema_row(history_schema(pass), *index)->operand_count == row->operand_count;
}

static uint64_t mean_duration(const GPtrArray *passes)
{
    uint64_t mean = 0;
    for (size_t p = 0; p < passes->len; p++) {
        mean += history_span(g_ptr_array_index(passes, p)).end / passes->len;
    }
    return mean;
}

/* Takes each operand from the first pass that counted it. */
static struct value piece_together(const struct row *row, const GPtrArray *passes)
{
    struct schema *pieces = schema_new("", "");
    struct row *whole = row_copy(row);
    g_ptr_array_add(pieces->rows, whole);
    g_autofree struct reading *operands = g_new0(struct reading, row->operand_count);
    for (size_t i = 0; i < row->operand_count; i++) {
        struct counter *piece = schema_add_counter(pieces, "");
        piece->status = STATUS_STARVED;
        whole->operands[i] = i;
        for (size_t p = 0; p < passes->len && piece->status == STATUS_STARVED; p++) {
            const struct history *pass = g_ptr_array_index(passes, p);
            const struct schema *schema = history_schema(pass);
            size_t index = 0;
            if (find_row(pass, row, &index)) {
                const struct counter *counter =
                    schema_counter(schema, schema_row(schema, index)->operands[i]);
                char *name = piece->name;
                *piece = *counter;
                piece->name = name;
                piece->reason = NULL;
                operands[i] = history_total_operands(pass, index)[i];
            }
        }
    }
    struct value value = value_of_operands(pieces, whole, operands, mean_duration(passes));
    value.status = MAX(value.status, STATUS_SCALED);
    schema_unref(pieces);
    return value;
}

static struct value value_across(const struct row *row, const GPtrArray *passes)
{
    for (size_t p = 0; p < passes->len; p++) {
        const struct history *pass = g_ptr_array_index(passes, p);
        size_t index = 0;
        if (find_row(pass, row, &index) && history_total(pass, 0, index).status != STATUS_STARVED) {
            return history_total(pass, 0, index);
        }
    }
    return piece_together(row, passes);
}

static void add_value(struct moments *moments, const struct value *value, unsigned count)
{
    struct value *mean = &moments->mean;
    if (count == 1 || (!status_has_number(value->status) && value->status > mean->status)) {
        *mean = *value;
        return;
    }
    const long double step = value->number - mean->number;
    mean->number += step / count;
    moments->squares += step * (value->number - mean->number);
    mean->rate += (value->rate - mean->rate) / count;
    mean->coverage += (value->coverage - mean->coverage) / count;
    mean->status = MAX(mean->status, value->status);
    reading_add(&mean->raw, &value->raw);
}

void runs_add(struct runs *runs, const GPtrArray *passes, const struct run_times *times)
{
    if (!runs->schema) {
        runs->schema = schema_ref(history_schema(g_ptr_array_index(passes, 0)));
        runs->rows = g_new0(struct moments, runs->schema->rows->len);
        runs->means = g_new0(struct value, runs->schema->rows->len);
        runs->deviations = g_new0(double, runs->schema->rows->len);
    }
    runs->count++;
    runs->duration += mean_duration(passes);
    for (size_t i = 0; i < RUN_TIME_COUNT; i++) {
        const double time =
            i == RUN_ELAPSED ? (double)mean_duration(passes) : times->means[i] / passes->len;
        spread_add(&runs->time_spreads[i], &(struct spread){.calls = 1, .mean = time});
        runs->times.means[i] = runs->time_spreads[i].mean;
        runs->times.deviations[i] = spread_deviation(&runs->time_spreads[i]);
    }
    for (size_t row = 0; row < runs->schema->rows->len; row++) {
        const struct value value = value_across(schema_row(runs->schema, row), passes);
        add_value(&runs->rows[row], &value, runs->count);
    }
}

static const struct scope *total_scope(const struct report *report G_GNUC_UNUSED,
                                       size_t scope G_GNUC_UNUSED)
{
    static const struct scope total = {.kind = SCOPE_TOTAL, .id = SCOPE_NO_ID};
    return &total;
}

static struct value mean_value(const struct report *report, size_t scope G_GNUC_UNUSED, size_t row)
{
    return report->values[row];
}

struct report runs_report(struct runs *runs)
{
    static const struct report_ops ops = {total_scope, mean_value, NULL};
    g_assert(runs->count > 0);
    for (size_t row = 0; row < runs->schema->rows->len; row++) {
        struct value *mean = &runs->means[row];
        *mean = runs->rows[row].mean;
        mean->raw.value /= runs->count;
        mean->raw.enabled /= runs->count;
        mean->raw.running /= runs->count;
        runs->deviations[row] = runs->count > 1 && status_has_number(mean->status)
                                    ? sqrt((double)runs->rows[row].squares / (runs->count - 1))
                                    : NAN;
    }
    return (struct report){.ops = &ops,
                           .schema = runs->schema,
                           .end = runs->duration / runs->count,
                           .phase = "",
                           .scope_count = 1,
                           .is_total = true,
                           .deviations = runs->deviations,
                           .runs = runs->count,
                           .times = runs->schema->axis == AXIS_TIME ? &runs->times : NULL,
                           .values = runs->means};
}
