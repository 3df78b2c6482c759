#include "backend/export/field.h"

#include "base/number.h"
#include "base/text.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

void field_append_number(GString *out, long double number)
{
    char text[NUMBER_SIZE];
    if (!isnan(number)) {
        g_string_append_len(out, text, number_print(text, number) - text);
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

void field_append_json(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_auto_t *string = json_string(valid);
    json_dump_callback(string, append_dumped, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

void field_append_padded(GString *out, const char *escaped, size_t width, bool to_right)
{
    const int padding = (int)(width - MIN(width, text_width(escaped)));
    g_string_append_printf(out, "%*s%s%*s", to_right ? padding : 0, "", escaped,
                           to_right ? 0 : padding, "");
}
