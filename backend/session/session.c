#include "backend/session/session.h"

#include "backend/files/recording/recorder.h"
#include "base/number.h"

#include <errno.h>

struct session {
    struct source *source;
    struct session_options options;
    frame_consumer *consume;
    void *context;
    struct recorder *recorder;
    char phase[MARKS_MAX_NAME + 1];
    uint64_t next_tick, ticks;
    uint64_t position; /* the end of the last frame */
    bool is_playing, has_ended;
};

struct session *session_new(struct source *source, const struct session_options *options,
                            frame_consumer *consume, void *context, GError **error)
{
    struct recorder *recorder = NULL;
    if (options->record_path && !(recorder = recorder_new(options->record_path, source->schema,
                                                          options->overwrite, error))) {
        return NULL;
    }
    struct session *session = g_new(struct session, 1);
    *session = (struct session){.source = source,
                                .options = *options,
                                .consume = consume,
                                .context = context,
                                .recorder = recorder};
    session_set_interval(session, options->interval_ns);
    return session;
}

static bool end(struct session *session, GError **error)
{
    session->has_ended = true;
    return !session->recorder || recorder_close(g_steal_pointer(&session->recorder), error);
}

void session_free(struct session *session)
{
    if (session) {
        end(session, NULL);
        g_free(session);
    }
}

bool session_ended(const struct session *session)
{
    return session->has_ended;
}

void session_set_interval(struct session *session, uint64_t interval_ns)
{
    session->options.interval_ns = interval_ns ? interval_ns : SESSION_DEFAULT_INTERVAL_NS;
    session->next_tick = number_now_ns() + session->options.interval_ns;
}

void session_set_playing(struct session *session, bool playing)
{
    session->is_playing = playing;
    session_set_interval(session, session->options.interval_ns);
}

static bool pass_frame(struct session *session, bool *had_frame, GError **error)
{
    struct source *source = session->source;
    const struct frame *frame = NULL;
    if (!source->ops->read(source, &frame, error)) {
        return false;
    }
    *had_frame = frame != NULL;
    if (frame) {
        struct frame named = *frame;
        named.phase = source->pace == SOURCE_STORED ? frame->phase : session->phase;
        session->position = frame->end;
        if ((session->recorder && !recorder_add(session->recorder, &named, error)) ||
            !session->consume(&named, session->context, error)) {
            return false;
        }
    }
    return !(source->ended && (!frame || source->pace == SOURCE_POLLED)) || end(session, error);
}

static bool count_interval(struct session *session, GError **error)
{
    return ++session->ticks != session->options.interval_count || end(session, error);
}

bool session_flush(struct session *session, GError **error)
{
    const enum source_pace pace = session->source->pace;
    bool has_more = pace != SOURCE_STORED;
    while (has_more && !session->has_ended) {
        if (!pass_frame(session, &has_more, error) ||
            (pace == SOURCE_PUSHED && has_more && !count_interval(session, error))) {
            return false;
        }
        has_more &= pace == SOURCE_PUSHED;
    }
    return true;
}

/* The next frame then has the last samples. False if none were being taken. */
static bool stop_sampling(struct source *source)
{
    return source->sampling && !source->sampling->has_ended &&
           source->ops->sample(source, NULL, NULL);
}

bool session_sample(struct session *session, const struct sample_request *request, GError **error)
{
    struct source *source = session->source;
    if (stop_sampling(source) && !session_flush(session, error)) {
        return false;
    }
    if (request && (!source->ops->sample || session->has_ended)) {
        return error_failed(error, "only a running target can be sampled");
    }
    return !request || source->ops->sample(source, request, error);
}

bool session_finish(struct session *session, GError **error)
{
    stop_sampling(session->source);
    return session_flush(session, error) && end(session, error);
}

bool session_mark(struct session *session, const char *phase, GError **error)
{
    const bool flushed = session_flush(session, error);
    g_strlcpy(session->phase, phase, sizeof session->phase);
    return flushed;
}

