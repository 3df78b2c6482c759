/* The formats that rows, tables and profiles are written in. */
#pragma once

#include <stdbool.h>

enum format {
    FORMAT_TSV,
    FORMAT_WIDE,
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_PROMETHEUS,
    FORMAT_TRACE, /* only for the reports of frames, on a time axis */
    FORMAT_FOLDED,
    FORMAT_PPROF,
    FORMAT_SVG,
    /* Those of `perf stat -x` and `-j`; last, as --format has no names for them. */
    FORMAT_PERF,
    FORMAT_PERF_JSON,
};

static inline bool format_is_perfs(enum format format)
{
    return format == FORMAT_PERF || format == FORMAT_PERF_JSON;
}

/* Whether it holds a profile's stacks, and so neither rows nor a table. */
static inline bool format_is_of_stacks(enum format format)
{
    return format == FORMAT_FOLDED || format == FORMAT_PPROF || format == FORMAT_SVG;
}

/* The format of stacks that the ending of a file's name stands for, or else FORMAT_TSV. */
enum format format_of_stacks_file(const char *name);
