/* Says what bounds a program. docs/first-screen.md states the rule. */
#pragma once

#include "backend/model/activity.h"

enum bound_kind {
    BOUND_UNKNOWN, /* the numbers support no sentence */
    BOUND_LOCK,
    BOUND_CPU_LIMIT,
    BOUND_QUEUE,
    BOUND_PAGING,
    BOUND_DISK,
    BOUND_ONE_THREAD,
    BOUND_USER,
    BOUND_KERNEL,
    BOUND_INPUT,
    BOUND_SLEEP,
    BOUND_IDLE
};

enum {
    BOUND_SENTENCE_SIZE = 160
};

struct bound {
    enum bound_kind kind;
    char sentence[BOUND_SENTENCE_SIZE]; /* may hold a thread's name, which is outside text */
};

struct bound bound_find(const struct activity *activity);

/* Whether a top-down tree can say more. */
static inline bool bound_may_be_core(enum bound_kind kind)
{
    return kind == BOUND_UNKNOWN || kind == BOUND_ONE_THREAD || kind == BOUND_USER ||
           kind == BOUND_KERNEL || kind == BOUND_QUEUE || kind == BOUND_CPU_LIMIT;
}
