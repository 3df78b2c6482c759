/* What each row format implements. */
#pragma once

#include "backend/export/writer.h"

struct writer {
    const struct row_format *format;
    struct writer_options options;
    bool has_caches; /* some counter of the schema has */
    bool has_times;  /* the report has the times of repeated runs */
    bool has_calls;  /* the schema has that row, as it does for regions */
    const struct schema *schema;
    GPtrArray *labels;        /* GString: for each row, what `label` made of it */
    GString *header;          /* the last one written */
    GString *prefix, *suffix; /* scratch space for the text that a scope's rows share */
    GHashTable *sums;         /* for Prometheus: the sums so far, by scope key and row name */
    struct trace *trace;      /* for a trace: what it has so far, or NULL */
};

struct row_format {
    /* Each of the first two may be NULL. A label is made once per schema, to keep rows cheap. */
    void (*header)(const struct writer *writer, GString *out);
    void (*label)(const struct row *row, GString *out);
    void (*rows)(struct writer *writer, const struct report *report, GString *out);
    void (*end)(struct writer *writer, GString *out); /* or NULL */
};

extern const struct row_format row_format_tsv, row_format_wide, row_format_json, row_format_perf,
    row_format_perf_json, row_format_people, row_format_prometheus, row_format_trace;

static inline const GString *writer_label(const struct writer *writer, size_t row)
{
    return g_ptr_array_index(writer->labels, row);
}

static inline void row_format_append(GString *out, const GString *text)
{
    g_string_append_len(out, text->str, (gssize)text->len);
}

/* The end of the report: seconds, or a position. */
void row_format_append_time(GString *out, const struct report *report);
/* Appends `header` unless it is the one that was written last. */
void row_format_append_header(struct writer *writer, const GString *header, GString *out);
/* The standard deviation of one call of a region, or NaN. */
double row_format_call_deviation(const struct report *report, size_t scope, size_t row);
/* A row's standard deviation over repeated runs; NaN without a number, and for a single run. */
double row_format_deviation(const struct report *report, size_t row);
