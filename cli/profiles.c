#include "cli/profiles.h"

#include "backend/export/table_text.h"
#include "backend/model/ranking.h"
#include "base/number.h"
#include "cli/rows.h"

#include <inttypes.h>

struct sample_request profiles_request(const struct options *options)
{
    return (struct sample_request){.items = options_items(options),
                                   .period = options->period,
                                   .frequency = options->frequency,
                                   .most_stacks = MOST_REPORTED_STACKS,
                                   .with_stacks = options->stacks,
                                   .with_lines = options->stacks || options->key == KEY_OF_LINE ||
                                                 options->key == KEY_OF_ADDRESS};
}

char *profiles_name_waits(const struct options *options)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    const struct wait_choice choice = wait_choice_parse(options_items(options), others);
    const bool has_sum = others->len == 1 && g_str_equal(others->pdata[0], "cpu-clock");
    return choice.kinds && (others->len == 0 || has_sum) ? wait_choice_name(choice, "cpu-clock")
                                                         : NULL;
}

bool profiles_check_idle(const struct options *options, struct wait_choice waits, GError **error)
{
    return !options->idle || waits.kinds ||
           error_usage(error, "--idle is for samples of waiting, which -e wait_time chooses");
}

bool profiles_take(struct source_profile *result, const struct options *options,
                   const struct source *source, struct profile *samples, GError **error)
{
    struct wait_choice waits = {0};
    if (samples) {
        const char *const sampled[] = {source->sampling->event, NULL};
        waits = wait_choice_parse(options->items->len > 0 ? options_items(options) : sampled, NULL);
        waits.with_idle = options->idle;
    }
    if (!profiles_check_idle(options, waits, error)) {
        *result = (struct source_profile){.samples = samples};
        return false;
    }
    const struct schema *schema =
        samples ? waits_schema_new(source->sampling->schema, waits, error)
                : ranking_schema_new(source->schema, options->items->len > 0, error);
    *result = (struct source_profile){
        .export = {.profile = samples ? samples : source->profile,
                   .query = {.row =
                                 schema && (!samples || waits.kinds) ? schema_row(schema, 0) : NULL,
                             .key = options->key,
                             .schema = schema,
                             .waits = waits},
                   .with_stacks = options->stacks,
                   .sampling = samples ? source->sampling : NULL},
        .samples = samples};
    return schema != NULL;
}

bool profiles_read(struct source_profile *result, const struct options *options,
                   struct source *source, const char *name, GError **error)
{
    *result = (struct source_profile){0};
    if (source->profile) {
        return profiles_take(result, options, source, NULL, error);
    }
    result->samples = rows_profile(source, NULL, error);
    if (result->samples && !source->sampling) {
        return error_failed(
            error,
            "%s has no profile: only recordings with samples, and perf.data, Callgrind, "
            "Cachegrind and dcpicat files do",
            name);
    }
    return result->samples && profiles_take(result, options, source, result->samples, error);
}

void profiles_clear(struct source_profile *profile)
{
    schema_unref(profile->export.query.schema);
    g_clear_pointer(&profile->samples, profile_free);
}

static void tell_of_time(const struct profile_export *export, enum format format)
{
    struct call_tree *tree = call_tree_new(export->profile, &export->query);
    const long double total = call_tree_node(tree, CALL_ROOT)->total;
    char time[NUMBER_SIZE];
    number_print_short(time, total, "ns");
    if (!(total > 0)) {
        output_message("no samples: no thread was found in %s", export->query.row->name);
    } else if (format == FORMAT_TABLE) {
        output_message("%s of %s, sampled", time, export->query.row->name);
    }
    call_tree_free(tree);
}

bool profiles_write(struct output *output, const struct profile_export *export, GError **error)
{
    const struct profile_totals *totals = profile_totals(export->profile);
    if (export->query.waits.kinds) {
        tell_of_time(export, output->format);
    } else if (totals && totals->samples == 0) {
        output_message("no samples: the target caused too little of %s", export->sampling->event);
    } else if (totals && output->format == FORMAT_TABLE) {
        output_message("%" PRIu64 " samples of %s", totals->samples, export->sampling->event);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free);
    profile_export_append(text, export, output->format, output->width, notices);
    const bool done = output_write(output, text, error);
    output_each_notice(notices);
    return done;
}

bool profiles_write_changes(struct output *output, const struct profile_report *report,
                            GError **error)
{
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free);
    const size_t shown = table_text_rows_to_show(profile_report_row_count(report), output->format,
                                                 output->width, notices);
    struct table *table = output->format == FORMAT_TABLE ? profile_report_for_people(report, shown)
                                                         : profile_report_table(report);
    const bool done = output_write_table(output, table, error);
    table_free(table);
    output_each_notice(notices);
    if (output->format == FORMAT_TABLE) {
        g_autofree char *summary = profile_report_summary(report);
        output_message("%s", summary);
    }
    return done;
}
