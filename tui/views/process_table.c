#include "tui/views/process_table.h"

#include "base/number.h"
#include "tui/widgets/search.h"

#include <math.h>
#include <unistd.h>

enum {
    COUNTED_WIDTH = 8,
    COUNTED_MAX_WIDTH = 24
};

/* clang-format off */
static const struct {
    const char *name; /* in an export; NULL to leave it out */
    struct column column;
} fields[FIELD_COUNT] = {
    [FIELD_PID] = {"pid", {"PID", 7, 0, ALIGN_RIGHT, 0, false}},
    [FIELD_USER] = {"user", {"User", 6, 10, ALIGN_LEFT, 4, false}},
    [FIELD_CPU] = {"cpus_busy", {"CPU %", 5, 6, ALIGN_RIGHT, 0, true}},
    [FIELD_CPU_BAR] = {NULL, {"", 6, 20, ALIGN_LEFT, 5, true}},
    [FIELD_COUNTED] = {NULL, {"", COUNTED_WIDTH, 0, ALIGN_RIGHT, 2, true}},
    [FIELD_FAULTS] = {"page-faults/s", {"Faults", 8, 0, ALIGN_RIGHT, 3, true}},
    [FIELD_THREADS] = {"threads", {"Threads", 7, 0, ALIGN_RIGHT, 7, true}},
    [FIELD_MEMORY] = {"resident_bytes", {"Memory", 7, 0, ALIGN_RIGHT, 6, true}},
    [FIELD_STATE] = {"state", {"S", 1, 0, ALIGN_LEFT, 8, false}},
    [FIELD_COMMAND] = {"name", {"Command", 22, 4096, ALIGN_LEFT, 0, false}},
};

/* The rows that are counted by default, in fewer letters than their titles. */
static const struct {
    const char *row, *title;
    int width, drop;
} short_titles[] = {
    {"ipc", "IPC", 6, 1},
    {"l1d_miss_rate", "L1D miss", 8, 2},
    {"llc_mpki", "LLC MPKI", 8, 2},
    {"branch_miss_rate", "Br miss", 7, 2},
    {"context-switches", "Switches", 8, 3},
};
/* clang-format on */

enum process_field process_table_field(const struct process_table *table, size_t column)
{
    if (column < FIELD_COUNTED + table->counted_count) {
        return MIN(column, FIELD_COUNTED);
    }
    return column + 1 - table->counted_count;
}

const struct row *process_table_row(const struct process_table *table, size_t column)
{
    g_assert(process_table_field(table, column) == FIELD_COUNTED);
    return schema_row(table->counters->schema, column - FIELD_COUNTED);
}

const struct value *process_table_value(const struct process_table *table,
                                        const struct process *process, size_t column)
{
    return process_counters_value(table->counters, process, column - FIELD_COUNTED);
}

static void name_counted_column(struct column *column, const struct row *row)
{
    column->title = row->name;
    column->width = CLAMP(draw_width(row->name), COUNTED_WIDTH + 1, COUNTED_MAX_WIDTH);
    for (size_t i = 0; i < G_N_ELEMENTS(short_titles); i++) {
        if (g_str_equal(row->name, short_titles[i].row)) {
            column->title = short_titles[i].title;
            column->width = short_titles[i].width;
            column->drop = short_titles[i].drop;
        }
    }
}

void process_table_set_counters(struct process_table *table, struct process_counters *counters)
{
    g_clear_pointer(&table->counters, process_counters_free);
    table->counters = counters;
    table->counted_count = counters ? counters->schema->rows->len : 0;
    table->counted_count = MIN(table->counted_count, LIST_MAX_COLUMNS - FIELD_COUNT);
    table->column_count = FIELD_COUNT - 1 + table->counted_count;
    for (size_t i = 0; i < table->column_count; i++) {
        table->columns[i] = fields[process_table_field(table, i)].column;
        if (process_table_field(table, i) == FIELD_COUNTED) {
            name_counted_column(&table->columns[i], process_table_row(table, i));
        }
    }
}

