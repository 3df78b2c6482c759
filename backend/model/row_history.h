/* One row's sums of readings, for history. */
#pragma once

#include "backend/model/sparse.h"
#include "backend/model/spread_list.h"
#include "backend/model/value.h"

/* The row's operands over some frames. */
struct reading_sum {
    uint64_t duration, frames;
    struct reading operands[];
};

enum sum_list {
    SUMS_LATEST, /* by scope */
    SUMS_TOTALS, /* by scope */
    SUMS_BUCKETS,
    SUMS_PHASES,
    SUMS_LIST_COUNT
};

struct row_history {
    size_t operand_count;
    uint64_t kind_durations[SCOPE_REGION + 1]; /* how long scopes of each kind were counted */
    uint64_t kind_starts[SCOPE_REGION + 1];    /* from when, unless that duration is 0 */
    GArray *lists[SUMS_LIST_COUNT];            /* struct reading_sum, with its operands */
    struct sparse_list scopes;                 /* by bucket: see history_scopes.c */
    GArray *spreads;                           /* a set, for a row of one operand */
    struct spread_list bucket_spreads;
};

struct row_history *row_history_new(size_t operand_count);
struct row_history *row_history_copy(const struct row_history *row_history);
void row_history_free(struct row_history *row_history);
/* Forgets the scopes' readings by bucket, and all spreads. */
void row_history_forget_details(struct row_history *row_history);

/* New sums are empty. */
void row_history_resize(struct row_history *row_history, enum sum_list list, size_t count);
/* Merging adds the sum at `from` to the one at `to`; moving replaces that one. */
void row_history_merge(struct row_history *row_history, enum sum_list list, size_t from, size_t to);
void row_history_move(struct row_history *row_history, enum sum_list list, size_t from, size_t to);

/* The value over `count` sums. If they hold no frame, it is STATUS_UNDEFINED at best. */
struct value row_history_value(const struct row_history *row_history, enum sum_list list,
                               size_t first, size_t count, const struct schema *schema,
                               const struct row *row);

static inline size_t row_history_sum_size(const struct row_history *row_history)
{
    return sizeof(struct reading_sum) + row_history->operand_count * sizeof(struct reading);
}

static inline struct reading_sum *row_history_sum(const struct row_history *row_history,
                                                  enum sum_list list, size_t index)
{
    return (void *)(row_history->lists[list]->data + index * row_history_sum_size(row_history));
}

static inline void reading_sum_add(struct reading_sum *sum, const struct reading_sum *more,
                                   size_t operand_count)
{
    sum->duration += more->duration;
    sum->frames += more->frames;
    for (size_t i = 0; i < operand_count; i++) {
        reading_add(&sum->operands[i], &more->operands[i]);
    }
}
