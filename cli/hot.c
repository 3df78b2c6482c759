/* hwtop hot: functions by share of samples, at the end. */
#include "backend/model/ranking.h"

#include "cli/counting.h"
#include "cli/interrupt.h"
#include "cli/profiles.h"
#include "cli/rows.h"

#include <inttypes.h>

/* So that no long run is made in vain. */
static bool check_simulated_row(struct invocation *invocation, GError **error)
{
    struct machine *machine = machine_new_for_core(invocation->catalog, "callgrind", error);
    struct selection *selection =
        machine ? selection_new(machine, options_items(invocation->options), error) : NULL;
    if (selection) {
        struct schema *schema = schema_new("", "");
        for (size_t i = 0; i < selection->events->len; i++) {
            schema_add_counter(schema, selection_event(selection, i)->name);
        }
        for (size_t i = 0; i < selection->rows->len; i++) {
            g_ptr_array_add(schema->rows, row_copy(selection_row(selection, i)));
        }
        schema_unref(ranking_schema_new(schema, true, error));
        schema_unref(schema);
    }
    g_clear_pointer(&selection, selection_free);
    g_clear_pointer(&machine, machine_free);
    return !*error;
}

static bool rank_simulation(struct invocation *invocation, const struct counting *counting,
                            struct output *output, GError **error)
{
    const struct options *options = invocation->options;
    if (options->items->len == 0) {
        g_ptr_array_add(options->items, g_strdup("instructions"));
    }
    /* Calls alone do not give the total of an object that is called back. */
    const bool needs_stacks =
        format_is_of_stacks(options->format) || (options->stacks && options->key == KEY_OF_OBJECT);
    const struct live_options live = {.with_calls = profiles_request(options).with_lines,
                                      .with_stacks = needs_stacks};
    struct source *source =
        check_simulated_row(invocation, error) ? counting_start(invocation, live, error) : NULL;
    if (!source) {
        return false;
    }
    struct history *history = rows_sum(source, &counting->session, error);
    struct source_profile profile = {0};
    if (history && !source->profile) {
        error_failed(error, "Callgrind wrote no profile");
    } else if (history && profiles_take(&profile, options, source, NULL, error)) {
        output_message("simulated: samples are Callgrind's count of %s",
                       profile.export.query.row->name);
        const struct schema *schema = profile.export.query.schema;
        const char *caches = "";
        for (size_t i = 0; i < schema->rows->len && !*caches; i++) {
            caches = schema_row_caches(schema, schema_row(schema, i));
        }
        if (*caches) {
            output_message("caches (bytes,ways,line): %s", caches);
        }
        profiles_write(output, &profile.export, error);
    }
    profiles_clear(&profile);
    g_clear_pointer(&history, history_free);
    return counting_end(invocation, source, interrupt_signal(), error);
}

static bool rank_samples(struct invocation *invocation, const struct counting *counting,
                         struct output *output, GError **error)
{
    const struct options *options = invocation->options;
    if (options->period > INT64_MAX) {
        return error_usage(error, "--period takes %" PRId64 " at most", INT64_MAX);
    }
    const struct sample_request request = profiles_request(options);
    struct source *source =
        counting_start(invocation, (struct live_options){.sampling = &request}, error);
    if (!source) {
        return false;
    }
    if (source->sampling->frequency < options->frequency) {
        output_message("sampling at %" PRIu64 " Hz, as kernel.perf_event_max_sample_rate allows "
                       "no more",
                       source->sampling->frequency);
    }
    struct profile *samples = rows_profile(source, &counting->session, error);
    struct source_profile profile = {0};
    if (samples && profiles_take(&profile, options, source, samples, error)) {
        profiles_write(output, &profile.export, error);
    }
    profiles_clear(&profile);
    return counting_end(invocation, source, interrupt_signal(), error);
}

bool command_hot(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    if (!profiles_check_idle(options, wait_choice_parse(options_items(options), NULL), error)) {
        return false;
    }
    struct output output;
    struct counting counting = {0};
    if (output_open(&output, options, error) && counting_prepare(&counting, options, error)) {
        (options->simulate ? rank_simulation : rank_samples)(invocation, &counting, &output, error);
    }
    counting_end_timer(invocation, &counting);
    counting_clear(&counting, error);
    return output_close(&output, error);
}
