#include "backend/session/session.h"

#include "backend/files/recording/recorder.h"
#include "backend/session/slips.h"
#include "backend/target/launch.h"
#include "base/number.h"

#include <errno.h>

/* The FIFO tells no time of writing, so a mark is only known to be later than the last look at it.
 * Looks are a hundredth of the phase's age apart, within these bounds. */
#define LEAST_LOOK_NS NS_PER_MS
#define MOST_LOOK_NS (10 * NS_PER_MS)

enum {
    LOOKS_PER_PHASE = 100
};

struct session {
    struct source *source;
    struct session_options options;
    frame_consumer *consume;
    void *context;
    struct recorder *recorder;
    char phase[MARKS_MAX_NAME + 1];
    uint64_t phase_time;    /* when it began */
    bool phase_lacks_frame; /* it came from the FIFO, and nothing has been consumed since */
    struct slips *slips;
    uint64_t next_tick, ticks;
    bool is_disabled;
    uint64_t enable_time, end_time; /* or TIME_NEVER */
    uint64_t dropped_ns;            /* the length of the frames while it was disabled */
    bool has_ended;
};

/* Counting goes on without the recording, so that a full disk costs no results. Frees `cause`. */
static void stop_recording(struct session *session, GError *cause)
{
    source_notify(
        session->source, NOTICE_INCOMPLETE, "%s; the recording stops here%s", cause->message,
        session->has_ended || session->options.only_records ? "" : ", and counting goes on");
    if (session->recorder) {
        recorder_close(g_steal_pointer(&session->recorder), NULL);
    }
    session->has_ended |= session->options.only_records;
    g_propagate_error(session->options.recording_error, cause);
}

static void close_recording(struct session *session)
{
    if (session->recorder && session->options.records_times) {
        const struct run_times times = launch_times(session->source->launch);
        recorder_set_times(session->recorder, &times);
    }
    GError *cause = NULL;
    if (session->recorder && !recorder_close(g_steal_pointer(&session->recorder), &cause)) {
        stop_recording(session, cause);
    }
}

struct session *session_new(struct source *source, const struct session_options *options,
                            frame_consumer *consume, void *context)
{
    g_assert(!options->marks || source->pace == SOURCE_POLLED);
    struct session *session = g_new(struct session, 1);
    *session = (struct session){.source = source,
                                .options = *options,
                                .consume = consume,
                                .context = context,
                                .phase_time = number_now_ns(),
                                .slips = slips_new()};
    GError *cause = NULL;
    const struct recorder_options start = {source->schema, source->sampling, options->keep_ns};
    if (options->record_path &&
        !(session->recorder = recorder_new(options->record_path, start, &cause))) {
        stop_recording(session, cause);
    }
    if (options->marks && source->launch) {
        marks_add_writer(options->marks, launch_pid(source->launch));
    }
    const uint64_t delay_ns = options->delay_ns == TIME_NEVER ? 0 : options->delay_ns;
    session->is_disabled = options->delay_ns > 0;
    session->enable_time = delay_ns ? session->phase_time + delay_ns : TIME_NEVER;
    session->end_time =
        options->timeout_ns ? session->phase_time + delay_ns + options->timeout_ns : TIME_NEVER;
    session_set_interval(session, options->interval_ns);
    return session;
}

