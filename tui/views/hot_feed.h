/* Where Hot spots gets its ranking: from a sampler, or from the source's own profile. */
#pragma once

#include "backend/sources/sample/sampler.h"
#include "base/number.h"
#include "tui/app/app.h"

struct hot_feed {
    const struct app *app;
    char *name;              /* of the row or event to rank by; NULL for the default */
    struct sampler *sampler; /* or NULL */
    pid_t task;
    char cpu[NUMBER_SIZE];
    char only[SCOPE_NAME_SIZE]; /* for the title, when a part of the target is sampled */
    struct target target;
    char *problem; /* why there is nothing to rank, or NULL */

    /* As of the last hot_feed_rank. */
    struct ranking *ranking; /* or NULL */
    char *title;             /* what is ranked */
    char **caveats;          /* or NULL */
};

void hot_feed_clear(struct hot_feed *feed);

/* Begins to rank by `name`, if not NULL, or else as before. Returns the events to choose from when
 * that is a derived metric; else NULL. Free them with g_strfreev. */
char **hot_feed_start(struct hot_feed *feed, const char *name);
/* Stops sampling, and keeps the samples. */
void hot_feed_stop(struct hot_feed *feed);
/* Replaces the ranking. One of the source's profile is good only until the watch's next revision.
 */
void hot_feed_rank(struct hot_feed *feed);

/* All that can be offered to hot_feed_start. Free with g_strfreev. */
char **hot_feed_events(const struct hot_feed *feed);
