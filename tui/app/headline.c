#include "tui/app/headline.h"

#include "backend/target/launch.h"
#include "eventdb/selection/lookup.h"
#include "tui/widgets/labels.h"

#include <string.h>

enum {
    STATE_SIZE = 3 * NUMBER_SIZE,
    TARGET_LEAST = 8,
    TARGET_USUAL = 24
};

static bool is_simulated(const struct schema *schema)
{
    for (size_t i = 0; i < schema->counters->len; i++) {
        if (schema_counter(schema, i)->status == STATUS_SIMULATED) {
            return true;
        }
    }
    return false;
}

static void format_state(const struct app *app, char state[STATE_SIZE])
{
    const struct watch *watch = app->watch;
    const char *words = app->is_paused ? "paused" : "live";
    int status = 0;
    if (watch_is_stored(watch)) {
        words = watch->is_reading ? "reading" : watch->is_playing ? "playing" : "replay";
    } else if (!watch_is_live(watch) && !app->is_paused) {
        words = "ended";
        if (watch->source->launch && launch_ended(watch->source->launch, false, &status)) {
            g_snprintf(state, STATE_SIZE, " ended, exit status %d ", status);
            return;
        }
    }
    g_snprintf(state, STATE_SIZE, " %s ", words);
}

static void put_right(struct area *line, enum role role, const char *text)
{
    draw_text(area_take_right(line, draw_width(text)), role, text);
}

static void draw_state(const struct app *app, struct area *line)
{
    const struct watch *watch = app->watch;
    const struct history *history = watch_history(watch);
    const enum axis axis = history_schema(history)->axis;
    char text[STATE_SIZE];
    format_state(app, text);
    put_right(line, watch_is_live(watch) && !app->is_paused ? ROLE_KEY : ROLE_TAB_ACTIVE, text);
    if (is_simulated(history_schema(history))) {
        put_right(line, ROLE_KEY, " simulated ");
    }
    char position[NUMBER_SIZE];
    char length[NUMBER_SIZE];
    const bool shows_cursor = watch_is_stored(watch) && watch_has_stretch(watch);
    label_position(position, axis, shows_cursor ? watch->stretch.end : history_span(history).end,
                   0);
    g_snprintf(text, sizeof text, watch_is_stored(watch) ? " %s of %s " : " %s ", position,
               label_position(length, axis, watch->length, 0));
    if (line->width > 2 * draw_width(text) + 8) {
        put_right(line, ROLE_PANEL, text);
    }
}

static const char *domain_words(const struct schema *schema)
{
    static const char *const words[] = {"", "user only", "kernel only", "user+kernel"};
    unsigned domains = 0;
    bool some_lack_kernel = false;
    for (size_t i = 0; i < schema->counters->len; i++) {
        const struct counter *counter = schema_counter(schema, i);
        const unsigned own = status_has_number(counter->status) ? counter->domains : 0;
        domains |= own;
        some_lack_kernel |= own == DOMAIN_USER;
    }
    return some_lack_kernel && (domains & DOMAIN_KERNEL)
               ? "partly user only"
               : words[domains & (DOMAIN_USER | DOMAIN_KERNEL)];
}

static void append_core_type(GString *text, const char *row_name)
{
    static const char *const names[] = {[HYBRID_EFFICIENCY] = "E-cores",
                                        [HYBRID_PERFORMANCE] = "P-cores",
                                        [HYBRID_LOW_POWER] = "LP-cores"};
    g_autofree char *pmu = g_strndup(row_name, strcspn(row_name, "/"));
    const char *name = names[arch_hybrid_type(pmu)];
    const char *after_prefix = g_str_has_prefix(pmu, "armv") ? strchr(pmu, '_') : NULL;
    g_string_append(text, name ? name : after_prefix ? after_prefix + 1 : pmu);
}

/* The time on a core type: in the last interval while there are more to come, else overall. */
static double core_time(struct watch *watch, size_t row)
{
    const struct history *history = watch_values(watch);
    const struct row *time = schema_row(history_schema(history), row);
    if (time->operand_count != 1 || !g_str_has_suffix(time->name, "/" LOOKUP_CORE_TIME "/")) {
        return 0;
    }
    const struct value value =
        watch_is_live(watch) ? history_latest(history, 0, row) : history_total(history, 0, row);
    return status_has_number(value.status) ? (double)value.number : 0;
}

