/* The columns of the Counters view. */
#include "tui/views/counters.h"

#include "backend/compare/change.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/labels.h"

#include <math.h>

enum {
    INDENT = 2,
    NUMBER_WIDTH = 6, /* "24.0 M" */
    NAME_LEAST = 18,
    NAME_USUAL = 21, /* " Instructions / cycle" */
    USUAL_FROM = 80,
    NAME_MOST = 48,
    UNIT_MOST = 10,
    HISTORY_MOST = 64
};

static int indent_of(const struct counters *counters, const struct outline_line *line)
{
    const bool is_node = *schema_row(counters->schema, line->row)->parent;
    return (*line->heading != '\0') + (line->depth + is_node) * INDENT;
}

void counters_fit_columns(struct counters *counters)
{
    int name = 8;
    int total = NUMBER_WIDTH + 1;
    int scale = NUMBER_WIDTH - 1;
    int now = NUMBER_WIDTH + 2;
    for (size_t i = 0; i < counters->lines->len; i++) {
        const struct outline_line *line = counters_line(counters, i);
        const struct row *row = schema_row(counters->schema, line->row);
        const int title = draw_width(row->title) + indent_of(counters, line);
        const int unit = MIN(draw_width(label_unit(row)), UNIT_MOST) - g_str_equal(row->unit, "ns");
        name = MAX(name, title);
        total = MAX(total, NUMBER_WIDTH + unit);
        scale = MAX(scale, NUMBER_WIDTH - 1 + (*row->unit == '%' ? 0 : unit));
        now = MAX(now, NUMBER_WIDTH + unit + (row->is_count ? 3 : 0));
    }
    const bool compares = counters->baseline->len > 0;
    const bool has_history = !counters->view.app->focus;
    struct column *columns = counters->columns;
    const int least = counters->width >= USUAL_FROM ? NAME_USUAL : NAME_LEAST;
    columns[COUNTERS_NAME] =
        (struct column){.title = "", .width = MIN(name, least), .most = MIN(name, NAME_MOST)};
    columns[COUNTERS_NOW] = (struct column){counters->shows_stretch ? "then"
                                            : counters->shows_means ? "mean"
                                                                    : "now",
                                            now,
                                            0,
                                            ALIGN_RIGHT,
                                            0,
                                            false};
    columns[COUNTERS_BAR] = (struct column){"", 6, HISTORY_MOST, ALIGN_LEFT, 1, false};
    columns[COUNTERS_SCALE] = (struct column){"scale", scale, 0, ALIGN_RIGHT, 2, false};
    columns[COUNTERS_BASELINE] =
        (struct column){"baseline", compares ? now : 0, 0, ALIGN_RIGHT, 1, false};
    columns[COUNTERS_CHANGE] =
        (struct column){"change", compares ? 8 : 0, 0, ALIGN_RIGHT, 0, false};
    columns[COUNTERS_OVERALL] = (struct column){counters->shows_stretch ? "sum" : "overall",
                                                total,
                                                0,
                                                ALIGN_RIGHT,
                                                compares ? 4 : 2,
                                                false};
    columns[COUNTERS_HISTORY] =
        (struct column){"history", has_history ? 7 : 0, HISTORY_MOST, ALIGN_RIGHT, 5, false};
    columns[COUNTERS_COVERAGE] = (struct column){"counted", 7, 0, ALIGN_RIGHT, 3, false};
}

const char *counters_reason(const struct counters *counters, size_t row)
{
    const enum status status = counters_latest(counters, row)->status;
    if (status == STATUS_UNDEFINED && !history_has_row(counters->values, row)) {
        return counters->shows_stretch ? "not counted then" : "no reading yet";
    }
    if (status == STATUS_UNDEFINED && !history_has_scope(counters->values, counters->scope)) {
        return "it did not exist then, or was not counted alone";
    }
    return schema_reason(counters->schema, schema_row(counters->schema, row), status);
}

double counters_change(const struct counters *counters, size_t row)
{
    const struct value *before = &g_array_index(counters->baseline, struct value, row);
    const struct value *after = counters_latest(counters, row);
    return change_between(&(struct estimate){value_level(before), before->status, .error = NAN},
                          &(struct estimate){value_level(after), after->status, .error = NAN},
                          CHANGE_RISK)
        .percent;
}

static void draw_change(const struct counters *counters, struct area line, size_t row)
{
    char text[NUMBER_SIZE];
    const struct list *list = &counters->list;
    list_draw_cell(list, line, COUNTERS_BASELINE, ROLE_TEXT,
                   label_value(text, schema_row(counters->schema, row),
                               counters_baseline(counters, row), true));
    const double percent = counters_change(counters, row);
    if (isnan(percent) || isinf(percent)) {
        g_strlcpy(text, isnan(percent) ? "–" : "from 0", sizeof text);
    } else if (percent >= 900) {
        number_print_short(g_stpcpy(text, "×"), 1 + percent / 100, "");
    } else {
        g_snprintf(text, sizeof text, "%+.*f %%", fabs(percent) < 99.95, percent);
    }
    list_draw_cell(list, line, COUNTERS_CHANGE, fabs(percent) >= 5 ? ROLE_ACCENT : ROLE_DIM, text);
}

static void draw_coverage(const struct list *list, struct area line, const struct value *value,
                          bool is_simulated)
{
    char text[NUMBER_SIZE] = "100%";
    if (is_simulated) {
        g_strlcpy(text, value->status == STATUS_INCOMPLETE ? "inc." : "sim.", sizeof text);
    } else if (isnan(value->coverage) || value->status > STATUS_STARVED) {
        return;
    } else if (value->coverage < 1) {
        const int percent = (int)lround(value->coverage * 100);
        g_snprintf(text, sizeof text, value->coverage > 0 ? "~%d%%" : "0%%", CLAMP(percent, 1, 99));
    }
    const bool is_sure = !is_simulated && value->coverage >= 1;
    list_draw_cell(list, line, COUNTERS_COVERAGE, is_sure ? ROLE_DIM : ROLE_WARNING, text);
}

