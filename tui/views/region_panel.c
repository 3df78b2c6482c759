#include "tui/views/region_panel.h"

#include "tui/widgets/labels.h"
#include "tui/widgets/list.h"

#include <math.h>

enum {
    TITLE,
    TOTAL,
    MEAN,
    SPREAD,
    LEAST,
    MOST,
    COLUMN_COUNT
};

static const struct column columns[COLUMN_COUNT] = {
    [TITLE] = {"", 16, 32, ALIGN_LEFT, 0, false},
    [TOTAL] = {"total", 11, 0, ALIGN_RIGHT, 0, false},
    [MEAN] = {"per call", 10, 0, ALIGN_RIGHT, 1, false},
    [SPREAD] = {"spread", 8, 0, ALIGN_RIGHT, 2, false},
    [LEAST] = {"least", 9, 0, ALIGN_RIGHT, 3, false},
    [MOST] = {"most", 9, 0, ALIGN_RIGHT, 3, false},
};

struct panel {
    const struct history *history;
    size_t scope, first_row;
};

struct value region_value_per_call(const struct history *history, size_t scope, size_t row)
{
    const struct schema *schema = history_schema(history);
    const size_t calls_row = schema_find_row(schema, REGION_CALLS);
    struct value value = history_total(history, scope, row);
    if (!schema_row(schema, row)->is_count || !status_has_number(value.status)) {
        return value;
    }
    const double mean = history_call_costs(history, scope, row).mean;
    /* A row that was added later has not seen all of the calls. */
    const bool has_seen_calls =
        calls_row != SCHEMA_NO_ROW && history_total_start(history, SCOPE_REGION, row) ==
                                          history_total_start(history, SCOPE_REGION, calls_row);
    const long double calls = has_seen_calls ? history_total(history, scope, calls_row).number : 0;
    value.number = isnan(mean) && calls > 0 ? value.number / calls : mean;
    value.status = isnan(value.number) ? STATUS_UNDEFINED : value.status;
    value.rate = NAN;
    return value;
}

const char *region_label_spread(char *out, struct call_costs costs)
{
    const double percent = costs.deviation == 0 ? 0 : 100 * costs.deviation / fabs(costs.mean);
    *out = '\0';
    if (isfinite(percent)) {
        g_snprintf(out, NUMBER_SIZE, "±%.*f %%", percent > 0 && percent < 10, percent);
    }
    return out;
}

static void draw_line(const struct list *list, size_t index, struct area line, void *context)
{
    const struct panel *panel = context;
    const size_t at = panel->first_row + index;
    const struct row *row = schema_row(history_schema(panel->history), at);
    const struct value total = history_total(panel->history, panel->scope, at);
    char text[NUMBER_SIZE];
    list_draw_cell(list, line, TITLE, ROLE_TEXT, row->title);
    list_draw_cell(list, line, TOTAL, label_role(&total), label_cell(text, row, &total, false));
    if (!row->is_count || !status_has_number(total.status) ||
        g_str_equal(row->name, REGION_CALLS)) {
        return;
    }
    const struct value mean = region_value_per_call(panel->history, panel->scope, at);
    const struct call_costs costs = history_call_costs(panel->history, panel->scope, at);
    list_draw_cell(list, line, MEAN, label_role(&mean), label_cell(text, row, &mean, false));
    list_draw_cell(list, line, SPREAD, ROLE_DIM, region_label_spread(text, costs));
    if (!isnan(costs.mean)) {
        list_draw_cell(list, line, LEAST, ROLE_TEXT,
                       label_value(text, row, &(struct value){.number = costs.least}, false));
        list_draw_cell(list, line, MOST, ROLE_TEXT,
                       label_value(text, row, &(struct value){.number = costs.most}, false));
    }
}

int region_panel_height(const struct schema *schema)
{
    return 2 + (int)schema->rows->len;
}

void region_panel_draw(struct area area, const struct history *history, size_t scope,
                       size_t needed_row)
{
    if (area.height < 3) {
        return;
    }
    draw_rule(area_take_top(&area, 1), history_scope(history, scope)->name);
    struct panel panel = {history, scope, number_excess(needed_row + 2, (size_t)area.height)};
    struct list list = {.draw_row = draw_line,
                        .context = &panel,
                        .columns = columns,
                        .column_count = COLUMN_COUNT,
                        .cursorless = true};
    list_set_count(&list, number_excess(history_schema(history)->rows->len, panel.first_row));
    list_draw(&list, area);
}
