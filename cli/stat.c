/* hwtop stat: totals, at the end; over one run, or over passes and repeats. */
#include "backend/session/runs.h"
#include "cli/counting.h"
#include "cli/interrupt.h"
#include "cli/rows.h"

#include <inttypes.h>

static bool count_once(struct invocation *invocation, const struct counting *counting,
                       struct rows *rows, GError **error)
{
    struct source *source = counting_start(invocation, (struct live_options){0}, error);
    if (!source) {
        return false;
    }
    struct history *history = rows_sum(source, &counting->session, error);
    if (history) {
        rows_write_totals(rows, history, invocation->options->per_phase, error);
        history_free(history);
    }
    return counting_end(invocation, source, interrupt_signal(), error);
}

/* Runs the command once per pass, and appends each pass's history. */
static bool count_passes(struct invocation *invocation, uint64_t repeat, GPtrArray *passes,
                         GError **error)
{
    const struct options *options = invocation->options;
    const struct session_options session = {.interval_ns = options->interval_ns};
    size_t pass_count = 1;
    for (size_t pass = 0; pass < pass_count && !interrupt_signal(); pass++) {
        const struct live_options live = {.one_pass = options->passes, .pass = pass};
        struct source *source = counting_start(invocation, live, error);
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
        struct history *history = rows_sum(source, &session, error);
        if (history) {
            g_ptr_array_add(passes, history);
        }
        if (!counting_end(invocation, source, interrupt_signal(), error)) {
            return false;
        }
    }
    return true;
}

static bool count_runs(struct invocation *invocation, struct rows *rows, GError **error)
{
    struct runs *runs = runs_new();
    uint64_t done = 0;
    for (; done < MAX(invocation->options->repeat, 1); done++) {
        g_autoptr(GPtrArray) passes = g_ptr_array_new_with_free_func((GDestroyNotify)history_free);
        /* A run that was cut short would spoil the mean. */
        if (!count_passes(invocation, done, passes, error) || interrupt_signal()) {
            break;
        }
        runs_add(runs, passes);
    }
    if (!*error && done == 0) {
        error_failed(error, "interrupted before the first run was complete");
    } else if (!*error) {
        const struct report report = runs_report(runs);
        rows_write(rows, &report, error);
    }
    runs_free(runs);
    return !*error;
}

bool command_stat(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    const bool runs_again = options->passes || options->repeat > 0;
    struct counting counting;
    if (counting_prepare(&counting, options, error)) {
        struct rows rows;
        if (rows_open(&rows, options, error) && runs_again) {
            count_runs(invocation, &rows, error);
        } else if (!*error) {
            count_once(invocation, &counting, &rows, error);
        }
        rows_close(&rows, error);
    }
    counting_clear(&counting);
    return !*error;
}
