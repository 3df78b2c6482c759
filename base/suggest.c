#include "base/suggest.h"

#include "base/text.h"

#include <string.h>

static char fold(char letter)
{
    return (char)(letter == '-' || letter == '.' ? '_' : g_ascii_tolower(letter));
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][SUGGEST_MAX_LENGTH + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            const size_t replaced = above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
            row[j] = MIN(replaced, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1])) {
                row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
            }
        }
    }
    return rows[a_length % 3][b_length];
}

static void insert_by_distance(struct suggestions *suggestions, const char *name, size_t distance)
{
    size_t place = 0;
    for (size_t i = 0; i < suggestions->count; i++) {
        if (text_equal_caseless(suggestions->names[i], name)) {
            return;
        }
        place += suggestions->distances[i] <= distance;
    }
    if (place == SUGGEST_COUNT) {
        return;
    }
    suggestions->count = MIN(suggestions->count + 1, SUGGEST_COUNT);
    for (size_t i = suggestions->count - 1; i > place; i--) {
        suggestions->names[i] = suggestions->names[i - 1];
        suggestions->distances[i] = suggestions->distances[i - 1];
    }
    suggestions->names[place] = name;
    suggestions->distances[place] = distance;
}

void suggest_consider(struct suggestions *suggestions, const char *known)
{
    const size_t wrong_length = strlen(suggestions->wrong);
    const size_t known_length = strlen(known);
    if (wrong_length > SUGGEST_MAX_LENGTH || known_length > SUGGEST_MAX_LENGTH) {
        return;
    }
    const bool is_part = wrong_length >= 3 && strcasestr(known, suggestions->wrong);
    const size_t reach = MAX(1, wrong_length / 3);
    if (!is_part && (known_length > wrong_length + reach || wrong_length > known_length + reach)) {
        return;
    }
    const size_t distance = edit_distance(suggestions->wrong, wrong_length, known, known_length);
    if (is_part || distance <= reach) {
        insert_by_distance(suggestions, known, distance);
    }
}

void suggest_consider_all(struct suggestions *suggestions, const char *const *known)
{
    for (; known && *known; known++) {
        suggest_consider(suggestions, *known);
    }
}

char *suggest_phrase(const struct suggestions *suggestions)
{
    GString *phrase = g_string_new(NULL);
    for (size_t i = 0; i < suggestions->count; i++) {
        const bool is_last = i + 1 == suggestions->count;
        const char *joint = is_last ? " or " : ", ";
        g_string_append_printf(phrase, "%s%s%s", i == 0 ? "; did you mean " : joint,
                               suggestions->names[i], is_last ? "?" : "");
    }
    return g_string_free(phrase, false);
}

bool suggest_refuse(const struct suggestions *suggestions, const char *kind, const char *advice,
                    GError **error)
{
    g_autofree char *hint = suggest_phrase(suggestions);
    return error_usage(error, "unknown %s '%s'%s", kind, suggestions->wrong, *hint ? hint : advice);
}
