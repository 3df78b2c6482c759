#include "tui/app/watch.h"

#include "base/number.h"
#include "tui/widgets/labels.h"

enum {
    READING_TURN_MS = 12,
    READING_STEP_FRAMES = 8
};

static gboolean share_reason(gconstpointer first, gconstpointer second)
{
    const struct notice *a = first, *b = second;
    return g_str_equal(a->reason, b->reason);
}

static bool is_shown_by_a_row(const struct schema *schema, const struct notice *notice)
{
    for (size_t i = 0; notice->code == NOTICE_UNCOUNTED && i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        const enum status status = schema_row_status(schema, row);
        if (status == STATUS_UNSUPPORTED &&
            g_str_equal(notice->reason, schema_reason(schema, row, status))) {
            return true;
        }
    }
    return false;
}

static void take_notices(struct watch *watch)
{
    for (struct notice *notice; (notice = source_take_notice(watch->source));) {
        if (notice->code == NOTICE_SAMPLING) {
            g_ptr_array_add(watch->sample_notices, notice);
            continue;
        }
        if (is_shown_by_a_row(watch->source->schema, notice)) {
            notice_free(notice);
            continue;
        }
        GPtrArray *kept = notice->code == NOTICE_REGION ? watch->region_notices : watch->notices;
        guint earlier = 0;
        if (g_ptr_array_find_with_equal_func(kept, notice, share_reason, &earlier) ||
            kept->len == WATCH_MAX_NOTICES) {
            g_ptr_array_remove_index(kept, earlier);
        }
        g_ptr_array_add(kept, notice);
        watch->revision++;
    }
}

static void drop_slice(struct watch *watch)
{
    g_clear_pointer(&watch->slice, history_free);
    watch->revision++;
}

/* After any change to watch_history but a new frame. */
static void renew(struct watch *watch)
{
    watch_set_stretch(watch, watch->stretch);
    drop_slice(watch);
    watch->profile_revision++;
}

static bool changes_profile(const struct watch *watch, const struct frame *frame)
{
    const struct sample_batch *batch = frame->samples;
    const struct profile_history *samples = history_samples(watch->history);
    if (!batch || !samples || !profile_history_takes(samples, batch)) {
        return batch != NULL;
    }
    const bool is_within = !watch_has_stretch(watch) || frame->start < watch->stretch.end;
    return is_within ? batch->count || batch->lost || batch->throttled
                     : batch->count && batch->samples[0].time < watch->stretch.end;
}

static bool consume(const struct frame *frame, void *context, GError **error)
{
    struct watch *watch = context;
    watch->length = MAX(watch->length, frame->end);
    watch->profile_revision += watch->source->profile != NULL;
    if (!watch->frozen && !watch->finer) {
        watch->profile_revision += changes_profile(watch, frame);
        watch->threads = frame->threads;
        watch->revision++;
        if (frame->start < watch->stretch.end || frame->schema != history_schema(watch->history)) {
            drop_slice(watch);
        }
    }
    history_add(watch->finer ? watch->finer : watch->history, frame);
    return !watch->times || times_follow(watch->times, frame, watch->source->ended, error);
}

static struct history *new_history(const struct source *source, struct stretch focus,
                                   struct stretch kept)
{
    struct history *history = history_new(source->schema);
    history_keep_details(history, HISTORY_DETAIL_BUDGET);
    history_set_focus(history, focus, kept);
    if (source->has_separate_runs) {
        history_part_phases(history);
    }
    return history;
}

struct watch *watch_new(struct source *source, const struct target *target, unsigned scopes,
                        const struct session_options *options)
{
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){
        .source = source,
        .target = target,
        .history = new_history(source, (struct stretch){0}, (struct stretch){0}),
        .revision = 1,
        .profile_revision = 1,
        .scopes = scopes,
        .notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free),
        .region_notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free),
        .sample_notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free),
        .awaits_samples = source->pace != SOURCE_STORED && source->sampling,
        .is_reading = source->pace == SOURCE_STORED};
    watch->session = session_new(source, options, consume, watch);
    take_notices(watch);
    return watch;
}

void watch_free(struct watch *watch)
{
    session_free(watch->session);
    history_free(watch->history);
    history_free(watch->frozen);
    history_free(watch->finer);
    history_free(watch->slice);
    times_free(watch->times);
    g_ptr_array_unref(watch->notices);
    g_ptr_array_unref(watch->region_notices);
    g_clear_pointer(&watch->profile, profile_free);
    g_ptr_array_unref(watch->sample_notices);
    g_free(watch);
}

const struct history *watch_history(const struct watch *watch)
{
    return watch->frozen ? watch->frozen : watch->history;
}

const struct history *watch_values(struct watch *watch)
{
    if (watch_has_stretch(watch) && !watch->slice) {
        watch->slice = history_slice(watch_history(watch), watch->stretch);
    }
    return watch->slice ? watch->slice : watch_history(watch);
}

const struct history *watch_times(struct watch *watch)
{
    return watch->times ? times_history(watch->times, watch->stretch) : watch_values(watch);
}

