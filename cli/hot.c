/* hwtop hot: functions by share of samples, at the end. */
#include "backend/model/ranking.h"

#include "cli/counting.h"
#include "cli/interrupt.h"
#include "cli/rows.h"

#include <inttypes.h>

enum {
    TERMINAL_ROWS = 40
};

/* For people the symbol comes last, where a long one does no harm. */
static struct table *table_for_people(const struct ranking *ranking, size_t count)
{
    struct table *table =
        table_new((const char *const[]){"share", "samples", "object", "symbol", NULL});
    for (size_t i = 0; i < count; i++) {
        const struct code_group *ranked = ranking->groups[i];
        g_autofree char *share = g_strdup_printf("%5.1Lf %%", 100 * ranked->own / ranking->total);
        table_add(table, cell_text(share));
        table_add(table, cell_number(ranked->samples));
        table_add(table, cell_text(place_short_name(ranked->object)));
        table_add(table, cell_text(ranked->symbol));
    }
    return table;
}

static bool write_ranking(struct output *output, const struct profile *profile,
                          const struct row *row, GError **error)
{
    struct ranking *ranking = ranking_new(profile, &(struct profile_query){.row = row}, false);
    const size_t all = ranking->table.row_count;
    const size_t shown = output->width > 0 ? MIN(all, TERMINAL_ROWS) : all;
    struct table *short_form =
        output->format == FORMAT_TABLE ? table_for_people(ranking, shown) : NULL;
    const bool done = output_write_table(output, short_form ? short_form : &ranking->table, error);
    if (short_form && shown < all) {
        output_message("%zu smaller ones are left out; -o FILE writes all", all - shown);
    }
    g_clear_pointer(&short_form, table_free);
    ranking_free(ranking);
    return done;
}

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
        ranking_choose_row(schema, true, error);
        schema_unref(schema);
    }
    g_clear_pointer(&selection, selection_free);
    g_clear_pointer(&machine, machine_free);
    return !*error;
}

static bool rank_simulation(struct invocation *invocation, struct output *output, GError **error)
{
    const struct options *options = invocation->options;
    if (options->items->len == 0) {
        g_ptr_array_add(options->items, g_strdup("instructions"));
    }
    struct source *source = check_simulated_row(invocation, error)
                                ? counting_start(invocation, (struct live_options){0}, error)
                                : NULL;
    if (!source) {
        return false;
    }
    const struct session_options session = {.interval_ns = options->interval_ns,
                                            .interval_count = options->interval_count};
    struct history *history = rows_sum(source, &session, error);
    const struct row *row = history ? ranking_choose_row(source->schema, true, error) : NULL;
    if (row && !source->profile) {
        error_failed(error, "Callgrind wrote no profile");
    } else if (row) {
        output_message("simulated: samples are Callgrind's count of %s", row->name);
        const char *caches = schema_row_caches(source->schema, row);
        if (*caches) {
            output_message("caches (bytes,ways,line): %s", caches);
        }
        write_ranking(output, source->profile, row, error);
    }
    g_clear_pointer(&history, history_free);
    return counting_end(invocation, source, interrupt_signal(), error);
}

static void report(const struct profile *profile, const char *event, struct output *output,
                   GError **error)
{
    const uint64_t samples = profile_totals(profile)->samples;
    if (samples == 0) {
        output_message("no samples: the target caused too little of %s", event);
    } else if (output->format == FORMAT_TABLE) {
        output_message("%" PRIu64 " samples of %s", samples, event);
    }
    write_ranking(output, profile, NULL, error);
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free);
    profile_add_notices(profile, notices);
    for (guint i = 0; i < notices->len; i++) {
        output_message("%s", ((const struct notice *)notices->pdata[i])->text);
    }
}

static bool rank_samples(struct invocation *invocation, struct output *output, GError **error)
{
    const struct options *options = invocation->options;
    if (options->period > INT64_MAX) {
        return error_usage(error, "--period takes %" PRId64 " at most", INT64_MAX);
    }
    const struct sample_request request = {.item = options_items(options)[0],
                                           .period = options->period};
    struct source *source =
        counting_start(invocation, (struct live_options){.sampling = &request}, error);
    if (!source) {
        return false;
    }
    const struct session_options session = {.interval_ns = options->interval_ns,
                                            .interval_count = options->interval_count};
    struct profile *profile = rows_profile(source, &session, error);
    if (profile) {
        report(profile, source->sampling->event, output, error);
        profile_free(profile);
    }
    return counting_end(invocation, source, interrupt_signal(), error);
}

bool command_hot(struct invocation *invocation, GError **error)
{
    struct output output;
    if (output_open(&output, invocation->options, error)) {
        (invocation->options->simulate ? rank_simulation : rank_samples)(invocation, &output,
                                                                         error);
    }
    return output_close(&output, error);
}
