#include "backend/model/history_parts.h"

#include <string.h>

struct phase {
    char *name;
    uint64_t duration;
};

static struct phase *phase_at(const struct history *history, size_t phase)
{
    return &g_array_index(history->phases, struct phase, phase);
}

void history_resize_rows(struct history *history)
{
    for (size_t row = 0; row < history->row_histories->len; row++) {
        row_history_resize(row_history_at(history, row), SUMS_LATEST, history->scopes->len);
        row_history_resize(row_history_at(history, row), SUMS_TOTALS, history->scopes->len);
        row_history_resize(row_history_at(history, row), SUMS_BUCKETS, history->buckets->len);
        row_history_resize(row_history_at(history, row), SUMS_PHASES, history->phases->len);
    }
}

static struct known_scope *find_scope(struct history *history, const struct scope *scope)
{
    struct known_scope *known = g_hash_table_lookup(history->by_key, &scope->key);
    if (!known) {
        known = g_new(struct known_scope, 1);
        *known = (struct known_scope){.scope = *scope,
                                      .index = history->scopes->len,
                                      .serial = history->next_serial++,
                                      .life = {UINT64_MAX, 0}};
        g_ptr_array_add(history->scopes, known);
        g_hash_table_insert(history->by_key, &known->scope.key, known);
    }
    return known;
}

static void clear_phase(void *element)
{
    g_free(((struct phase *)element)->name);
}

struct history *history_new(const struct schema *schema)
{
    struct history *history = g_new(struct history, 1);
    *history = (struct history){
        .row_histories = g_ptr_array_new(),
        .scopes = g_ptr_array_new_with_free_func(g_free),
        .by_key = g_hash_table_new(g_int64_hash, g_int64_equal),
        .indexes = g_array_new(false, false, sizeof(size_t)),
        .buckets = g_array_new(false, false, sizeof(struct bucket)),
        .phases = g_array_new(false, false, sizeof(struct phase)),
        .recent_count = HISTORY_RECENT_BUCKETS,
        .bucket_limit = HISTORY_RECENT_BUCKETS + HISTORY_OLD_BUCKETS,
    };
    g_array_set_clear_func(history->phases, clear_phase);
    find_scope(history, &(struct scope){.kind = SCOPE_TOTAL, .id = SCOPE_NO_ID});
    history_set_schema(history, schema);
    return history;
}

void history_keep_details(struct history *history, size_t budget)
{
    g_assert(history->frame_count == 0 && budget > 0);
    history->detail_budget = budget;
}

struct history *history_copy_names(const struct history *history)
{
    struct history *copy = history_new(history->schema);
    for (size_t i = 0; i < history->scopes->len; i++) {
        *find_scope(copy, &scope_at(history, i)->scope) = *scope_at(history, i);
    }
    g_array_append_vals(copy->phases, history->phases->data, history->phases->len);
    for (size_t i = 0; i < copy->phases->len; i++) {
        phase_at(copy, i)->name = g_strdup(phase_at(history, i)->name);
    }
    history_resize_rows(copy);
    return copy;
}

struct history *history_copy(const struct history *history)
{
    struct history *copy = history_copy_names(history);
    for (size_t row = 0; row < history->row_histories->len; row++) {
        row_history_free(row_history_at(copy, row));
        copy->row_histories->pdata[row] = row_history_copy(row_history_at(history, row));
    }
    g_array_append_vals(copy->buckets, history->buckets->data, history->buckets->len);
    copy->ended_count = history->ended_count;
    copy->next_serial = history->next_serial;
    copy->frame_count = history->frame_count;
    copy->span = history->span;
    copy->detail_budget = history->detail_budget;
    copy->samples = history->samples ? profile_history_copy(history->samples) : NULL;
    return copy;
}

void history_free(struct history *history)
{
    if (!history) {
        return;
    }
    schema_unref(history->schema);
    g_ptr_array_unref(history->row_histories);
    g_hash_table_unref(history->by_key);
    g_ptr_array_unref(history->scopes);
    g_array_unref(history->indexes);
    g_array_unref(history->buckets);
    g_array_unref(history->phases);
    history_forget_samples(history);
    g_free(history);
}

/* Takes over the sums of the old schema's row of that name, if it counts the same; or else starts
 * empty ones. `places` maps each old row's name to its index. */
