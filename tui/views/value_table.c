#include "tui/views/value_table.h"

#include "backend/export/row_columns.h"
#include "base/number.h"

#include <math.h>

static struct table *new_table(const char *const *totals, const char *const *more)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (enum row_column column = 0; column <= COLUMN_PHASE; column++) {
        g_strv_builder_add(builder, row_column_name(column));
    }
    g_strv_builder_addv(builder, (const char **)totals);
    g_strv_builder_addv(builder, (const char **)more);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    return table_new((const char *const *)names);
}

struct table *value_table_new(const char *const *more)
{
    return new_table((const char *[]){NULL}, more);
}

struct cell value_table_position(const struct history *history, uint64_t position)
{
    const bool is_time = history_schema(history)->axis == AXIS_TIME;
    return cell_number((long double)position / (is_time ? NS_PER_SECOND : 1));
}

static struct cell number_of(const struct value *value)
{
    return cell_number(status_has_number(value->status) ? value->number : NAN);
}

static void add_rate_coverage_status(struct table *table, const struct value *value)
{
    table_add(table, cell_number(value->rate));
    table_add(table, cell_number(value->coverage));
    table_add(table, cell_text(status_name(value->status)));
}

void value_table_add(struct table *table, const struct history *history, struct bucket when,
                     size_t scope, size_t row, const struct value *value)
{
    const struct scope *own_scope = history_scope(history, scope);
    const struct row *event = schema_row(history_schema(history), row);
    table_add(table, value_table_position(history, when.end));
    table_add(table, cell_text(scope_kind_name(own_scope->kind)));
    table_add(table, cell_number(own_scope->id == SCOPE_NO_ID ? NAN : (long double)own_scope->id));
    table_add(table, cell_text(own_scope->name));
    table_add(table, cell_text(event->name));
    table_add(table, number_of(value));
    table_add(table, cell_text(event->unit));
    add_rate_coverage_status(table, value);
    table_add(table, cell_text(domain_letters(value->domains)));
    table_add(table, cell_text(history_phase_name(history, when.phase)));
}

struct table *value_table_new_latest(const char *const *more)
{
    static const char *const columns[] = {"total", "total_rate", "total_coverage", "total_status",
                                          NULL};
    return new_table(columns, more);
}

void value_table_add_latest(struct table *table, const struct history *history, size_t scope,
                            size_t row)
{
    const struct value latest = history_latest(history, scope, row);
    const struct value total = history_total(history, scope, row);
    value_table_add(table, history, history_span(history), scope, row, &latest);
    table_add(table, number_of(&total));
    add_rate_coverage_status(table, &total);
}

struct table *value_table_of_phases(const struct history *history)
{
    struct table *table = value_table_new((const char *[]){NULL});
    for (size_t phase = 0; phase < history_phase_count(history); phase++) {
        const struct bucket when = {0, history_phase_duration(history, phase), phase, false};
        for (size_t row = 0; row < history_schema(history)->rows->len; row++) {
            const struct value value = history_in_phase(history, phase, row);
            value_table_add(table, history, when, 0, row, &value);
        }
    }
    return table;
}
