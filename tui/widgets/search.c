#include "tui/widgets/search.h"

#include <glib.h>
#include <string.h>

static bool any_has(const char *const *texts, const char *word, size_t length)
{
    for (; *texts; texts++) {
        for (const char *start = *texts; *start; start++) {
            /* Letters differ from their capitals in one bit. */
            if ((*start | ' ') == (*word | ' ') && g_ascii_strncasecmp(start, word, length) == 0) {
                return true;
            }
        }
    }
    return false;
}

bool search_matches(const char *query, const char *const *texts)
{
    while (*(query += strspn(query, " "))) {
        const size_t length = strcspn(query, " ");
        if (!any_has(texts, query, length)) {
            return false;
        }
        query += length;
    }
    return true;
}

bool search_matches_row(const char *query, const struct row *row)
{
    return search_matches(query, (const char *[]){row->name, row->title, row->heading, NULL});
}
