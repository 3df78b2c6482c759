/* What `/` means in a list of names. */
#pragma once

#include <stdbool.h>

/* Whether each word of the query is in one of the texts, in any letter case. They end with NULL. */
bool search_matches(const char *query, const char *const *texts);