bool session_select(struct session *session, const char *const *items, GError **error)
{
    struct source *source = session->source;
    if (!source->ops->select) {
        return error_failed(error, "what this counts cannot be changed once it has begun");
    }
    return session_flush(session, error) &&
           (!session->has_ended || source->pace == SOURCE_STORED ||
            error_failed(error, "counting has ended")) &&
           source->ops->select(source, items, error);
}

bool session_break_down(struct session *session, unsigned scopes, GError **error)
{
    struct source *source = session->source;
    if (!source->ops->break_down) {
        return error_failed(error, "these counts cannot be broken down further");
    }
    return session_flush(session, error) &&
           (!session->has_ended || error_failed(error, "counting has ended")) &&
           source->ops->break_down(source, scopes, error);
}

bool session_advance(struct session *session, uint64_t position, size_t most, GError **error)
{
    bool had_frame = true;
    for (size_t i = 0; i < most && had_frame && !session->has_ended; i++) {
        if (!pass_frame(session, &had_frame, error)) {
            return false;
        }
        had_frame &= session->position < position;
    }
    return true;
}

bool session_rewind(struct session *session, GError **error)
{
    struct source *source = session->source;
    if (!source->ops->rewind) {
        return error_failed(error, "this input cannot be read again");
    }
    if (!source->ops->rewind(source, error)) {
        return false;
    }
    source->ended = session->has_ended = false;
    session->position = 0;
    return true;
}

static uint64_t next_tick(const struct session *session)
{
    const enum source_pace pace = session->source->pace;
    const bool ticks = pace == SOURCE_POLLED || (pace == SOURCE_STORED && session->is_playing);
    return ticks && !session->has_ended ? session->next_tick : TIME_NEVER;
}

static bool tick(struct session *session, uint64_t now, GError **error)
{
    /* Ticks stay on their grid; those missed, as when suspended, become one long interval. */
    const uint64_t interval = session->options.interval_ns;
    session->next_tick += ((now - session->next_tick) / interval + 1) * interval;
    if (session->ticks + 1 == session->options.interval_count) {
        stop_sampling(session->source);
    }
    bool had_frame = false;
    return pass_frame(session, &had_frame, error) && count_interval(session, error);
}

bool session_wait(struct session *session, struct pollfd *fds, size_t fd_count, int timeout_ms,
                  GError **error)
{
    enum {
        SOURCE,
        MARKS,
        CALLERS
    };
    g_assert(fd_count <= SESSION_MAX_WAIT_FDS);
    struct source *source = session->source;
    struct marks *marks = session->options.marks;
    struct pollfd all[CALLERS + SESSION_MAX_WAIT_FDS] = {
        [SOURCE] = {.fd = session->has_ended ? -1 : source->wake_fd, .events = POLLIN},
        [MARKS] = {.fd = marks ? marks_fd(marks) : -1, .events = POLLIN}};
    for (size_t i = 0; i < fd_count; i++) {
        all[CALLERS + i] = (struct pollfd){.fd = fds[i].fd, .events = fds[i].events};
    }

    uint64_t now = number_now_ns();
    const uint64_t wake_time = session->has_ended ? TIME_NEVER : source->wake_time;
    const uint64_t deadline =
        MIN(MIN(next_tick(session), wake_time),
            timeout_ms < 0 ? TIME_NEVER : now + (uint64_t)timeout_ms * NS_PER_MS);
    const uint64_t left = deadline > now ? deadline - now : 0;
    const struct timespec timeout = {(time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND)};
    if (ppoll(all, CALLERS + fd_count, deadline == TIME_NEVER ? NULL : &timeout, NULL) < 0 &&
        errno != EINTR) {
        return error_system(error, errno, "cannot wait");
    }
    for (size_t i = 0; i < fd_count; i++) {
        fds[i].revents = all[CALLERS + i].revents;
    }

    const char *phase = all[MARKS].revents ? marks_read(marks) : NULL;
    if ((phase && !session_mark(session, phase, error)) ||
        ((all[SOURCE].revents || number_now_ns() >= wake_time) && !session->has_ended &&
         source->ops->wake(source) && !session_flush(session, error))) {
        return false;
    }
    now = number_now_ns();
    return now < next_tick(session) || tick(session, now, error);
}
