/* Event codes as people write them, and as struct query_subject has them. Free with g_free. */
#pragma once

#include "eventdb/core.h"

/* The event's `codes`. `whole` is what event_syntax_code gives. */
char *query_code_list(const struct event *event, const char *whole);

/* What such a list has for this code. */
char *query_code_write(uint64_t code);
/* The same for a word in lower case, or NULL if that is no code. The word *is_marked as a code in
 * 0xe7, e7h, AMD's pmcx0c3, perf's r03 and r03:u, 0xd1:0x20 and event=0xd1,umask=0x20, but not in a
 * bare e7 or d1.20. A umask= alone gives what the lists of all events with that mask have. */
char *query_code_read(const char *word, bool *is_marked);
