/* Searches a core's hardware groups by their names, descriptions and events. */
#pragma once

#include "eventdb/browser/query.h"
#include "eventdb/core.h"

/* The const struct hardware_group that match, in the core's order. Free with g_ptr_array_unref. */
GPtrArray *group_search(const struct core *core, const struct query *query);
/* The same for a query as it is being typed; one that does not parse matches none. */
GPtrArray *group_search_text(const struct core *core, const char *text);
