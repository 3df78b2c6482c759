#include "eventdb/browser/query.h"

#include "base/number.h"

#include <inttypes.h>
#include <string.h>

#define SPACES " \t\n\v\f\r"

enum node_kind {
    NODE_WORD,
    NODE_ALL,
    NODE_ANY,
    NODE_NOT,
};

struct query_node {
    enum node_kind kind;
    size_t field; /* of a word: an offset in struct query_subject */
    char *word;
    struct query_node *first, *next; /* children, and the next sibling */
};

struct query {
    GPtrArray *owned; /* the nodes and their words */
    struct query_node *root;
    GPtrArray *wanted; /* the words that are neither negated nor for a list */
    char *whole_name;  /* the only such word, between spaces; or NULL */
};

struct query_parser {
    struct query *query;
    const char *text, *next;
    unsigned depth;
    bool is_negated;
    GError **error;
};

#define FIELD(name) offsetof(struct query_subject, name)

static const struct field {
    const char *prefix;
    size_t offset;
} FIELDS[] = {{"name:", FIELD(names)},       {"tag:", FIELD(tags)},     {"code:", FIELD(codes)},
              {"counter:", FIELD(counters)}, {"group:", FIELD(groups)}, {"", FIELD(text)}};

static struct query_node *add_node(struct query_parser *parser, enum node_kind kind)
{
    struct query_node *node = g_new0(struct query_node, 1);
    node->kind = kind;
    g_ptr_array_add(parser->query->owned, node);
    return node;
}

static struct query_node *refuse(const struct query_parser *parser, const char *at,
                                 const char *cause)
{
    g_autofree char *before = g_utf8_make_valid(parser->text, at - parser->text);
    error_usage(parser->error, "query, column %ld: %s", g_utf8_strlen(before, -1) + 1, cause);
    return NULL;
}

static char peek(struct query_parser *parser)
{
    parser->next += strspn(parser->next, SPACES);
    return *parser->next;
}

/* Decimal where it can be, as in the files; else hexadecimal, bare or after "0x" or perf's "r". */
static char *code_word(const char *word)
{
    uint64_t code = 0;
    g_autofree char *marked = g_strconcat("0x", word + (word[0] == 'r'), NULL);
    return number_parse_count(word, &code) || number_parse_count(marked, &code)
               ? g_strdup_printf(" %" PRIx64 " ", code)
               : NULL;
}

static struct query_node *parse_word(struct query_parser *parser)
{
    const struct field *field = FIELDS;
    while (g_ascii_strncasecmp(parser->next, field->prefix, strlen(field->prefix)) != 0) {
        field++;
    }
    const char *start = parser->next + strlen(field->prefix);
    const bool is_quoted = *start == '"';
    const size_t length = strcspn(start + is_quoted, is_quoted ? "\"" : SPACES "|()\"");
    if (is_quoted && !start[length + 1]) {
        return refuse(parser, start, "the phrase has no closing \"");
    }
    if (length == 0 && *field->prefix) {
        return refuse(parser, start, "expected a value after the colon");
    }
    parser->next = start + length + (is_quoted ? 2 : 0);
    g_autofree char *word = g_ascii_strdown(start + is_quoted, (gssize)length);
    struct query_node *node = add_node(parser, NODE_WORD);
    node->field = field->offset;
    if (node->field == FIELD(codes)) {
        node->word = code_word(word);
        g_ptr_array_add(parser->query->owned, node->word);
        return node->word ? node : refuse(parser, start, "expected a code, such as 0x3c");
    }
    const bool is_list = node->field != FIELD(text) && node->field != FIELD(names);
    node->word = is_list ? g_strconcat(" ", word, " ", NULL) : g_steal_pointer(&word);
    g_ptr_array_add(parser->query->owned, node->word);
    if (!is_list && !parser->is_negated) {
        g_ptr_array_add(parser->query->wanted, node->word);
    }
    return node;
}

