#include "base/text.h"

#include <string.h>

#define LIST_SEPARATORS " \t\r\n,"

static bool is_unsafe(gunichar character)
{
    const bool breaks_or_overrides = character >= 0x2028 && character <= 0x202e;
    const bool isolates = character >= 0x2066 && character <= 0x2069;
    return g_unichar_iscntrl(character) || breaks_or_overrides || isolates;
}

static void append_escape(GString *out, char byte)
{
    static const char controls[] = "\t\n\r";
    const char *control = strchr(controls, byte);
    if (control) {
        g_string_append_c(out, '\\');
        g_string_append_c(out, "tnr"[control - controls]);
    } else {
        g_string_append_printf(out, "\\x%02x", (unsigned char)byte);
    }
}

void text_append_escaped(GString *out, const char *text)
{
    while (*text) {
        const char *plain = text;
        while (g_ascii_isprint(*text)) {
            text++;
        }
        g_string_append_len(out, plain, text - plain);
        if (!*text) {
            break;
        }
        const gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && !is_unsafe(character)) {
            g_string_append_unichar(out, character);
            text = g_utf8_next_char(text);
        } else {
            append_escape(out, *text++);
        }
    }
}

char *text_escape(const char *text)
{
    GString *out = g_string_new(NULL);
    text_append_escaped(out, text);
    return g_string_free(out, false);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (g_ascii_isprint(text[width])) {
        width++;
    }
    for (text += width; *text; text = g_utf8_next_char(text)) {
        const gunichar character = g_utf8_get_char(text);
        if (character < 0x80) {
            width++;
        } else if (!g_unichar_iszerowidth(character)) {
            width += g_unichar_iswide(character) ? 2 : 1;
        }
    }
    return width;
}

/* Moves *list to its next word and returns the word's length, which is 0 at the end. */
static size_t next_word(const char **list)
{
    *list += strspn(*list, LIST_SEPARATORS);
    return strcspn(*list, LIST_SEPARATORS);
}

void text_append_wrapped(GString *out, const char *text, size_t indent, size_t width)
{
    const size_t least_room = 24;
    g_autofree char *escaped = text_escape(text);
    g_auto(GStrv) words = g_strsplit(escaped, " ", -1);
    size_t column = indent;
    for (char **word = words; *word; word++) {
        const size_t needed = text_width(*word);
        if (word != words && width >= indent + least_room && column + 1 + needed > width) {
            g_string_append_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (word != words) {
            g_string_append_c(out, ' ');
            column++;
        }
        g_string_append(out, *word);
        column += needed;
    }
}

char **text_split_list(const char *list)
{
    GPtrArray *words = g_ptr_array_new();
    for (size_t length; (length = next_word(&list)) > 0; list += length) {
        g_ptr_array_add(words, g_strndup(list, length));
    }
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, false);
}

bool text_list_has(const char *list, const char *word)
{
    for (size_t length; (length = next_word(&list)) > 0; list += length) {
        if (g_ascii_strncasecmp(list, word, length) == 0 && !word[length]) {
            return true;
        }
    }
    return false;
}

bool text_equal_caseless(const char *a, const char *b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

static guint hash_caseless(gconstpointer key)
{
    guint hash = 5381;
    for (const unsigned char *byte = key; *byte; byte++) {
        hash = hash * 33 + (*byte | 0x20U);
    }
    return hash;
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
    return text_equal_caseless(a, b);
}

GHashTable *text_table_new(GDestroyNotify free_key, GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_caseless, keys_equal, free_key, free_value);
}

const char *text_list_joint(size_t index, size_t count)
{
    if (index == 0) {
        return "";
    }
    return index + 1 == count ? " and " : ", ";
}
