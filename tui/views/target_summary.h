/* What the first screen has beside its rows: a sentence on what bounds the program, the split of
 * its time, its memory and storage I/O, and its busiest threads. */
#pragma once

#include "backend/model/bound.h"
#include "tui/app/app.h"

struct target_summary {
    struct time_reader reader;
    struct activity activity;
    struct bound bound;
};

/* False if the screen has no summary. Else clear it before the watch changes. */
bool target_summary_init(struct target_summary *summary, struct app *app);
void target_summary_clear(struct target_summary *summary);

void target_summary_draw_sentence(const struct target_summary *summary, struct area line,
                                  bool is_chosen);
/* The lines that the rest takes. */
int target_summary_height(const struct target_summary *summary, int most_threads);
void target_summary_draw(const struct target_summary *summary, struct area area);

/* Goes to the view that has the evidence for the sentence. */
void target_summary_open_evidence(struct app *app, enum bound_kind kind);
