/* A source as the screen sees it: its session, and the history and the profile that the views read.
 */
#pragma once

#include "backend/model/history.h"
#include "backend/model/profile.h"
#include "tui/app/times.h"
#include "tui/app/tui.h"

enum {
    WATCH_MAX_NOTICES = 4
};

struct watch {
    struct source *source;
    const struct target *target; /* or NULL */
    struct session *session;
    struct history *history;
    struct history *frozen; /* a copy, while the display is paused */
    uint64_t revision;      /* grows whenever watch_history may have changed */
    unsigned scopes;        /* the SCOPE_BITs that have been asked for */
    unsigned threads, mark_count;
    GPtrArray *notices;  /* struct notice: the source's latest */
    bool wants_times;    /* set it to have the next watch_wait start them, where that can be done */
    struct times *times; /* or NULL */
    GPtrArray *region_notices; /* the latest with the code NOTICE_REGION */

    /* The cursor's: whole buckets of watch_history. It is empty while the views follow the latest.
     */
    struct stretch stretch;
    struct history *slice; /* or NULL, until watch_values needs it */

    bool awaits_samples;       /* sampling was started, though no frame may have shown it yet */
    uint64_t profile_revision; /* grows whenever watch_profile may have changed, and only then */
    struct profile *profile;   /* or NULL: what watch_profile gave last, */
    uint64_t given_revision;   /* and at which profile_revision */
    struct stretch baseline;   /* what that leaves out; see watch_take_baseline */
    GPtrArray *sample_notices; /* struct notice, with the code NOTICE_SAMPLING */

    /* Of a stored source. */
    bool is_reading;        /* to its end */
    bool is_playing;        /* see cursor_play */
    struct history *finer;  /* or NULL: what takes the place of `history` once it has been read */
    struct stretch refined; /* the focus of the last such */
    uint64_t length;        /* as far as it has been read */
};

/* Borrows the source and the target. A stored source is read to its end. */
struct watch *watch_new(struct source *source, const struct target *target, unsigned scopes,
                        const struct session_options *options);
void watch_free(struct watch *watch);

/* What to show over time, and what to show as values: the same, or its slice of the cursor's
 * stretch. Each is good until `revision` changes. */
const struct history *watch_history(const struct watch *watch);
const struct history *watch_values(struct watch *watch);
/* The same as watch_values for the rows of the set "time". It is that history unless the source
 * counts them apart; then its scopes have other indexes and keys. */
const struct history *watch_times(struct watch *watch);
/* The samples within the cursor's stretch, or else all since sampling last began; or the source's
 * own profile; or NULL. It is good until `profile_revision` changes. To keep its stacks and names
 * for longer, take a reference to its stacks. */
const struct profile *watch_profile(struct watch *watch);
/* A copy of those samples, for the caller to free. Until the drop, or until the samples are reset,
 * watch_profile then leaves out their time where there is no cursor, so the two are independent. */
struct profile *watch_take_baseline(struct watch *watch);
void watch_drop_baseline(struct watch *watch);
/* Whether watch_profile gives samples. This does not add them up, so it is cheap. */
bool watch_has_samples(const struct watch *watch);
/* For a title: the stretch that watch_profile covers, as "00:12 to 00:15", or NULL where it has all
 * of the samples. Free with g_free. */
char *watch_describe_profile_stretch(const struct watch *watch);
/* Why watch_profile is empty or short of the cursor's stretch, as a sentence to show in place of
 * "no samples"; or NULL. Free with g_free. */
char *watch_explain_profile_gap(const struct watch *watch);
bool watch_is_stored(const struct watch *watch);
/* Whether a source that is not stored still counts. */
bool watch_is_live(const struct watch *watch);
/* Whether such a source has ended, and the display is not frozen at an earlier time. Its last
 * interval then says little, so views show totals. */
bool watch_has_ended(const struct watch *watch);

/* Whether a view that follows the rows must find them again; if so, *held takes the new schema.
 * Release it with schema_unref. */
bool watch_schema_changed(const struct watch *watch, const struct schema **held);
/* Whether any phase has a name. */
bool watch_has_phases(const struct watch *watch);
/* What window_fitting_step should keep to: a live chart scrolls, and others show everything. */
uint64_t watch_coarsest_step(const struct watch *watch, uint64_t interval_ns);

/* As session_wait; while a file is being read, it reads on for a moment in place of sleeping. */
bool watch_wait(struct watch *watch, struct pollfd *fds, size_t fd_count, int timeout_ms,
                GError **error);
void watch_set_frozen(struct watch *watch, bool frozen);
bool watch_select(struct watch *watch, const char *const *items, GError **error);
/* Adds to the kinds of scope that are counted. */
bool watch_break_down(struct watch *watch, unsigned scopes, GError **error);
/* See session_sample. A request starts a new profile, and NULL keeps the one that there is. */
bool watch_sample(struct watch *watch, const struct sample_request *request, GError **error);
/* The first forgets the counts and the samples so far, and the second only the samples. */
bool watch_reset(struct watch *watch, GError **error);
bool watch_reset_profile(struct watch *watch, GError **error);

/* Widens it to whole buckets. Views move the cursor through cursor.h. */
void watch_set_stretch(struct watch *watch, struct stretch stretch);
/* If the bucket holds several frames of a file and is longer than `step`, has the file read again
 * with that bucket as the focus. True if the caller should ask again once `is_reading` is over. */
bool watch_refine(struct watch *watch, struct bucket bucket, uint64_t step);

static inline bool watch_has_stretch(const struct watch *watch)
{
    return watch->stretch.start < watch->stretch.end;
}
