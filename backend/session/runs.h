/* Totals over several runs of one command: passes that each count a part, and repeats. */
#pragma once

#include "backend/export/report.h"

struct runs;

struct runs *runs_new(void);
void runs_free(struct runs *runs);

/* Adds one repeat, from the struct history of each of its passes. A row is taken from the first
 * pass that counted all of it. Otherwise its operands come from several passes, and it is marked
 * as scaled. `times` has the CPU times of all its passes together. */
void runs_add(struct runs *runs, const GPtrArray *passes, const struct run_times *times);

/* The mean of each row, with its spread. Call runs_add first. Valid until the next call. */
struct report runs_report(struct runs *runs);
