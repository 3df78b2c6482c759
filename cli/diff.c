/* hwtop diff: what changed from one file to another. */
#include "backend/compare/comparison.h"
#include "backend/compare/profile_report.h"
#include "base/text.h"
#include "cli/profiles.h"
#include "cli/stored.h"

static struct summary *summarize(const struct invocation *invocation, const char *path,
                                 GError **error)
{
    const struct options *options = invocation->options;
    struct input *input = input_open(path, error);
    if (!input) {
        return NULL;
    }
    enum file_kind kind = FILE_RECORDING;
    const enum summary_kind wanted = options->per_phase                          ? SUMMARY_BY_PHASE
                                     : options->scopes & SCOPE_BIT(SCOPE_REGION) ? SUMMARY_BY_REGION
                                                                                 : SUMMARY_WHOLE;
    struct summary *summary = NULL;
    if (!file_identify(input, &kind, error)) {
        input_free(input);
    } else if (kind == FILE_ROWS && (options->from_ns || options->to_ns)) {
        error_usage(error, "%s holds rows, and --from and --to need a recording", input->name);
        input_free(input);
    } else if (kind == FILE_ROWS) {
        stored_mention_unused(options, kind, input->name);
        summary = summary_of_rows(input, options_items(options), wanted, error);
        input_free(input);
    } else {
        struct source *source = stored_open_input(invocation, input, error);
        if (source) {
            file_source_skip_absent_rows(source);
            summary = summary_of_source(source, wanted, error);
            output_notices(source);
            source_free(source);
        }
    }
    return summary;
}

static void show_times(struct summary *a, struct summary *b)
{
    for (enum run_time time = 0; time < RUN_TIME_COUNT; time++) {
        if (summary_gives_time(a, time) && summary_gives_time(b, time)) {
            summary_add_time(a, time, true);
            summary_add_time(b, time, true);
        }
    }
}

/* The check is of the files as they are, so that it is the same in every format. */
static bool write_counts(const struct options *options, struct summary *a, struct summary *b,
                         const struct comparison *comparison, GError **error)
{
    struct output output;
    if (output_open(&output, options, error) && output.format == FORMAT_TABLE) {
        if (!options->rates) {
            show_times(a, b);
        }
        struct comparison *shown =
            comparison_new(a, b, (struct comparison_options){options->rates, CHANGE_RISK}, NULL);
        g_autoptr(GString) text = g_string_new(NULL);
        comparison_append_for_people(text, shown, output.width);
        output_write(&output, text, error);
        comparison_free(shown);
    } else if (!*error) {
        struct table *table = comparison_table(comparison);
        output_write_table(&output, table, error);
        table_free(table);
    }
    return output_close(&output, error);
}

static bool check_counts(const struct options *options, const struct comparison *comparison,
                         GError **error)
{
    output_lines(comparison_warnings(comparison));
    if (!options->has_limit) {
        return true;
    }
    char **remarks = NULL;
    char **failures =
        comparison_failures(comparison, options->limit, options->items->len > 0, &remarks);
    output_lines(remarks);
    return output_check_limit(options, failures, error);
}

/* A file has the row of calls whether or not the user asked for it. */
static void exempt_calls(const struct options *options, const struct summary *summary)
{
    g_autofree char *items = g_strjoinv(",", (char **)options_items(options));
    for (guint i = 0; summary && i < summary->series->len; i++) {
        struct series *series = summary->series->pdata[i];
        series->is_only_shown |= series->calls == series && !text_list_has(items, REGION_CALLS);
    }
}

static bool compare_counts(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    const char *const *paths = options_operands(options);
    struct summary *a = summarize(invocation, paths[0], error);
    struct summary *b = a ? summarize(invocation, paths[1], error) : NULL;
    exempt_calls(options, a);
    exempt_calls(options, b);
    struct comparison *comparison =
        b ? comparison_new(a, b, (struct comparison_options){options->rates, CHANGE_RISK}, error)
          : NULL;
    const bool done = comparison && write_counts(options, a, b, comparison, error) &&
                      check_counts(options, comparison, error);
    comparison_free(comparison);
    summary_free(a);
    summary_free(b);
    return done;
}

/* A file, and the profile that has been read from it. */
struct profile_file {
    struct source *source;
    struct source_profile profile;
    struct compared_profile compared;
};

static bool read_profile(const struct invocation *invocation, const char *path,
                         struct profile_file *file, GError **error)
{
    struct input *input = input_open(path, error);
    file->source = input ? stored_open_input(invocation, input, error) : NULL;
    if (!file->source ||
        !profiles_read(&file->profile, invocation->options, file->source, path, error)) {
        return false;
    }
    const struct profile_export *export = &file->profile.export;
    if (invocation->options->items->len > 0 && !export->sampling &&
        export->query.schema->rows->len > 1) {
        return error_usage(error, "profiles are compared by one event or count; give -e just that");
    }
    const struct file_facts *facts = file_source_facts(file->source);
    file->compared =
        (struct compared_profile){facts->name, export->profile, export->query, facts->is_cut};
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free);
    profile_add_notices(export->profile, notices);
    output_notices(file->source);
    output_each_notice(notices);
    return true;
}

static bool report_profiles(const struct options *options, const struct profile_report *report,
                            GError **error)
{
    struct output output;
    if (output_open(&output, options, error)) {
        profiles_write_changes(&output, report, error);
    }
    if (!output_close(&output, error)) {
        return false;
    }
    output_lines(profile_report_warnings(report));
    if (!options->has_limit) {
        return true;
    }
    char **remarks = NULL;
    char **failures = profile_report_failures(report, options->limit, &remarks);
    output_lines(remarks);
    return output_check_limit(options, failures, error);
}

static bool compare_profiles(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    const char *const *paths = options_operands(options);
    struct profile_file files[2] = {0};
    struct profile_report *report =
        read_profile(invocation, paths[0], &files[0], error) &&
                read_profile(invocation, paths[1], &files[1], error)
            ? profile_report_new(files[0].compared, files[1].compared, options->rates, error)
            : NULL;
    const bool done = report && report_profiles(options, report, error);
    g_clear_pointer(&report, profile_report_free);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        profiles_clear(&files[i].profile);
        g_clear_pointer(&files[i].source, source_free);
    }
    return done;
}

bool command_diff(struct invocation *invocation, GError **error)
{
    return (invocation->options->profile ? compare_profiles : compare_counts)(invocation, error);
}
