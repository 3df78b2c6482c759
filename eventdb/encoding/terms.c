#include "eventdb/encoding/terms.h"

#include "base/number.h"
#include "base/text.h"
#include "eventdb/host/pmu.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool term_next(const char **terms, struct term *term)
{
    const char *start = *terms + strspn(*terms, ", \t");
    const size_t length = strcspn(start, ",");
    const size_t name_length = strcspn(start, "=,");
    g_strlcpy(term->name, start, MIN(name_length + 1, sizeof term->name));
    g_strchomp(term->name);
    term->text = name_length < length ? start + name_length + 1 : NULL;
    term->number = 1;
    term->has_number = true;
    if (term->text) {
        char value[NUMBER_SIZE];
        g_strlcpy(value, term->text, MIN(length - name_length, sizeof value));
        term->has_number = number_parse_count(g_strstrip(value), &term->number);
    }
    *terms = start + length;
    return length > 0;
}

static bool read_word(const char *name, size_t length, size_t *word)
{
    static const char *const names[] = {"config", "config1", "config2"};
    for (*word = 0; *word < G_N_ELEMENTS(names); ++*word) {
        if (strlen(names[*word]) == length && strncmp(name, names[*word], length) == 0) {
            return true;
        }
    }
    return false;
}

/* The mask and the word of a place such as "config:0-7"; 0 if the text is not one. */
static uint64_t read_place(const char *place, size_t *word)
{
    const char *next = place + strcspn(place, ":");
    if (!read_word(place, (size_t)(next - place), word)) {
        return 0;
    }
    uint64_t mask = 0;
    while (*next == ':' || *next == ',') {
        char *end = NULL;
        const unsigned long first = strtoul(next + 1, &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        if (first > last || last > 63) {
            return 0;
        }
        mask |= (UINT64_MAX >> (63 - last)) & (UINT64_MAX << first);
        next = end;
    }
    return mask;
}

bool terms_deposit(const char *place, uint64_t value, struct config *config)
{
    size_t word = 0;
    for (uint64_t mask = read_place(place, &word); mask; mask &= mask - 1, value >>= 1) {
        const uint64_t bit = mask & -mask;
        config->words[word] = (config->words[word] & ~bit) | (value & 1 ? bit : 0);
    }
    return value == 0;
}

bool terms_locate(struct term_layout layout, const char *name, char *place, size_t size)
{
    for (const struct term_bits *known = layout.places; known && known->term; known++) {
        if (text_equal_caseless(known->term, name)) {
            return g_strlcpy(place, known->bits, size) < size;
        }
    }
    return !layout.places && pmu_locate_term(layout.pmu, name, place, size);
}

static bool apply_term(const struct term *term, struct term_layout layout, struct config *config,
                       GError **error)
{
    size_t word = 0;
    char place[64];
    const bool is_word = read_word(term->name, strlen(term->name), &word);
    if (!is_word && !terms_locate(layout, term->name, place, sizeof place)) {
        return error_usage(error, "%s has no term or event '%s'", layout.pmu, term->name);
    }
    if (!term->has_number) {
        return error_usage(error, "the term '%s' needs a whole number, such as 17 or 0x11",
                           term->name);
    }
    if (is_word) {
        config->words[word] |= term->number;
        return true;
    }
    return terms_deposit(place, term->number, config) ||
           error_usage(error, "%s=%#" PRIx64 " does not fit the bits that %s has for it (%s)",
                       term->name, term->number, layout.pmu, place);
}

bool terms_apply(const char *terms, struct term_layout layout, struct config *config,
                 GError **error)
{
    for (struct term term; term_next(&terms, &term);) {
        if (!apply_term(&term, layout, config, error)) {
            return false;
        }
    }
    return true;
}

uint64_t terms_extract(const char *place, struct config *config)
{
    size_t word = 0;
    uint64_t value = 0;
    uint64_t mask = read_place(place, &word);
    for (uint64_t bit = 1; mask; mask &= mask - 1, bit <<= 1) {
        value |= config->words[word] & mask & -mask ? bit : 0;
        config->words[word] &= ~(mask & -mask);
    }
    return value;
}

void terms_append(GString *terms, const char *name, uint64_t value)
{
    g_string_append_printf(terms, value < 10 ? "%s%s=%" PRIu64 : "%s%s=%#" PRIx64,
                           terms->len > 0 ? "," : "", name, value);
}
