/* What Hot spots shows: a ranking of the watch's samples, or of the source's own profile. */
#pragma once

#include "backend/model/ranking.h"
#include "tui/app/app.h"

struct hot_ranking {
    const struct app *app;
    char *name;                 /* of the row or event to rank by; NULL for the default */
    bool is_sampled;            /* the watch's profile has the samples of that */
    char only[SCOPE_NAME_SIZE]; /* for the title, when a part of the target is sampled */
    char *problem;              /* why there is nothing to rank, or NULL */

    /* As of the last hot_ranking_update. */
    struct ranking *ranking; /* or NULL */
    char *title;             /* what is ranked */
    GPtrArray *losses;       /* struct notice, from profile_add_notices; or NULL */
};

void hot_ranking_clear(struct hot_ranking *hot);

/* Begins to rank by `name`, if not NULL, or else as before. Returns the events to choose from when
 * that is a derived metric; else NULL. Free them with g_strfreev. */
char **hot_ranking_start(struct hot_ranking *hot, const char *name);
/* Replaces the ranking. It borrows from a profile, so call this when that may have been replaced:
 * after a start or a reset, and for a source's own profile at each new revision of the watch. */
void hot_ranking_update(struct hot_ranking *hot);

/* All that can be offered to hot_ranking_start. Free with g_strfreev. */
char **hot_ranking_events(const struct hot_ranking *hot);
