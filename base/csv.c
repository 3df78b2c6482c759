#include "base/csv.h"

#include <string.h>

/* The quote that closes a field which opens with one, if nothing but spaces follows it; or NULL. */
static char *find_closing_quote(char *field, const char *separators)
{
    char *quote = *field == '"' ? strchr(field + 1, '"') : NULL;
    while (quote && quote[1] == '"') {
        quote = strchr(quote + 2, '"');
    }
    return quote && strchr(separators, quote[1 + strspn(quote + 1, " ")]) ? quote : NULL;
}

struct csv_field csv_take_field(char **at, const char *separators)
{
    char *quote = find_closing_quote(*at, separators);
    char *end = quote ? quote : *at;
    end = separators[1] ? end + strcspn(end, separators) : strchrnul(end, *separators);
    const struct csv_field field = {quote ? *at + 1 : *at, quote != NULL, *end};
    *at = *end ? end + 1 : NULL;
    if (quote) {
        end = field.text;
        for (const char *from = field.text; from < quote; from += *from == '"' ? 2 : 1) {
            *end++ = *from;
        }
    }
    *end = '\0';
    return field;
}
