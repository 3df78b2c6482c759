#include "eventdb/browser/query.h"

#include "base/number.h"
#include "eventdb/browser/query_code.h"
#include "eventdb/browser/vocabulary.h"

#include <string.h>

#define SPACES " \t\n\v\f\r"

struct query_parser {
    struct query *query;
    const char *text, *next;
    unsigned depth;
    bool is_negated;
    unsigned wanted_count; /* of the words that are neither negated nor for a list */
    const char *wanted;    /* the last of them */
    GError **error;
};

#define FIELD(name) offsetof(struct query_subject, name)

static const struct field {
    const char *prefix;
    size_t offset;
} FIELDS[] = {{"name:", FIELD(names)},       {"tag:", FIELD(tags)},     {"code:", FIELD(codes)},
              {"counter:", FIELD(counters)}, {"group:", FIELD(groups)}, {"", 0}};

static void *own(struct query_parser *parser, void *memory)
{
    g_ptr_array_add(parser->query->owned, memory);
    return memory;
}

static struct query_node *add_node(struct query_parser *parser, struct query_node model)
{
    return own(parser, g_memdup2(&model, sizeof model));
}

static struct query_node *add_field(struct query_parser *parser, size_t field, const char *text)
{
    return add_node(parser, (struct query_node){QUERY_FIELD, text, .field = field});
}

static struct query_node *add_readings(struct query_parser *parser, struct query_node *first,
                                       struct query_node *second)
{
    first->next = second;
    return add_node(parser, (struct query_node){QUERY_FIRST, .first = first});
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

/* The longest term that starts at *position, or else that word alone. Moves past it. */
static struct query_node take_term(struct query_parser *parser, const GPtrArray *words,
                                   guint *position)
{
    struct query_node node = {.kind = QUERY_WORDS};
    const guint start = (*position)++;
    const struct phrase *phrase = NULL;
    for (guint i = start; i < words->len && (phrase = vocabulary_follow(phrase, words->pdata[i]));
         i++) {
        if (phrase->terms->len > 0) {
            node.phrase = phrase;
            *position = i + 1;
        }
    }
    GString *text = g_string_new(words->pdata[start]);
    for (guint i = start + 1; i < *position; i++) {
        g_string_append_printf(text, " %s", (const char *)words->pdata[i]);
    }
    node.text = own(parser, g_string_free(text, false));
    return node;
}

/* A word such as e7 is a code where it is in no text. */
static struct query_node *add_term(struct query_parser *parser, struct query_node term)
{
    bool is_marked = false;
    char *code = strpbrk(term.text, G_CSET_DIGITS) ? query_code_read(term.text, &is_marked) : NULL;
    struct query_node *node = add_node(parser, term);
    return code ? add_readings(parser, node, add_field(parser, FIELD(codes), own(parser, code)))
                : node;
}

/* All the terms of `text` but stop words, unless it has no others. NULL if it has no word. */
static struct query_node *add_terms(struct query_parser *parser, const char *text)
{
    g_autofree char *pieces = g_strdup(text);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    vocabulary_split(pieces, words);
    bool says_more = false;
    for (guint i = 0; i < words->len; i++) {
        says_more |= !vocabulary_is_stop_word(words->pdata[i]);
    }
    struct query_node *list = add_node(parser, (struct query_node){.kind = QUERY_ALL});
    struct query_node **end = &list->first;
    for (guint position = 0; position < words->len;) {
        const struct query_node term = take_term(parser, words, &position);
        if (!says_more || !vocabulary_is_stop_word(term.text)) {
            *end = add_term(parser, term);
            end = &(*end)->next;
        }
    }
    return list->first ? list : NULL;
}

/* A word outside quotes and fields. An ordinary one is left whole, since a term may go on in the
 * next: see split_into_terms. */
static struct query_node *add_bare_word(struct query_parser *parser, const char *word)
{
    struct query_node *literal = add_node(parser, (struct query_node){QUERY_LITERAL, .text = word});
    struct query_node *terms = add_terms(parser, word);
    if (!terms) {
        return literal;
    }
    bool is_marked = false;
    g_autofree char *code = strpbrk(word, G_CSET_DIGITS) ? query_code_read(word, &is_marked) : NULL;
    if (code && (is_marked || strpbrk(word, ".:,/"))) {
        struct query_node *field =
            add_field(parser, FIELD(codes), own(parser, g_steal_pointer(&code)));
        return add_readings(parser, field, is_marked ? literal : terms);
    }
    if (strchr(word, ':')) {
        /* A tracepoint has a colon, and so has a unit mask as libpfm4 spells it. */
        const char *dotted = own(parser, g_strdelimit(g_strdup(word), ":", '.'));
        terms = add_readings(parser, add_field(parser, FIELD(names), dotted), terms);
    }
    return strpbrk(word, "_.:/") ? add_readings(parser, literal, terms)
                                 : add_node(parser, (struct query_node){QUERY_WORDS, .text = word});
}

/* In this field a number is decimal where it can be, as in the files. */
static struct query_node *add_code(struct query_parser *parser, const char *word, const char *start)
{
    uint64_t number = 0;
    bool is_marked = false;
    char *code = number_parse_count(word, &number) ? query_code_write(number)
                                                   : query_code_read(word, &is_marked);
    return code ? add_field(parser, FIELD(codes), own(parser, code))
                : refuse(parser, start, "expected a code, such as 0x3c");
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
    const char *word = own(parser, g_ascii_strdown(start + is_quoted, (gssize)length));
    if (*field->prefix && field->offset != FIELD(names)) {
        return field->offset == FIELD(codes)
                   ? add_code(parser, word, start)
                   : add_field(parser, field->offset, own(parser, g_strdup_printf(" %s ", word)));
    }
    if (!parser->is_negated) {
        parser->wanted_count++;
        parser->wanted = word;
    }
    return *field->prefix ? add_field(parser, FIELD(names), word)
           : is_quoted    ? add_node(parser, (struct query_node){QUERY_LITERAL, .text = word})
                          : add_bare_word(parser, word);
}

/* Replaces each run of ordinary words among the children with its terms. */
static void split_into_terms(struct query_parser *parser, struct query_node *parent)
{
    for (struct query_node **link = &parent->first; *link; link = &(*link)->next) {
        if ((*link)->kind != QUERY_WORDS) {
            continue;
        }
        g_autoptr(GString) run = g_string_new(NULL);
        struct query_node *after = *link;
        for (; after && after->kind == QUERY_WORDS; after = after->next) {
            g_string_append_printf(run, "%s ", after->text);
        }
        const struct query_node *terms = add_terms(parser, run->str);
        g_assert(terms);
        for (*link = terms->first; (*link)->next;) {
            link = &(*link)->next;
        }
        (*link)->next = after;
    }
}

static struct query_node *parse_list(struct query_parser *parser, enum query_kind kind);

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
    parser->query->is_plain = false;
    struct query_node *node = NULL;
    if (first == '!') {
        parser->is_negated = !parser->is_negated;
        node = parse_operand(parser);
        parser->is_negated = !parser->is_negated;
        if (node) {
            node = add_node(parser, (struct query_node){QUERY_NOT, .first = node});
            split_into_terms(parser, node);
        }
    } else if ((node = parse_list(parser, QUERY_ANY))) {
        if (peek(parser) != ')') {
            return refuse(parser, start, "this ( is not closed");
        }
        parser->next++;
    }
    parser->depth--;
    return node;
}

