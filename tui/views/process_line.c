#include "tui/views/process_line.h"

#include "tui/views/process_table.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/labels.h"

#include <math.h>
#include <string.h>

static void draw_branches(struct area *cell, const struct process_line *line)
{
    /* A deep line shows its last levels only, and keeps room for its name. */
    const unsigned room = (unsigned)MAX(cell->width - 12, 2) / 2;
    for (unsigned level = line->depth - MIN(line->depth, room); level < line->depth; level++) {
        const bool continues = level < PROCESS_BRANCH_LEVELS && line->branches >> level & 1;
        const bool is_own = level + 1 == line->depth;
        draw_put(cell, ROLE_BORDER, is_own ? (continues ? "├ " : "└ ") : (continues ? "│ " : "  "));
    }
}

/* What the command line adds to the name: its arguments, or all of it when the program has
 * rewritten it. */
static const char *after_name(const char *command, const char *name)
{
    const char *end = command + strcspn(command, " ");
    const char *slash = memrchr(command, '/', (size_t)(end - command));
    return g_str_has_prefix(slash ? slash + 1 : command, name) ? end + (*end != '\0') : command;
}

static void draw_command(struct area cell, const struct process_line *line)
{
    struct process *process = line->process;
    draw_branches(&cell, line);
    draw_put(&cell, line->matches && !task_is_dead(&process->stat) ? ROLE_VALUE : ROLE_DIM,
             process->stat.name);
    area_take_left(&cell, 1);
    draw_text(cell, ROLE_DIM, after_name(process_command(process), process->stat.name));
}

/* Only percentages and times show their unit; the column's title implies any other. */
static const char *format_counted(char *out, const struct row *row, const struct value *value)
{
    struct row bare = *row;
    bare.unit = g_str_equal(row->unit, "%") || g_str_equal(row->unit, "ns") ? row->unit : "";
    return value ? label_cell(out, &bare, value, true) : "";
}

static const char *format_number(char *out, enum process_field field, double number)
{
    if (field == FIELD_CPU) {
        g_ascii_formatd(out, NUMBER_SIZE, number < 9.9995 ? "%.1f" : "%.0f", 100 * number);
    } else if (field == FIELD_FAULTS || field == FIELD_MEMORY) {
        number_print_short(out, number, field == FIELD_FAULTS ? "/s" : "B");
    } else {
        number_print_count(out, (uint64_t)number);
    }
    return out;
}

static void draw_cell(const struct list *list, struct area area, size_t column,
                      const struct process_table *table, const struct process_line *line)
{
    const enum process_field field = process_table_field(table, column);
    const struct cell cell = process_table_cell(table, line->process, column);
    const double number = cell.kind == CELL_NUMBER ? (double)cell.number : NAN;
    const bool is_rate = field == FIELD_CPU || field == FIELD_COUNTED || field == FIELD_FAULTS;
    const enum role role = !is_rate ? ROLE_TEXT : number > 0 ? ROLE_VALUE : ROLE_DIM;
    char text[NUMBER_SIZE];
    if (field == FIELD_COMMAND) {
        draw_command(list_cell(list, area, column), line);
    } else if (field == FIELD_CPU_BAR) {
        /* A whole bar is one CPU. */
        bar_draw(list_cell(list, area, column), role_series(0), number > 1 ? 1 : number);
    } else if (field == FIELD_COUNTED) {
        list_draw_cell(list, area, column, role,
                       format_counted(text, process_table_row(table, column),
                                      process_table_value(table, line->process, column)));
    } else if (cell.kind == CELL_TEXT) {
        list_draw_cell(list, area, column, ROLE_DIM, cell.text);
    } else if (cell.kind == CELL_NUMBER) {
        list_draw_cell(list, area, column, role, format_number(text, field, number));
    }
}

void process_line_draw(const struct list *list, size_t row, struct area line, void *context)
{
    for (size_t column = 0; column < list->column_count; column++) {
        if (list->spans[column].width > 0) {
            draw_cell(list, line, column, context, process_table_line(context, row));
        }
    }
}
