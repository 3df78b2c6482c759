/* All that a comparison needs of one file: a series for each row, of the total scope. */
#pragma once

#include "backend/compare/series.h"
#include "backend/files/file_source.h"

struct summary {
    char *name;
    GPtrArray *series;
    GHashTable *by_key;
    bool by_phase;
    bool has_runs, has_time, is_cut;
    uint64_t duration;
};

/* Each reads to the end. With `by_phase`, a row has a series for each phase; a counter log, whose
 * phases are its benchmarks, always has. */
struct summary *summary_of_source(struct source *file, bool by_phase, GError **error);
/* From hwtop's own TSV, in which `items` can only name rows. */
struct summary *summary_of_rows(struct input *input, const char *const *items, bool by_phase,
                                GError **error);

struct summary *summary_new(const char *name, bool by_phase);
void summary_free(struct summary *summary);

/* By phase and name, as item_same_name has it; or NULL. */
struct series *summary_find(const struct summary *summary, const char *phase, const char *name);
/* Takes over the series, and returns it. */
struct series *summary_add(struct summary *summary, struct series *series);
