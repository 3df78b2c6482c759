#include "tui/views/heat_map.h"

#include "tui/widgets/bar.h"
#include "tui/widgets/labels.h"

#include <math.h>

enum {
    LABEL_WIDTH = 5,
    WIDEST_CELL = 24
};

static double level_of(const struct history *history, size_t scope, size_t row, bool of_totals)
{
    const struct value value = (of_totals ? history_total : history_latest)(history, scope, row);
    return value_level(&value);
}

static enum role heat_of(double share)
{
    return ROLE_HEAT + (int)fmin(fmax(share, 0) * THEME_HEAT_COUNT, THEME_HEAT_COUNT - 1);
}

static void draw_legend(struct area line, const struct history *history, size_t row, double scale)
{
    const struct row *shown = schema_row(history_schema(history), row);
    char text[NUMBER_SIZE];
    draw_put(&line, ROLE_HEADING, shown->title);
    draw_put(&line, ROLE_DIM, "  0 ");
    for (int i = 0; i < THEME_HEAT_COUNT; i++) {
        bar_draw_upright(area_take_left(&line, 2), ROLE_HEAT + i, (i + 0.5) / THEME_HEAT_COUNT);
    }
    draw_format(&line, ROLE_DIM, " %s",
                label_scale(text, shown, scale, !isnan(history_total(history, 0, row).rate)));
}

/* A wide cell is a numbered bar; narrow ones share the number at the start of their line. */
static void draw_cell(struct area *line, int width, bool is_first, int id, double share)
{
    char text[NUMBER_SIZE];
    const bool is_wide = width > 2 * LABEL_WIDTH;
    if (is_wide || is_first) {
        g_snprintf(text, sizeof text, "%d ", id);
        draw_aligned(area_take_left(line, LABEL_WIDTH), ALIGN_RIGHT, ROLE_DIM, text);
    }
    struct area cell = area_take_left(line, is_wide ? width - LABEL_WIDTH : width);
    area_take_right(&cell, width > 1);
    if (isnan(share)) {
        draw_text(cell, ROLE_DIM, "–");
    } else {
        (is_wide ? bar_draw : bar_draw_upright)(cell, heat_of(share), share);
    }
}

void heat_map_draw(struct area *area, const struct history *history, size_t row, bool of_totals)
{
    int count = 0;
    double peak = 0;
    for (size_t scope = 1; scope < history_scope_count(history); scope++) {
        if (history_scope(history, scope)->kind == SCOPE_CPU) {
            count++;
            peak = fmax(peak, level_of(history, scope, row, of_totals));
        }
    }
    const int most_lines = area->height / 2 - 2;
    const int room = area->width - 2 - LABEL_WIDTH;
    if (count == 0 || most_lines < 1 || room < 1) {
        return;
    }
    int width = MIN(WIDEST_CELL, room);
    while (width > 1 && room / width * most_lines < count) {
        width = width > 2 * LABEL_WIDTH + 1 ? width - 1 : MIN(width - 1, 3);
    }
    /* Not chart_scale: a row's maximum is for all CPUs together, and this scale is for one. */
    const double scale = bar_round_scale(peak);
    draw_legend(area_inset(area_take_top(area, 1), 1), history, row, scale);
    struct area line = {0};
    for (int placed = 0, scope = 1; placed < MIN(count, room / width * most_lines); scope++) {
        const struct scope *cpu = history_scope(history, (size_t)scope);
        if (cpu->kind == SCOPE_CPU) {
            const bool is_first = placed++ % (room / width) == 0;
            line = is_first ? area_inset(area_take_top(area, 1), 1) : line;
            draw_cell(&line, width, is_first, cpu->id,
                      level_of(history, (size_t)scope, row, of_totals) / scale);
        }
    }
    area_take_top(area, 1);
}
