#include "eventdb/browser/query_code.h"

#include "base/number.h"

#include <inttypes.h>
#include <string.h>

/* libpfm4's tools print an x86 code with the bits that Linux sets itself, as r5320d1: enable and
 * interrupt, and user mode, kernel mode or both. */
static uint64_t without_select_flags(uint64_t code)
{
    return code >> 16 >= 0x51 && code >> 16 <= 0x53 ? code & 0xffff : code;
}

char *query_code_list(const struct event *event, const char *whole)
{
    return *whole ? g_strdup_printf(" %" PRIx64 " %" PRIx64 " %" PRIx64 ":%" PRIx64 " ",
                                    (uint64_t)g_ascii_strtoull(whole, NULL, 16), event->code,
                                    event->code, event->umask)
                  : g_strdup("");
}

char *query_code_write(uint64_t code)
{
    return g_strdup_printf(" %" PRIx64 " ", code);
}

static bool read_term(char *const *terms, const char *prefix, uint64_t *value)
{
    for (; *terms; terms++) {
        if (g_str_has_prefix(*terms, prefix)) {
            return number_parse_count(*terms + strlen(prefix), value);
        }
    }
    return false;
}

static char *write_parts(uint64_t code, uint64_t umask)
{
    return g_strdup_printf(" %" PRIx64 ":%" PRIx64 " ", code, umask);
}

static char *read_terms(const char *word)
{
    g_auto(GStrv) terms = g_strsplit_set(word, "/,", -1);
    uint64_t code = 0, umask = 0;
    const bool has_code = read_term(terms, "event=", &code) || read_term(terms, "config=", &code);
    if (!read_term(terms, "umask=", &umask)) {
        return has_code ? query_code_write(code) : NULL;
    }
    return has_code ? write_parts(code, umask) : g_strdup_printf(":%" PRIx64 " ", umask);
}

/* Reads a hexadecimal number, as e7, 0xe7 or e7h. Returns what follows it, or NULL. */
static const char *read_number(const char *text, uint64_t *value, bool *is_marked)
{
    const char *digits = text + (g_str_has_prefix(text, "0x") ? 2 : 0);
    const size_t length = strspn(digits, "0123456789abcdef");
    const bool has_suffix = digits[length] == 'h';
    *is_marked |= digits > text || has_suffix;
    *value = g_ascii_strtoull(digits, NULL, 16);
    return length > 0 && length <= 16 ? digits + length + has_suffix : NULL;
}

char *query_code_read(const char *word, bool *is_marked)
{
    if (strchr(word, '=')) {
        *is_marked = true;
        return read_terms(word);
    }
    const bool is_raw = *word == 'r';
    const size_t prefix = g_str_has_prefix(word, "pmcx") ? strlen("pmcx") : is_raw;
    *is_marked = prefix > 0;
    uint64_t code = 0, umask = 0;
    const char *rest = read_number(word + prefix, &code, is_marked);
    if (rest && (!*rest || (is_raw && *rest == ':'))) {
        return query_code_write(without_select_flags(code));
    }
    rest = rest && strchr(".:,/", *rest) ? read_number(rest + 1, &umask, is_marked) : NULL;
    return rest && !*rest ? write_parts(code, umask) : NULL;
}
