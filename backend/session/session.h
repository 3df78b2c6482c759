/* Paces a source, names its phases, and hands each frame to a consumer. */
#pragma once

#include "backend/session/control.h"
#include "backend/session/marks.h"
#include "backend/session/source.h"

#include <poll.h>

enum {
    SESSION_MAX_WAIT_FDS = 4
};

#define SESSION_DEFAULT_INTERVAL_NS UINT64_C(1000000000)

typedef bool frame_consumer(const struct frame *frame, void *context, GError **error);

struct session_options {
    uint64_t interval_ns;    /* 0 for the default */
    uint64_t interval_count; /* end after so many; 0 for no limit */
    struct marks *marks;     /* a loan, or NULL; only for a polled source */
    const char *record_path; /* or NULL; it is overwritten */
    bool only_records;       /* so the session ends when the recording does */
    uint64_t keep_ns;        /* see struct recorder_options */
    /* For a polled source. What it counts while disabled is dropped, and takes no time on the axis.
     */
    uint64_t delay_ns;       /* it is disabled until then, which may be TIME_NEVER */
    struct control *control; /* a loan, or NULL */
    uint64_t timeout_ns;     /* end so long after the delay; 0 for no limit */
    /* A loan, or NULL: a command that is no part of the target. The first wait starts it, and the
     * session ends when it does. */
    struct launch *timer;
    bool records_times; /* the CPU times of the source's command, once that has ended */
    /* Or NULL. Set when a write to the recording fails; the source then has a notice of it, and the
     * session goes on. */
    GError **recording_error;
};

struct session;

/* Borrows the source. */
struct session *session_new(struct source *source, const struct session_options *options,
                            frame_consumer *consume, void *context);
void session_free(struct session *session);

/* Sleeps until a frame has been consumed, one of the caller's `fds` is ready, a signal comes, or
 * `timeout_ms` has passed (-1 for never); with marks, for 10 ms at most. After the end, it only
 * waits for the caller. */
bool session_wait(struct session *session, struct pollfd *fds, size_t fd_count, int timeout_ms,
                  GError **error);
/* Whether the last frame has been consumed. */
bool session_ended(const struct session *session);

/* Each of these first gives the consumer what a live source has counted so far. */
bool session_flush(struct session *session, GError **error);
bool session_finish(struct session *session, GError **error);
/* The phase begins at that reading, so nothing slips if its writer waits for the return. */
bool session_mark(struct session *session, const char *phase, GError **error);
bool session_select(struct session *session, const char *const *items, GError **error);
bool session_break_down(struct session *session, unsigned scopes, GError **error);

/* See source_ops.sample. The consumer first gets the last of any earlier samples. */
bool session_sample(struct session *session, const struct sample_request *request, GError **error);

void session_set_interval(struct session *session, uint64_t interval_ns);

/* For a stored source, which session_wait does not read. Consumes up to `most` frames. */
bool session_advance(struct session *session, size_t most, GError **error);
bool session_rewind(struct session *session, GError **error);
