/* The forms that event_syntax_parse tells apart. Each returns as that does. */
#pragma once

#include "eventdb/encoding/terms.h"
#include "eventdb/machine.h"

struct spelling {
    const struct machine *machine;
    size_t type;
    const char *text;
};

static inline const struct core *spelling_core(const struct spelling *spelling)
{
    return spelling->machine->types[spelling->type].core;
}

/* Reads "r1a8". */
bool spelling_read_raw(const char *text, uint64_t *code);
/* The core's event with these raw values, or else a new one under the spelling, with the counters
 * of `like`, which may be NULL. */
const struct event *spelling_raw(const struct spelling *spelling, struct config config,
                                 const struct event *like);
/* Keeps an event that is the same for every core type. */
const struct event *spelling_keep(const struct spelling *spelling, const struct event *model);

/* l1d-loads and its like; NULL for any other text. */
const struct event *spelling_of_cache(const struct spelling *spelling);
/* pmu/terms/ */
const struct event *spelling_with_terms(const struct spelling *spelling, const char *pmu,
                                        const char *terms, GError **error);
/* [pmu::]EVENT[:MASK...][:c=1...], or system:tracepoint */
const struct event *spelling_with_colons(const struct spelling *spelling, GError **error);
