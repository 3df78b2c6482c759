/* What `/` means in a list of names. */
#pragma once

#include "eventdb/selection/row.h"

/* Whether each word of the query is in one of the texts, in any letter case. They end with NULL. */
bool search_matches(const char *query, const char *const *texts);
/* By name, title or heading. */
bool search_matches_row(const char *query, const struct row *row);
