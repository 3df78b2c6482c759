#include "eventdb/formula/formula_builder.h"

#include <math.h>

struct built_node {
    struct formula_node node;
    unsigned depth, terms;
};

const struct formula_operator formula_operators[] = {
    {'|', FORMULA_OR, 1},
    {'^', FORMULA_XOR, 2},
    {'&', FORMULA_AND, 3},
    {'<', FORMULA_LESS, 4},
    {'>', FORMULA_GREATER, 4},
    {'+', FORMULA_ADD, 5},
    {'-', FORMULA_SUBTRACT, 5},
    {'*', FORMULA_MULTIPLY, 6},
    {'/', FORMULA_DIVIDE, 6},
    {'%', FORMULA_MODULO, 6},
    {0},
};

unsigned formula_arity(enum formula_op op)
{
    return op == FORMULA_IF ? 3 : op >= FORMULA_OR ? 2 : 0;
}

static long double apply(enum formula_op op, long double a, long double b)
{
    if (isnan(a) || isnan(b)) {
        return NAN;
    }
    switch (op) {
    case FORMULA_OR:
        return a != 0 || b != 0;
    case FORMULA_XOR:
        return (a != 0) != (b != 0);
    case FORMULA_AND:
        return a != 0 && b != 0;
    case FORMULA_LESS:
        return a < b;
    case FORMULA_GREATER:
        return a > b;
    case FORMULA_ADD:
        return a + b;
    case FORMULA_SUBTRACT:
        return a - b;
    case FORMULA_MULTIPLY:
        return a * b;
    case FORMULA_DIVIDE:
        return b == 0 ? NAN : a / b;
    case FORMULA_MODULO:
        return fmodl(truncl(a), truncl(b));
    case FORMULA_MIN:
        return MIN(a, b);
    case FORMULA_MAX:
        return MAX(a, b);
    default:
        return NAN;
    }
}

long double formula_evaluate(const struct formula *formula, const long double *operands,
                             long double seconds)
{
    long double *results = formula->results;
    for (size_t i = 0; i < formula->count; i++) {
        const struct formula_node *node = &formula->nodes[i];
        const unsigned *arguments = node->arguments;
        if (node->op == FORMULA_OPERAND) {
            results[i] = operands[(size_t)node->number];
        } else if (node->op == FORMULA_NUMBER) {
            results[i] = node->number;
        } else if (node->op == FORMULA_DURATION) {
            results[i] = seconds;
        } else if (node->op == FORMULA_IF) {
            const long double condition = results[arguments[0]];
            results[i] = isnan(condition) ? NAN : results[arguments[condition != 0 ? 1 : 2]];
        } else {
            results[i] = apply(node->op, results[arguments[0]], results[arguments[1]]);
        }
    }
    return results[formula->count - 1];
}

bool formula_is_count(const struct formula *formula)
{
    /* The power of counts or time in each node: 1 for a sum, 0 for a ratio. */
    g_autofree int *degrees = g_new0(int, formula->count);
    for (size_t i = 0; i < formula->count; i++) {
        const struct formula_node *node = &formula->nodes[i];
        const unsigned *arguments = node->arguments + (node->op == FORMULA_IF);
        const int left = degrees[arguments[0]];
        const int right = degrees[arguments[1]];
        if (node->op == FORMULA_OPERAND || node->op == FORMULA_DURATION) {
            degrees[i] = 1;
        } else if (node->op == FORMULA_MULTIPLY || node->op == FORMULA_DIVIDE) {
            degrees[i] = node->op == FORMULA_MULTIPLY ? left + right : left - right;
        } else if (node->op >= FORMULA_ADD && node->op != FORMULA_MODULO) {
            degrees[i] = MAX(left, right);
        }
    }
    return degrees[formula->count - 1] == 1;
}

static struct formula *formula_new(size_t room)
{
    struct formula *formula = g_new0(struct formula, 1);
    formula->nodes = g_new(struct formula_node, room);
    formula->results = g_new(long double, room);
    return formula;
}

static void formula_append(struct formula *formula, struct formula_node node)
{
    node.name = g_strdup(node.name);
    formula->nodes[formula->count++] = node;
}

