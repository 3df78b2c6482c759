#include "base/text.h"
#include "tui/views/hot/hot.h"

#include <inttypes.h>

static const struct source *source_of(const struct hot *hot)
{
    return hot->view.app->watch->source;
}

static const struct row *find_row(const struct schema *schema, const char *name)
{
    const size_t row = name ? schema_find_row(schema, name) : SCHEMA_NO_ROW;
    return row == SCHEMA_NO_ROW ? NULL : schema_row(schema, row);
}

/* The one thread, process or CPU that Counters shows; else a scope whose key is 0. */
static struct scope find_focus(const struct app *app)
{
    const struct history *history = app->watch->history;
    for (size_t i = 1; i < history_scope_count(history); i++) {
        const struct scope *scope = history_scope(history, i);
        if (scope->key == app->focus) {
            return *scope;
        }
    }
    return (struct scope){.kind = SCOPE_TOTAL};
}

static void start_sampling(struct hot *hot, struct scope only)
{
    const struct row *row = find_row(source_of(hot)->schema, hot->name);
    g_autofree char *item = g_strdup(row ? row->item : hot->name);
    const char *const items[] = {item, NULL};
    struct sample_request request = tui_sample_request(hot->view.app->options, items);
    request.only = only.key ? &only : NULL;
    g_autoptr(GError) error = NULL;
    hot->sampled = only;
    if (!watch_sample(hot->view.app->watch, &request, &error)) {
        hot->problem = g_strconcat(error->message, "\nEnter chooses another event.", NULL);
    }
    hot_results_forget(hot);
}

/* Whether the samples that there are have the row or event of that name. */
static bool has_samples_of(const struct hot *hot, const char *name)
{
    const struct sampling *sampling = source_of(hot)->sampling;
    if (!sampling || !watch_has_samples(hot->view.app->watch)) {
        return false;
    }
    const struct wait_choice waits = wait_choice_parse((const char *const[]){name, NULL}, NULL);
    if (waits.kinds) {
        return waits_are_sampled(sampling->schema) &&
               (!waits.with_running || waits_have_clock(sampling->schema));
    }
    return !name || g_strcmp0(name, hot->name) == 0 || text_equal_caseless(name, sampling->event) ||
           find_row(sampling->schema, name);
}

static void set_name(struct hot *hot, const char *name)
{
    if (name) {
        char *copy = g_strdup(name);
        g_free(hot->name);
        hot->name = copy;
    }
}

void hot_event_choose(struct hot *hot, const char *name)
{
    struct app *app = hot->view.app;
    const struct scope focus = find_focus(app);
    const bool is_task = focus.kind == SCOPE_THREAD || focus.kind == SCOPE_PROCESS;
    const bool covers_focus = hot->sampled.key == focus.key || (!hot->sampled.key && is_task);
    const bool has_them = has_samples_of(hot, name);
    g_clear_pointer(&hot->problem, g_free);
    /* Samples with waits serve for several rankings. A file may not have been read up to them. */
    if (has_them ? name && waits_are_sampled(source_of(hot)->sampling->schema)
                 : watch_is_stored(app->watch) &&
                       wait_choice_parse((const char *const[]){name, NULL}, NULL).kinds) {
        set_name(hot, name);
        hot_results_forget(hot);
    }
    if (source_of(hot)->profile) {
        if (name || hot->focus_key != app->focus) {
            hot_results_forget(hot);
        }
        set_name(hot, name);
    } else if (!watch_is_live(app->watch)) {
        if (!has_them && has_samples_of(hot, NULL)) {
            app_say(app, "There are no samples of %s, only these of %s", name,
                    source_of(hot)->sampling->event);
        }
    } else if (!has_them && covers_focus && watch_has_stretch(app->watch) &&
               has_samples_of(hot, NULL)) {
        /* Sampling afresh would drop the only samples that this time has. */
        app_say(app, "Only %s was sampled then. To sample %s from now on, press 0 and then c",
                source_of(hot)->sampling->event, name);
    } else if (!(has_them && covers_focus) && focus.key &&
               (focus.ended || focus.id == SCOPE_NO_ID)) {
        hot->problem = g_strdup_printf(
            "%s has ended, so it cannot be sampled. For the whole target, press 2 and then 4.",
            focus.name);
    } else if (!(has_them && covers_focus)) {
        set_name(hot, name);
        hot_baseline_drop(hot);
        start_sampling(hot, focus);
    }
    const bool filters = is_task && focus.id != SCOPE_NO_ID && hot->sampled.key != focus.key &&
                         !source_of(hot)->profile;
    hot->focus = (struct hot_query){.pid = filters && focus.kind == SCOPE_PROCESS ? focus.id : 0,
                                    .tid = filters && focus.kind == SCOPE_THREAD ? focus.id : 0};
    hot->focus_key = app->focus;
}