static struct row_history *take_row_history(struct history *history, GHashTable *places,
                                            const struct row *row)
{
    gpointer place = NULL;
    if (row->formula && g_hash_table_lookup_extended(places, row->name, NULL, &place)) {
        const size_t i = GPOINTER_TO_SIZE(place);
        const struct row *old = schema_row(history->schema, i);
        if (row_history_at(history, i) && old->formula &&
            old->operand_count == row->operand_count &&
            g_str_equal(old->definition, row->definition) &&
            formula_equal(old->formula, row->formula) && schema_can_count(history->schema, old)) {
            return g_steal_pointer(&history->row_histories->pdata[i]);
        }
    }
    return row_history_new(row->operand_count);
}

void history_set_schema(struct history *history, const struct schema *schema)
{
    if (schema == history->schema) {
        return;
    }
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t row = 0; row < history->row_histories->len; row++) {
        g_hash_table_insert(places, schema_row(history->schema, row)->name, GSIZE_TO_POINTER(row));
    }
    GPtrArray *row_histories = g_ptr_array_new_with_free_func((GDestroyNotify)row_history_free);
    for (size_t row = 0; row < schema->rows->len; row++) {
        g_ptr_array_add(row_histories, take_row_history(history, places, schema_row(schema, row)));
    }
    g_ptr_array_unref(history->row_histories);
    schema_unref(history->schema);
    history->row_histories = row_histories;
    history->schema = schema_ref(schema);
    history_resize_rows(history);
}

/* Removes the `count` oldest ended scopes. With `keep`, their totals are added to a scope named
 * "(ended)", of which each kind has one. */
static void remove_ended(struct history *history, size_t count, bool keep)
{
    g_autoptr(GArray) removed = g_array_new(false, true, sizeof(bool));
    g_autoptr(GArray) handovers = g_array_new(false, false, sizeof(struct scope_handover));
    for (size_t i = 1; i < history->scopes->len && count > 0; i++) {
        const struct scope *scope = &scope_at(history, i)->scope;
        const struct scope rest = {scope->kind, SCOPE_NO_ID, UINT64_MAX - scope->kind,
                                   true,        "(ended)",   0};
        if (!scope->ended || (keep && scope->key == rest.key)) {
            continue;
        }
        count--;
        g_array_index(g_array_set_size(removed, (guint)i + 1), bool, i) = true;
        const size_t to = keep ? find_scope(history, &rest)->index : 0;
        history_resize_rows(history);
        for (size_t row = 0; keep && row < history->row_histories->len; row++) {
            row_history_merge(row_history_at(history, row), SUMS_TOTALS, i, to);
        }
        g_array_append_val(handovers,
                           ((struct scope_handover){scope_at(history, i), scope_at(history, to)}));
    }
    if (keep) {
        history_hand_over_scopes(history, handovers);
    }
    g_array_set_size(removed, history->scopes->len);

    size_t kept = 0;
    history->ended_count = 0;
    for (size_t i = 0; i < history->scopes->len; i++) {
        struct known_scope *known = g_steal_pointer(&history->scopes->pdata[i]);
        if (g_array_index(removed, bool, i)) {
            g_hash_table_remove(history->by_key, &known->scope.key);
            g_free(known);
            continue;
        }
        for (size_t row = 0; row < history->row_histories->len; row++) {
            row_history_move(row_history_at(history, row), SUMS_LATEST, i, kept);
            row_history_move(row_history_at(history, row), SUMS_TOTALS, i, kept);
        }
        history->ended_count += known->scope.ended;
        known->index = kept;
        history->scopes->pdata[kept++] = known;
    }
    g_ptr_array_set_size(history->scopes, (gint)kept);
    history_resize_rows(history);
}

static size_t find_phase(struct history *history, const char *name)
{
    const size_t count = history->phases->len;
    if (count > 0 && g_str_equal(phase_at(history, history->span.phase)->name, name)) {
        return history->span.phase;
    }
    for (size_t i = 0; i < count; i++) {
        if (i == HISTORY_MAX_PHASES || g_str_equal(phase_at(history, i)->name, name)) {
            return i;
        }
    }
    const struct phase phase = {g_strdup(count == HISTORY_MAX_PHASES ? "(other)" : name), 0};
    g_array_append_val(history->phases, phase);
    return count;
}

