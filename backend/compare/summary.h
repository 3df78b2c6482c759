/* All that a comparison needs of one file: a series for each row, of the total or of each region.
 */
#pragma once

#include "backend/compare/series.h"
#include "backend/files/file_source.h"

struct summary {
    char *name;
    GPtrArray *series;
    GHashTable *by_key;
    bool by_phase, by_region;
    bool has_runs, has_time, is_cut;
    uint64_t duration;
    /* The CPU times that the file gives beside its rows, and the spread of all times over so many
     * runs, or 0. */
    struct run_times times;
    double timed_runs;
};

enum summary_kind {
    SUMMARY_WHOLE,
    SUMMARY_BY_PHASE, /* as that of a counter log always is, whose phases are its benchmarks */
    SUMMARY_BY_REGION
};

/* Each reads to the end. */
struct summary *summary_of_source(struct source *file, enum summary_kind kind, GError **error);
/* From hwtop's own TSV, in which `items` can only name rows. */
struct summary *summary_of_rows(struct input *input, const char *const *items,
                                enum summary_kind kind, GError **error);

/* Whether the file gives that time of the whole run, as a row or beside its rows. */
bool summary_gives_time(const struct summary *summary, enum run_time time);
/* Makes it a series, in nanoseconds, unless it is one. False if the file does not give it. */
bool summary_add_time(struct summary *summary, enum run_time time, bool is_only_shown);
/* Tells each series of a region which one has its calls. */
void summary_link_calls(struct summary *summary);

struct summary *summary_new(const char *name, enum summary_kind kind);
void summary_free(struct summary *summary);

/* By phase and name, as item_same_name has it; or NULL. */
struct series *summary_find(const struct summary *summary, const char *phase, const char *name);
/* Takes over the series, and returns it. */
struct series *summary_add(struct summary *summary, struct series *series);
