/* Samples of waiting. They have a weight in the counter WAITS_COUNTER alone. Their stacks end in a
 * frame that is no code, but says what was waited for, as "[wait_lock: futex]" does. */
#pragma once

#include "backend/model/schema.h"
#include "backend/model/stack.h"
#include "eventdb/task_event.h"

#define WAITS_COUNTER "wait_time"

/* Which time a profile shows. With no `kinds`, that is the sampled event as usual. */
struct wait_choice {
    unsigned kinds;    /* a bit for each enum task_event from TASK_WAIT_LOCK to TASK_WAIT_OTHER */
    bool with_running; /* the sampled event is added */
    bool with_idle;    /* waits for work are not left out */
};

/* What items, as -e takes them, ask for. Those that are no waits are appended to `others`, unless
 * that is NULL, and are then the caller's to free. */
struct wait_choice wait_choice_parse(const char *const *items, GPtrArray *others);
/* The items that ask for it, in one list. `running` is the sampled event. Free with g_free. */
char *wait_choice_name(struct wait_choice choice, const char *running);

/* Of the schema of a struct sampling: whether it has waits, and a clock that they can be added to.
 */
bool waits_are_sampled(const struct schema *sampled);
bool waits_have_clock(const struct schema *sampled);
/* The `schema` of a struct profile_query for that choice, with a reference. */
const struct schema *waits_schema_new(const struct schema *sampled, struct wait_choice choice,
                                      GError **error);

/* The last frame of a wait. `cause` is its system call or the like, or "". */
const struct place *waits_find_place(struct places *places, enum task_event kind, const char *cause,
                                     bool is_idle);
bool place_is_wait(const struct place *place);
bool place_is_idle(const struct place *place);
/* Whether the choice has the kind of that wait, even if it is one for work. */
bool wait_choice_has_kind(struct wait_choice choice, const struct place *wait);

/* A struct notice of how long the waits for work were that are left out, and of `how` to see them.
 */
struct notice *waits_notice_of_idle(long double nanoseconds, const char *how);