struct cell process_table_cell(const struct process_table *table, struct process *process,
                               size_t column)
{
    static char state[2];
    const struct value *value = NULL;
    switch (process_table_field(table, column)) {
    case FIELD_PID:
        return cell_number(process->pid);
    case FIELD_USER:
        return cell_text(processes_user_name(table->processes, process->user));
    case FIELD_CPU:
    case FIELD_CPU_BAR:
        return cell_number(process->cpus_busy);
    case FIELD_COUNTED:
        value = process_table_value(table, process, column);
        return cell_number(value ? value_level(value) : NAN);
    case FIELD_FAULTS:
        return cell_number(process->faults_per_second);
    case FIELD_THREADS:
        return cell_number(process->stat.threads);
    case FIELD_MEMORY:
        return cell_number(process->stat.resident_pages * (uint64_t)getpagesize());
    case FIELD_STATE:
        state[0] = process->stat.state;
        return cell_text(state);
    default:
        return cell_text(process->stat.name);
    }
}

static bool matches(const struct process_table *table, struct process *process, const char *query)
{
    char pid[NUMBER_SIZE];
    number_print_count(pid, (uint64_t)process->pid);
    const char *const texts[] = {pid, process->stat.name,
                                 processes_user_name(table->processes, process->user),
                                 process_command(process), NULL};
    return search_matches(query, texts);
}

void process_table_arrange(struct process_table *table, const char *query, size_t sort_column,
                           bool descending)
{
    const bool is_by_state = process_table_field(table, sort_column) == FIELD_STATE;
    const GPtrArray *all = table->processes->all;
    g_array_set_size(table->lines, 0);
    for (guint i = 0; i < all->len; i++) {
        struct process *process = all->pdata[i];
        if (process->stat.is_kernel && !table->shows_kernel) {
            continue;
        }
        const struct cell key = is_by_state ? cell_number(process->stat.state)
                                            : process_table_cell(table, process, sort_column);
        const struct process_line line = {.process = process,
                                          .matches = !*query || matches(table, process, query),
                                          .number =
                                              key.kind == CELL_NUMBER ? (double)key.number : NAN,
                                          .text = key.kind == CELL_TEXT ? key.text : NULL};
        if (line.matches || table->is_tree) {
            g_array_append_val(table->lines, line);
        }
    }
    processes_sort(table->lines, descending);
    if (table->is_tree) {
        processes_make_tree(table->lines);
    }
}

static struct table *export_new(const struct process_table *table)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);
    for (size_t column = 0; column < table->column_count; column++) {
        const enum process_field field = process_table_field(table, column);
        if (field == FIELD_COUNTED) {
            const struct row *row = process_table_row(table, column);
            g_ptr_array_add(names, g_strconcat(row->name, row->is_count ? "/s" : "", NULL));
            g_ptr_array_add(names, g_strconcat(row->name, " status", NULL));
        } else if (fields[field].name) {
            g_ptr_array_add(names, g_strdup(fields[field].name));
        }
    }
    g_ptr_array_add(names, g_strdup("parent"));
    g_ptr_array_add(names, g_strdup("command"));
    return table_new((const char *const *)names->pdata);
}

struct table *process_table_export(const struct process_table *table)
{
    struct table *export = export_new(table);
    for (guint i = 0; i < table->lines->len; i++) {
        struct process *process = process_table_line(table, i)->process;
        for (size_t column = 0; column < table->column_count; column++) {
            const enum process_field field = process_table_field(table, column);
            if (field == FIELD_COUNTED || fields[field].name) {
                table_add(export, process_table_cell(table, process, column));
            }
            if (field == FIELD_COUNTED) {
                const struct value *value = process_table_value(table, process, column);
                table_add(export, cell_text(value ? status_name(value->status) : "not counted"));
            }
        }
        table_add(export, cell_number(process->stat.parent));
        table_add(export, cell_text(process_command(process)));
    }
    return export;
}
