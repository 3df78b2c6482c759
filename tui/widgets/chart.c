#include "tui/widgets/chart.h"

#include "tui/widgets/bar.h"
#include "tui/widgets/labels.h"

#include <math.h>

enum {
    TICK_SPACING = 12, /* columns, at least */
    MIDDLE_LABEL_FROM = 7
};

struct area chart_plot_area(struct area area)
{
    area_take_left(&area, area.width > 2 * CHART_MARGIN ? CHART_MARGIN : 0);
    return area;
}

double chart_scale(const struct row *row, double peak)
{
    return row->max > 0 && peak <= row->max * BAR_SLACK ? row->max : bar_round_scale(peak);
}

/* Returns SIZE_MAX for a column without a bucket. */
static size_t phase_of(const struct chart *chart, int column)
{
    const struct slot slot = chart->window->slots[column];
    return slot.count > 0 ? history_bucket(chart->history, slot.first + slot.count / 2).phase
                          : SIZE_MAX;
}

static enum role shade_of(const struct chart *chart, size_t phase)
{
    return *history_phase_name(chart->history, phase) ? ROLE_PHASE + phase % THEME_PHASE_COUNT
                                                      : ROLE_TEXT;
}

static bool is_selected(const struct chart *chart, int column)
{
    const bool has_buckets =
        column >= 0 && column < chart->window->used && chart->window->slots[column].count > 0;
    return has_buckets &&
           stretch_overlap(history_slot_stretch(chart->history, chart->window->slots[column]),
                           chart->cursor) > 0;
}

static void draw_level(struct area margin, int line, const struct row *row, double level,
                       bool is_rate)
{
    char text[NUMBER_SIZE];
    struct area label = area_rows(margin, line, 1);
    draw_fill(area_take_right(&label, 1), ROLE_BORDER, L'┤');
    area_take_right(&label, 1);
    draw_aligned(label, ALIGN_RIGHT, ROLE_DIM,
                 level > 0 ? label_scale(text, row, level, is_rate) : "0");
}

void chart_draw(const struct chart *chart, struct area area, size_t row, size_t series)
{
    const struct row *shown = schema_row(history_schema(chart->history), row);
    const struct area plot = chart_plot_area(area);
    const struct area margin = area_columns(area, 0, area.width - plot.width);
    double levels[WINDOW_MAX_COLUMNS];
    const double peak = window_levels(chart->window, chart->history, row, levels);
    /* Unlike a bar, a chart has a labelled axis, so its scale may be below the row's maximum. */
    const double scale = fmin(chart_scale(shown, peak), bar_round_scale(peak));
    const bool is_rate = !isnan(history_total(chart->history, 0, row).rate);

    draw_fill(area_columns(margin, margin.width - 1, 1), ROLE_BORDER, L'│');
    if (area.height > 1) {
        draw_level(margin, area.height - 1, shown, 0, is_rate);
    }
    if (area.height >= MIDDLE_LABEL_FROM) {
        draw_level(margin, area.height / 2, shown, scale / 2, is_rate);
    }
    draw_level(margin, 0, shown, scale, is_rate);
    for (int column = 0; column < chart->window->used; column++) {
        struct area bar = area_columns(plot, column, 1);
        const bool is_cursor = is_selected(chart, column);
        const bool is_edge =
            is_cursor && !(is_selected(chart, column - 1) && is_selected(chart, column + 1));
        bar.backdrop = shade_of(chart, phase_of(chart, column));
        if (is_cursor || bar.backdrop != ROLE_TEXT) {
            draw_fill(bar, ROLE_ACCENT, is_edge ? L'│' : is_cursor ? L'·' : ' ');
        }
        if (is_cursor) {
            bar_draw_upright(bar, ROLE_ACCENT, levels[column] / scale);
        } else {
            bar_draw_fading(bar, series, levels[column] / scale);
        }
    }
}

static uint64_t tick_length(enum axis axis, uint64_t least)
{
    static const uint64_t seconds[] = {10,   15,   30,   60,    120,   300,   600,  900,
                                       1800, 3600, 7200, 10800, 21600, 43200, 86400};
    for (size_t i = 0; axis == AXIS_TIME && least > 5 * NS_PER_SECOND && i < G_N_ELEMENTS(seconds);
         i++) {
        if (seconds[i] * NS_PER_SECOND >= least) {
            return seconds[i] * NS_PER_SECOND;
        }
    }
    return window_round_step(least);
}

void chart_draw_axis(const struct chart *chart, struct area line)
{
    const struct window *window = chart->window;
    const enum axis axis = history_schema(chart->history)->axis;
    const struct area plot = chart_plot_area(line);
    const uint64_t tick = tick_length(axis, window->step * TICK_SPACING);
    draw_fill(area_columns(line, line.width - plot.width - 1, 1), ROLE_BORDER, L'└');
    for (int column = 0; column < plot.width; column++) {
        const bool is_cursor = is_selected(chart, column);
        draw_fill(area_columns(plot, column, 1), is_cursor ? ROLE_ACCENT : ROLE_BORDER,
                  is_cursor ? L'━' : L'─');
    }
    for (int column = 0; column < window->width; column++) {
        const uint64_t from = window->start + (uint64_t)column * window->step;
        const uint64_t ahead = (tick - from % tick) % tick;
        char text[NUMBER_SIZE];
        struct area label = area_columns(plot, column, TICK_SPACING);
        if (ahead < window->step &&
            draw_width(label_position(text, axis, from + ahead, label_decimals(tick))) <
                label.width) {
            draw_put(&label, ROLE_BORDER, "┴");
            draw_put(&label, ROLE_DIM, text);
        }
    }
}

void chart_draw_phases(const struct chart *chart, struct area line)
{
    const struct area plot = chart_plot_area(line);
    for (int first = 0, end = 0; first < chart->window->used; first = end) {
        const size_t phase = phase_of(chart, first);
        while (end < chart->window->used && phase_of(chart, end) == phase) {
            end++;
        }
        struct area band = area_columns(plot, first, end - first);
        band.backdrop = shade_of(chart, phase);
        if (band.backdrop != ROLE_TEXT) {
            draw_fill(band, ROLE_TEXT, ' ');
            draw_put(&band, ROLE_DIM, "▏");
            draw_put(&band, ROLE_TEXT,
                     band.width > 1 ? history_phase_name(chart->history, phase) : "");
        }
    }
}

void chart_draw_strip(const struct chart *chart, struct area line, size_t row)
{
    double levels[WINDOW_MAX_COLUMNS];
    const double peak = window_levels(chart->window, chart->history, row, levels);
    for (int column = 0; column < chart->window->used; column++) {
        struct area cell = area_columns(line, column, 1);
        const double share = levels[column] / (peak > 0 ? peak : 1);
        if (is_selected(chart, column)) {
            /* A mark of its own, which shows without colours and at a level of 0. */
            draw_fill(cell, ROLE_ACCENT, L'┃');
        } else {
            bar_draw_upright(cell, ROLE_DIM, share);
        }
    }
}