/* The cursor's stretch, or else all but the baseline. */
static struct profile *sum_samples(const struct watch *watch)
{
    const struct history *history = watch_history(watch);
    const struct profile_history *samples = history_samples(history);
    if (!samples) {
        return watch->awaits_samples ? profile_new_sampled() : NULL;
    }
    if (watch_has_stretch(watch)) {
        return profile_history_sum(samples, history_slot(history, watch->stretch));
    }
    const bool has_baseline = watch->baseline.start < watch->baseline.end;
    return profile_history_sum_outside(
        samples, has_baseline ? history_slot(history, watch->baseline) : (struct slot){0});
}

const struct profile *watch_profile(struct watch *watch)
{
    if (watch->source->profile) {
        return watch->source->profile;
    }
    if (watch->given_revision != watch->profile_revision) {
        g_clear_pointer(&watch->profile, profile_free);
        watch->profile = sum_samples(watch);
        watch->given_revision = watch->profile_revision;
    }
    return watch->profile;
}

static void set_baseline(struct watch *watch, struct stretch baseline)
{
    watch->baseline = baseline;
    history_set_baseline(watch->history, baseline);
    if (watch->finer) {
        history_set_baseline(watch->finer, baseline);
    }
    watch->profile_revision++;
}

struct profile *watch_take_baseline(struct watch *watch)
{
    const struct history *history = watch_history(watch);
    g_assert(history_samples(history));
    set_baseline(watch,
                 watch_has_stretch(watch) ? watch->stretch : bucket_stretch(history_span(history)));
    return profile_history_sum(history_samples(history), history_slot(history, watch->baseline));
}

void watch_drop_baseline(struct watch *watch)
{
    set_baseline(watch, (struct stretch){0});
}

bool watch_has_samples(const struct watch *watch)
{
    return !watch->source->profile &&
           (history_samples(watch_history(watch)) || watch->awaits_samples);
}

char *watch_describe_profile_stretch(const struct watch *watch)
{
    return watch_has_stretch(watch) && !watch->source->profile
               ? label_stretch(history_schema(watch_history(watch))->axis, watch->stretch)
               : NULL;
}

char *watch_explain_profile_gap(const struct watch *watch)
{
    const struct history *history = watch_history(watch);
    const struct stretch stretch = watch->stretch;
    if (!watch_has_stretch(watch)) {
        return NULL;
    }
    if (watch->source->profile) {
        return g_strdup("These functions have no times, so they are those of the whole run.");
    }
    if (!history_samples(history)) {
        return g_strdup("No samples were taken then.");
    }
    const struct stretch span = profile_history_span(history_samples(history));
    const uint64_t overlap = stretch_overlap(span, stretch);
    if (overlap == stretch.end - stretch.start) {
        return NULL;
    }
    const bool began_late = span.start > stretch.start;
    char when[NUMBER_SIZE];
    label_position(when, history_schema(history)->axis, began_late ? span.start : span.end, 1);
    return g_strdup_printf("%s: sampling %s at %s.",
                           overlap ? "The samples cover a part of this time"
                                   : "No samples were taken then",
                           began_late ? "began" : "ended", when);
}

bool watch_is_stored(const struct watch *watch)
{
    return watch->source->pace == SOURCE_STORED;
}

bool watch_is_live(const struct watch *watch)
{
    return !watch_is_stored(watch) && !session_ended(watch->session);
}

bool watch_has_ended(const struct watch *watch)
{
    return !watch_is_stored(watch) && session_ended(watch->session) && !watch->frozen;
}

bool watch_schema_changed(const struct watch *watch, const struct schema **held)
{
    const struct schema *schema = history_schema(watch_history(watch));
    if (schema == *held) {
        return false;
    }
    schema_unref(*held);
    *held = schema_ref(schema);
    return true;
}

bool watch_has_phases(const struct watch *watch)
{
    const struct history *history = watch_history(watch);
    return history_phase_count(history) > 1 || *history_phase_name(history, 0);
}

uint64_t watch_coarsest_step(const struct watch *watch, uint64_t interval_ns)
{
    const bool is_timed = history_schema(watch->history)->axis == AXIS_TIME;
    return watch_is_live(watch) && is_timed ? interval_ns : 0;
}

static bool read_on(struct watch *watch, GError **error)
{
    const uint64_t deadline = number_now_ns() + READING_TURN_MS * NS_PER_MS;
    while (!session_ended(watch->session) && number_now_ns() < deadline) {
        if (!session_advance(watch->session, READING_STEP_FRAMES, error)) {
            return false;
        }
    }
    watch->is_reading = !session_ended(watch->session);
    if (!watch->is_reading && watch->finer) {
        history_free(watch->history);
        watch->history = g_steal_pointer(&watch->finer);
    }
    if (!watch->is_reading) {
        renew(watch);
    }
    return true;
}

