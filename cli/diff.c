/* hwtop diff: what changed from one file to another. */
#include "backend/compare/comparison.h"
#include "cli/output.h"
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
    struct summary *summary = NULL;
    if (!file_identify(input, &kind, error)) {
        input_free(input);
    } else if (kind == FILE_ROWS) {
        stored_mention_unused(options, kind, input->name);
        summary = summary_of_rows(input, options_items(options), options->per_phase, error);
        input_free(input);
    } else {
        struct source *source = stored_open_input(invocation, input, error);
        if (source) {
            summary = summary_of_source(source, options->per_phase, error);
            output_notices(source);
            source_free(source);
        }
    }
    return summary;
}

/* Frees the lines, and returns how many there were. */
static size_t print_lines(char **lines)
{
    size_t count = 0;
    for (; lines[count]; count++) {
        output_message("%s", lines[count]);
    }
    g_strfreev(lines);
    return count;
}

static bool check_limit(const struct options *options, const struct comparison *comparison,
                        GError **error)
{
    char **remarks = NULL;
    char **failures =
        comparison_failures(comparison, options->limit, options->items->len > 0, &remarks);
    print_lines(remarks);
    return print_lines(failures) == 0 ||
           error_failed(error, "the check of --fail-above %g failed", options->limit);
}

static bool report(const struct options *options, const struct comparison *comparison,
                   GError **error)
{
    if (!output_and_free_table(options, comparison_table(comparison), error)) {
        return false;
    }
    print_lines(comparison_warnings(comparison));
    return !options->has_limit || check_limit(options, comparison, error);
}

bool command_diff(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    const char *const *paths = options_operands(options);
    struct summary *a = summarize(invocation, paths[0], error);
    struct summary *b = a ? summarize(invocation, paths[1], error) : NULL;
    struct comparison *comparison = b ? comparison_new(a, b, options->rates, error) : NULL;
    const bool done = comparison && report(options, comparison, error);
    comparison_free(comparison);
    summary_free(a);
    summary_free(b);
    return done;
}
