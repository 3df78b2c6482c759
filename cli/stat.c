/* hwtop stat: totals, at the end; over one run, or over passes and repeats. */
#include "backend/session/runs.h"
#include "backend/target/repeated_input.h"
#include "cli/counting.h"
#include "cli/interrupt.h"
#include "cli/rows.h"
#include "cli/stat_items.h"
#include "eventdb/selection/item.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    MAX_NAMED_FAILURES = 8
};

/* The runs so far. Those that failed are kept apart, as they have done other work. */
struct repeats {
    struct counting *counting;
    struct repeated_input *input;
    struct runs *good, *failed;
    uint64_t good_count, failed_count;
    GString *failures;      /* the first few, in words */
    struct run_times times; /* of the current run's passes together */
};

/* --pre or --post, if it was given. */
static bool run_shell(const char *option, const char *command, GError **error)
{
    if (!command) {
        return true;
    }
    struct launch *launch =
        launch_new((char *[]){"/bin/sh", "-c", (char *)command, NULL}, false, error);
    int status = 0;
    const bool has_run =
        launch && launch_start(launch, error) && launch_ended(launch, true, &status);
    launch_free(launch);
    return has_run && (status == 0 || error_failed(error, "the command of %s failed with status %d",
                                                   option, status));
}

static bool prepare_run(const struct options *options, GError **error)
{
    const bool is_ready = run_shell("--pre", options->pre, error);
    if (is_ready && options->sync) {
        sync();
    }
    return is_ready;
}

/* perf's readers tell the runs in a file apart by this line. */
static bool begin_appended_run(struct rows *rows, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%a %b %_d %T %Y");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "# started on %s\n\n", date);
    return output_write(&rows->output, line, error);
}

/* A tracepoint has one row, so it cannot be counted both with and without its filter. */
static bool check_filters(const struct options *options, GError **error)
{
    for (guint i = 0; i < options->filters->len; i++) {
        const char *pattern = g_array_index(options->filters, struct event_filter, i).pattern;
        unsigned uses = 0;
        for (const char *const *list = options_items(options); *list; list++) {
            g_auto(GStrv) items = item_split(*list);
            for (char **item = items; *item; item++) {
                g_autofree char *name = item_strip_modifiers(*item, &(struct modifiers){0});
                uses += fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
                        fnmatch(name, pattern, FNM_CASEFOLD) == 0;
            }
        }
        if (uses > 1) {
            return error_usage(error,
                               "%s has a filter and is named again; run hwtop once for each filter",
                               pattern);
        }
    }
    return true;
}

static bool prints_intervals(const struct options *options)
{
    return options->interval_ns && !options->totals && !options->per_phase &&
           (!options->record || options->summary);
}

/* The kernel gives a command's CPU times at its end; those of a running target take rows. */
static void ask_for_times(const struct options *options, const struct rows *rows)
{
    const enum target_kind kind = options->target.kind;
    if (rows->output.format == FORMAT_TABLE && !options->record && !prints_intervals(options) &&
        (kind == TARGET_PROCESSES || kind == TARGET_THREADS)) {
        if (options->items->len == 0) {
            g_ptr_array_add(options->items, g_strdup("@overview"));
        }
        g_ptr_array_add(options->items, g_strdup("?user_time,?system_time"));
    }
}

static bool count_once(struct invocation *invocation, const struct counting *counting,
                       struct rows *rows, GError **error)
{
    const struct options *options = invocation->options;
    ask_for_times(options, rows);
    struct source *source = prepare_run(options, error)
                                ? counting_start(invocation, (struct live_options){0}, error)
                                : NULL;
    if (!source) {
        return false;
    }
    if (!options->target.command && !options->timer && !options->timeout_ns &&
        !options->interval_ns && !options->interval_count && options->target.kind == TARGET_CPUS) {
        output_notices(source);
        output_progress("counting CPUs until Ctrl-C ");
    }
    struct history *history = NULL;
    if (prints_intervals(options)) {
        (options->summary ? rows_stream_and_sum : rows_stream)(rows, source, &counting->session,
                                                               error);
    } else if ((history = rows_sum(source, &counting->session, error))) {
        rows->times = counting_times(options, source);
        rows_write_totals(rows, history, options->per_phase, error);
        history_free(history);
    }
    counting_end(invocation, source, interrupt_signal(), error);
    counting_end_timer(invocation, counting);
    return !*error && run_shell("--post", options->post, error);
}

/* Runs the command once per pass, and appends each pass's history. Sets *failure to the status of a
 * pass that failed. */
