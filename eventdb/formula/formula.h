/* perf's MetricExpr: parsed, expanded into a flat formula over operands, and evaluated. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum {
    FORMULA_MAX_DEPTH = 400,
    FORMULA_MAX_TERMS = 200000
};

enum formula_op {
    /* Leaves with a `name`, which expansion replaces. */
    FORMULA_NAME,
    FORMULA_LITERAL,
    FORMULA_HAS_EVENT,
    FORMULA_SOURCE_COUNT,
    FORMULA_MATCHES_ID,
    /* Leaves with a `number`: the value, the operand's index, and nothing. */
    FORMULA_NUMBER,
    FORMULA_OPERAND,
    FORMULA_DURATION,
    /* Two arguments. */
    FORMULA_OR,
    FORMULA_XOR,
    FORMULA_AND,
    FORMULA_LESS,
    FORMULA_GREATER,
    FORMULA_ADD,
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_DIVIDE,
    FORMULA_MODULO,
    FORMULA_MIN,
    FORMULA_MAX,
    /* The condition, the value if it holds, and the value otherwise. */
    FORMULA_IF,
};

struct formula_node {
    enum formula_op op;
    unsigned arguments[3]; /* earlier nodes */
    double number;
    const char *name; /* unescaped, with "@" turned into "/"; a literal has no "#" */
};

/* Nodes in an order in which they can be evaluated; the last is the result. */
struct formula {
    size_t count;
    struct formula_node *nodes;
    long double *results; /* one for each node, so that evaluating allocates nothing */
};

/* Tells whether a word with bare hyphens, such as page-faults, is one name. */
typedef bool formula_name_test(const char *word, void *context);

/* A usage error gives the column and the cause. `is_name` may be NULL. */
struct formula *formula_parse(const char *text, formula_name_test *is_name, void *context,
                              GError **error);
/* Removes the backslashes, which only help the parser, in place. Returns `text`. */
char *formula_unescape(char *text);
struct formula *formula_copy(const struct formula *formula);
void formula_free(struct formula *formula);

/* A flat formula names its operands e0, e1, ... Reading one fails if it has any other name, or
 * an operand from `operand_count` up. Free the text with g_free. */
char *formula_flat_text(const struct formula *formula);
struct formula *formula_parse_flat(const char *text, size_t operand_count, GError **error);

bool formula_equal(const struct formula *a, const struct formula *b);
/* Whether a flat formula grows in step with its operands and with time, as a sum of counts does. */
bool formula_is_count(const struct formula *formula);

/* The value of a flat formula, or NaN where it divides by zero. Allocates nothing. */
long double formula_evaluate(const struct formula *formula, const long double *operands,
                             long double seconds);
