/* Reports as rows of text, in any of the formats. */
#pragma once

#include "backend/export/format.h"
#include "backend/export/report.h"

struct writer;

struct writer_options {
    bool has_spread; /* reports are of repeated runs */
    /* For perf's formats: */
    const char *separator;    /* a loan */
    bool has_summary;         /* totals follow the intervals */
    bool has_default_domains; /* the user chose user mode for all events */
    /* Loans, or NULL: the cgroup of all rows; or those that a row's name may end with, after a
     * comma, as a NULL-terminated list. */
    const char *cgroup;
    const char *const *cgroups;
};

struct writer *writer_new(enum format format, struct writer_options options);
void writer_free(struct writer *writer);

/* Appends the header, where the format has one that needs no report. Optional. */
void writer_begin(struct writer *writer, const struct schema *schema, GString *out);
/* Appends the rows, after a header if one is due. For FORMAT_PROMETHEUS that is a whole file, with
 * counts summed over all reports so far. */
void writer_append(struct writer *writer, const struct report *report, GString *out);
/* Appends what closes the text, if anything was begun. Call it once, before writer_free. */
void writer_end(struct writer *writer, GString *out);
