/* What the first screen has beside its rows: a sentence on what bounds the program, the split of
 * its time, its memory and storage I/O, and its busiest threads. */
#pragma once

#include "backend/model/bound.h"
#include "tui/app/app.h"

struct summary {
    struct time_reader reader;
    struct activity activity;
    struct bound bound;
};

/* False if the screen has no summary. Else clear it before the watch changes. */
bool summary_init(struct summary *summary, struct app *app);
void summary_clear(struct summary *summary);

void summary_draw_sentence(const struct summary *summary, struct area line, bool is_chosen);
/* The lines that the rest needs, and those that it can use. */
enum {
    SUMMARY_LEAST_HEIGHT = 3
};
int summary_height(const struct summary *summary, int most_threads);
void summary_draw(const struct summary *summary, struct area area);

/* Goes to the view that has the evidence for the sentence. */
void summary_open_evidence(struct app *app, enum bound_kind kind);
