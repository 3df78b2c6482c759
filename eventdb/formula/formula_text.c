/* Writes a flat formula in the language that it was read from. */
#include "eventdb/formula/formula_builder.h"

static const struct formula_operator *find_operator(enum formula_op op)
{
    const struct formula_operator *found = formula_operators;
    while (found->sign && found->op != op) {
        found++;
    }
    return found;
}

/* Brackets the node unless it binds at least as tightly as `precedence`. */
static void append_node(GString *out, const struct formula *formula, size_t index, int precedence)
{
    const struct formula_node *node = &formula->nodes[index];
    const struct formula_operator *infix = find_operator(node->op);
    const bool is_bracketed =
        (infix->sign || node->op == FORMULA_IF) && infix->precedence < precedence;
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append(out, is_bracketed ? "(" : "");
    if (infix->sign) {
        append_node(out, formula, node->arguments[0], infix->precedence);
        g_string_append_printf(out, " %c ", infix->sign);
        append_node(out, formula, node->arguments[1], infix->precedence + 1);
    } else if (node->op == FORMULA_IF) {
        append_node(out, formula, node->arguments[1], 1);
        g_string_append(out, " if ");
        append_node(out, formula, node->arguments[0], 1);
        g_string_append(out, " else ");
        append_node(out, formula, node->arguments[2], 0);
    } else if (node->op == FORMULA_MIN || node->op == FORMULA_MAX) {
        g_string_append(out, node->op == FORMULA_MIN ? "min(" : "max(");
        append_node(out, formula, node->arguments[0], 0);
        g_string_append(out, ", ");
        append_node(out, formula, node->arguments[1], 0);
        g_string_append_c(out, ')');
    } else if (node->op == FORMULA_DURATION) {
        g_string_append(out, "duration_time");
    } else {
        g_string_append(out, node->op == FORMULA_OPERAND ? "e" : "");
        g_string_append(out, g_ascii_dtostr(number, sizeof number, node->number));
    }
    g_string_append(out, is_bracketed ? ")" : "");
}

char *formula_flat_text(const struct formula *formula)
{
    GString *out = g_string_new(NULL);
    append_node(out, formula, formula->count - 1, 0);
    return g_string_free(out, false);
}

bool formula_equal(const struct formula *a, const struct formula *b)
{
    g_autofree char *a_text = formula_flat_text(a);
    g_autofree char *b_text = formula_flat_text(b);
    return g_str_equal(a_text, b_text);
}