static void find_scopes(struct history *history, const struct frame *frame)
{
    const size_t previous_count = history->indexes->len;
    g_array_set_size(history->indexes, (guint)frame->scope_count);
    for (size_t i = 0; i < frame->scope_count; i++) {
        const struct scope *scope = &frame->scopes[i];
        size_t *index = &g_array_index(history->indexes, size_t, i);
        /* Most scopes sit where they did in the last frame. */
        if (i >= previous_count || *index >= history->scopes->len ||
            scope_at(history, *index)->scope.key != scope->key) {
            *index = i == 0 ? 0 : find_scope(history, scope)->index;
        }
        struct known_scope *known = scope_at(history, *index);
        known->scope = *scope;
        known->last_frame = history->frame_count;
        known->life.start = MIN(known->life.start, frame->start);
        history->ended_count += scope->ended;
    }
    scope_at(history, 0)->scope.key = 0;
}

static void add_to_row(const struct history *history, const struct frame *frame, size_t index)
{
    struct row_history *row_history = row_history_at(history, index);
    unsigned kinds = 0;
    const struct row *row = schema_row(frame->schema, index);
    const size_t count = row->operand_count;
    for (size_t i = 0; i < frame->scope_count; i++) {
        const size_t scope = g_array_index(history->indexes, size_t, i);
        const struct reading *readings = frame_readings(frame, i);
        struct reading_sum *latest = row_history_sum(row_history, SUMS_LATEST, scope);
        *latest = (struct reading_sum){frame->end - frame->start, 1};
        for (size_t operand = 0; operand < count; operand++) {
            latest->operands[operand] = readings[row->operands[operand]];
        }
        struct reading_sum *whole = row_history_sum(row_history, SUMS_TOTALS, scope);
        reading_sum_add(whole, latest, count);
        for (size_t operand = 0; operand < count; operand++) {
            whole->operands[operand].slip_us = 0;
        }
        kinds |= SCOPE_BIT(frame->scopes[i].kind);
    }
    for (size_t kind = 0; kind < G_N_ELEMENTS(row_history->kind_durations); kind++) {
        if (row_history->kind_durations[kind] == 0) {
            row_history->kind_starts[kind] = frame->start;
        }
        row_history->kind_durations[kind] +=
            kinds & SCOPE_BIT(kind) ? frame->end - frame->start : 0;
    }
    const struct reading_sum *total = row_history_sum(row_history, SUMS_LATEST, 0);
    reading_sum_add(row_history_sum(row_history, SUMS_BUCKETS, history->buckets->len - 1), total,
                    count);
    reading_sum_add(row_history_sum(row_history, SUMS_PHASES, history->span.phase), total, count);
}

static void keep_samples(struct history *history, const struct frame *frame)
{
    if (frame->samples &&
        !(history->samples && profile_history_takes(history->samples, frame->samples))) {
        history_forget_samples(history);
        history->samples = profile_history_new(frame);
    }
    if (history->samples) {
        profile_history_add(history->samples, frame, history->buckets);
    }
}

void history_add(struct history *history, const struct frame *frame)
{
    history_set_schema(history, frame->schema);
    if (history->ended_count > HISTORY_MAX_ENDED_SCOPES) {
        remove_ended(history, history->ended_count - HISTORY_MAX_ENDED_SCOPES * 3 / 4, true);
    }
    history_make_room(history);
    history->frame_count++;
    find_scopes(history, frame);

    const struct bucket bucket = {frame->start, frame->end, find_phase(history, frame->phase),
                                  false};
    const uint64_t start = history->buckets->len > 0 ? history->span.start : frame->start;
    history->span = (struct bucket){start, bucket.end, bucket.phase, false};
    phase_at(history, bucket.phase)->duration += bucket.end - bucket.start;
    g_array_append_val(history->buckets, bucket);
    history_resize_rows(history);
    for (size_t row = 0; row < history->row_histories->len; row++) {
        add_to_row(history, frame, row);
        history_keep_spreads(history, frame, row);
    }
    if (history->detail_budget) {
        history_keep_scopes(history, frame);
        keep_samples(history, frame);
    }
}

const struct profile_history *history_samples(const struct history *history)
{
    return history->samples;
}

void history_forget_samples(struct history *history)
{
    g_clear_pointer(&history->samples, profile_history_free);
}

void history_reset(struct history *history)
{
    remove_ended(history, SIZE_MAX, false);
    g_array_set_size(history->buckets, 0);
    g_array_set_size(history->phases, 0);
    history->span = (struct bucket){history->span.end, history->span.end, 0, false};
    for (size_t row = 0; row < history->row_histories->len; row++) {
        struct row_history *row_history = row_history_at(history, row);
        row_history_resize(row_history, SUMS_TOTALS, 0);
        memset(row_history->kind_durations, 0, sizeof row_history->kind_durations);
        row_history_forget_details(row_history);
    }
    history_forget_samples(history);
    history_resize_rows(history);
}

