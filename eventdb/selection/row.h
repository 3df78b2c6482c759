/* One line of results: an event, a preset or a metric, as a flat formula over counts. */
#pragma once

#include "eventdb/formula/formula.h"

#define ROW_IMPLIED_HEADING "Time on each core type"

enum {
    ROW_MAX_OPERANDS = 512
};

/* A row owns its strings, which are "" rather than NULL unless noted. */
struct row {
    char *name;  /* as the user gave it */
    char *item;  /* what selects just this row again */
    char *title; /* the label on screen */
    char *heading, *description;
    char *definition; /* the formula as written; "" for an event */
    char *unit;
    char *parent, *advice; /* in a tree of shares: the parent row's name, or "topdown" */
    double scale;
    double max;    /* the natural maximum, or 0 */
    bool is_count; /* it adds up over time and has a rate; else it is a ratio */
    bool optional; /* leave it out where it cannot be counted */
    /* Either a reason, or a formula with operands. Operand i is operands[i]: an index into a
     * selection's events, or into a schema's counters. */
    char *unavailable; /* or NULL */
    struct formula *formula;
    size_t operand_count;
    size_t *operands;
};

/* A row with that name, item and title, a scale of 1, and no formula yet. */
struct row *row_new(const char *name);
/* A row that is the count of one operand. */
struct row *row_new_count(const char *name, size_t operand);
struct row *row_copy(const struct row *row);
void row_free(struct row *row);

/* Whether it is a time on a core type that nobody asked for, as a hybrid machine adds them. */
static inline bool row_is_implied(const struct row *row)
{
    return g_str_equal(row->heading, ROW_IMPLIED_HEADING);
}

/* Replaces one of a row's strings with a copy of `text`. */
void row_set(char **field, const char *text);
