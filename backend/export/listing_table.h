/* The hits of a search as a table, for `hwtop list` and for the export of the Events view. */
#pragma once

#include "backend/model/table.h"
#include "eventdb/browser/search.h"

/* It borrows the search and the machine, and has the rows of the search's last run.
 * Events:  core name code counters tags countable description label
 * Metrics: core name kind unit available countable reason formula tags description
 * `available` says whether the core has the events for it, and `countable` whether `host` can count
 * it; `reason` explains the first "no". */
struct table *listing_table_new(const struct search *search, enum search_kind kind,
                                const struct machine *host);
/* Leaves out the descriptions of events, for a table whose lines must fit a terminal. */
void listing_table_make_brief(struct table *table);
void listing_table_free(struct table *table);
