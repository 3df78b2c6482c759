#include "eventdb/browser/match.h"

#include "eventdb/browser/vocabulary.h"

#include <math.h>
#include <string.h>

/* An item's points. Those for strength are up to 1,000, so each of the last three outweighs all
 * that come before it. */
enum {
    POINTS_FOR_STRENGTH = 10,    /* times the mean strength of the words, by their importance */
    POINTS_FOR_SPARE_WORD = -40, /* in the name, and not asked for: the event is a special case */
    MAX_SPARE_WORDS = 5,
    POINTS_AT_START = -POINTS_FOR_SPARE_WORD * MAX_SPARE_WORDS + 100,
    POINTS_FOR_KERNEL = -100,
    POINTS_FOR_PARENT = -10,
    POINTS_FOR_OWN = 90,
    POINTS_FOR_PRESET = 130,
    POINTS_FOR_FAVOURED = 200,
    POINTS_FOR_PICKABLE = 1700,
    POINTS_FOR_WHOLE_NAME = MATCH_MAX_POINTS / 2,
    POINTS_FOR_EVERY_WORD = POINTS_FOR_WHOLE_NAME + 1,
};

/* Strengths, as in struct text_finding. */
enum {
    STRENGTH_FULL = 100,
    STRENGTH_STRONG = 70, /* a mean that descriptions alone do not reach */
    STRENGTH_OF_CODE_PART = 60,
    PERCENT_FOR_WORDS_APART = 80, /* for a term's words, where they are not in a row */
};

/* What the words that are asked for have found in one item. */
struct evidence {
    float strength; /* summed, each times the word's importance */
    uint16_t name_words;
    uint16_t count_in_name;
};

struct query_matcher {
    const struct search_index *index;
    struct evidence *evidence;
    double importance; /* summed over the words that found something */
    unsigned word_count;
    const struct query_node *unknown; /* the first word that is asked for and found nothing */
};

static void find_word(const struct word_index *words, const char *word,
                      struct text_finding *findings)
{
    const struct phrase *phrase = vocabulary_follow(NULL, word);
    word_index_find_word(words, word, findings);
    if (phrase) {
        word_index_find_terms(words, phrase, findings);
    }
}

/* "data cache" is found as a term, and also wherever both words are. */
static void find_phrase(const struct word_index *words, const struct query_node *node,
                        struct text_finding *findings)
{
    g_autofree struct text_finding *one = g_new(struct text_finding, words->text_count);
    for (size_t i = 0; i < words->text_count; i++) {
        findings[i] = (struct text_finding){.strength = STRENGTH_FULL, .is_in_name = true};
    }
    g_auto(GStrv) parts = g_strsplit(node->text, " ", -1);
    for (char **part = parts; *part; part++) {
        if (vocabulary_is_stop_word(*part) && part > parts) {
            continue;
        }
        memset(one, 0, words->text_count * sizeof *one);
        find_word(words, *part, one);
        for (size_t i = 0; i < words->text_count; i++) {
            findings[i].strength =
                MIN(findings[i].strength, one[i].strength * PERCENT_FOR_WORDS_APART / 100);
            findings[i].is_in_name &= one[i].is_in_name;
            findings[i].name_words |= one[i].name_words;
        }
    }
    word_index_find_terms(words, node->phrase, findings);
}

static bool is_for_field(const struct query_node *node, size_t field)
{
    return node->kind == QUERY_FIELD && node->field == field;
}

#define IS_FOR_FIELD(node, name) is_for_field(node, offsetof(struct query_subject, name))

static struct text_finding find_in_field(const struct search_index *index,
                                         const struct query_node *node, size_t item)
{
    const char *list = search_index_field(index, item, node->field);
    const char *found = strstr(list, node->text);
    const bool is_part = IS_FOR_FIELD(node, codes) && found != list;
    return (struct text_finding){.strength = !found    ? 0
                                             : is_part ? STRENGTH_OF_CODE_PART
                                                       : STRENGTH_FULL,
                                 .is_in_name = found && IS_FOR_FIELD(node, names)};
}

/* A finding for each item. Free with g_free. */
static struct text_finding *find(const struct search_index *index, const struct query_node *node)
{
    struct text_finding *by_item = g_new(struct text_finding, index->count);
    g_autofree struct text_finding *by_text = g_new0(struct text_finding, index->words.text_count);
    if (node->kind == QUERY_LITERAL) {
        word_index_find_literal(&index->words, node->text, by_text);
    } else if (node->kind == QUERY_WORDS && strchr(node->text, ' ')) {
        find_phrase(&index->words, node, by_text);
    } else if (node->kind == QUERY_WORDS) {
        find_word(&index->words, node->text, by_text);
    }
    for (size_t i = 0; i < index->count; i++) {
        by_item[i] = node->kind == QUERY_FIELD ? find_in_field(index, node, i)
                                               : by_text[index->standings[i].text];
    }
    return by_item;
}