/* "P-cores 97% E-cores 3%", or "". Free with g_free. */
static char *core_type_shares(struct watch *watch, bool largest_only)
{
    const struct schema *schema = history_schema(watch_history(watch));
    double sum = 0;
    size_t largest = 0;
    for (size_t row = 0; row < schema->rows->len; row++) {
        sum += core_time(watch, row);
        largest = core_time(watch, row) > core_time(watch, largest) ? row : largest;
    }
    GString *text = g_string_new(NULL);
    for (size_t row = 0; sum > 0 && row < schema->rows->len; row++) {
        if (largest_only ? row == largest : core_time(watch, row) > 0) {
            g_string_append(text, text->len > 0 ? " " : "");
            append_core_type(text, schema_row(schema, row)->name);
            g_string_append_printf(text, " %.0f%%", 100 * core_time(watch, row) / sum);
        }
    }
    return g_string_free(text, false);
}

/* With the separator before it. */
static int fact_width(const char *fact)
{
    return *fact ? draw_width(fact) + 3 : 0;
}

static void draw_facts(const struct app *app, struct area *line)
{
    struct watch *watch = app->watch;
    const struct history *history = watch_values(watch);
    const struct schema *schema = history_schema(history);
    g_autofree char *all_shares = core_type_shares(watch, false);
    g_autofree char *one_share = core_type_shares(watch, true);
    /* The target gives up room for one share. */
    const int target_most = CLAMP(line->width - fact_width(one_share), TARGET_LEAST,
                                  MAX(line->width / 2, TARGET_USUAL));
    const char *target = watch->source->target_name ? watch->source->target_name : schema->target;
    draw_text(area_take_left(line, MIN(draw_width(target), target_most)), ROLE_PANEL, target);

    char threads[STATE_SIZE] = "";
    char interval[STATE_SIZE] = "";
    char phase[STATE_SIZE] = "";
    char length[NUMBER_SIZE];
    if (watch->threads > 0) {
        g_snprintf(threads, sizeof threads, "%u thread%s", watch->threads,
                   watch->threads == 1 ? "" : "s");
    }
    if (watch->is_playing || watch_is_live(watch)) {
        g_snprintf(interval, sizeof interval, "every %s",
                   label_length(length, AXIS_TIME, app->interval_ns));
    }
    g_strlcpy(phase, history_phase_name(history, history_span(history).phase), sizeof phase);
    const struct core *host = app->options->machine->types[0].core;
    const char *core = g_str_equal(schema->core, "generic")                    ? ""
                       : g_str_equal(schema->core, host->name) && *host->title ? host->title
                                                                               : schema->core;
    const char *shares =
        fact_width(phase) + fact_width(all_shares) <= line->width ? all_shares : one_share;
    const char *method = watch_is_live(watch) && watch->source->method ? watch->source->method : "";
    /* The most important first, for when room is short. Each is shown whole or not at all. */
    const char *const facts[] = {phase,   shares, domain_words(schema),  interval,
                                 threads, core,   schema_caches(schema), method};
    static const size_t shown_order[] = {4, 5, 6, 7, 1, 2, 3, 0};
    bool fits[G_N_ELEMENTS(facts)];
    int room = line->width;
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        const int width = fact_width(facts[i]);
        fits[i] = width > 0 && width <= room;
        room -= fits[i] ? width : 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        if (fits[shown_order[i]]) {
            draw_format(line, ROLE_PANEL_DIM, " · %s", facts[shown_order[i]]);
        }
    }
}

void headline_draw(const struct app *app, struct area line)
{
    draw_fill(line, ROLE_PANEL, ' ');
    if (app->watch) {
        draw_state(app, &line);
    } else if (app->is_paused) {
        put_right(&line, ROLE_TAB_ACTIVE, " paused ");
    }
    draw_put(&line, ROLE_BRAND, " hwtop ");
    area_take_left(&line, 1);
    if (app->watch) {
        draw_facts(app, &line);
    } else if (view_table[app->front]->subtitle) {
        draw_put(&line, ROLE_PANEL, view_table[app->front]->subtitle);
    } else if (view_table[app->front]->describe) {
        view_table[app->front]->describe(app_front(app), &line);
    }
}