void hot_event_toggle_sampling(struct hot *hot)
{
    struct app *app = hot->view.app;
    const struct sampling *sampling = source_of(hot)->sampling;
    g_autoptr(GError) error = NULL;
    if (source_of(hot)->profile) {
        app_say(app, "A simulation takes no samples");
    } else if (!sampling || sampling->has_ended) {
        g_clear_pointer(&hot->problem, g_free);
        start_sampling(hot, hot->sampled);
    } else if (watch_sample(app->watch, NULL, &error)) {
        app_say(app, "Sampling has stopped, and counting goes on; x starts afresh");
        hot_results_forget(hot);
    } else {
        app_complain(app, error);
    }
}

static void take_choice(const char *name, void *context)
{
    hot_event_choose(context, name);
}

static void add_choice(struct dialog *chooser, GHashTable *added, const char *name,
                       const char *title)
{
    if (g_hash_table_add(added, (gpointer)name)) {
        chooser_add(chooser, name, g_str_equal(name, title) ? "" : title);
    }
}

void hot_event_offer(struct hot *hot)
{
    struct app *app = hot->view.app;
    const struct source *source = source_of(hot);
    const struct schema *schema = source->schema;
    if (!source->profile && !watch_is_live(app->watch)) {
        app_say(app, "Only a running target can be sampled for another event");
        return;
    }
    struct dialog *chooser = chooser_new("Rank functions by", hot->name ? hot->name : "",
                                         (struct dialog_handlers){take_choice, NULL, hot});
    g_autoptr(GHashTable) added = g_hash_table_new(g_str_hash, g_str_equal);
    if (!source->profile) {
        if (app->options->machine->types[0].pmu) {
            add_choice(chooser, added, "cycles", "");
            add_choice(chooser, added, "instructions", "");
        }
        add_choice(chooser, added, "cpu-clock", "");
        add_choice(chooser, added, "page-faults", "");
        add_choice(chooser, added, WAITS_COUNTER, "");
    }
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        if (row->formula && schema_can_count(schema, row)) {
            add_choice(chooser, added, row->name, row->title);
        }
    }
    for (size_t i = 0; i < schema->counters->len; i++) {
        if (status_has_number(schema_counter(schema, i)->status)) {
            add_choice(chooser, added, schema_counter(schema, i)->name, "");
        }
    }
    app_open_dialog(app, chooser);
}

/* The row of that name, or one made for the counter of that name; or NULL. */
static struct row *copy_named_row(const struct schema *schema, const char *name)
{
    const struct row *row = find_row(schema, name);
    for (size_t i = 0; !row && name && i < schema->counters->len; i++) {
        if (text_equal_caseless(schema_counter(schema, i)->name, name)) {
            return row_new_count(schema_counter(schema, i)->name, i);
        }
    }
    return row ? row_copy(row) : NULL;
}

static const struct schema *schema_of_counts(const struct hot *hot, GError **error)
{
    const struct schema *all = source_of(hot)->schema;
    struct row *row = copy_named_row(all, hot->name);
    if (!row) {
        return ranking_schema_new(all, false, error);
    }
    struct schema *one = schema_new(all->core, all->target);
    for (size_t i = 0; i < all->counters->len; i++) {
        schema_copy_counter(one, schema_counter(all, i));
    }
    g_ptr_array_add(one->rows, row);
    const struct schema *ranked = ranking_schema_new(one, true, error);
    schema_unref(one);
    return ranked;
}

