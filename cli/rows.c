#include "cli/rows.h"

#include "base/file.h"
#include "cli/interrupt.h"

#include <unistd.h>

enum {
    /* Rows of a stored source are written in blocks of this size. */
    STORED_BLOCK_SIZE = 1 << 16
};

/* A consumer's context. */
struct run {
    struct source *source;
    struct rows *rows;
    struct history *history;
    struct profile *profile;
    frame_consumer *consume; /* the caller's own, with its context */
    void *context;
};

bool rows_open(struct rows *rows, const struct options *options, GError **error)
{
    const bool opened = output_open(&rows->output, options, error);
    rows->writer = writer_new(
        rows->output.format,
        (struct writer_options){
            .has_spread = options->repeat > (format_is_perfs(options->format) ? 1 : 0),
            .separator = options->separator,
            .has_summary = options->summary,
            .cgroup = options->target.cgroup,
            .cgroups =
                options->cgroups->len > 0 ? (const char *const *)options->cgroups->pdata : NULL,
            .has_default_domains = options->domains != 0});
    rows->text = g_string_new(NULL);
    rows->times = RUN_TIMES_UNKNOWN;
    rows->has_separate_runs = false;
    return opened;
}

static bool flush(struct rows *rows, GError **error)
{
    const bool written = output_write(&rows->output, rows->text, error);
    g_string_truncate(rows->text, 0);
    return written;
}

static bool append(struct rows *rows, const struct report *report, size_t block_size,
                   GError **error)
{
    /* Each Prometheus text stands for all earlier ones, so a stream gets only the last. */
    if (rows->output.format == FORMAT_PROMETHEUS) {
        writer_append(rows->writer, report, g_string_truncate(rows->text, 0));
        return rows->output.fd >= 0 || block_size > 0 || flush(rows, error);
    }
    writer_append(rows->writer, report, rows->text);
    return rows->text->len < block_size || flush(rows, error);
}

/* Totals cannot be counted again, so those that a file will not take go to standard error. */
static bool flush_totals(struct rows *rows, GError **error)
{
    const int fd = rows->output.fd;
    const bool written = output_write(&rows->output, rows->text, error);
    if (!written && fd != STDOUT_FILENO && fd != STDERR_FILENO) {
        file_write_all(STDERR_FILENO, "", rows->text->str, rows->text->len, NULL);
    }
    g_string_truncate(rows->text, 0);
    return written;
}

bool rows_write(struct rows *rows, const struct report *report, GError **error)
{
    writer_append(rows->writer, report, rows->text);
    return flush_totals(rows, error);
}

bool rows_write_totals(struct rows *rows, const struct history *history, bool by_phase,
                       GError **error)
{
    const bool is_whole = !by_phase && !rows->has_separate_runs;
    for (size_t i = 0; i < (is_whole ? 1 : history_phase_count(history)); i++) {
        struct report report = is_whole   ? report_of_totals(history)
                               : by_phase ? report_of_phase(history, i)
                                          : report_of_run(history, i);
        if (is_whole && report.schema->axis == AXIS_TIME) {
            rows->times.means[RUN_ELAPSED] = (double)(report.end - history_span(history).start);
            report.times = &rows->times;
        }
        writer_append(rows->writer, &report, rows->text);
    }
    return flush_totals(rows, error);
}

bool rows_close(struct rows *rows, GError **error)
{
    writer_end(rows->writer, rows->text);
    if (rows->text->len > 0) {
        flush(rows, *error ? NULL : error);
    }
    g_string_free(rows->text, true);
    writer_free(rows->writer);
    return output_close(&rows->output, error);
}

/* `command` is the one that signals are passed on to, or NULL. */
static bool run_live(struct session *session, struct source *source, struct launch *command,
                     GError **error)
{
    struct pollfd interrupt = {.fd = interrupt_watch(), .events = POLLIN};
    while (!session_ended(session)) {
        if (!session_wait(session, &interrupt, 1, -1, error) ||
            (interrupt.revents && interrupt_take(command) && !session_finish(session, error))) {
            return false;
        }
        output_notices(source);
    }
    return true;
}

