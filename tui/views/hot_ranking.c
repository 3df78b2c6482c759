#include "tui/views/hot_ranking.h"

#include "backend/sources/sample/sample_event.h"
#include "base/text.h"

#include <inttypes.h>

static const struct source *source_of(const struct hot_ranking *hot)
{
    return hot->app->watch->source;
}

static void drop_ranking(struct hot_ranking *hot)
{
    g_clear_pointer(&hot->ranking, ranking_free);
    g_clear_pointer(&hot->title, g_free);
    g_clear_pointer(&hot->losses, g_ptr_array_unref);
}

static void drop_samples(struct hot_ranking *hot)
{
    drop_ranking(hot);
    hot->is_sampled = false;
    g_clear_pointer(&hot->problem, g_free);
}

void hot_ranking_clear(struct hot_ranking *hot)
{
    drop_samples(hot);
    g_free(hot->name);
}

static const struct row *named_row(const struct hot_ranking *hot)
{
    const struct schema *schema = source_of(hot)->schema;
    const size_t row = hot->name ? schema_find_row(schema, hot->name) : SCHEMA_NO_ROW;
    return row == SCHEMA_NO_ROW ? NULL : schema_row(schema, row);
}

static void add_name(GPtrArray *names, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL)) {
        g_ptr_array_add(names, g_strdup(name));
    }
}

static char **end_names(GPtrArray *names)
{
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, false);
}

static char **events_of_ratio(const struct hot_ranking *hot, const struct row *row)
{
    if (!row || row->operand_count == 0 || ranking_takes_row(row)) {
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new();
    for (size_t i = 0; i < row->operand_count; i++) {
        add_name(names, schema_counter(source_of(hot)->schema, row->operands[i])->name);
    }
    return end_names(names);
}

/* The one thread, process or CPU that Counters shows, or NULL. */
static const struct scope *find_focus(const struct app *app)
{
    const struct history *history = app->watch->history;
    for (size_t i = 1; i < history_scope_count(history); i++) {
        const struct scope *scope = history_scope(history, i);
        if (scope->key == app->focus) {
            return scope;
        }
    }
    return NULL;
}

static void start_sampling(struct hot_ranking *hot, const char *item)
{
    const struct scope *only = find_focus(hot->app);
    if (only && (only->ended || only->id == SCOPE_NO_ID)) {
        hot->problem = g_strdup_printf("%s has ended, so it cannot be sampled. For the whole "
                                       "target, press 2 and then 4.",
                                       only->name);
        return;
    }
    *hot->only = '\0';
    if (only) {
        g_snprintf(hot->only, sizeof hot->only, " · only %s %d", scope_kind_name(only->kind),
                   only->id);
    }
    g_autoptr(GError) error = NULL;
    hot->is_sampled = watch_sample(
        hot->app->watch,
        &(struct sample_request){.items = (const char *const[]){item, NULL}, .only = only}, &error);
    hot->problem = error ? g_strdup(error->message) : NULL;
}

char **hot_ranking_start(struct hot_ranking *hot, const char *name)
{
    struct watch *watch = hot->app->watch;
    const bool has_profile = source_of(hot)->profile != NULL;
    if (hot->is_sampled && !watch_is_live(watch)) {
        return NULL; /* these samples are all that there will be */
    }
    drop_samples(hot);
    /* Before anything is looked up in the history, which the last frame of samples may change. */
    watch_sample(watch, NULL, NULL);
    if (name) {
        g_free(hot->name);
        hot->name = g_strdup(name);
    }
    if (!has_profile && !watch_is_live(watch)) {
        hot->problem = g_strdup(
            watch_is_stored(watch)
                ? "This file holds counts, but not where in the code they arose. Hot spots come "
                  "from a live target, from --simulate, or from a Callgrind or dcpicat file."
                : "The target has ended. Samples are taken only while this view is open; "
                  "hwtop hot -- COMMAND samples a whole run.");
        return NULL;
    }
    const struct row *row = named_row(hot);
    const char *item = row ? row->item : hot->name;
    g_auto(GStrv) choices = has_profile ? events_of_ratio(hot, row)
                            : item      ? sample_event_choices(hot->app->options->machine, item)
                                        : NULL;
    if (choices && choices[0] && !choices[1] && !text_equal_caseless(choices[0], hot->name)) {
        return hot_ranking_start(hot, choices[0]);
    }
    if (choices && choices[0]) {
        hot->problem = g_strdup_printf("%s is derived from several events, and functions are "
                                       "ranked by one. Enter chooses it.",
                                       row ? row->title : hot->name);
        return g_steal_pointer(&choices);
    }
    if (!has_profile) {
        start_sampling(hot, item);
    }
    return NULL;
}

static void rank_samples(struct hot_ranking *hot)
{
    const struct profile *profile = hot->app->watch->profile;
    const struct sampling *sampling = source_of(hot)->sampling;
    const struct profile_totals *totals = profile_totals(profile);
    g_autofree char *pace = sampling->has_ended ? g_strdup("ended")
                            : sampling->period
                                ? g_strdup("every event")
                                : g_strdup_printf("%" PRIu64 " Hz", sampling->frequency);
    hot->ranking = ranking_new(profile, &(struct profile_query){0}, false);
    hot->losses = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free);
    profile_add_notices(profile, hot->losses);
    hot->title = g_strdup_printf("%s · %" PRIu64 " samples · %" PRIu64 " lost · %s%s",
                                 sampling->event, totals->samples, totals->lost, pace, hot->only);
}

