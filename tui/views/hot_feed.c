#include "tui/views/hot_feed.h"

#include "base/text.h"

#include <inttypes.h>

static const struct source *source_of(const struct hot_feed *feed)
{
    return feed->app->watch->source;
}

static void drop_ranking(struct hot_feed *feed)
{
    g_clear_pointer(&feed->ranking, ranking_free);
    g_clear_pointer(&feed->title, g_free);
    g_clear_pointer(&feed->caveats, g_strfreev);
}

static void drop_samples(struct hot_feed *feed)
{
    drop_ranking(feed);
    g_clear_pointer(&feed->sampler, sampler_free);
    g_clear_pointer(&feed->problem, g_free);
}

void hot_feed_clear(struct hot_feed *feed)
{
    drop_samples(feed);
    g_free(feed->name);
}

static const struct row *named_row(const struct hot_feed *feed)
{
    const struct schema *schema = source_of(feed)->schema;
    const size_t row = feed->name ? schema_find_row(schema, feed->name) : SCHEMA_NO_ROW;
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

static char **events_of_ratio(const struct hot_feed *feed, const struct row *row)
{
    if (!row || row->operand_count == 0 || ranking_takes_row(row)) {
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new();
    for (size_t i = 0; i < row->operand_count; i++) {
        add_name(names, schema_counter(source_of(feed)->schema, row->operands[i])->name);
    }
    return end_names(names);
}

static void aim_at_task(struct hot_feed *feed, enum target_kind kind, pid_t id)
{
    feed->task = id;
    feed->target.kind = kind;
    feed->target.ids = &feed->task;
    feed->target.id_count = 1;
}

/* Where Counters shows one thread, process or CPU alone, so does this. */
static void follow_focus(struct hot_feed *feed)
{
    const struct history *history = feed->app->watch->history;
    for (size_t i = 1; i < history_scope_count(history); i++) {
        const struct scope *scope = history_scope(history, i);
        if (scope->key != feed->app->focus || scope->id == SCOPE_NO_ID || scope->ended) {
            continue;
        }
        g_snprintf(feed->only, sizeof feed->only, " · only %s %d", scope_kind_name(scope->kind),
                   scope->id);
        if (scope->kind == SCOPE_CPU) {
            number_print(feed->cpu, (uint64_t)scope->id);
            feed->target.cpus = feed->cpu;
        } else {
            aim_at_task(feed, scope->kind == SCOPE_THREAD ? TARGET_THREADS : TARGET_PROCESSES,
                        scope->id);
            feed->target.no_children = scope->kind == SCOPE_PROCESS;
        }
    }
}

/* The command is running already, so it is sampled as any other process. */
static void start_sampler(struct hot_feed *feed, const char *item)
{
    feed->target = *feed->app->watch->target;
    feed->target.command = NULL;
    if (feed->target.kind == TARGET_COMMAND) {
        aim_at_task(feed, TARGET_PROCESSES, launch_pid(source_of(feed)->launch));
    }
    *feed->only = '\0';
    follow_focus(feed);
    g_autoptr(GError) error = NULL;
    feed->sampler = sampler_new(feed->app->options->machine, &feed->target, item, 0, &error);
    feed->problem = error ? g_strdup(error->message) : NULL;
}

char **hot_feed_start(struct hot_feed *feed, const char *name)
{
    const struct watch *watch = feed->app->watch;
    const bool has_profile = source_of(feed)->profile != NULL;
    if (feed->sampler && !watch_is_live(watch)) {
        return NULL; /* these samples are all that there will be */
    }
    drop_samples(feed);
    if (name) {
        g_free(feed->name);
        feed->name = g_strdup(name);
    }
    if (!has_profile && !watch_is_live(watch)) {
        feed->problem = g_strdup(
            watch_is_stored(watch)
                ? "This file holds counts, but not where in the code they arose. Hot spots come "
                  "from a live target, from --simulate, or from a Callgrind or dcpicat file."
                : "The target has ended. Samples are taken only while this view is open; "
                  "hwtop hot -- COMMAND samples a whole run.");
        return NULL;
    }
    const struct row *row = named_row(feed);
    const char *item = row ? row->item : feed->name;
    g_auto(GStrv) choices = has_profile ? events_of_ratio(feed, row)
                            : item      ? sample_event_choices(feed->app->options->machine, item)
                                        : NULL;
    if (choices && choices[0] && !choices[1] && !text_equal_caseless(choices[0], feed->name)) {
        return hot_feed_start(feed, choices[0]);
    }
    if (choices && choices[0]) {
        feed->problem = g_strdup_printf("%s is derived from several events, and functions are "
                                        "ranked by one. Enter chooses it.",
                                        row ? row->title : feed->name);
        return g_steal_pointer(&choices);
    }
    if (!has_profile) {
        start_sampler(feed, item);
    }
    return NULL;
}

void hot_feed_stop(struct hot_feed *feed)
{
    if (feed->sampler) {
        sampler_finish(feed->sampler);
    }
}

static void rank_samples(struct hot_feed *feed)
{
    sampler_read(feed->sampler);
    const struct sample_event *event = sampler_event(feed->sampler);
    const struct sample_counts counts = sampler_counts(feed->sampler);
    g_autofree char *pace = event->period ? g_strdup("every event")
                                          : g_strdup_printf("%" PRIu64 " Hz", event->frequency);
    feed->ranking = ranking_new(sampler_profile(feed->sampler), NULL);
    feed->caveats = sampler_caveats(feed->sampler);
    feed->title = g_strdup_printf("%s · %" PRIu64 " samples · %" PRIu64 " lost · %s%s", event->name,
                                  counts.samples, counts.lost,
                                  sampler_fd(feed->sampler) < 0 ? "ended" : pace, feed->only);
}

/* A row of the user's own, or one made for a counter. NULL, with feed->problem set, if none does.
 */
static struct row *row_to_rank(struct hot_feed *feed)
{
    const struct schema *schema = source_of(feed)->schema;
    const struct row *row = named_row(feed);
    for (size_t i = 0; !row && feed->name && i < schema->counters->len; i++) {
        const struct counter *counter = schema_counter(schema, i);
        if (text_equal_caseless(counter->name, feed->name) && status_has_number(counter->status)) {
            return row_new_count(counter->name, i);
        }
    }
    g_autoptr(GError) error = NULL;
    if (!row && !(row = ranking_choose_row(schema, false, &error))) {
        feed->problem = g_strconcat(error->message, "; Enter chooses an event", NULL);
        return NULL;
    }
    const enum status status = schema_row_status(schema, row);
    if (!status_has_number(status) || !ranking_takes_row(row)) {
        feed->problem = g_strdup_printf(
            "%s: %s", row->title,
            status_has_number(status) ? "it has no shares" : schema_reason(schema, row, status));
        return NULL;
    }
    return row_copy(row);
}

void hot_feed_rank(struct hot_feed *feed)
{
    const struct source *source = source_of(feed);
    drop_ranking(feed);
    struct row *row = source->profile && !feed->problem ? row_to_rank(feed) : NULL;
    if (row) {
        const bool is_simulated = schema_row_status(source->schema, row) == STATUS_SIMULATED;
        feed->ranking = ranking_new(source->profile, row);
        feed->title = g_strdup_printf(
            "%s · %.0Lf in the whole %s%s", row->title, feed->ranking->total,
            source->pace == SOURCE_STORED ? "file" : "run", is_simulated ? " · simulated" : "");
        row_free(row);
    } else if (feed->sampler) {
        rank_samples(feed);
    }
}

char **hot_feed_events(const struct hot_feed *feed)
{
    const struct source *source = source_of(feed);
    const struct schema *schema = source->schema;
    GPtrArray *names = g_ptr_array_new();
    if (!source->profile && !watch_is_live(feed->app->watch)) {
        return end_names(names);
    }
    if (!source->profile) {
        if (feed->app->options->machine->types[0].pmu) {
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
