/* A precedence parser for perf's MetricExpr. */
#include "eventdb/formula/formula_builder.h"

#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

struct formula_parser {
    const char *text, *at;
    struct formula_builder *builder;
    unsigned nesting;
    formula_name_test *is_name;
    void *context;
    bool is_flat;
    size_t operand_count;
    GError **error;
};

static const struct function {
    const char *name;
    enum formula_op op;
} functions[] = {
    {"min", FORMULA_MIN},
    {"max", FORMULA_MAX},
    {"d_ratio", FORMULA_DIVIDE},
    {"has_event", FORMULA_HAS_EVENT},
    {"source_count", FORMULA_SOURCE_COUNT},
    {"strcmp_cpuid_str", FORMULA_MATCHES_ID},
};

static bool parse_expression(struct formula_parser *parser, unsigned *node);

static bool refuse(const struct formula_parser *parser, const char *cause)
{
    return error_usage(parser->error, "column %td: %s", parser->at - parser->text + 1, cause);
}

static char peek(struct formula_parser *parser)
{
    while (g_ascii_isspace(*parser->at)) {
        parser->at++;
    }
    return *parser->at;
}

static bool take(struct formula_parser *parser, char sign)
{
    const bool found = peek(parser) == sign;
    parser->at += found;
    return found;
}

static bool is_word_character(char character)
{
    return g_ascii_isalnum(character) || (character && strchr("_.:@?", character));
}

static bool take_keyword(struct formula_parser *parser, const char *keyword)
{
    const size_t length = strlen(keyword);
    peek(parser);
    const bool found = g_ascii_strncasecmp(parser->at, keyword, length) == 0 &&
                       !is_word_character(parser->at[length]);
    parser->at += found ? length : 0;
    return found;
}

/* Appends the word at `at`, unescaped, and returns its end. */
static const char *scan_word(const char *at, GString *word)
{
    bool in_terms = false;
    for (;; at++) {
        if (*at == '\\' && at[1]) {
            at++;
        } else if (!is_word_character(*at) && !(in_terms && *at && strchr("-,=", *at))) {
            return at;
        }
        in_terms ^= *at == '@';
        g_string_append_c(word, *at == '@' ? '/' : *at);
    }
}

/* Takes in bare hyphens as far as they give a known name, so that page-faults needs no escape. */
static char *take_word(struct formula_parser *parser)
{
    enum {
        MOST_HYPHENS = 5
    };
    GString *word = g_string_new(NULL);
    peek(parser);
    parser->at = scan_word(parser->at, word);
    size_t length = word->len;
    const char *at = parser->at;
    for (int i = 0; i < MOST_HYPHENS && parser->is_name && *at == '-' && is_word_character(at[1]);
         i++) {
        at = scan_word(at + 1, g_string_append_c(word, '-'));
        if (parser->is_name(word->str, parser->context)) {
            parser->at = at;
            length = word->len;
        }
    }
    return g_string_free(g_string_truncate(word, length), false);
}

static bool add_named(struct formula_parser *parser, enum formula_op op, const char *name,
                      unsigned *node)
{
    if (!*name) {
        return refuse(parser, *parser->at ? "expected a name, a number or (" : "it ends too soon");
    }
    struct formula_node leaf = {.op = op, .name = name};
    uint64_t operand = 0;
    if (op == FORMULA_NAME && text_equal_caseless(name, "duration_time")) {
        leaf = (struct formula_node){.op = FORMULA_DURATION};
    } else if (parser->is_flat) {
        if (op != FORMULA_NAME || name[0] != 'e' || !number_parse_count(name + 1, &operand) ||
            operand >= parser->operand_count) {
            return refuse(parser, "no such operand");
        }
        leaf = (struct formula_node){.op = FORMULA_OPERAND, .number = (double)operand};
    }
    *node = formula_builder_add(parser->builder, leaf);
    return true;
}

static bool parse_arguments(struct formula_parser *parser, enum formula_op op, unsigned *node)
{
    if (formula_arity(op) == 0) {
        g_autofree char *name = take_word(parser);
        return add_named(parser, op, name, node);
    }
    unsigned left = 0;
    unsigned right = 0;
    if (!parse_expression(parser, &left) ||
        !(take(parser, ',') || refuse(parser, "expected a comma and a second value")) ||
        !parse_expression(parser, &right)) {
        return false;
    }
    *node = formula_builder_join(parser->builder, op, left, right);
    return true;
}

