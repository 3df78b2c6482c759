/* The Events view: events.c has its keys and layout, and events_list.c its rows. */
#pragma once

#include "eventdb/browser/search.h"
#include "tui/picker/picker.h"

enum events_column {
    EVENTS_MARK,
    EVENTS_CORE,
    EVENTS_NAME,
    EVENTS_FIT,
    EVENTS_CODE,     /* or a metric's kind */
    EVENTS_COUNTERS, /* or its unit */
    EVENTS_DESCRIPTION,
    EVENTS_COLUMN_COUNT
};

/* The hits of one search, each with what picking it would do. */
struct events_list {
    struct list list;
    struct column columns[EVENTS_COLUMN_COUNT];
    const struct search *search;
    GArray *judgements;
    const struct picks *picks; /* while it is drawn */
    uint64_t deadline;
    bool is_unfinished;
};

void events_list_init(struct events_list *rows);
void events_list_clear(struct events_list *rows);

/* Shows the search's latest hits, from the top. */
void events_list_show(struct events_list *rows, const struct search *search, enum search_kind kind,
                      bool names_cores);
/* Has every row judged again, as the picks have changed. */
void events_list_invalidate(struct events_list *rows);

/* Judging a row runs the planner, so judging stops after a few milliseconds. False when some rows
 * on screen still lack a current verdict, and need another frame. */
bool events_list_draw(struct events_list *rows, struct area area, const struct picks *picks);

/* Whether a listed core is one that the picks are for. */
bool events_core_is_picked_for(const struct picks *picks, const char *core);
enum role events_verdict_role(enum pick_verdict verdict);
