/* What each file format gives file_source.c, and what the formats share. */
#pragma once

#include "backend/files/file_source.h"
#include "backend/model/frame_builder.h"
#include "backend/model/profile.h"

enum {
    READER_MAX_COUNTERS = SELECTION_MAX_ROWS
};

/* The file's source owns this, and it outlives the reader. */
struct reader_setup {
    struct input *input;
    struct catalog *catalog;
    struct file_options options;
    struct file_facts facts;     /* the reader fills in what it learns */
    struct source *source;       /* takes its notices */
    struct frame_builder frames; /* after a rewind, the next frame starts at 0 again */
    bool skips_absent_rows;      /* see file_source_skip_absent_rows */
    /* A recording's, which stay through a rewind: */
    struct stacks *stacks;         /* one reference */
    struct sample_reader *samples; /* or NULL */
};

struct reader;

struct reader_ops {
    /* The next frame, or NULL after the last. */
    bool (*read)(struct reader *reader, const struct frame **frame, GError **error);
    /* Or NULL. Adds a counter for each item that only this format understands, and puts the
     * counter's name in its place. */
    bool (*prepare)(struct reader *reader, char **items, GError **error);
    /* Goes back to the first frame. If NULL, the file is read again by a new reader. */
    void (*rewind)(struct reader *reader);
    /* Or NULL. Frees the format's own parts. */
    void (*clear)(struct reader *reader);
};

/* The first member of each format's own struct. */
struct reader {
    const struct reader_ops *ops;
    struct reader_setup *setup;
    struct schema *schema;   /* one reference; that of the latest frame, or of the first */
    struct profile *profile; /* owned, or NULL */
};

typedef struct reader *reader_opener(struct reader_setup *setup, GError **error);

reader_opener recording_open;
reader_opener callgrind_open;
reader_opener dcpi_open;
reader_opener counter_log_open;
reader_opener perf_stat_open;
reader_opener perf_data_open;
reader_opener evolve_open;

void reader_free(struct reader *reader);
/* The reader if `opened`; else frees it and gives NULL. */
struct reader *reader_if(bool opened, struct reader *reader);

/* Takes over the caller's reference. */
void reader_set_schema(struct reader *reader, struct schema *schema);
/* An empty schema whose target is `target`, or the file's name when that is NULL or "". */
struct schema *reader_new_schema(const struct reader_setup *setup, const struct core *core,
                                 const char *target, enum axis axis);
/* The core of --core, or else the one named `usual`. */
const struct core *reader_core(const struct reader_setup *setup, const char *usual, GError **error);

/* Adds a counter and the row of its count, which `event` describes unless it is NULL. */
struct row *reader_add_count(struct schema *schema, const char *name, const struct event *event);
/* Adds a row for each usual ratio, such as ipc or a miss rate, whose counters the schema has. */
void reader_add_ratios(struct schema *schema, struct catalog *catalog);