static bool count_passes(struct invocation *invocation, struct repeats *repeats, GPtrArray *passes,
                         int *failure, GError **error)
{
    const uint64_t repeat = repeats->good_count + repeats->failed_count;
    const struct options *options = invocation->options;
    size_t pass_count = 1;
    repeats->times = (struct run_times){0};
    for (size_t pass = 0; pass < pass_count && !interrupt_signal(); pass++) {
        const struct live_options live = {.one_pass = options->passes, .pass = pass};
        struct source *source = prepare_run(options, error) &&
                                        repeated_input_rewind(repeats->input, error) &&
                                        counting_renew_timer(repeats->counting, options, error)
                                    ? counting_start(invocation, live, error)
                                    : NULL;
        if (!source) {
            return false;
        }
        if (options->passes && !options->simulate) {
            pass_count = MAX(1, live_source_pass_count(source));
        }
        if (repeat == 0 && pass == 0) {
            output_notices(source);
        }
        source_drop_notices(source);
        output_progress("run %" PRIu64 " of %" PRIu64 ", pass %zu of %zu ", repeat + 1,
                        MAX(options->repeat, 1), pass + 1, pass_count);
        const struct session_options session = {.interval_ns = options->interval_ns,
                                                .delay_ns = options->delay_ns,
                                                .timeout_ns = options->timeout_ns,
                                                .timer = repeats->counting->session.timer};
        struct history *history = rows_sum(source, &session, error);
        if (history) {
            g_ptr_array_add(passes, history);
        }
        int status = 0;
        if (launch_ended(session.timer ? session.timer : source->launch, false, &status) &&
            status != 0) {
            *failure = status;
        }
        const struct run_times times = counting_times(options, source);
        repeats->times.means[RUN_USER] += times.means[RUN_USER];
        repeats->times.means[RUN_SYSTEM] += times.means[RUN_SYSTEM];
        counting_end(invocation, source, interrupt_signal(), error);
        counting_end_timer(invocation, repeats->counting);
        if (*error || !run_shell("--post", options->post, error)) {
            return false;
        }
    }
    return true;
}

static void add_run(struct repeats *repeats, const GPtrArray *passes, int failure)
{
    runs_add(failure ? repeats->failed : repeats->good, passes, &repeats->times);
    if (!failure) {
        repeats->good_count++;
    } else if (++repeats->failed_count <= MAX_NAMED_FAILURES) {
        g_string_append_printf(repeats->failures, "%srun %" PRIu64 " with status %d",
                               repeats->failures->len ? ", " : "",
                               repeats->good_count + repeats->failed_count, failure);
    } else if (repeats->failed_count == MAX_NAMED_FAILURES + 1) {
        g_string_append(repeats->failures, ", and more");
    }
}

static bool write_mean(const struct repeats *repeats, struct rows *rows, GError **error)
{
    if (repeats->good_count + repeats->failed_count == 0) {
        return error_failed(error, "interrupted before the first run was complete");
    }
    if (repeats->good_count == 0) {
        output_message("every run failed, so the numbers are of failed runs: %s",
                       repeats->failures->str);
    } else if (repeats->failed_count > 0) {
        output_message("left out of the mean, as %" PRIu64 " of %" PRIu64 " runs failed: %s",
                       repeats->failed_count, repeats->good_count + repeats->failed_count,
                       repeats->failures->str);
    }
    const struct report report = runs_report(repeats->good_count ? repeats->good : repeats->failed);
    return rows_write(rows, &report, error);
}

static bool count_runs(struct invocation *invocation, struct counting *counting, struct rows *rows,
                       GError **error)
{
    struct repeats repeats = {.counting = counting,
                              .input = repeated_input_new(),
                              .good = runs_new(),
                              .failed = runs_new(),
                              .failures = g_string_new(NULL)};
    for (uint64_t i = 0; i < MAX(invocation->options->repeat, 1); i++) {
        g_autoptr(GPtrArray) passes = g_ptr_array_new_with_free_func((GDestroyNotify)history_free);
        int failure = 0;
        /* A run that was cut short would spoil the mean. */
        if (!count_passes(invocation, &repeats, passes, &failure, error) || interrupt_signal()) {
            break;
        }
        add_run(&repeats, passes, failure);
    }
    const bool done = !*error && write_mean(&repeats, rows, error);
    repeated_input_free(repeats.input);
    runs_free(repeats.good);
    runs_free(repeats.failed);
    g_string_free(repeats.failures, true);
    return done;
}

bool command_stat(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    const bool runs_again = options->passes || options->repeat > 0;
    if (!check_filters(options, error) || !stat_items_add(invocation, error)) {
        return false;
    }
    struct counting counting;
    if (counting_prepare(&counting, options, error)) {
        struct rows rows;
        if (rows_open(&rows, options, error) && options->append &&
            format_is_perfs(options->format) && !g_str_has_prefix(options->output, "/dev/fd/")) {
            begin_appended_run(&rows, error);
        }
        if (!*error && runs_again) {
            count_runs(invocation, &counting, &rows, error);
        } else if (!*error) {
            count_once(invocation, &counting, &rows, error);
        }
        rows_close(&rows, error);
    }
    return counting_clear(&counting, error);
}
