/* Why a selection cannot be counted all at once, and what to do about it. */
#pragma once

#include "eventdb/selection/selection.h"

struct conflict {
    GArray *events; /* size_t: a smallest set of the selection's events that cannot run together */
    GArray *rows;   /* size_t: a few rows without which the rest can */
    /* Sentences without a final stop, which name those events and those rows. */
    char *reason, *advice;
};

/* NULL when no events have to take turns. */
struct conflict *conflict_find(const struct selection *selection);
void conflict_free(struct conflict *conflict);
