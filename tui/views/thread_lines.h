/* The lines of the Threads view: its scopes in order, and those of one name as one line. */
#pragma once

#include "backend/model/history.h"

struct thread_line {
    size_t scope; /* for a name, its first */
    uint64_t key;
    double level;        /* in the row that is sorted by */
    const GArray *group; /* size_t: the scopes of a name. NULL on the line of one scope */
    bool is_open;        /* the lines of those scopes follow */
    bool is_member;      /* it is such a line */
};

enum thread_order {
    THREADS_BY_ID,
    THREADS_BY_NAME,
    THREADS_BY_ROW
};

enum thread_grouping {
    GROUPING_IF_MANY,
    GROUPING_ON,
    GROUPING_OFF
};

struct thread_query {
    const struct history *history;
    enum scope_kind kind;
    const char *search;
    size_t row;
    bool of_totals;
    enum thread_order order;
    bool descending;
    enum thread_grouping grouping;
};

struct thread_lines {
    GArray *each;  /* struct thread_line: one for each scope that matches */
    GArray *shown; /* the same, or with groups */
    bool is_grouped;
    double peak; /* the highest level that is shown */
    size_t ended_count;
    GHashTable *groups, *open_names;
};

void thread_lines_init(struct thread_lines *lines);
void thread_lines_clear(struct thread_lines *lines);
void thread_lines_build(struct thread_lines *lines, const struct thread_query *query);
/* From the next build on, lists the scopes of that name under its line, or no longer does. */
void thread_lines_toggle(struct thread_lines *lines, const char *name);

/* The line's scopes: *count of them. */
const size_t *thread_line_scopes(const struct thread_line *line, size_t *count);
