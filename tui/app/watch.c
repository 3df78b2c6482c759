#include "tui/app/watch.h"

#include "base/number.h"

enum {
    SEEK_SLICE_MS = 12,
    SEEK_STEP_FRAMES = 8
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
        guint earlier = 0;
        if (g_ptr_array_find_with_equal_func(watch->notices, notice, share_reason, &earlier) ||
            watch->notices->len == WATCH_MAX_NOTICES) {
            g_ptr_array_remove_index(watch->notices, earlier);
        }
        g_ptr_array_add(watch->notices, notice);
        watch->revision++;
    }
}

static void replace_profile(struct watch *watch, struct profile *profile)
{
    g_clear_pointer(&watch->profile, profile_free);
    watch->profile = profile;
    watch->profile_revision++;
}

static void take_samples(struct watch *watch, const struct frame *frame)
{
    const struct sample_batch *batch = frame->samples;
    if (!batch) {
        watch->profile_revision += watch->source->profile != NULL;
        return;
    }
    if (!watch->profile || profile_stacks(watch->profile) != batch->stacks) {
        replace_profile(watch, profile_new_sampled());
    }
    profile_add_frame(watch->profile, frame);
    watch->profile_revision += batch->count || batch->lost || batch->throttled;
}

static bool consume(const struct frame *frame, void *context, GError **error)
{
    (void)error;
    struct watch *watch = context;
    history_add(watch->history, frame);
    take_samples(watch, frame);
    watch->length = MAX(watch->length, frame->end);
    if (!watch->frozen) {
        watch->threads = frame->threads;
        watch->revision++;
    }
    return true;
}

struct watch *watch_new(struct source *source, const struct target *target, unsigned scopes,
                        const struct session_options *options)
{
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){.source = source,
                            .target = target,
                            .history = history_new(source->schema),
                            .revision = 1,
                            .profile_revision = 1,
                            .scopes = scopes,
                            .notices = g_ptr_array_new_with_free_func((GDestroyNotify)notice_free),
                            .sample_notices =
                                g_ptr_array_new_with_free_func((GDestroyNotify)notice_free),
                            .is_seeking = source->pace == SOURCE_STORED,
                            .goal = UINT64_MAX};
    watch->session = session_new(source, options, consume, watch);
    take_notices(watch);
    return watch;
}

void watch_free(struct watch *watch)
{
    session_free(watch->session);
    history_free(watch->history);
    history_free(watch->frozen);
    g_ptr_array_unref(watch->notices);
    g_clear_pointer(&watch->profile, profile_free);
    g_ptr_array_unref(watch->sample_notices);
    g_free(watch);
}

const struct history *watch_history(const struct watch *watch)
{
    return watch->frozen ? watch->frozen : watch->history;
}

const struct profile *watch_profile(struct watch *watch)
{
    return watch->source->profile ? watch->source->profile : watch->profile;
}

char *watch_describe_profile_stretch(const struct watch *watch)
{
    (void)watch;
    return NULL;
}

char *watch_explain_profile_gap(const struct watch *watch)
{
    (void)watch;
    return NULL;
}

bool watch_is_stored(const struct watch *watch)
{
    return watch->source->pace == SOURCE_STORED;
}

bool watch_is_live(const struct watch *watch)
{
    return !watch_is_stored(watch) && !session_ended(watch->session);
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

static bool seek_slice(struct watch *watch, GError **error)
{
    const uint64_t deadline = number_now_ns() + SEEK_SLICE_MS * NS_PER_MS;
    while (watch->is_seeking && number_now_ns() < deadline) {
        if (!session_advance(watch->session, watch->goal, SEEK_STEP_FRAMES, error)) {
            return false;
        }
        watch->is_seeking =
            !session_ended(watch->session) && history_span(watch->history).end < watch->goal;
    }
    watch->revision++;
    return true;
}

bool watch_wait(struct watch *watch, struct pollfd *fds, size_t fd_count, int timeout_ms,
                GError **error)
{
    const bool had_ended = session_ended(watch->session);
    const bool seeks = watch->is_seeking;
    const bool done = (!seeks || seek_slice(watch, error)) &&
                      session_wait(watch->session, fds, fd_count, seeks ? 0 : timeout_ms, error);
    if (session_ended(watch->session) && !had_ended) {
        watch_play(watch, false, NULL);
        watch->revision++;
    }
    take_notices(watch);
    return done;
}

void watch_set_frozen(struct watch *watch, bool frozen)
{
    history_free(watch->frozen);
    watch->frozen = frozen ? history_copy(watch->history) : NULL;
    watch->revision++;
}

static bool rewind_to(struct watch *watch, uint64_t position, GError **error)
{
    if (!session_rewind(watch->session, error)) {
        return false;
    }
    history_free(watch->history);
    watch->history = history_new(watch->source->schema);
    replace_profile(watch, NULL);
    watch->goal = position;
    watch->is_seeking = true;
    watch->revision++;
    return true;
}

bool watch_select(struct watch *watch, const char *const *items, GError **error)
{
    if (!session_select(watch->session, items, error)) {
        return false;
    }
    take_notices(watch);
    watch->profile_revision += watch->source->profile != NULL;
    if (watch_is_stored(watch)) {
        const uint64_t position = history_span(watch->history).end;
        return rewind_to(watch, watch->is_seeking ? watch->goal : position, error);
    }
    history_set_schema(watch->history, watch->source->schema);
    if (watch->frozen) {
        history_set_schema(watch->frozen, watch->source->schema);
    }
    watch->revision++;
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

bool watch_sample(struct watch *watch, const struct sample_request *request, GError **error)
{
    bool done = session_sample(watch->session, NULL, error);
    take_notices(watch);
    if (done && request) {
        g_ptr_array_set_size(watch->sample_notices, 0);
        done = session_sample(watch->session, request, error);
        replace_profile(watch, done ? profile_new_sampled() : NULL);
        take_notices(watch);
    }
    return done;
}

bool watch_reset_profile(struct watch *watch, GError **error)
{
    const bool done = session_flush(watch->session, error);
    replace_profile(watch, profile_new_sampled());
    return done;
}

bool watch_reset(struct watch *watch, GError **error)
{
    if (!session_flush(watch->session, error)) {
        return false;
    }
    history_reset(watch->history);
    watch_set_frozen(watch, watch->frozen != NULL);
    return true;
}

bool watch_seek(struct watch *watch, uint64_t position, GError **error)
{
    const uint64_t here = history_span(watch->history).end;
    if (position < here) {
        return rewind_to(watch, position, error);
    }
    watch->goal = position;
    watch->is_seeking = position > here && !session_ended(watch->session);
    return true;
}

bool watch_play(struct watch *watch, bool playing, GError **error)
{
    if (playing && session_ended(watch->session) && !rewind_to(watch, 0, error)) {
        return false;
    }
    watch->is_playing = playing;
    session_set_playing(watch->session, playing);
    return true;
}
