/* Single values as text, for the exporters. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* For writing straight to memory: the end of `out`, with room for `size` more bytes and a NUL. */
static inline char *field_reserve(GString *out, size_t size)
{
    if (out->allocated_len - out->len <= size) {
        const size_t length = out->len;
        g_string_truncate(g_string_set_size(out, length + size), length);
    }
    return out->str + out->len;
}

/* Takes what was written there, up to `end`. */
static inline void field_commit(GString *out, char *end)
{
    *end = '\0';
    out->len = (size_t)(end - out->str);
}

/* Nothing for NaN. */
void field_append_number(GString *out, long double number);
/* Outside text as a JSON string. */
void field_append_json(GString *out, const char *text);
/* Escaped outside text, padded with spaces to `width` columns: on the left if `to_right`. */
void field_append_padded(GString *out, const char *text, size_t width, bool to_right);
/* Drops the padding at the end of a line, and ends it. */
void field_end_line(GString *out);
/* For people, into NUMBER_SIZE bytes: a whole count in full, and anything else to three digits. */
void field_print_amount(char *out, long double number, const char *unit, bool is_count);