static bool take_closing(struct formula_parser *parser)
{
    return take(parser, ')') || refuse(parser, "expected )");
}

static bool parse_word(struct formula_parser *parser, unsigned *node)
{
    const char *start = parser->at;
    g_autofree char *word = take_word(parser);
    if (!take(parser, '(')) {
        return add_named(parser, FORMULA_NAME, word, node);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (text_equal_caseless(word, functions[i].name)) {
            return parse_arguments(parser, functions[i].op, node) && take_closing(parser);
        }
    }
    parser->at = start;
    return refuse(parser, "unknown function");
}

static bool parse_primary(struct formula_parser *parser, unsigned *node)
{
    if (take(parser, '(')) {
        return parse_expression(parser, node) && take_closing(parser);
    }
    if (take(parser, '#')) {
        g_autofree char *name = take_word(parser);
        return add_named(parser, FORMULA_LITERAL, name, node);
    }
    if (g_ascii_isdigit(*parser->at) || *parser->at == '.') {
        char *end = NULL;
        const double number = g_ascii_strtod(parser->at, &end);
        /* A name may start with digits, as 4K_ALIASING does. */
        if (!is_word_character(*end) && *end != '\\') {
            if (!isfinite(number)) {
                return refuse(parser, "the number is too large");
            }
            parser->at = end;
            *node = formula_builder_number(parser->builder, number);
            return true;
        }
    }
    return parse_word(parser, node);
}

static bool parse_unary(struct formula_parser *parser, unsigned *node)
{
    bool is_negated = false;
    while (take(parser, '-')) {
        is_negated = !is_negated;
    }
    if (!parse_primary(parser, node)) {
        return false;
    }
    if (is_negated) {
        *node = formula_builder_join(parser->builder, FORMULA_SUBTRACT,
                                     formula_builder_number(parser->builder, 0), *node);
    }
    return true;
}

static bool check_size(const struct formula_parser *parser)
{
    return (parser->nesting <= FORMULA_MAX_DEPTH && !parser->builder->is_too_large) ||
           refuse(parser, "past the limit of 400 levels or 200,000 terms");
}

static bool parse_infix(struct formula_parser *parser, int least_precedence, unsigned *node)
{
    if (!parse_unary(parser, node)) {
        return false;
    }
    for (;;) {
        const struct formula_operator *infix = formula_operators;
        while (infix->sign && infix->sign != peek(parser)) {
            infix++;
        }
        if (infix->precedence < least_precedence) {
            return true;
        }
        parser->at++;
        unsigned right = 0;
        if (!parse_infix(parser, infix->precedence + 1, &right) || !check_size(parser)) {
            return false;
        }
        *node = formula_builder_join(parser->builder, infix->op, *node, right);
    }
}

static bool parse_expression(struct formula_parser *parser, unsigned *node)
{
    parser->nesting++;
    if (!check_size(parser) || !parse_infix(parser, 1, node)) {
        return false;
    }
    if (take_keyword(parser, "if")) {
        struct formula_node choice = {.op = FORMULA_IF, .arguments = {0, *node}};
        if (!parse_infix(parser, 1, &choice.arguments[0]) ||
            !(take_keyword(parser, "else") || refuse(parser, "expected else")) ||
            !parse_expression(parser, &choice.arguments[2])) {
            return false;
        }
        *node = formula_builder_add(parser->builder, choice);
    }
    parser->nesting--;
    return check_size(parser);
}

static struct formula *parse_whole(struct formula_parser *parser)
{
    parser->at = parser->text;
    parser->builder = formula_builder_new();
    unsigned root = 0;
    const bool parsed = parse_expression(parser, &root) &&
                        (!peek(parser) || refuse(parser, "expected an operator or the end"));
    struct formula *formula = parsed ? formula_builder_finish(parser->builder, root) : NULL;
    formula_builder_free(parser->builder);
    return formula;
}

struct formula *formula_parse(const char *text, formula_name_test *is_name, void *context,
                              GError **error)
{
    return parse_whole(&(struct formula_parser){
        .text = text, .is_name = is_name, .context = context, .error = error});
}

struct formula *formula_parse_flat(const char *text, size_t operand_count, GError **error)
{
    return parse_whole(&(struct formula_parser){
        .text = text, .is_flat = true, .operand_count = operand_count, .error = error});
}

char *formula_unescape(char *text)
{
    char *out = text;
    for (const char *next = text; *next; next++) {
        next += *next == '\\' && next[1];
        *out++ = *next;
    }
    *out = '\0';
    return text;
}