const struct schema *history_schema(const struct history *history)
{
    return history->schema;
}

struct bucket history_span(const struct history *history)
{
    return history->span;
}

bool history_has_row(const struct history *history, size_t row)
{
    return row_history_sum(row_history_at(history, row), SUMS_LATEST, 0)->frames > 0;
}

size_t history_scope_count(const struct history *history)
{
    return history->scopes->len;
}

const struct scope *history_scope(const struct history *history, size_t scope)
{
    return &scope_at(history, scope)->scope;
}

static struct value value_over(const struct history *history, enum sum_list list, size_t first,
                               size_t count, size_t row)
{
    return row_history_value(row_history_at(history, row), list, first, count, history->schema,
                             schema_row(history->schema, row));
}

struct value history_latest(const struct history *history, size_t scope, size_t row)
{
    static struct reading nothing[ROW_MAX_OPERANDS];
    if (history->is_slice) {
        return history_total(history, scope, row);
    }
    const struct known_scope *known = scope_at(history, scope);
    const bool is_current = known->last_frame == history->frame_count;
    if (!is_current && known->scope.ended && history_has_row(history, row)) {
        return value_of_operands(
            history->schema, schema_row(history->schema, row), nothing,
            row_history_sum(row_history_at(history, row), SUMS_LATEST, 0)->duration);
    }
    return value_over(history, SUMS_LATEST, scope, is_current, row);
}

struct value history_total(const struct history *history, size_t scope, size_t row)
{
    const struct row_history *row_history = row_history_at(history, row);
    const struct reading_sum *sum = row_history_sum(row_history, SUMS_TOTALS, scope);
    if (sum->frames == 0) {
        return value_over(history, SUMS_TOTALS, scope, 0, row);
    }
    /* All scopes of a kind share one duration, however long each lived, so their rates add up. */
    return value_of_operands(history->schema, schema_row(history->schema, row), sum->operands,
                             row_history->kind_durations[history_scope(history, scope)->kind]);
}

struct value history_sum(const struct history *history, const size_t *scopes, size_t count,
                         size_t row, bool of_totals)
{
    const struct row_history *row_history = row_history_at(history, row);
    const enum sum_list list = of_totals || history->is_slice ? SUMS_TOTALS : SUMS_LATEST;
    g_autofree struct reading_sum *sum =
        count > 1 ? g_malloc0(row_history_sum_size(row_history)) : NULL;
    for (size_t i = 0; sum && i < count; i++) {
        if (list == SUMS_TOTALS ||
            scope_at(history, scopes[i])->last_frame == history->frame_count) {
            reading_sum_add(sum, row_history_sum(row_history, list, scopes[i]),
                            row_history->operand_count);
        }
    }
    if (!sum || sum->frames == 0) {
        return (of_totals ? history_total : history_latest)(history, scopes[0], row);
    }
    const uint64_t duration =
        list == SUMS_TOTALS ? row_history->kind_durations[history_scope(history, scopes[0])->kind]
                            : row_history_sum(row_history, SUMS_LATEST, 0)->duration;
    return value_of_operands(history->schema, schema_row(history->schema, row), sum->operands,
                             duration);
}

uint64_t history_total_start(const struct history *history, enum scope_kind kind, size_t row)
{
    const struct row_history *row_history = row_history_at(history, row);
    return row_history->kind_durations[kind] ? row_history->kind_starts[kind] : history->span.end;
}

const struct reading *history_total_operands(const struct history *history, size_t row)
{
    return row_history_sum(row_history_at(history, row), SUMS_TOTALS, 0)->operands;
}

struct value history_over(const struct history *history, size_t first, size_t count, size_t row)
{
    return value_over(history, SUMS_BUCKETS, first, count, row);
}

size_t history_phase_count(const struct history *history)
{
    return history->phases->len;
}

const char *history_phase_name(const struct history *history, size_t phase)
{
    return phase < history->phases->len ? phase_at(history, phase)->name : "";
}

uint64_t history_phase_duration(const struct history *history, size_t phase)
{
    return phase_at(history, phase)->duration;
}

struct value history_in_phase(const struct history *history, size_t phase, size_t row)
{
    return value_over(history, SUMS_PHASES, phase, 1, row);
}
