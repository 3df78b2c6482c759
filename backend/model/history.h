/* Sums of frames: overall, by scope, by phase and over time, in bounded memory.
 * Readings are summed and then derived, so a ratio's total is the ratio of the sums. When the
 * schema changes, a row that stays keeps its sums. */
#pragma once

#include "backend/model/value.h"

enum {
    HISTORY_RECENT_BUCKETS = 512, /* one frame each */
    HISTORY_OLD_BUCKETS = 512,    /* coarser as time goes on */
    HISTORY_MAX_ENDED_SCOPES = 4096,
    HISTORY_MAX_PHASES = 256,
};

struct history;

/* A range of time, or of position, that holds one or more frames. */
struct bucket {
    uint64_t start, end;
    size_t phase; /* the phase that most of the range was in */
};

struct history *history_new(const struct schema *schema);
struct history *history_copy(const struct history *history);
void history_free(struct history *history);

void history_add(struct history *history, const struct frame *frame);
/* Takes on a source's new schema before its first frame. */
void history_set_schema(struct history *history, const struct schema *schema);
/* Forgets all sums and buckets. */
void history_reset(struct history *history);

const struct schema *history_schema(const struct history *history);
/* From the first frame's start to the last one's end; also the last frame's phase. */
struct bucket history_span(const struct history *history);
/* False until a frame has had the row. Until then its values are STATUS_UNDEFINED, unless the
 * schema says why there will be none. */
bool history_has_row(const struct history *history, size_t row);

/* Scope 0 is the total. An ended scope stays; past the limit, the oldest ended ones are merged
 * into one of their kind, which changes indexes, so remember a scope by its key. */
size_t history_scope_count(const struct history *history);
const struct scope *history_scope(const struct history *history, size_t scope);
struct value history_latest(const struct history *history, size_t scope, size_t row);
struct value history_total(const struct history *history, size_t scope, size_t row);
/* From when the row's totals count, in scopes of that kind. It is later than the span's start if
 * the row or the breakdown was added on the way. */
uint64_t history_total_start(const struct history *history, enum scope_kind kind, size_t row);
/* The summed readings of scope 0, one for each of the row's operands. */
const struct reading *history_total_operands(const struct history *history, size_t row);

/* Buckets hold only scope 0, oldest first. history_over sums `count` of them from `first`. */
size_t history_bucket_count(const struct history *history);
struct bucket history_bucket(const struct history *history, size_t bucket);
struct value history_over(const struct history *history, size_t first, size_t count, size_t row);

/* Phases hold only scope 0, by name, in order of first appearance; "" is the unnamed one. Past the
 * limit, new names share the phase "(other)". */
size_t history_phase_count(const struct history *history);
const char *history_phase_name(const struct history *history, size_t phase);
uint64_t history_phase_duration(const struct history *history, size_t phase);
struct value history_in_phase(const struct history *history, size_t phase, size_t row);