static bool run_source(struct run *run, const struct session_options *options,
                       frame_consumer *consume, GError **error)
{
    struct source *source = run->source;
    const bool is_stored = source->pace == SOURCE_STORED;
    struct session *session =
        session_new(source, options ? options : &(struct session_options){0}, consume, run);
    struct launch *command = options && options->timer ? options->timer : source->launch;
    bool done = true;
    if (!is_stored) {
        interrupt_watch();
    }
    if (command) {
        interrupt_set_command(true);
    }
    output_notices(source);
    if (run->rows && run->rows->output.format != FORMAT_PROMETHEUS) {
        writer_begin(run->rows->writer, source->schema, run->rows->text);
        done = is_stored || flush(run->rows, error);
    }
    while (done && !session_ended(session)) {
        done = is_stored ? session_advance(session, SIZE_MAX, error)
                         : run_live(session, source, command, error);
    }
    if (command) {
        interrupt_set_command(false);
    }
    if (done && run->rows && run->rows->text->len > 0) {
        done = flush(run->rows, error);
    }
    output_notices(source);
    session_free(session);
    return done;
}

static bool print_frame(const struct frame *frame, void *context, GError **error)
{
    const struct run *run = context;
    /* The frame of a phase that had no length would hide the last interval's metrics and scopes. */
    if (run->rows->output.format == FORMAT_PROMETHEUS && frame->schema->axis == AXIS_TIME &&
        frame->start == frame->end && frame->start > 0) {
        return true;
    }
    if (run->history) {
        history_add(run->history, frame);
    }
    const struct report report = report_of_frame(frame);
    return append(run->rows, &report, run->source->pace == SOURCE_STORED ? STORED_BLOCK_SIZE : 0,
                  error);
}

bool rows_stream(struct rows *rows, struct source *source, const struct session_options *session,
                 GError **error)
{
    return run_source(&(struct run){.source = source, .rows = rows}, session, print_frame, error);
}

bool rows_stream_and_sum(struct rows *rows, struct source *source,
                         const struct session_options *session, GError **error)
{
    struct run run = {.source = source, .rows = rows, .history = history_new(source->schema)};
    const bool done = run_source(&run, session, print_frame, error) &&
                      rows_write_totals(rows, run.history, false, error);
    history_free(run.history);
    return done;
}

static bool add_frame(const struct frame *frame, void *context, GError **error G_GNUC_UNUSED)
{
    const struct run *run = context;
    history_add(run->history, frame);
    return true;
}

struct history *rows_sum(struct source *source, const struct session_options *session,
                         GError **error)
{
    struct run run = {.source = source, .history = history_new(source->schema)};
    if (!run_source(&run, session, add_frame, error)) {
        g_clear_pointer(&run.history, history_free);
    }
    return run.history;
}

static bool add_samples(const struct frame *frame, void *context, GError **error G_GNUC_UNUSED)
{
    profile_add_frame(((const struct run *)context)->profile, frame);
    return true;
}

struct profile *rows_profile(struct source *source, const struct session_options *session,
                             GError **error)
{
    struct run run = {.source = source, .profile = profile_new_sampled()};
    if (!run_source(&run, session, add_samples, error)) {
        g_clear_pointer(&run.profile, profile_free);
    }
    return run.profile;
}

static bool pass_on(const struct frame *frame, void *context, GError **error)
{
    const struct run *run = context;
    return run->consume(frame, run->context, error);
}

bool rows_consume(struct source *source, const struct session_options *session,
                  frame_consumer *consume, void *context, GError **error)
{
    return run_source(&(struct run){.source = source, .consume = consume, .context = context},
                      session, pass_on, error);
}