/* A word is the more important the fewer items have it. */
static void weigh(struct query_matcher *matcher, const struct text_finding *findings,
                  size_t found_count)
{
    const size_t count = matcher->index->count;
    const float importance = logf(2 + (float)count / (float)found_count);
    matcher->importance += importance;
    matcher->word_count++;
    for (size_t i = 0; i < count; i++) {
        if (findings[i].strength > 0) {
            struct evidence *evidence = &matcher->evidence[i];
            evidence->strength += importance * (float)findings[i].strength;
            evidence->name_words |= findings[i].name_words;
            evidence->count_in_name += findings[i].is_in_name;
        }
    }
}

static void try_leaf(struct query_matcher *matcher, const struct query_node *node, bool is_negated,
                     bool *holds)
{
    g_autofree struct text_finding *findings = find(matcher->index, node);
    size_t found_count = 0;
    for (size_t i = 0; i < matcher->index->count; i++) {
        holds[i] = findings[i].strength > 0;
        found_count += holds[i];
    }
    const bool only_filters =
        node->kind == QUERY_FIELD && !IS_FOR_FIELD(node, names) && !IS_FOR_FIELD(node, codes);
    if (is_negated || only_filters) {
        return;
    }
    if (found_count > 0) {
        weigh(matcher, findings, found_count);
    } else if (node->kind != QUERY_FIELD && !matcher->unknown) {
        matcher->unknown = node;
    }
}

/* Sets an element of `holds` for each item. */
static void try_node(struct query_matcher *matcher, const struct query_node *node, bool is_negated,
                     bool *holds)
{
    const size_t count = matcher->index->count;
    if (node->kind == QUERY_WORDS || node->kind == QUERY_LITERAL || node->kind == QUERY_FIELD) {
        try_leaf(matcher, node, is_negated, holds);
        return;
    }
    const bool needs_all = node->kind == QUERY_ALL || node->kind == QUERY_NOT;
    g_autofree bool *child_holds = g_new(bool, count);
    const struct query_node *unknown = matcher->unknown; /* a reading may fail, if a later holds */
    memset(holds, needs_all, count);
    for (const struct query_node *child = node->first; child; child = child->next) {
        try_node(matcher, child, is_negated != (node->kind == QUERY_NOT), child_holds);
        for (size_t i = 0; i < count; i++) {
            holds[i] = needs_all ? holds[i] & child_holds[i] : holds[i] | child_holds[i];
        }
        if (node->kind == QUERY_FIRST && memchr(holds, true, count)) {
            matcher->unknown = unknown;
            break;
        }
    }
    for (size_t i = 0; node->kind == QUERY_NOT && i < count; i++) {
        holds[i] = !holds[i];
    }
}

/* The same for a plain query. Adds up the words that each item lacks, and returns how many it has.
 */
static unsigned try_plain(struct query_matcher *matcher, const struct query_node *root, bool *holds,
                          unsigned *lacking)
{
    const size_t count = matcher->index->count;
    unsigned word_count = 0;
    for (const struct query_node *child = root->first; child; child = child->next) {
        /* Names, codes, phrases and fields are never given up. */
        const unsigned cost = child->kind == QUERY_WORDS ? 1 : QUERY_MAX_LENGTH;
        word_count += child->kind == QUERY_WORDS;
        try_node(matcher, child, false, holds);
        for (size_t i = 0; i < count; i++) {
            lacking[i] += holds[i] ? 0 : cost;
        }
    }
    for (size_t i = 0; i < count; i++) {
        holds[i] = lacking[i] == 0;
    }
    return word_count;
}

/* How many words the nearest items lack; or 0 where they are not needed, since the items with every
 * word are many or one of them is a strong match. */
static unsigned find_fewest_lacking(const struct query_matcher *matcher, const unsigned *lacking,
                                    unsigned word_count)
{
    unsigned fewest = word_count, whole_count = 0;
    for (size_t i = 0; word_count > 1 && i < matcher->index->count; i++) {
        if (lacking[i] > 0) {
            fewest = MIN(fewest, lacking[i]);
        } else if (++whole_count == MATCH_ENOUGH ||
                   matcher->evidence[i].strength >= STRENGTH_STRONG * matcher->importance) {
            return 0;
        }
    }
    return fewest < word_count ? fewest : 0;
}

/* What speaks for an item whatever the query. */
static int standing_points(const struct standing *standing)
{
    const unsigned traits = standing->traits;
    return (traits & ITEM_IS_PICKABLE ? POINTS_FOR_PICKABLE : 0) +
           (traits & ITEM_IS_OWN ? POINTS_FOR_OWN : 0) +
           (traits & ITEM_IS_PRESET ? POINTS_FOR_PRESET : 0) +
           (traits & ITEM_IS_PARENT ? POINTS_FOR_PARENT : 0) +
           (traits & ITEM_IS_KERNELS ? POINTS_FOR_KERNEL : 0);
}

