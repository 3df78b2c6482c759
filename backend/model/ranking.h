/* The groups of a call tree by their share of its count. */
#pragma once

#include "backend/model/group_values.h"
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

const char *ranking_column_name(enum ranking_column column);
/* Whether a ranking by that key has the column, even without totals. */
bool ranking_key_has_column(enum profile_key key, enum ranking_column column);
/* For a column that says which group it is, not how large. */
struct cell ranking_name_cell(const struct code_group *group, enum ranking_column column);

/* A column with the values of a further row. */
struct ranking_metric {
    const struct row *row;
    bool with_callees;
    char *name; /* the row's, after "total_" where it is with callees */
};

struct ranking {
    /* It has the first four columns, and of the others those that its key has. After these
     * `fixed_count` columns come those of `metrics`. */
    struct table table;
    enum ranking_column columns[RANKING_COLUMN_COUNT];
    size_t fixed_count, metric_count;
    struct ranking_metric *metrics;
    struct group_values *values; /* NULL without metrics */
    const char **column_names;

    struct call_tree *tree;
    long double total;
    const struct code_group **groups; /* table.row_count of them, the largest own count first */
};

/* Whether a row has shares: it is a count with a formula, not a ratio. */
bool ranking_takes_row(const struct row *row);
/* For the query of a profile that a tool or a file gave: a schema whose first row is ranked. That
 * is the first count, or else the first counter. If the user chose the rows, the others follow. */
const struct schema *ranking_schema_new(const struct schema *schema, bool is_chosen,
                                        GError **error);
/* Lists the groups of the query's key that have a count of their own. `with_totals` adds that
 * column, and the groups that only call others. The ranking may outlive the profile. It is NULL
 * only if the query was interrupted. */
struct ranking *ranking_new(const struct profile *profile, const struct profile_query *query,
                            bool with_totals);
void ranking_free(struct ranking *ranking);

/* One of `metrics` for any group of the ranking's tree. */
struct group_value ranking_value(const struct ranking *ranking, const struct code_group *group,
                                 size_t metric);
/* Appends a struct notice for each reason that leaves a metric empty in the first `row_count`
 * rows, and one for the totals that are only bounds. */
void ranking_add_notices(const struct ranking *ranking, size_t row_count, GPtrArray *notices);