static struct query_node *parse_list(struct query_parser *parser, enum query_kind kind)
{
    struct query_node *list = add_node(parser, (struct query_node){.kind = kind});
    for (struct query_node **end = &list->first;; end = &(*end)->next) {
        *end = kind == QUERY_ANY ? parse_list(parser, QUERY_ALL) : parse_operand(parser);
        if (!*end) {
            return NULL;
        }
        if (kind == QUERY_ALL && strchr("|)", peek(parser))) {
            split_into_terms(parser, list);
            return list;
        }
        if (kind == QUERY_ANY && peek(parser) != '|') {
            return list->first->next ? list : list->first;
        }
        parser->query->is_plain &= kind == QUERY_ALL;
        parser->next += kind == QUERY_ANY;
    }
}

struct query *query_parse(const char *text, GError **error)
{
    struct query *query = g_new(struct query, 1);
    *query = (struct query){.is_plain = true, .owned = g_ptr_array_new_with_free_func(g_free)};
    struct query_parser parser = {.query = query, .text = text, .next = text, .error = error};
    if (strlen(text) > QUERY_MAX_LENGTH) {
        error_usage(error, "the query is longer than the limit of %d bytes", QUERY_MAX_LENGTH);
    } else {
        query->root = peek(&parser) ? parse_list(&parser, QUERY_ANY)
                                    : add_node(&parser, (struct query_node){.kind = QUERY_ALL});
    }
    if (query->root && peek(&parser)) {
        query->root = refuse(&parser, parser.next, "this ) closes nothing");
    }
    if (!query->root) {
        query_free(query);
        return NULL;
    }
    if (parser.wanted_count == 1) {
        query->whole_name = own(&parser, g_strconcat(" ", parser.wanted, " ", NULL));
    }
    return query;
}

void query_free(struct query *query)
{
    g_ptr_array_unref(query->owned);
    g_free(query);
}
