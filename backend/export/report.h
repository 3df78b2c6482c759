/* The values of every scope and row over one span: what the row formats print. */
#pragma once

#include "backend/model/history.h"
#include "backend/model/run_times.h"

struct report;

struct report_ops {
    const struct scope *(*scope)(const struct report *report, size_t scope);
    struct value (*value)(const struct report *report, size_t scope, size_t row);
    /* Or NULL, where reports have no regions. */
    struct call_costs (*call_costs)(const struct report *report, size_t scope, size_t row);
};

struct report {
    const struct report_ops *ops;
    const struct schema *schema;
    uint64_t end;
    const char *phase;
    size_t scope_count;
    bool is_total; /* of the whole run, not of one interval */
    /* After repeated runs, for each row of scope 0: the standard deviation of one run. Or NULL. */
    const double *deviations;
    unsigned runs;
    const struct run_times *times; /* or NULL: those of a whole run, or the mean of several */
    size_t phase_index;
    union {
        const struct frame *frame;
        const struct history *history;
        const struct value *values;
    };
};

/* Each borrows its argument. */
struct report report_of_frame(const struct frame *frame);
struct report report_of_totals(const struct history *history);
/* Of a history whose phases are separate runs: the totals of one, as its process. */
struct report report_of_run(const struct history *history, size_t phase);
/* The totals of one phase; `end` is how long it lasted. */
struct report report_of_phase(const struct history *history, size_t phase);
