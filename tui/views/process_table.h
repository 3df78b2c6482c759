/* The process list's lines and columns: what they hold, how they sort, and their export. */
#pragma once

#include "backend/model/table.h"
#include "backend/processes/counters.h"
#include "backend/processes/order.h"
#include "tui/widgets/list.h"

enum process_field {
    FIELD_PID,
    FIELD_USER,
    FIELD_CPU,
    FIELD_CPU_BAR,
    FIELD_COUNTED, /* a column for each of the counters' rows */
    FIELD_FAULTS,
    FIELD_THREADS,
    FIELD_MEMORY,
    FIELD_STATE,
    FIELD_COMMAND,
    FIELD_COUNT
};

struct process_table {
    struct processes *processes;
    struct process_counters *counters; /* or NULL */
    size_t counted_count;              /* of columns */
    struct column columns[LIST_MAX_COLUMNS];
    size_t column_count;
    bool is_tree, shows_kernel;
    GArray *lines; /* struct process_line */
};

/* Takes the counters over, which may be NULL, and lays out the columns for them. */
void process_table_set_counters(struct process_table *table, struct process_counters *counters);

enum process_field process_table_field(const struct process_table *table, size_t column);
/* For a column of FIELD_COUNTED: its row, and a process's value there or NULL. */
const struct row *process_table_row(const struct process_table *table, size_t column);
const struct value *process_table_value(const struct process_table *table,
                                        const struct process *process, size_t column);
/* Empty where there is no number. */
struct cell process_table_cell(const struct process_table *table, struct process *process,
                               size_t column);

/* Makes the lines anew. Call it after each scan, which may free the processes they point to. */
void process_table_arrange(struct process_table *table, const char *query, size_t sort_column,
                           bool descending);
struct table *process_table_export(const struct process_table *table);

static inline const struct process_line *process_table_line(const struct process_table *table,
                                                            size_t index)
{
    return &g_array_index(table->lines, struct process_line, index);
}
