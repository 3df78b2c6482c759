#include "tui/views/hot/hot.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/labels.h"
#include "tui/widgets/paragraph.h"
#include "tui/widgets/search.h"

#include <math.h>
#include <string.h>

enum {
    COUNT_WIDTH = 8,
    METRIC_WIDTH = 8,
    METRIC_TITLE_MOST = 16
};

const char *hot_label_share(char *text, long double part, long double whole)
{
    g_snprintf(text, NUMBER_SIZE, "%.1Lf %%", 100 * part / whole);
    return !(part > 0) ? "·" : g_str_equal(text, "0.0 %") ? "<0.1 %" : text;
}

const char *hot_label_count(char *text, long double count)
{
    if (number_print(text, count) - text > COUNT_WIDTH) {
        number_print_short(text, count, "");
    }
    return count > 0 ? text : "·";
}

static bool is_cut(const struct code_group *group)
{
    return g_str_equal(group->symbol, CUT_STACK_NAME);
}

enum role hot_name_role(const struct code_group *group)
{
    return is_cut(group) ? ROLE_WARNING : *group->symbol == '[' ? ROLE_DIM : ROLE_TEXT;
}

/* The length of the name of an operator such as "operator<<" at `text`, or 0. */
static size_t operator_length(const char *text)
{
    static const char word[] = "operator";
    return g_str_has_prefix(text, word) ? strlen(word) + strspn(text + strlen(word), "<>=-") : 0;
}

static char *without_template_arguments(const char *name)
{
    GString *text = g_string_new(NULL);
    int nesting = 0;
    for (const char *at = name; *at;) {
        const size_t length = MAX(operator_length(at), 1);
        /* A Rust name may begin with its type in the same brackets. */
        const bool opens = *at == '<' && at > name;
        nesting -= *at == '>' && nesting > 0;
        if (nesting == 0) {
            g_string_append(g_string_append_len(text, at, (gssize)length), opens ? "…" : "");
        }
        nesting += opens;
        at += length;
    }
    return g_string_free(text, false);
}

char *hot_shorten(const char *name, int width)
{
    if (strlen(name) <= (size_t)MAX(width, 0)) {
        return g_strdup(name);
    }
    if (g_str_has_prefix(name, UNKNOWN_NAME " 0x")) {
        return g_strdup(name + strlen(UNKNOWN_NAME " "));
    }
    g_autofree char *plain = without_template_arguments(name);
    const char *rest = plain;
    for (const char *next; g_utf8_strlen(rest, -1) > width && (next = strstr(rest, "::"));) {
        rest = next + 2;
    }
    return g_strdup(rest);
}

void hot_draw_name(struct area area, enum role role, const char *name)
{
    g_autofree char *text = hot_shorten(name, area.width);
    draw_text(area, role, text);
}

void hot_draw_bar(struct area area, long double own, long double total, long double whole)
{
    bar_draw(area, ROLE_SERIES, (double)(own / whole));
    const int solid = (int)ceill(own / whole * area.width);
    const int shaded = (int)lroundl(total / whole * area.width) - solid;
    draw_fill(area_columns(area, solid, shaded), ROLE_SERIES, L'░');
}

char *hot_describe(const struct code_group *group)
{
    if (is_cut(group)) {
        return g_strdup(CUT_STACK_NAME " stands for callers that are not known: the stack was too "
                                       "deep, or went through code without unwind rules");
    }
    if (group->place && *group->symbol && place_is_wait(group->place)) {
        return g_strconcat(group->symbol, " stands for the time that its callers were blocked",
                           place_is_idle(group->place) ? ", waiting for work" : "", NULL);
    }
    if (group->key == KEY_OF_THREAD && group->tid) {
        return g_strdup_printf("%s, thread %d of process %d", group->name, group->tid, group->pid);
    }
    GString *text = g_string_new(*group->name ? group->name : group->symbol);
    if (group->line) {
        g_string_append_printf(text, " at %s:%u", group->file, group->line);
    }
    if (*group->file && !group->line) {
        g_string_append_printf(text, " of %s", group->file);
    }
    if (*group->object) {
        g_string_append_printf(text, "%s%s", text->len ? " in " : "", group->object);
    }
    return g_string_free(text, false);
}

bool hot_matches(const char *search, const struct code_group *group)
{
    char tid[NUMBER_SIZE] = "";
    if (group->tid) {
        number_print_count(tid, (uint64_t)group->tid);
    }
    return search_matches(search,
                          (const char *[]){group->symbol, place_short_name(group->object),
                                           place_short_name(group->file), group->name, tid, NULL});
}

void hot_draw_note(struct area *area, enum role role, const char *text, int most_lines)
{
    const int lines = MIN(paragraph_height(text, area->width - 2), most_lines);
    struct area place = area_inset(area_take_bottom(area, lines), 1);
    paragraph_draw(&place, role, text);
}

void hot_draw_nothing(const struct hot *hot, struct area area)
{
    const struct watch *watch = hot->view.app->watch;
    const struct sampling *sampling = watch->source->sampling;
    g_autofree char *gap = watch_explain_profile_gap(watch);
    const bool goes_on =
        watch_is_live(watch) && !hot->stretch && !(sampling && sampling->has_ended);
    paragraph_draw_centered(area, ROLE_DIM,
                            gap ? gap
                            : hot->baseline && !goes_on && !hot->stretch
                                ? "There are no samples but the baseline's. Select a stretch of "
                                  "time in Timeline (3), or drop the baseline with b."
                            : goes_on ? "Nothing yet: waiting for the target to cause this event."
                                      : "No function caused this event.");
}

void hot_metric_columns(struct hot *hot, const struct ranking *ranking, struct column *columns)
{
    for (size_t i = 0; i < HOT_MOST_METRICS; i++) {
        const bool is_there = i < ranking->metric_count;
        const char *title = is_there ? hot_keep(hot, ranking->metrics[i].name) : "";
        const int width = CLAMP(draw_width(title), METRIC_WIDTH, METRIC_TITLE_MOST);
        const int drop = !is_there || i == 0 ? 0 : ranking->metrics[i].with_callees ? 6 : 2;
        columns[i] = (struct column){title, is_there ? width : 0, 0, ALIGN_RIGHT, drop, true};
    }
}

const char *hot_label_metric(char *text, const struct ranking *ranking,
                             const struct code_group *group, size_t metric)
{
    const struct value value = {.number = ranking_value(ranking, group, metric).number,
                                .rate = NAN,
                                .status = STATUS_EXACT};
    return label_value(text, ranking->metrics[metric].row, &value, false);
}
