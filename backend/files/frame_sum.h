/* For totals of a file. Frames that follow each other in one phase, and have no other scope than
 * the total, go to a history as one. That spares it the work of keeping each apart in time. */
#pragma once

#include "backend/model/history.h"

struct frame_sum {
    struct history *history; /* a loan */
    bool by_phase;           /* else all frames are taken to be of one phase */
    struct frame frame;      /* those that are held back; without a schema if there are none */
    struct scope scope;
    struct reading *readings;
    char *phase;
};

void frame_sum_add(struct frame_sum *sum, const struct frame *frame);
/* Gives the history what is held back, and frees it. Call it after the last frame. */
void frame_sum_flush(struct frame_sum *sum);
