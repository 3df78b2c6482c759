/* Prints any source's frames as rows. */
#pragma once

#include "backend/export/writer.h"
#include "backend/model/profile.h"
#include "backend/session/session.h"
#include "cli/output.h"

struct rows {
    struct output output;
    struct writer *writer;
    GString *text;
    struct run_times times; /* for rows_write_totals: the CPU times, if the caller knows them */
    bool has_separate_runs; /* likewise: see struct source */
};

/* Call rows_close whatever the result; it is true when *error is not set. */
bool rows_open(struct rows *rows, const struct options *options, GError **error);
/* Writes a report of totals. */
bool rows_write(struct rows *rows, const struct report *report, GError **error);
/* The totals; with `by_phase`, those of each phase in their place. */
bool rows_write_totals(struct rows *rows, const struct history *history, bool by_phase,
                       GError **error);
bool rows_close(struct rows *rows, GError **error);

/* Each runs the source to its end, or until the user interrupts, and prints its notices.
 * `session` may be NULL. The first prints the header at once, then each frame. */
bool rows_stream(struct rows *rows, struct source *source, const struct session_options *session,
                 GError **error);
/* The same, and then the totals. */
bool rows_stream_and_sum(struct rows *rows, struct source *source,
                         const struct session_options *session, GError **error);
/* The sums of all frames, or NULL on error. */
struct history *rows_sum(struct source *source, const struct session_options *session,
                         GError **error);
/* The samples of all frames, or NULL on error. */
struct profile *rows_profile(struct source *source, const struct session_options *session,
                             GError **error);
/* Runs the source to its end for any other consumer. */
bool rows_consume(struct source *source, const struct session_options *session,
                  frame_consumer *consume, void *context, GError **error);