static void explain_end(const struct target *target, GError **error)
{
    if (!target || target->kind != TARGET_COMMAND) {
        error_failed(error, "The target ended before sampling began, which is when this view is "
                            "first opened. hwtop top opens it at once.");
        return;
    }
    g_autoptr(GString) command = g_string_new(NULL);
    for (char *const *word = target->command; *word; word++) {
        const bool is_plain =
            g_regex_match_simple("^[\\w./=:,+@%-]+$", *word, G_REGEX_DOLLAR_ENDONLY, 0);
        g_autofree char *quoted = g_shell_quote(*word);
        g_string_append_printf(command, " %s", is_plain ? *word : quoted);
    }
    error_failed(error,
                 "The command ended before sampling began, which is when this view is first "
                 "opened. To sample it from its start, run\n\nhwtop top --%s",
                 command->str);
}

const struct schema *hot_event_schema(const struct hot *hot, GError **error)
{
    const struct watch *watch = hot->view.app->watch;
    const struct source *source = watch->source;
    if (hot->problem) {
        error_failed(error, "%s", hot->problem);
    } else if (source->profile) {
        return schema_of_counts(hot, error);
    } else if (source->sampling && watch_has_samples(watch)) {
        return waits_schema_new(source->sampling->schema, hot_waits_choice(hot), error);
    } else if (watch->is_reading) {
        error_failed(error, "Reading the file…");
    } else if (watch_is_stored(watch) && source->sampling) {
        error_failed(error, "The file has no samples.");
    } else if (watch_is_stored(watch)) {
        error_failed(error, "This file holds counts, but not where in the code they arose. Hot "
                            "spots come from a live target, from hwtop record, from --simulate, "
                            "or from a Callgrind or dcpicat file.");
    } else if (watch_is_live(watch)) {
        error_failed(error, "The simulation has no results yet.");
    } else {
        explain_end(watch->target, error);
    }
    return NULL;
}

char *hot_event_title(const struct hot *hot, struct hot_query query, const struct profile *profile,
                      const struct schema *schema, const struct ranking *ranking)
{
    const struct source *source = source_of(hot);
    const struct row *row = schema_row(schema, 0);
    if (source->profile) {
        const bool is_simulated = schema_row_status(schema, row) == STATUS_SIMULATED;
        return g_strdup_printf("%s · %.0Lf in the whole %s%s%s", row->title, ranking->total,
                               source->pace == SOURCE_STORED ? "file" : "run",
                               is_simulated ? " · simulated" : "",
                               hot->view.app->focus ? " · all threads together" : "");
    }
    const struct sampling *sampling = source->sampling;
    if (hot_waits_choice(hot).kinds) {
        char time[NUMBER_SIZE];
        number_print_short(time, ranking->total, row->unit);
        return g_strdup_printf(
            "%s%s · %s · sampled%s", row->name, hot->with_idle ? " with waits for work" : "", time,
            sampling->has_ended && source->pace != SOURCE_STORED ? " · ended" : "");
    }
    const struct profile_totals *totals = profile_totals(profile);
    GString *title = g_string_new(NULL);
    g_string_printf(title, "%s · ", row->name);
    if ((query.pid || query.tid || query.name) && !query.function) {
        long double samples = 0;
        for (size_t i = 0; i < ranking->table.row_count; i++) {
            samples += ranking->groups[i]->samples;
        }
        g_string_append_printf(title, "%.0Lf of ", samples);
    }
    g_string_append_printf(title, "%" PRIu64 " samples · %" PRIu64 " lost · ", totals->samples,
                           totals->lost);
    if (sampling->has_ended && source->pace != SOURCE_STORED) {
        g_string_append(title, "ended");
    } else if (sampling->period == 1) {
        g_string_append(title, "every event");
    } else {
        g_string_append_printf(title, sampling->period ? "1 in %" PRIu64 : "%" PRIu64 " Hz",
                               sampling->period ? sampling->period : sampling->frequency);
    }
    for (size_t i = 1; i < schema->rows->len; i++) {
        g_string_append_printf(title, i == 1 ? " · with %s" : ", %s", schema_row(schema, i)->name);
    }
    return g_string_free(title, false);
}
