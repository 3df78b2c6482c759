/* What diff says of two profiles. */
#pragma once

#include "backend/compare/profile_change.h"
#include "backend/model/table.h"

/* It borrows everything. */
struct compared_profile {
    const char *name; /* of its file */
    const struct profile *profile;
    struct profile_query query; /* the first row of its schema is compared */
    bool is_cut;
};

struct profile_report;

/* With `as_rates`, counts are compared per second. */
struct profile_report *profile_report_new(struct compared_profile a, struct compared_profile b,
                                          bool as_rates, GError **error);
void profile_report_free(struct profile_report *report);

size_t profile_report_row_count(const struct profile_report *report);
/* Each has the largest changes first, and is freed with table_free. */
struct table *profile_report_table(const struct profile_report *report);
struct table *profile_report_for_people(const struct profile_report *report, size_t row_count);

/* The change of the whole, in a line. Free with g_free. */
char *profile_report_summary(const struct profile_report *report);
/* These two are as comparison_warnings and comparison_failures. */
char **profile_report_warnings(const struct profile_report *report);
char **profile_report_failures(const struct profile_report *report, double percent,
                               char ***remarks);