void session_free(struct session *session)
{
    if (session) {
        session->has_ended = true;
        close_recording(session);
        slips_free(session->slips);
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

static void record(struct session *session, const struct frame *frame)
{
    struct source *source = session->source;
    for (struct notice *notice; (notice = g_queue_pop_head(&source->unrecorded));
         notice_free(notice)) {
        if (session->recorder) {
            recorder_add_notice(session->recorder, notice);
        }
    }
    GError *cause = NULL;
    if (session->recorder && !recorder_add(session->recorder, frame, source->sampling, &cause)) {
        stop_recording(session, cause);
    }
}

static bool deliver(struct session *session, struct frame frame, GError **error)
{
    if (session->is_disabled) {
        session->dropped_ns += frame.end - frame.start;
        return true;
    }
    frame.start -= session->dropped_ns;
    frame.end -= session->dropped_ns;
    frame.phase = session->source->pace == SOURCE_STORED ? frame.phase : session->phase;
    session->phase_lacks_frame = false;
    record(session, &frame);
    return session->consume(&frame, session->context, error);
}

/* No phase is left out of the results, however short it was. */
static bool end_phase(struct session *session, GError **error)
{
    return !session->phase_lacks_frame ||
           deliver(session, slips_empty_frame(session->slips), error);
}

static void begin_phase(struct session *session, const char *name)
{
    g_strlcpy(session->phase, name, sizeof session->phase);
    session->phase_time = number_now_ns();
}

static bool begin_marked_phases(struct session *session, const GPtrArray *names, GError **error)
{
    for (guint i = 0; i < names->len; i++) {
        if (!end_phase(session, error)) {
            return false;
        }
        begin_phase(session, names->pdata[i]);
        session->phase_lacks_frame = true;
    }
    return true;
}

static GPtrArray *read_marks(const struct session *session)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    marks_read(session->options.marks, names);
    return names;
}

/* A mark that arrived while the last frame was read may have begun a phase within that frame. */
static bool end_marks(struct session *session, GError **error)
{
    g_autoptr(GPtrArray) names = read_marks(session);
    const char *unfinished = marks_unfinished(session->options.marks);
    if (*unfinished) {
        source_notify(session->source, NOTICE_INCOMPLETE,
                      "the mark '%s' began no phase, as no newline ended it", unfinished);
    }
    return begin_marked_phases(session, names, error) && end_phase(session, error);
}

static bool end(struct session *session, GError **error)
{
    const bool has_marks = session->options.marks && !session->has_ended;
    session->has_ended = true;
    const bool ended = !has_marks || end_marks(session, error);
    close_recording(session);
    return ended;
}

/* Marks are read before the counters, so all that their phases counted earlier is in this frame or
 * a late one before it. The FIFO is looked at again afterwards, for those that came between. */
static bool pass_marked_frame(struct session *session, GError **error)
{
    struct marks *marks = session->options.marks;
    const uint64_t earliest = marks_empty_time(marks);
    g_autoptr(GPtrArray) names = read_marks(session);
    const struct frame *frame = NULL;
    if (!session->source->ops->read(session->source, &frame, error)) {
        return false;
    }
    struct mark_timing timing = {.has_marks_after = marks_are_waiting(marks)};
    if (names->len > 0 || timing.has_marks_after) {
        timing.delay_ns = MAX(number_now_ns() - earliest, 1);
    }
    struct frame marked = *frame;
    marked.readings = slips_apply(session->slips, frame, timing);
    return deliver(session, marked, error) && begin_marked_phases(session, names, error);
}

static bool pass_frame(struct session *session, bool *had_frame, GError **error)
{
    struct source *source = session->source;
    const struct frame *frame = NULL;
    if (session->options.marks ? !pass_marked_frame(session, error)
                               : !source->ops->read(source, &frame, error) ||
                                     (frame && !deliver(session, *frame, error))) {
        return false;
    }
    *had_frame = frame || source->pace == SOURCE_POLLED;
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
    const guint earlier = source->unrecorded.length;
    const bool done = !request || source->ops->sample(source, request, error);
    /* The notices of a failed start are about no samples that the recording has. */
    while (!done && source->unrecorded.length > earlier) {
        notice_free(g_queue_pop_tail(&source->unrecorded));
    }
    return done;
}

bool session_finish(struct session *session, GError **error)
{
    stop_sampling(session->source);
    return session_flush(session, error) && end(session, error);
}

bool session_mark(struct session *session, const char *phase, GError **error)
{
    const bool flushed = session_flush(session, error) && end_phase(session, error);
    begin_phase(session, phase);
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

bool session_advance(struct session *session, size_t most, GError **error)
{
    bool had_frame = true;
    for (size_t i = 0; i < most && had_frame && !session->has_ended; i++) {
        if (!pass_frame(session, &had_frame, error)) {
            return false;
        }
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
    return true;
}

static uint64_t next_tick(const struct session *session)
{
    const bool ticks = session->source->pace == SOURCE_POLLED;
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
    return pass_frame(session, &had_frame, error) &&
           (session->enable_time != TIME_NEVER || count_interval(session, error));
}

static uint64_t next_look(const struct session *session, uint64_t now)
{
    const uint64_t step = (now - session->phase_time) / LOOKS_PER_PHASE;
    return session->options.marks && !session->has_ended
               ? now + CLAMP(step, LEAST_LOOK_NS, MOST_LOOK_NS)
               : TIME_NEVER;
}

static bool look_at_marks(struct session *session, GError **error)
{
    if (!session->options.marks || !marks_are_waiting(session->options.marks)) {
        return true;
    }
    if (session->has_ended) {
        g_ptr_array_unref(read_marks(session)); /* so that no writer blocks */
    }
    return session_flush(session, error);
}

static bool set_disabled(struct session *session, bool is_disabled, GError **error)
{
    session->enable_time = TIME_NEVER;
    if (session->is_disabled == is_disabled) {
        return true;
    }
    const bool flushed = session_flush(session, error);
    session->is_disabled = is_disabled;
    return flushed;
}

static bool obey_control(struct session *session, GError **error)
{
    struct control *control = session->options.control;
    const char *line = NULL;
    const enum control_command command = control_read(control, &line);
    bool done = true;
    if (command == CONTROL_ENABLE || command == CONTROL_DISABLE) {
        done = set_disabled(session, command == CONTROL_DISABLE, error);
    } else if (command == CONTROL_STOP) {
        done = session_finish(session, error);
    } else if (command == CONTROL_UNKNOWN) {
        source_notify(session->source, NOTICE_INCOMPLETE,
                      "the control command '%s' did nothing; hwtop takes enable, disable, stop and "
                      "ping, for all events at once",
                      line);
    }
    if (command != CONTROL_NONE) {
        control_answer(control);
    }
    return done;
}

/* What the options have set for a time, or for the timer's end. */
static bool keep_schedule(struct session *session, uint64_t now, GError **error)
{
    struct launch *timer = session->options.timer;
    if (now >= session->enable_time) {
        session_set_interval(session, session->options.interval_ns);
        return set_disabled(session, false, error);
    }
    return session->has_ended ||
           (now < session->end_time && !(timer && launch_ended(timer, false, NULL))) ||
           session_finish(session, error);
}

static bool wake_source(struct session *session, GError **error)
{
    struct source *source = session->source;
    bool wants_frame = source->ops->wake(source);
    for (const char *mark = NULL; !session->has_ended && source->ops->next_mark &&
                                  (mark = source->ops->next_mark(source));) {
        char name[sizeof session->phase];
        g_strlcpy(name, mark, sizeof name);
        if (!session_mark(session, name, error)) {
            return false;
        }
        wants_frame |= source->pace == SOURCE_PUSHED;
    }
    return !wants_frame || session_flush(session, error);
}

bool session_wait(struct session *session, struct pollfd *fds, size_t fd_count, int timeout_ms,
                  GError **error)
{
    enum {
        SOURCE,
        MARKS,
        CONTROL,
        TIMER,
        CALLERS
    };
    g_assert(fd_count <= SESSION_MAX_WAIT_FDS);
    struct source *source = session->source;
    struct marks *marks = session->options.marks;
    struct control *control = session->options.control;
    struct launch *timer = session->has_ended ? NULL : session->options.timer;
    if (timer && !launch_has_started(timer) && !launch_start(timer, error)) {
        return false;
    }
    struct pollfd all[CALLERS + SESSION_MAX_WAIT_FDS] = {
        [SOURCE] = {.fd = session->has_ended ? -1 : source->wake_fd, .events = POLLIN},
        [MARKS] = {.fd = marks ? marks_fd(marks) : -1, .events = POLLIN},
        [CONTROL] = {.fd = control ? control_fd(control) : -1, .events = POLLIN},
        [TIMER] = {.fd = timer ? launch_wake_fd(timer) : -1, .events = POLLIN}};
    for (size_t i = 0; i < fd_count; i++) {
        all[CALLERS + i] = (struct pollfd){.fd = fds[i].fd, .events = fds[i].events};
    }

    uint64_t now = number_now_ns();
    const uint64_t wake_time = session->has_ended ? TIME_NEVER : source->wake_time;
    const uint64_t scheduled =
        MIN(session->enable_time, session->has_ended ? TIME_NEVER : session->end_time);
    const uint64_t deadline =
        MIN(MIN(MIN(next_tick(session), next_look(session, now)), MIN(wake_time, scheduled)),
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

    if (!look_at_marks(session, error) || ((all[SOURCE].revents || number_now_ns() >= wake_time) &&
                                           !session->has_ended && !wake_source(session, error))) {
        return false;
    }
    now = number_now_ns();
    return (!all[CONTROL].revents || obey_control(session, error)) &&
           keep_schedule(session, now, error) &&
           (now < next_tick(session) || tick(session, now, error));
}
