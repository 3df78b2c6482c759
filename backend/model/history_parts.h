/* What the files of history share. */
#pragma once

#include "backend/model/history.h"
#include "backend/model/row_history.h"

struct known_scope {
    struct scope scope;
    size_t index;
    uint64_t serial;     /* rises with the index, and never changes */
    uint64_t last_frame; /* the number of the latest frame that had this scope */
    struct stretch life;
};

struct history {
    const struct schema *schema;
    GPtrArray *row_histories; /* by row */
    GPtrArray *scopes;        /* struct known_scope */
    GHashTable *by_key;       /* the same scopes, by their keys */
    GArray *indexes; /* size_t: for each scope of the latest frame, its index in `scopes` */
    size_t ended_count;
    uint64_t next_serial;
    GArray *buckets, *phases;
    uint64_t frame_count;
    struct bucket span;

    /* How buckets are merged: see history_buckets.c. */
    size_t recent_count, bucket_limit;
    struct stretch focus, kept, baseline;
    bool parts_phases;

    size_t detail_budget;            /* 0 unless details are kept */
    struct profile_history *samples; /* or NULL */
    bool is_slice;
};

static inline struct row_history *row_history_at(const struct history *history, size_t row)
{
    return g_ptr_array_index(history->row_histories, row);
}

static inline struct known_scope *scope_at(const struct history *history, size_t scope)
{
    return g_ptr_array_index(history->scopes, scope);
}

static inline struct bucket *bucket_at(const struct history *history, size_t bucket)
{
    return &g_array_index(history->buckets, struct bucket, bucket);
}

void history_resize_rows(struct history *history);
/* A history with the same rows, scopes and phases, and no sums. */
struct history *history_copy_names(const struct history *history);
/* Merges buckets if there are too many, or their details take too much memory. */
void history_make_room(struct history *history);

/* Keeps the latest frame's readings of each scope with the last bucket. */
void history_keep_scopes(struct history *history, const struct frame *frame);
/* Adds the latest frame's spreads of a row to the totals, and to the last bucket. */
void history_keep_spreads(struct history *history, const struct frame *frame, size_t row);
/* A scope that is about to be forgotten, and the one that takes its readings. */
struct scope_handover {
    const struct known_scope *from, *to;
};
/* `handovers` are in the order of their `from`. */
void history_hand_over_scopes(struct history *history, const GArray *handovers);
