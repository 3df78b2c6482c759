/* The columns of a DCPI profile, and the filters that choose among them. Both are written as
 * bit^!bit^trap:counter. */
#pragma once

#include "backend/files/dcpi/alpha_text.h"
#include "eventdb/core.h"

enum {
    DCPI_MODE_COUNT = 4,
    DCPI_ANY_MODE = DCPI_MODE_COUNT,
    DCPI_FULL_DUTY = 10000,
};

/* Bit i is the core's i-th attribute or trap. */
struct dcpi_filter {
    const struct event *counter; /* NULL for a column of an event that the core lacks */
    unsigned mode;
    uint64_t set, clear; /* the bits that a sample must have, and must not have */
    uint64_t traps;      /* a sample must have one of these, unless there are none */
    bool by_class;
    enum alpha_class class;
};

struct dcpi_column {
    char *name;
    struct dcpi_filter filter;
    uint64_t line, total, period, duty;
    uint64_t samples[ALPHA_CLASS_COUNT];
};

/* Reads ProfileMe's form, in which the counter may be left out for "count". An error names
 * no file or line. */
bool dcpi_filter_parse(const struct core *core, const char *text, struct dcpi_filter *filter,
                       GError **error);
/* Reads that form, or the name of an aggregate event. */
bool dcpi_filter_of_column(const struct core *core, const char *name, struct dcpi_filter *filter,
                           GError **error);
/* False for a metric that is not one event, filtered or not. */
bool dcpi_filter_of_metric(const struct core *core, const struct metric *metric,
                           struct dcpi_filter *filter);

bool dcpi_filter_takes(const struct dcpi_filter *filter, const struct dcpi_column *column);
/* The share of the time that the filter's counter was sampled, of DCPI_FULL_DUTY. */
uint64_t dcpi_filter_duty(const struct dcpi_filter *filter, const GArray *columns);
/* Why the columns cannot give the filter's count, or NULL. Free with g_free. */
char *dcpi_filter_obstacle(const struct core *core, const struct dcpi_filter *filter,
                           const GArray *columns);
