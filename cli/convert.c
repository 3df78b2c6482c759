/* hwtop convert: files as rows. */
#include "backend/files/counter_log/benchmark_table.h"
#include "backend/files/frame_sum.h"
#include "cli/profiles.h"
#include "cli/rows.h"
#include "cli/stored.h"

static bool print_profile(const struct options *options, struct source *source, GError **error)
{
    struct source_profile profile;
    if (profiles_read(&profile, options, source, options_operands(options)[0], error)) {
        struct output output;
        if (output_open(&output, options, error)) {
            profiles_write(&output, &profile.export, error);
        }
        output_close(&output, error);
    }
    profiles_clear(&profile);
    return !*error;
}

static bool print_benchmarks(const struct invocation *invocation, struct source *source,
                             GError **error)
{
    const struct options *options = invocation->options;
    file_source_skip_absent_rows(source);
    struct table *table =
        benchmark_table_new(source, options->describe_headers ? invocation->catalog : NULL, error);
    const bool done = table && output_table(options, table, error);
    g_clear_pointer(&table, benchmark_table_free);
    return done;
}

static bool add_to_sum(const struct frame *frame, void *sum, GError **error G_GNUC_UNUSED)
{
    frame_sum_add(sum, frame);
    return true;
}

static bool print_rows(const struct options *options, struct source *source, GError **error)
{
    const bool has_one_sum = options->format == FORMAT_PROMETHEUS ||
                             (options->totals && options->scopes & SCOPE_BIT(SCOPE_REGION));
    if (source->has_separate_runs && has_one_sum) {
        return error_usage(error, "these recordings are not the ranks of one job, so they are not "
                                  "added up; convert each alone, or compare two with diff");
    }
    struct rows rows;
    if (rows_open(&rows, options, error) && !options->totals && !options->per_phase) {
        rows_stream(&rows, source, NULL, error);
    } else if (!*error) {
        struct frame_sum sum = {.history = history_new(source->schema),
                                .by_phase = options->per_phase || source->has_separate_runs};
        const bool is_read = rows_consume(source, NULL, add_to_sum, &sum, error);
        frame_sum_flush(&sum);
        if (is_read) {
            rows.has_separate_runs = source->has_separate_runs;
            rows.times =
                options_operands(options)[1] ? rows.times : file_source_facts(source)->times;
            rows_write_totals(&rows, sum.history, options->per_phase, error);
        }
        history_free(sum.history);
    }
    return rows_close(&rows, error);
}

static void explain_missing(const struct schema *schema)
{
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        const enum status status = schema_row_status(schema, row);
        const char *reason = schema_reason(schema, row, status);
        if (!status_has_number(status) && g_hash_table_add(said, (char *)reason)) {
            output_message("%s: %s", row->name, reason);
        }
    }
}

bool command_convert(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    enum file_kind kind = FILE_RECORDING;
    struct source *source = stored_open(invocation, &kind, error);
    if (!source) {
        return false;
    }
    bool done = false;
    if (options->profile) {
        done = print_profile(options, source, error);
    } else if (options->format == FORMAT_TRACE &&
               (source->schema->axis != AXIS_TIME || kind == FILE_COUNTER_LOG)) {
        error_failed(error, "%s has no times, which a trace needs", options_operands(options)[0]);
    } else {
        explain_missing(source->schema);
        const bool is_table = kind == FILE_COUNTER_LOG && !options->totals && !options->per_phase;
        done = is_table ? print_benchmarks(invocation, source, error)
                        : print_rows(options, source, error);
    }
    output_notices(source);
    source_free(source);
    return done;
}
