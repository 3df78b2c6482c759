/* Sums of frames: overall, by scope, by phase and over time, in bounded memory.
 * Readings are summed and then derived, so a ratio's total is the ratio of the sums. When the
 * schema changes, a row that stays keeps its sums. */
#pragma once

#include "backend/model/profile_history.h"
#include "backend/model/value.h"

enum {
    HISTORY_RECENT_BUCKETS = 512, /* one frame each */
    HISTORY_OLD_BUCKETS = 512,    /* coarser as time goes on */
    HISTORY_MAX_ENDED_SCOPES = 4096,
    HISTORY_MAX_PHASES = 256,
    HISTORY_DETAIL_BUDGET = 16 << 20, /* bytes: the screen's; see history_keep_details */
};

struct history;

struct history *history_new(const struct schema *schema);
/* Before the first frame: has each bucket keep its scopes' readings and its samples too. Once these
 * details take `budget` bytes, fewer buckets are kept. */
void history_keep_details(struct history *history, size_t budget);
/* It takes no frames. */
struct history *history_copy(const struct history *history);
void history_free(struct history *history);

void history_add(struct history *history, const struct frame *frame);
/* Takes on a source's new schema before its first frame. */
void history_set_schema(struct history *history, const struct schema *schema);
/* Forgets all sums, buckets and samples. */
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
/* One or the other, from the summed readings of one or more scopes of a kind. */
struct value history_sum(const struct history *history, const size_t *scopes, size_t count,
                         size_t row, bool of_totals);
/* Of the calls in a region's total. */
struct call_costs history_call_costs(const struct history *history, size_t scope, size_t row);
/* From when the row's totals count, in scopes of that kind. It is later than the span's start if
 * the row or the breakdown was added on the way. */
uint64_t history_total_start(const struct history *history, enum scope_kind kind, size_t row);
/* The summed readings of scope 0, one for each of the row's operands. */
const struct reading *history_total_operands(const struct history *history, size_t row);

/* Buckets are oldest first. history_over sums scope 0 in `count` of them from `first`. */
size_t history_bucket_count(const struct history *history);
struct bucket history_bucket(const struct history *history, size_t bucket);
struct value history_over(const struct history *history, size_t first, size_t count, size_t row);
/* The buckets that have a part in the stretch, and the stretch of one or more buckets. */
struct slot history_slot(const struct history *history, struct stretch stretch);
struct stretch history_slot_stretch(const struct history *history, struct slot slot);
/* From now on, buckets stay the finer the nearer they are to `focus`, and none is merged across an
 * end of that or of `kept`. Empty stretches undo it. */
void history_set_focus(struct history *history, struct stretch focus, struct stretch kept);
/* Nor is one merged across an end of this. */
void history_set_baseline(struct history *history, struct stretch baseline);
/* From now on, no bucket is merged with one of another phase. It is for a few long phases. */
void history_part_phases(struct history *history);

/* Of a history that keeps details: one without buckets, whose latest values and totals are both the
 * sums over history_slot's buckets. Scopes keep their indexes. Free with history_free. */
struct history *history_slice(const struct history *history, struct stretch stretch);
/* False in a slice, for a scope that did not exist then or was not counted. */
bool history_has_scope(const struct history *history, size_t scope);
/* Those since sampling last began, or NULL. */
const struct profile_history *history_samples(const struct history *history);
void history_forget_samples(struct history *history);
size_t history_detail_size(const struct history *history);

/* Phases hold only scope 0, by name, in order of first appearance; "" is the unnamed one. Past the
 * limit, new names share the phase "(other)". */
size_t history_phase_count(const struct history *history);
const char *history_phase_name(const struct history *history, size_t phase);
uint64_t history_phase_duration(const struct history *history, size_t phase);
struct value history_in_phase(const struct history *history, size_t phase, size_t row);
