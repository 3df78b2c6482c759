/* hwtop record: counts by thread and call stacks, into a file alone. */
#include "cli/counting.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/rows.h"

#include <inttypes.h>

static bool count_samples(const struct frame *frame, void *context, GError **error G_GNUC_UNUSED)
{
    for (size_t i = 0; frame->samples && i < frame->samples->count; i++) {
        *(uint64_t *)context += sample_is_of_first_event(frame->samples, i);
    }
    return true;
}

static void tell_next_step(const char *path, const struct source *source, uint64_t samples)
{
    g_autofree char *word = g_shell_quote(path);
    if (source->sampling) {
        output_message("recorded counts and %" PRIu64 " samples of %s; see them with: hwtop "
                       "report %s",
                       samples, source->sampling->event, word);
    } else {
        output_message("recorded counts; see them with: hwtop replay %s", word);
    }
}

static void add_default_items(const struct options *options)
{
    static const char *const items[] = {SELECTION_DEFAULT, "[Time]", "queue_time", "wait_time"};
    /* CPUs and cgroups have no thread states. */
    const size_t count = options->scopes & SCOPE_BIT(SCOPE_THREAD) ? G_N_ELEMENTS(items) : 1;
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(options->items, g_strdup(items[i]));
    }
}

static bool record(struct invocation *invocation, const struct counting *counting, GError **error)
{
    const struct options *options = invocation->options;
    const struct sample_request request = {
        .preferred = options->items->len > 0 ? options_items(options) : NULL,
        .period = options->period,
        .frequency = options->frequency,
        .is_light = true,
        .with_stacks = true,
        .with_lines = true,
        .with_waits = true,
        .most_stacks = MOST_RECORDED_STACKS};
    if (!request.preferred) {
        add_default_items(options);
    }
    struct source *source = counting_start(invocation,
                                           (struct live_options){.sampling_too = &request,
                                                                 .works_in_batches = true,
                                                                 .lacks_simulate = true},
                                           error);
    if (!source) {
        return false;
    }
    uint64_t samples = 0;
    if (rows_consume(source, &counting->session, count_samples, &samples, error) &&
        !counting->recording_error) {
        tell_next_step(counting->record_path, source, samples);
    }
    return counting_end(invocation, source, interrupt_signal(), error);
}

bool command_record(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    if (!options->record) {
        return error_usage(error, "record needs a file to write: -o FILE");
    }
    if (options->period > INT64_MAX) {
        return error_usage(error, "--period takes %" PRId64 " at most", INT64_MAX);
    }
    struct counting counting;
    if (counting_prepare(&counting, options, error)) {
        counting.session.only_records = true;
        record(invocation, &counting, error);
    }
    counting_end_timer(invocation, &counting);
    return counting_clear(&counting, error);
}
