/* The Events view: events.c has its keys and layout, events_list.c draws its rows, and
 * events_table.c sorts and exports them. */
#pragma once

#include "tui/picker/picker.h"
#include "tui/views/events_lines.h"

enum events_column {
    EVENTS_MARK, /* sorting by it gives the order of the search */
    EVENTS_CORE,
    EVENTS_NAME,
    EVENTS_FIT,
    EVENTS_CODE,     /* or a metric's kind */
    EVENTS_COUNTERS, /* or its unit */
    EVENTS_LABEL,    /* or its description */
    EVENTS_COLUMN_COUNT
};

/* The hits of one search, each with what picking it would do. */
struct events_list {
    struct list list;
    struct column columns[EVENTS_COLUMN_COUNT];
    const struct search *search;
    enum search_kind kind;
    bool may_fold, opens_all;
    GArray *order; /* uint32_t: the hits, as sorted */
    struct events_lines lines;
    GArray *judgements;        /* by hit */
    const struct picks *picks; /* a loan, for the length of a call */
    uint64_t deadline;
    bool is_unfinished;
    /* An order by verdict has been asked for; the old one stays until every hit is judged. */
    bool awaits_verdicts;
    uint32_t judged_count; /* the hits before this one have a current verdict */
};

void events_list_init(struct events_list *rows);
void events_list_clear(struct events_list *rows);

/* Shows the search's latest hits in its own order, from the top. Without `may_fold`, each has a
 * line of its own. */
void events_list_show(struct events_list *rows, const struct search *search, enum search_kind kind,
                      bool names_cores, bool may_fold, const struct picks *picks);
/* Moving, sorting and folding. False for any other input. */
bool events_list_act(struct events_list *rows, const struct key_input *input,
                     const struct picks *picks);
void events_list_move_to(struct events_list *rows, const char *name);
/* The line under the cursor; NULL in an empty list. */
const struct events_line *events_list_current(const struct events_list *rows);
/* Has every row judged again, as the picks have changed. */
void events_list_invalidate(struct events_list *rows);

/* Judging a row runs the planner, so judging stops after a few milliseconds. False when some rows
 * on screen, or a sort, still lack a current verdict, and need another frame. */
bool events_list_draw(struct events_list *rows, struct area area, const struct picks *picks);

/* What picking the hit would do, however long it takes to tell. */
enum pick_verdict events_list_verdict(struct events_list *rows, uint32_t hit);

/* Ends a sort that awaits verdicts, however long that takes. */
void events_list_finish_sort(struct events_list *rows);

/* Puts rows->order in the order of the list's sort column. */
void events_table_sort(struct events_list *rows);
/* Every hit in that order, folded or not, as `hwtop list` has it and with its verdict. */
struct table *events_table_new(struct events_list *rows, const struct picks *picks,
                               const struct machine *host);

/* Whether a listed core is one that the picks are for. */
bool events_core_is_picked_for(const struct picks *picks, const char *core);
enum role events_verdict_role(enum pick_verdict verdict);
const char *events_verdict_word(enum pick_verdict verdict);
/* What the last column has for an item; "" where that would be its name again. */
const char *events_label(const struct listing *item);
