/* What the parts of the Counters view share. */
#pragma once

#include "backend/model/bound.h"
#include "tui/app/app.h"
#include "tui/views/outline.h"

enum counters_column {
    COUNTERS_NAME,
    COUNTERS_NOW,
    COUNTERS_BAR,
    COUNTERS_SCALE,
    COUNTERS_BASELINE,
    COUNTERS_CHANGE,
    COUNTERS_OVERALL,
    COUNTERS_HISTORY,
    COUNTERS_COVERAGE,
    COUNTERS_COLUMN_COUNT
};

struct counters {
    struct view view;
    struct list list;
    struct column columns[COUNTERS_COLUMN_COUNT];
    const struct schema *schema;
    GArray *lines;    /* struct outline_line */
    GArray *latest;   /* struct value by row, in the scope that is shown */
    GArray *baseline; /* the same, as frozen; empty for none */
    uint64_t shown_focus;
    bool shows_stretch;
    bool shows_means;  /* `latest` is over the whole run, since that has ended */
    bool has_sentence; /* as it was drawn last, like the next two */
    enum bound_kind bound;
    int sentence_y;
    bool is_on_rows; /* the user has moved down from the summary's sentence */
    int width;       /* that the columns were fitted for */
    /* While drawing: */
    const struct history *history, *values; /* see watch_history and watch_values */
    size_t scope;                           /* in `values` */
    size_t bucket_count;                    /* up to the end of the time that is shown */
};

void counters_fit_columns(struct counters *counters);
list_row_drawer counters_draw_line;

static inline const struct outline_line *counters_line(const struct counters *counters, size_t line)
{
    return &g_array_index(counters->lines, struct outline_line, line);
}

static inline struct value *counters_latest(const struct counters *counters, size_t row)
{
    return &g_array_index(counters->latest, struct value, row);
}

/* NULL without a baseline. */
static inline struct value *counters_baseline(const struct counters *counters, size_t row)
{
    return row < counters->baseline->len ? &g_array_index(counters->baseline, struct value, row)
                                         : NULL;
}

/* Why a row has no number in the scope and the time that are shown. */
const char *counters_reason(const struct counters *counters, size_t row);
/* In percent of the baseline: infinite from 0, and NaN without two numbers. */
double counters_change(const struct counters *counters, size_t row);
