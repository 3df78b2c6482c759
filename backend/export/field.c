#include "backend/export/field.h"

#include "base/number.h"
#include "base/text.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

void field_append_number(GString *out, long double number)
{
    if (!isnan(number)) {
        field_commit(out, number_print_inline(field_reserve(out, NUMBER_SIZE), number));
    }
}

/* DEL is the one control character that Jansson leaves as it is. */
static int append_dumped(const char *text, size_t size, void *out)
{
    for (const char *del; (del = memchr(text, 0x7f, size)); text = del + 1) {
        g_string_append(g_string_append_len(out, text, del - text), "\\u007F");
        size -= (size_t)(del + 1 - text);
    }
    g_string_append_len(out, text, (gssize)size);
    return 0;
}

static bool is_plain_json(const char *text)
{
    while (g_ascii_isprint(*text) && *text != '"' && *text != '\\') {
        text++;
    }
    return !*text;
}

void field_append_json(GString *out, const char *text)
{
    if (is_plain_json(text)) {
        g_string_append_c(g_string_append(g_string_append_c(out, '"'), text), '"');
        return;
    }
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_auto_t *string = json_string(valid);
    json_dump_callback(string, append_dumped, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

void field_append_padded(GString *out, const char *text, size_t width, bool to_right)
{
    const size_t start = out->len;
    text_append_escaped(out, text);
    const size_t size = out->len - start;
    const size_t padding = width - MIN(width, text_width(out->str + start));
    char *field = g_string_set_size(out, out->len + padding)->str + start;
    memmove(field + (to_right ? padding : 0), field, size);
    memset(field + (to_right ? 0 : size), ' ', padding);
}

void field_end_line(GString *out)
{
    size_t length = out->len;
    while (length > 0 && out->str[length - 1] == ' ') {
        length--;
    }
    g_string_append_c(g_string_truncate(out, length), '\n');
}

static void print_with_commas(char *out, uint64_t count)
{
    char digits[NUMBER_SIZE];
    const char *end = number_print_count(digits, count);
    for (const char *at = digits; at < end; at++) {
        if (at > digits && (end - at) % 3 == 0) {
            *out++ = ',';
        }
        *out++ = *at;
    }
    *out = '\0';
}

void field_print_amount(char *out, long double number, const char *unit, bool is_count)
{
    if (is_count && !*unit && number >= 0 && number < 0x1p64L && number == rintl(number)) {
        print_with_commas(out, (uint64_t)number);
    } else {
        (is_count ? number_print_short : number_print_ratio)(out, number, unit);
    }
}
