/* The state of one expansion. A function that returns false has set `result`. */
#pragma once

#include "eventdb/formula/formula_builder.h"
#include "eventdb/selection/expand.h"

#include <strings.h>

/* An event to count, or the index of a stored count. */
struct operand {
    const struct event *event;
    size_t place; /* the core type, or the index */
    struct modifiers modifiers;
};

/* Where a name occurs: for which core types, with which modifiers, inside which metrics. */
struct site {
    unsigned types;
    struct modifiers modifiers;
    const struct metric *within; /* NULL in what the user typed */
    const struct site *outer;
    unsigned depth;
};

struct expansion {
    const struct expand_request *request;
    const struct machine *machine;
    struct formula_builder *builder;
    GArray *operands;  /* struct operand */
    GHashTable *nodes; /* by name, core types and modifiers: each is expanded once */
    struct row *row;
    bool describes; /* the next name gives the row its title, unit and the like */
    enum expand_result result;
    GError **error;
};

/* expand.c: formulas. */
bool expansion_give_up(struct expansion *expansion, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool expansion_pass_on_fault(struct expansion *expansion, const struct site *site, GError *fault);
bool expansion_report_difference(struct expansion *expansion);
unsigned expansion_add_operand(struct expansion *expansion, struct operand operand);
bool expansion_add_text(struct expansion *expansion, const struct site *site, const char *text,
                        unsigned *node);
bool expansion_add_node(struct expansion *expansion, const struct site *site,
                        const struct formula *formula, size_t index, const struct row *stored_row,
                        unsigned *node);

/* expand_name.c: names. */
bool expansion_add_name(struct expansion *expansion, const struct site *site, const char *text,
                        unsigned *node);
bool expansion_knows_name(const char *word, void *context);
const struct row *expansion_find_stored_row(const struct stored_counts *stored, const char *name);

static inline size_t first_type(unsigned types)
{
    g_assert(types != 0);
    return (size_t)ffs((int)types) - 1;
}