/* A row of the user's own, or one made for a counter. NULL, with hot->problem set, if none does.
 */
static struct row *row_to_rank(struct hot_ranking *hot)
{
    const struct schema *schema = source_of(hot)->schema;
    const struct row *row = named_row(hot);
    for (size_t i = 0; !row && hot->name && i < schema->counters->len; i++) {
        const struct counter *counter = schema_counter(schema, i);
        if (text_equal_caseless(counter->name, hot->name) && status_has_number(counter->status)) {
            return row_new_count(counter->name, i);
        }
    }
    g_autoptr(GError) error = NULL;
    if (!row && !(row = ranking_choose_row(schema, false, &error))) {
        hot->problem = g_strconcat(error->message, "; Enter chooses an event", NULL);
        return NULL;
    }
    const enum status status = schema_row_status(schema, row);
    if (!status_has_number(status) || !ranking_takes_row(row)) {
        hot->problem = g_strdup_printf(
            "%s: %s", row->title,
            status_has_number(status) ? "it has no shares" : schema_reason(schema, row, status));
        return NULL;
    }
    return row_copy(row);
}

void hot_ranking_update(struct hot_ranking *hot)
{
    const struct source *source = source_of(hot);
    drop_ranking(hot);
    struct row *row = source->profile && !hot->problem ? row_to_rank(hot) : NULL;
    if (row) {
        const bool is_simulated = schema_row_status(source->schema, row) == STATUS_SIMULATED;
        hot->ranking = ranking_new(source->profile, &(struct profile_query){.row = row}, false);
        hot->title = g_strdup_printf(
            "%s · %.0Lf in the whole %s%s%s", row->title, hot->ranking->total,
            source->pace == SOURCE_STORED ? "file" : "run", is_simulated ? " · simulated" : "",
            hot->app->focus ? " · all threads together" : "");
        row_free(row);
    } else if (hot->is_sampled) {
        rank_samples(hot);
    }
}

char **hot_ranking_events(const struct hot_ranking *hot)
{
    const struct source *source = source_of(hot);
    const struct schema *schema = source->schema;
    GPtrArray *names = g_ptr_array_new();
    if (!source->profile && !watch_is_live(hot->app->watch)) {
        return end_names(names);
    }
    if (!source->profile) {
        if (hot->app->options->machine->types[0].pmu) {
            add_name(names, "cycles");
            add_name(names, "instructions");
        }
        add_name(names, "cpu-clock");
        add_name(names, "page-faults");
    }
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        if (ranking_takes_row(row) && schema_can_count(schema, row)) {
            add_name(names, row->name);
        }
    }
    for (size_t i = 0; i < schema->counters->len; i++) {
        if (status_has_number(schema_counter(schema, i)->status)) {
            add_name(names, schema_counter(schema, i)->name);
        }
    }
    return end_names(names);
}