static struct query_node *parse_list(struct query_parser *parser, enum node_kind kind);

static struct query_node *parse_operand(struct query_parser *parser)
{
    const char first = peek(parser);
    const char *start = parser->next;
    if (first != '!' && first != '(') {
        return strchr("|)", first) ? refuse(parser, start, "expected a word") : parse_word(parser);
    }
    if (++parser->depth > QUERY_MAX_DEPTH) {
        return refuse(parser, start, "nested more than 100 deep");
    }
    parser->next++;
    struct query_node *node = NULL;
    if (first == '!') {
        parser->is_negated = !parser->is_negated;
        node = add_node(parser, NODE_NOT);
        node->first = parse_operand(parser);
        node = node->first ? node : NULL;
        parser->is_negated = !parser->is_negated;
    } else if ((node = parse_list(parser, NODE_ANY))) {
        if (peek(parser) != ')') {
            return refuse(parser, start, "this ( is not closed");
        }
        parser->next++;
    }
    parser->depth--;
    return node;
}

static struct query_node *parse_list(struct query_parser *parser, enum node_kind kind)
{
    struct query_node *list = add_node(parser, kind);
    for (struct query_node **end = &list->first;; end = &(*end)->next) {
        *end = kind == NODE_ANY ? parse_list(parser, NODE_ALL) : parse_operand(parser);
        if (!*end) {
            return NULL;
        }
        if (kind == NODE_ANY ? peek(parser) != '|' : strchr("|)", peek(parser)) != NULL) {
            return list->first->next ? list : list->first;
        }
        parser->next += kind == NODE_ANY;
    }
}

struct query *query_parse(const char *text, GError **error)
{
    struct query *query = g_new0(struct query, 1);
    query->owned = g_ptr_array_new_with_free_func(g_free);
    query->wanted = g_ptr_array_new();
    struct query_parser parser = {.query = query, .text = text, .next = text, .error = error};
    if (strlen(text) > QUERY_MAX_LENGTH) {
        error_usage(error, "the query is longer than the limit of %d bytes", QUERY_MAX_LENGTH);
    } else {
        query->root = peek(&parser) ? parse_list(&parser, NODE_ANY) : add_node(&parser, NODE_ALL);
    }
    if (query->root && peek(&parser)) {
        query->root = refuse(&parser, parser.next, "this ) closes nothing");
    }
    if (!query->root) {
        query_free(query);
        return NULL;
    }
    if (query->wanted->len == 1) {
        query->whole_name = g_strconcat(" ", query->wanted->pdata[0], " ", NULL);
    }
    return query;
}

void query_free(struct query *query)
{
    g_ptr_array_unref(query->owned);
    g_ptr_array_unref(query->wanted);
    g_free(query->whole_name);
    g_free(query);
}

static bool holds(const struct query_node *node, const struct query_subject *subject)
{
    if (node->kind == NODE_WORD) {
        return strstr(G_STRUCT_MEMBER(const char *, subject, node->field), node->word) != NULL;
    }
    if (node->kind == NODE_NOT) {
        return !holds(node->first, subject);
    }
    const bool decides = node->kind == NODE_ANY;
    for (const struct query_node *child = node->first; child; child = child->next) {
        if (holds(child, subject) == decides) {
            return decides;
        }
    }
    return !decides;
}

enum query_rank query_rank(const struct query *query, const struct query_subject *subject)
{
    if (!holds(query->root, subject)) {
        return QUERY_NO_MATCH;
    }
    guint in_name = 0;
    for (guint i = 0; i < query->wanted->len; i++) {
        in_name += strstr(subject->names, query->wanted->pdata[i]) != NULL;
    }
    if (in_name == 0) {
        return QUERY_ELSEWHERE;
    }
    if (query->whole_name && strstr(subject->names, query->whole_name)) {
        return QUERY_IS_NAME;
    }
    return in_name == query->wanted->len ? QUERY_ALL_IN_NAME : QUERY_SOME_IN_NAME;
}