/* With many threads this takes a while, so it comes after the screen has been drawn. */
static void start_times(struct watch *watch)
{
    struct source *source = watch->source;
    struct source *own =
        watch_is_live(watch) && source->ops->open_times ? source->ops->open_times(source) : NULL;
    watch->wants_times = false;
    if (own && !watch->times) {
        watch->times = times_new(own);
        times_set_frozen(watch->times, watch->frozen != NULL);
        watch->revision++;
    }
}

bool watch_wait(struct watch *watch, struct pollfd *fds, size_t fd_count, int timeout_ms,
                GError **error)
{
    if (watch->wants_times) {
        start_times(watch);
        return true;
    }
    const bool had_ended = session_ended(watch->session);
    const bool reads = watch->is_reading;
    const bool done = (!reads || read_on(watch, error)) &&
                      session_wait(watch->session, fds, fd_count, reads ? 0 : timeout_ms, error);
    watch->revision += session_ended(watch->session) && !had_ended;
    take_notices(watch);
    return done;
}

void watch_set_frozen(struct watch *watch, bool frozen)
{
    history_free(watch->frozen);
    watch->frozen = frozen ? history_copy(watch->history) : NULL;
    if (watch->times) {
        times_set_frozen(watch->times, frozen);
    }
    renew(watch);
}

/* Reads the file from its start into a new history. */
static bool read_again(struct watch *watch, struct history **history, struct stretch focus,
                       GError **error)
{
    if (!session_rewind(watch->session, error)) {
        return false;
    }
    g_clear_pointer(&watch->finer, history_free);
    history_free(*history);
    *history = new_history(watch->source, focus, watch->stretch);
    history_set_baseline(*history, watch->baseline);
    watch->refined = focus;
    watch->is_reading = true;
    renew(watch);
    return true;
}

bool watch_refine(struct watch *watch, struct bucket bucket, uint64_t step)
{
    const struct stretch focus = bucket_stretch(bucket);
    if (!watch_is_stored(watch) || !bucket.is_merged || focus.end - focus.start <= step) {
        return false;
    }
    if (watch->is_reading || stretch_equal(focus, watch->refined)) {
        return watch->is_reading;
    }
    g_autoptr(GError) error = NULL;
    if (!read_again(watch, &watch->finer, focus, &error)) {
        source_notify(watch->source, NOTICE_INCOMPLETE, "%s, so old intervals stay merged",
                      error->message);
    }
    return watch->is_reading;
}

void watch_set_stretch(struct watch *watch, struct stretch stretch)
{
    const struct slot slot = history_slot(watch_history(watch), stretch);
    if (stretch.start < stretch.end && slot.count > 0) {
        stretch = stretch_join(stretch, history_slot_stretch(watch_history(watch), slot));
    }
    if (!stretch_equal(stretch, watch->stretch)) {
        watch->stretch = stretch;
        history_set_focus(watch->history, stretch, stretch);
        drop_slice(watch);
        watch->profile_revision += !watch->source->profile;
    }
}

bool watch_select(struct watch *watch, const char *const *items, GError **error)
{
    if (!session_select(watch->session, items, error)) {
        return false;
    }
    take_notices(watch);
    if (watch_is_stored(watch)) {
        watch->profile_revision++;
        return read_again(watch, &watch->history, watch->stretch, error);
    }
    history_set_schema(watch->history, watch->source->schema);
    if (watch->frozen) {
        history_set_schema(watch->frozen, watch->source->schema);
    }
    renew(watch);
    return true;
}

bool watch_break_down(struct watch *watch, unsigned scopes, GError **error)
{
    scopes |= watch->scopes;
    if (scopes != watch->scopes && !session_break_down(watch->session, scopes, error)) {
        return false;
    }
    watch->scopes = scopes;
    take_notices(watch);
    return true;
}

static void forget_samples(struct watch *watch)
{
    history_forget_samples(watch->history);
    if (watch->frozen) {
        history_forget_samples(watch->frozen);
    }
    watch_drop_baseline(watch);
}

bool watch_sample(struct watch *watch, const struct sample_request *request, GError **error)
{
    bool done = session_sample(watch->session, NULL, error);
    take_notices(watch);
    if (done && request) {
        g_ptr_array_set_size(watch->sample_notices, 0);
        /* Samples begin with a frame, so that they cover the same time as its counts. */
        done =
            session_flush(watch->session, error) && session_sample(watch->session, request, error);
        watch->awaits_samples = done;
        forget_samples(watch);
        take_notices(watch);
    }
    return done;
}

bool watch_reset_profile(struct watch *watch, GError **error)
{
    const bool done = session_flush(watch->session, error);
    watch->awaits_samples |= history_samples(watch->history) != NULL;
    forget_samples(watch);
    return done;
}

bool watch_reset(struct watch *watch, GError **error)
{
    if (!session_flush(watch->session, error)) {
        return false;
    }
    watch->awaits_samples |= history_samples(watch->history) != NULL;
    history_reset(watch->history);
    if (watch->times) {
        times_reset(watch->times);
    }
    watch_set_frozen(watch, watch->frozen != NULL);
    return true;
}