static struct item_match rate(const struct query_matcher *matcher, const struct query *query,
                              size_t item, bool is_favoured)
{
    const struct search_index *index = matcher->index;
    if (matcher->word_count == 0) {
        return (struct item_match){.points = is_favoured, .rank = SEARCH_ELSEWHERE};
    }
    if (query->whole_name &&
        strstr(search_index_field(index, item, offsetof(struct query_subject, names)),
               query->whole_name)) {
        return (struct item_match){POINTS_FOR_WHOLE_NAME - !is_favoured, SEARCH_IS_NAME};
    }
    const struct standing *standing = &index->standings[item];
    const struct evidence *evidence = &matcher->evidence[item];
    const int spare_words =
        __builtin_popcount(index->words.texts[standing->text].name_words & ~evidence->name_words);
    const int points = POINTS_AT_START + standing_points(standing) +
                       (int)(POINTS_FOR_STRENGTH * evidence->strength / matcher->importance) +
                       POINTS_FOR_SPARE_WORD * MIN(spare_words, MAX_SPARE_WORDS) +
                       (is_favoured ? POINTS_FOR_FAVOURED : 0);
    const unsigned in_name = standing->traits & ITEM_IS_PICKABLE ? evidence->count_in_name : 0;
    return (struct item_match){(uint16_t)CLAMP(points, 0, POINTS_FOR_WHOLE_NAME - 2),
                               in_name == 0 ? SEARCH_ELSEWHERE
                               : in_name == matcher->word_count && query->is_plain
                                   ? SEARCH_ALL_IN_NAME
                                   : SEARCH_SOME_IN_NAME};
}

static bool is_better_name(const struct search_index *index, const struct item_match *matches,
                           size_t item, size_t other)
{
    const bool is_typed = matches[item].rank == SEARCH_IS_NAME;
    return is_typed != (matches[other].rank == SEARCH_IS_NAME)
               ? is_typed
               : standing_points(&index->standings[item]) >
                     standing_points(&index->standings[other]);
}

/* Of the names of one encoding, the one that was typed stays, or else the best known. It takes the
 * place of the one that matched best. */
static void drop_synonyms(const struct search_index *index, struct item_match *matches)
{
    /* By the first item of each encoding: the one that stays so far, plus one. */
    g_autofree uint32_t *staying = g_new0(uint32_t, index->count);
    for (uint32_t item = 0; item < index->count; item++) {
        uint32_t *slot = &staying[index->standings[item].first_synonym];
        if (matches[item].rank == SEARCH_NO_MATCH) {
            continue;
        }
        const uint32_t other = *slot ? *slot - 1 : item;
        const struct item_match best = {MAX(matches[item].points, matches[other].points),
                                        MIN(matches[item].rank, matches[other].rank)};
        const uint32_t stays = is_better_name(index, matches, item, other) ? item : other;
        matches[stays == item ? other : item].rank = SEARCH_NO_MATCH;
        matches[stays] = best;
        *slot = stays + 1;
    }
}

static char *explain_miss(const struct query_matcher *matcher, bool is_partial)
{
    const struct query_node *unknown = matcher->unknown;
    if (!unknown) {
        return is_partial ? g_strdup("nothing has every word") : NULL;
    }
    struct suggestions near = {.wrong = unknown->text};
    /* A word of the vocabulary is no slip of the keys, and everything is near to a short one. */
    if (unknown->kind == QUERY_WORDS && !unknown->phrase && strlen(unknown->text) > 2) {
        word_index_suggest(&matcher->index->words, &near);
    }
    g_autofree char *hint = suggest_phrase(&near);
    return g_strdup_printf("nothing has '%s'%s", unknown->text, hint);
}

char *match_items(const struct search_index *index, const struct query *query,
                  const bool *is_favoured, struct item_match *matches)
{
    if (index->count == 0) {
        return NULL;
    }
    g_autofree struct evidence *evidence = g_new0(struct evidence, index->count);
    g_autofree bool *holds = g_new(bool, index->count);
    struct query_matcher matcher = {.index = index, .evidence = evidence};
    g_autofree unsigned *lacking = g_new0(unsigned, index->count);
    unsigned fewest = 0;
    if (query->is_plain) {
        const unsigned word_count = try_plain(&matcher, query->root, holds, lacking);
        fewest = find_fewest_lacking(&matcher, lacking, word_count);
    } else {
        try_node(&matcher, query->root, false, holds);
    }
    for (size_t i = 0; i < index->count; i++) {
        matches[i] = (struct item_match){.rank = SEARCH_NO_MATCH};
        if (holds[i]) {
            matches[i] = rate(&matcher, query, i, is_favoured[i]);
            matches[i].points += POINTS_FOR_EVERY_WORD;
        } else if (fewest > 0 && lacking[i] == fewest) {
            matches[i] =
                (struct item_match){rate(&matcher, query, i, is_favoured[i]).points, SEARCH_PARTLY};
        }
    }
    if (matcher.word_count > 0) {
        drop_synonyms(index, matches);
    }
    return memchr(holds, true, index->count) ? NULL : explain_miss(&matcher, fewest > 0);
}
