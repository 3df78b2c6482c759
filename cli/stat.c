/* hwtop stat: totals, at the end; over one run, or over passes and repeats. */
#include "backend/session/runs.h"
#include "backend/target/repeated_input.h"
#include "cli/counting.h"
#include "cli/interrupt.h"
#include "cli/rows.h"

#include <inttypes.h>

enum {
    MAX_NAMED_FAILURES = 8
};

/* The runs so far. Those that failed are kept apart, as they have done other work. */
struct repeats {
    struct repeated_input *input;
    struct runs *good, *failed;
    uint64_t good_count, failed_count;
    GString *failures; /* the first few, in words */
};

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

/* Runs the command once per pass, and appends each pass's history. Sets *failure to the status of a
 * pass that failed. */
static bool count_passes(struct invocation *invocation, struct repeats *repeats, GPtrArray *passes,
                         int *failure, GError **error)
{
    const uint64_t repeat = repeats->good_count + repeats->failed_count;
    const struct options *options = invocation->options;
    const struct session_options session = {.interval_ns = options->interval_ns};
    size_t pass_count = 1;
    for (size_t pass = 0; pass < pass_count && !interrupt_signal(); pass++) {
        const struct live_options live = {.one_pass = options->passes, .pass = pass};
        struct source *source = repeated_input_rewind(repeats->input, error)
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
        struct history *history = rows_sum(source, &session, error);
        if (history) {
            g_ptr_array_add(passes, history);
        }
        int status = 0;
        if (launch_ended(source->launch, false, &status) && status != 0) {
            *failure = status;
        }
        if (!counting_end(invocation, source, interrupt_signal(), error)) {
            return false;
        }
    }
    return true;
}

static void add_run(struct repeats *repeats, const GPtrArray *passes, int failure)
{
    runs_add(failure ? repeats->failed : repeats->good, passes);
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

static bool count_runs(struct invocation *invocation, struct rows *rows, GError **error)
{
    struct repeats repeats = {.input = repeated_input_new(),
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
    return counting_clear(&counting, error);
}
