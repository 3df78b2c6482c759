/* The history of a live target's source of times: see source_ops.open_times. It is kept apart from
 * the selection's, so that exports and recordings hold only what was selected. */
#pragma once

#include "backend/model/history.h"
#include "backend/session/source.h"

struct times;

/* Borrows the source. */
struct times *times_new(struct source *source);
void times_free(struct times *times);

/* Call it with each frame of the selection. It reads the source too, unless that was done a moment
 * ago or has cost too much of late. */
bool times_follow(struct times *times, const struct frame *frame, bool is_last, GError **error);
void times_set_frozen(struct times *times, bool frozen);
void times_reset(struct times *times);

/* All of it, or a slice if the stretch is not empty. It is good until any other call. */
const struct history *times_history(struct times *times, struct stretch stretch);
