/* The events, or the presets and metrics, of one machine or of every core, ready to be searched. */
#pragma once

#include "eventdb/browser/query.h"
#include "eventdb/machine.h"

enum search_kind {
    SEARCH_EVENTS,
    SEARCH_METRICS, /* presets too */
};

/* One line of a list. The strings are the search's, and "" where there is nothing to say.
 * catalog_core(core) and `name` lead to the rest: see describe.h. */
struct listing {
    const char *core, *name, *tags, *description;
    const char *label;           /* as event_label gives it, or a metric's title */
    const char *code, *counters; /* of an event */
    const char *base;            /* the event that it is a unit mask of */
    const char *kind;            /* event, attribute, trap, preset or metric */
    const char *unit, *formula;
};

/* How well an item matched. Better is smaller. */
enum search_rank {
    SEARCH_IS_NAME,
    SEARCH_ALL_IN_NAME,
    SEARCH_SOME_IN_NAME,
    SEARCH_ELSEWHERE,
    SEARCH_PARTLY, /* it lacks a word, and is offered for want of better */
    SEARCH_NO_MATCH,
};

struct search;

/* Loads the machine's cores fully. On the host, the events include those of the core "generic":
 * generic, software, sysfs and tracepoint events. Every item is a hit to begin with. */
struct search *search_new(const struct machine *machine, enum search_kind kind);
/* The same for every core, without what only the running kernel lists. Building it reads every
 * source, so the program has one built in. Where the sources differ from those of the build, one is
 * kept in the user's cache folder until they change. */
struct search *search_new_all(struct catalog *catalog, enum search_kind kind);
void search_free(struct search *search);

/* From the next run on, what `host` can count comes first among similar matches. */
void search_put_countable_first(struct search *search, const struct machine *host);

/* Replaces the hits, the likeliest first: see match.h. Among equals the order is by core, then the
 * core's own, with unit masks after their event. */
void search_run(struct search *search, const struct query *query);

/* Drops the hits that are SEARCH_PARTLY. */
void search_drop_partial(struct search *search);
/* Drops the hits that `keeps` does not. */
void search_keep(struct search *search,
                 bool (*keeps)(const struct listing *item, const void *context),
                 const void *context);

size_t search_hit_count(const struct search *search);
struct listing search_hit(const struct search *search, size_t index);
/* How well the first hit of the last run matched. */
enum search_rank search_best_rank(const struct search *search);
/* Where some hits of the last run lack a word, or there are none, a clause that says so, with the
 * nearest words; or NULL. It holds the user's own text, unescaped. */
const char *search_note(const struct search *search);

/* Something else that a query can be tried on, such as a set. */
struct search_entry {
    const char *name, *alias, *text;
};

/* For each entry, whether it matches. Free with g_free. */
bool *search_entries(const struct search_entry *entries, size_t count, const struct query *query);