struct formula *formula_copy(const struct formula *formula)
{
    struct formula *copy = formula_new(formula->count);
    for (size_t i = 0; i < formula->count; i++) {
        formula_append(copy, formula->nodes[i]);
    }
    return copy;
}

void formula_free(struct formula *formula)
{
    if (!formula) {
        return;
    }
    for (size_t i = 0; i < formula->count; i++) {
        g_free((char *)formula->nodes[i].name);
    }
    g_free(formula->nodes);
    g_free(formula->results);
    g_free(formula);
}

static void clear_built_node(void *element)
{
    const struct built_node *built = element;
    g_free((char *)built->node.name);
}

struct formula_builder *formula_builder_new(void)
{
    struct formula_builder *builder = g_new0(struct formula_builder, 1);
    builder->nodes = g_array_new(false, false, sizeof(struct built_node));
    g_array_set_clear_func(builder->nodes, clear_built_node);
    return builder;
}

void formula_builder_free(struct formula_builder *builder)
{
    g_array_unref(builder->nodes);
    g_free(builder);
}

static const struct built_node *built_at(const struct formula_builder *builder, unsigned node)
{
    return &g_array_index(builder->nodes, struct built_node, node);
}

bool formula_builder_is_constant(const struct formula_builder *builder, unsigned node,
                                 double *number)
{
    *number = built_at(builder, node)->node.number;
    return built_at(builder, node)->node.op == FORMULA_NUMBER;
}

unsigned formula_builder_add(struct formula_builder *builder, struct formula_node node)
{
    const unsigned arity = formula_arity(node.op);
    double left = 0;
    double right = 0;
    if (arity == 2 && formula_builder_is_constant(builder, node.arguments[0], &left) &&
        formula_builder_is_constant(builder, node.arguments[1], &right)) {
        const double constant = (double)apply(node.op, left, right);
        if (isfinite(constant)) {
            return formula_builder_number(builder, constant);
        }
    }
    struct built_node built = {.node = node, .depth = 1, .terms = 1};
    built.node.name = g_strdup(node.name);
    for (unsigned i = 0; i < arity; i++) {
        g_assert(node.arguments[i] < builder->nodes->len);
        const struct built_node *argument = built_at(builder, node.arguments[i]);
        built.depth = MAX(built.depth, argument->depth + 1);
        built.terms = MIN(built.terms + argument->terms, FORMULA_MAX_TERMS + 1);
    }
    builder->is_too_large |= built.depth > FORMULA_MAX_DEPTH || built.terms > FORMULA_MAX_TERMS;
    g_array_append_val(builder->nodes, built);
    return builder->nodes->len - 1;
}

unsigned formula_builder_number(struct formula_builder *builder, double number)
{
    /* Adding 0.0 turns -0, which no formula's text can say, into 0. */
    return formula_builder_add(builder,
                               (struct formula_node){.op = FORMULA_NUMBER, .number = number + 0.0});
}

unsigned formula_builder_join(struct formula_builder *builder, enum formula_op op, unsigned left,
                              unsigned right)
{
    return formula_builder_add(builder,
                               (struct formula_node){.op = op, .arguments = {left, right}});
}

struct formula *formula_builder_finish(const struct formula_builder *builder, unsigned root)
{
    g_autofree bool *is_used = g_new0(bool, root + 1);
    size_t used = 0;
    is_used[root] = true;
    for (unsigned i = root + 1; i-- > 0;) {
        const struct formula_node *node = &built_at(builder, i)->node;
        for (unsigned a = 0; is_used[i] && a < formula_arity(node->op); a++) {
            is_used[node->arguments[a]] = true;
        }
        used += is_used[i];
    }

    struct formula *formula = formula_new(used);
    g_autofree unsigned *new_index = g_new0(unsigned, root + 1);
    for (unsigned i = 0; i <= root; i++) {
        if (is_used[i]) {
            struct formula_node node = built_at(builder, i)->node;
            for (unsigned a = 0; a < formula_arity(node.op); a++) {
                node.arguments[a] = new_index[node.arguments[a]];
            }
            new_index[i] = (unsigned)formula->count;
            formula_append(formula, node);
        }
    }
    return formula;
}
