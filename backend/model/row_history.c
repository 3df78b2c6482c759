#include "backend/model/row_history.h"

#include <math.h>
#include <string.h>

struct row_history *row_history_new(size_t operand_count)
{
    struct row_history *row_history = g_new0(struct row_history, 1);
    row_history->operand_count = operand_count;
    for (size_t list = 0; list < SUMS_LIST_COUNT; list++) {
        row_history->lists[list] =
            g_array_new(false, true, (guint)row_history_sum_size(row_history));
    }
    return row_history;
}

struct row_history *row_history_copy(const struct row_history *row_history)
{
    struct row_history *copy = g_memdup2(row_history, sizeof *row_history);
    for (size_t list = 0; list < SUMS_LIST_COUNT; list++) {
        copy->lists[list] = g_array_copy(row_history->lists[list]);
    }
    copy->scopes = sparse_list_copy(&row_history->scopes);
    copy->spreads = row_history->spreads ? g_array_ref(row_history->spreads) : NULL;
    copy->bucket_spreads = spread_list_copy(&row_history->bucket_spreads);
    return copy;
}

void row_history_free(struct row_history *row_history)
{
    if (!row_history) {
        return;
    }
    for (size_t list = 0; list < SUMS_LIST_COUNT; list++) {
        g_array_unref(row_history->lists[list]);
    }
    row_history_forget_details(row_history);
    g_free(row_history);
}

void row_history_forget_details(struct row_history *row_history)
{
    sparse_list_clear(&row_history->scopes);
    g_clear_pointer(&row_history->spreads, g_array_unref);
    spread_list_clear(&row_history->bucket_spreads);
}

void row_history_resize(struct row_history *row_history, enum sum_list list, size_t count)
{
    g_array_set_size(row_history->lists[list], (guint)count);
}

void row_history_merge(struct row_history *row_history, enum sum_list list, size_t from, size_t to)
{
    reading_sum_add(row_history_sum(row_history, list, to),
                    row_history_sum(row_history, list, from), row_history->operand_count);
}

void row_history_move(struct row_history *row_history, enum sum_list list, size_t from, size_t to)
{
    memmove(row_history_sum(row_history, list, to), row_history_sum(row_history, list, from),
            row_history_sum_size(row_history));
}

struct value row_history_value(const struct row_history *row_history, enum sum_list list,
                               size_t first, size_t count, const struct schema *schema,
                               const struct row *row)
{
    struct reading operands[ROW_MAX_OPERANDS];
    memset(operands, 0, row_history->operand_count * sizeof *operands);
    uint64_t duration = 0;
    uint64_t frames = 0;
    for (size_t index = first; index < first + count; index++) {
        const struct reading_sum *sum = row_history_sum(row_history, list, index);
        duration += sum->duration;
        frames += sum->frames;
        for (size_t i = 0; i < row_history->operand_count; i++) {
            reading_add(&operands[i], &sum->operands[i]);
        }
    }
    if (frames == 0) {
        return (struct value){.rate = NAN,
                              .coverage = NAN,
                              .status = MAX(STATUS_UNDEFINED, schema_row_status(schema, row))};
    }
    return value_of_operands(schema, row, operands, duration);
}
