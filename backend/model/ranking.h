/* The groups of a call tree by their share of its count. */
#pragma once

#include "backend/model/call_tree.h"
#include "backend/model/table.h"

enum ranking_column {
    RANKING_SHARE, /* from 0 to 1, as is the total */
    RANKING_SAMPLES,
    RANKING_SYMBOL,
    RANKING_OBJECT,
    RANKING_TOTAL,
    RANKING_FILE,
    RANKING_LINE,
    RANKING_ADDRESS,
    RANKING_PID,
    RANKING_TID,
    RANKING_NAME,
    RANKING_COLUMN_COUNT
};

struct ranking {
    /* It has the first four columns, and of the others those that its key has. */
    struct table table;
    enum ranking_column columns[RANKING_COLUMN_COUNT];
    const char *column_names[RANKING_COLUMN_COUNT + 1];

    struct call_tree *tree;
    long double total;
    const struct code_group **groups; /* table.row_count of them, the largest own count first */
};

/* Whether a row has shares: it is a count with a formula, not a ratio. */
bool ranking_takes_row(const struct row *row);
/* The first such row that has numbers. If the user chose the rows, there must be just that one. */
const struct row *ranking_choose_row(const struct schema *schema, bool is_chosen, GError **error);
/* Lists the groups of the query's key that have a count of their own. `with_totals` adds that
 * column, and the groups that only call others. The ranking may outlive the profile. */
struct ranking *ranking_new(const struct profile *profile, const struct profile_query *query,
                            bool with_totals);
void ranking_free(struct ranking *ranking);
