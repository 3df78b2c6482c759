/* A list with a few columns of its own and then one for each row of the schema, which scroll
 * sideways. */
#pragma once

#include "backend/model/history.h"
#include "tui/widgets/list.h"

struct matrix {
    struct list list;
    struct column columns[LIST_MAX_COLUMNS]; /* the owner sets the first `own_count` */
    size_t own_count;
    bool omits_calls;            /* the owner has a column for that row */
    const struct schema *schema; /* borrowed during each call, as are the column titles */
    size_t first_row;            /* of the schema: the leftmost on screen */
    size_t sort_column;          /* own_count plus a row of the schema, or an own column */
};

void matrix_init(struct matrix *matrix, const struct column *own, size_t own_count,
                 struct list list);
void matrix_draw(struct matrix *matrix, const struct schema *schema, struct area area);
enum list_result matrix_act(struct matrix *matrix, const struct schema *schema,
                            const struct key_input *input);

typedef struct value matrix_value_getter(const struct history *history, size_t scope_or_phase,
                                         size_t row);
/* Draws the cells of one line that are on screen. */
void matrix_draw_values(const struct matrix *matrix, struct area line,
                        const struct history *history, matrix_value_getter *get,
                        size_t scope_or_phase, bool as_rates);
/* The same for history_sum: totals, or else the latest rates. */
void matrix_draw_sums(const struct matrix *matrix, struct area line, const struct history *history,
                      const size_t *scopes, size_t count, bool of_totals);