/* Draws the history, and returns the bar's scale. */
static double draw_history(const struct counters *counters, struct area line,
                           const struct outline_line *entry)
{
    const struct area area = list_cell(&counters->list, line, COUNTERS_HISTORY);
    const size_t buckets = counters->bucket_count;
    const size_t count = MIN(buckets, (size_t)CLAMP(area.width, HISTORY_MOST / 4, HISTORY_MOST));
    double levels[HISTORY_MOST];
    double peak = value_level(counters_latest(counters, entry->row));
    for (size_t i = 0; i < count; i++) {
        const struct value value =
            history_over(counters->history, buckets - count + i, 1, entry->row);
        levels[i] = value_level(&value);
        peak = fmax(peak, levels[i]);
    }
    /* The sparkline is scaled to its own peak, so that it shows even where the bar is short. */
    bar_draw_sparkline(area, role_series(entry->color), levels, count, peak > 0 ? peak : 1);
    return chart_scale(schema_row(counters->schema, entry->row), fmax(peak, 0));
}

static const char *title_of(size_t line, const void *context)
{
    const struct counters *counters = context;
    return schema_row(counters->schema, counters_line(counters, line)->row)->title;
}

static void draw_name(const struct counters *counters, struct area line,
                      const struct outline_line *entry)
{
    struct area name = list_cell(&counters->list, line, COUNTERS_NAME);
    struct area indent = area_take_left(&name, indent_of(counters, entry));
    if (entry->can_open) {
        draw_text(area_take_right(&indent, INDENT), ROLE_ACCENT, entry->is_open ? "▾" : "▸");
    }
    list_draw_name(&counters->list, name, ROLE_TEXT, (size_t)(entry - counters_line(counters, 0)),
                   title_of);
}

/* From after the "now" column up to the column `end`; COUNTERS_COLUMN_COUNT means the edge. */
static struct area room_for_reason(const struct list *list, struct area line, size_t end)
{
    const struct span now = list->spans[COUNTERS_NOW];
    const int first = now.x + now.width + COLUMN_GAP;
    return area_columns(line, first,
                        end < COUNTERS_COLUMN_COUNT ? list->spans[end].x - COLUMN_GAP - first
                                                    : line.width);
}

static void draw_row(const struct counters *counters, struct area line,
                     const struct outline_line *entry)
{
    const struct list *list = &counters->list;
    const struct row *row = schema_row(counters->schema, entry->row);
    const struct value *now = counters_latest(counters, entry->row);
    const struct value total = history_total(counters->values, counters->scope, entry->row);
    const bool has_now = status_has_number(now->status);
    const char *reason = counters_reason(counters, entry->row);
    const enum role reason_role = now->status == STATUS_UNDEFINED ? ROLE_DIM : ROLE_WARNING;
    char text[NUMBER_SIZE];
    draw_name(counters, line, entry);
    list_draw_cell(list, line, COUNTERS_NOW, label_role(now),
                   has_now ? label_cell(text, row, now, true) : "–");
    if (!has_now && !status_has_number(total.status)) {
        draw_text(room_for_reason(list, line, COUNTERS_COLUMN_COUNT), reason_role, reason);
        return;
    }
    const double scale = draw_history(counters, line, entry);
    if (!has_now) {
        draw_text(room_for_reason(list, line, COUNTERS_BASELINE), reason_role, reason);
    } else {
        bar_draw(list_cell(list, line, COUNTERS_BAR), role_series(entry->color),
                 value_level(now) / scale);
        list_draw_cell(list, line, COUNTERS_SCALE, ROLE_DIM, label_scale(text, row, scale, false));
    }
    if (counters_baseline(counters, entry->row)) {
        draw_change(counters, line, entry->row);
    }
    list_draw_cell(list, line, COUNTERS_OVERALL, ROLE_TEXT, label_value(text, row, &total, false));
    draw_coverage(list, line, now, schema_row_status(counters->schema, row) == STATUS_SIMULATED);
}

/* The top rows of the tree side by side, each as wide as its share. */
static void draw_stack(const struct counters *counters, struct area line, size_t index)
{
    const struct area whole = line;
    double sum = 0;
    draw_fill(line, ROLE_TRACK, L'·');
    for (index++; index < counters->lines->len && counters_line(counters, index)->kind == LINE_ROW;
         index++) {
        const struct outline_line *entry = counters_line(counters, index);
        const struct row *row = schema_row(counters->schema, entry->row);
        if (outline_is_tree_top(row)) {
            const double share = value_level(counters_latest(counters, entry->row)) /
                                 (row->max > 0 ? row->max : 100);
            sum = fmin(sum + fmax(share, 0), 1);
            struct area piece =
                area_take_left(&line, (int)lround(sum * whole.width) - (line.x - whole.x));
            const enum role role = role_solid(entry->color);
            draw_fill(piece, role, ' ');
            draw_put(&piece, role, "▏");
            draw_put(&piece, role, piece.width > 1 ? row->title : "");
        }
    }
}

void counters_draw_line(const struct list *list G_GNUC_UNUSED, size_t row, struct area line,
                        void *context)
{
    const struct counters *counters = context;
    const struct outline_line *entry = counters_line(counters, row);
    if (entry->kind == LINE_HEADING) {
        draw_text(line, ROLE_HEADING, *entry->heading ? entry->heading : "More");
    } else if (entry->kind == LINE_STACK) {
        draw_stack(counters, line, row);
    } else {
        draw_row(counters, line, entry);
    }
}
