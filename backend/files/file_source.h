/* A recording or another tool's file, told apart by content, as a SOURCE_STORED source. */
#pragma once

#include "backend/files/window.h"
#include "backend/model/run_times.h"
#include "backend/session/source.h"
#include "base/input.h"

enum file_kind {
    FILE_RECORDING,
    FILE_CALLGRIND,
    FILE_DCPI,
    FILE_ROWS, /* hwtop's own TSV, which has results and no readings, and so is no source */
    FILE_COUNTER_LOG,
    FILE_EVOLVE,
    FILE_PERF_STAT,
    FILE_PERF_DATA,
};

/* Whether its profile is in its frames. -e then chooses the samples of a profile, and no rows. */
static inline bool file_kind_has_samples(enum file_kind kind)
{
    return kind == FILE_RECORDING || kind == FILE_PERF_DATA;
}

#define FILE_NO_RANK (-1)
#define FILE_NO_REGIONS "%s has no regions; mark them with hwtop.h, and count with --per-region"
/* Matches the header line of FILE_ROWS. */
#define FILE_ROWS_HEADER "(?i)^(?=.*\\btime\\b)(?=.*\\bscope\\b)[\\w \"]+[\t,;]"

/* The strings are loans that outlive the source. */
struct file_options {
    const char *core;    /* the core that names the events, if the file names none; or NULL */
    const char *image;   /* the program of a dcpicat file, or NULL */
    bool with_profile;   /* keep counts by function or address, and samples */
    bool only_functions; /* a profile needs no lines and callers, which take longer to read */
    bool only_regions;   /* frames have no other scopes beside the total, and some must have one */
    /* Of a recording's samplings, the frames have the first that has this list's first item, unless
     * it is NULL, and that goes on after the window begins. */
    const char *sampled_item;
    struct time_window window;
};

/* What a file says beside its frames. */
struct file_facts {
    enum file_kind kind;
    const char *name;
    char *host; /* or NULL */
    int rank;
    bool has_runs;          /* each frame is one whole run of the same work */
    bool is_cut;            /* known once the source has ended */
    struct run_times times; /* likewise: the CPU times of a recorded command, without a window */
    /* Or NULL. For each counter, the standard error of a mean over an unknown number of runs, as a
     * share of that mean. */
    const double *errors;
};

/* Tells the format from the start of the input. It consumes nothing but a byte order mark. */
bool file_identify(struct input *input, enum file_kind *kind, GError **error);

/* Takes over the input, whatever the result. A fault further on in a file that is streamed is an
 * error of `read`. */
struct source *file_source_new(struct input *input, struct catalog *catalog,
                               const struct file_options *options, GError **error);

const struct file_facts *file_source_facts(const struct source *source);
/* Where rows were not selected, has each frame of a counter log bring a schema of just its own
 * counters. Call it before the first `read`. */
void file_source_skip_absent_rows(struct source *source);
/* Makes the samples of several files comparable by pointer. Call it before the first `read`. */
void file_source_share_stacks(struct source *source, struct stacks *stacks);
