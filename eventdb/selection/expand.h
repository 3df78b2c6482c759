/* Expands one name or formula, through presets and metrics, into a flat formula over events. */
#pragma once

#include "eventdb/selection/selection.h"

enum expand_result {
    EXPAND_DONE,
    EXPAND_WRONG,       /* the user's mistake; *error says what */
    EXPAND_UNAVAILABLE, /* the row has its reason */
    EXPAND_DIFFERS,     /* it means different things on the core types: expand it for each */
};

/* What is expanded, and for where. */
struct expand_request {
    struct selection *selection;        /* gains the events of a row that is done */
    const struct stored_counts *stored; /* or NULL */
    unsigned types;                     /* the core types to sum over, as bits */
    struct modifiers modifiers;
};

/* Each gives the row its formula and operands, or its reason. A name also gives it its title,
 * description, unit and the like. */
enum expand_result expand_name(const struct expand_request *request, const char *name,
                               struct row *row, GError **error);
enum expand_result expand_formula(const struct expand_request *request, const char *formula,
                                  struct row *row, GError **error);
