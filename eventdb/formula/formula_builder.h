/* How the parser and the expansion put a formula together. */
#pragma once

#include "eventdb/formula/formula.h"

struct formula_builder {
    GArray *nodes;     /* private */
    bool is_too_large; /* a node has passed FORMULA_MAX_DEPTH, or FORMULA_MAX_TERMS written out */
};

struct formula_builder *formula_builder_new(void);
void formula_builder_free(struct formula_builder *builder);

/* Adds a node, or its value if that is a constant, and returns its index. */
unsigned formula_builder_add(struct formula_builder *builder, struct formula_node node);
unsigned formula_builder_number(struct formula_builder *builder, double number);
unsigned formula_builder_join(struct formula_builder *builder, enum formula_op op, unsigned left,
                              unsigned right);
bool formula_builder_is_constant(const struct formula_builder *builder, unsigned node,
                                 double *number);
/* The formula of `root` alone. */
struct formula *formula_builder_finish(const struct formula_builder *builder, unsigned root);

unsigned formula_arity(enum formula_op op);

/* The operators between two values, with how tightly each binds, from 1 up. */
struct formula_operator {
    char sign;
    enum formula_op op;
    int precedence;
};

/* Ends with an entry whose sign is 0. */
extern const struct formula_operator formula_operators[];
