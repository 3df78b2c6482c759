#include "cli/output.h"

#include "backend/export/table_text.h"
#include "base/file.h"
#include "base/job.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool progress_is_shown;

int output_stream(const struct options *options)
{
    if (options->output) {
        return g_str_equal(options->output, "-") ? STDOUT_FILENO : -1;
    }
    return options->target.command || options->timer ? STDERR_FILENO : STDOUT_FILENO;
}

bool output_is_aligned(const struct options *options)
{
    return options->format_given ? options->format == FORMAT_TABLE : isatty(output_stream(options));
}

const char *output_stream_name(int fd)
{
    return fd == STDOUT_FILENO ? "standard output" : "standard error";
}

static bool open_file(struct output *output, bool appends, GError **error)
{
    const int stream = file_find_stream(output->name);
    if (stream >= 0) {
        output->fd = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    } else {
        output->has_old_text = !appends && g_file_test(output->name, G_FILE_TEST_IS_REGULAR);
        if (output->format == FORMAT_PROMETHEUS) {
            return true;
        }
        output->fd =
            open(output->name, O_WRONLY | O_CREAT | O_CLOEXEC | (appends ? O_APPEND : 0), 0666);
    }
    return output->fd >= 0 || error_system(error, errno, "cannot write to %s", output->name);
}

bool output_open(struct output *output, const struct options *options, GError **error)
{
    *output = (struct output){.fd = output_stream(options),
                              .format = options->format,
                              .is_of_command = options->target.command ||
                                               options->command->id == COMMAND_COMPARE};
    output->name = output->fd < 0 ? job_expand_path(options->output, error)
                                  : g_strdup(output_stream_name(output->fd));
    if (!output->name || (output->fd < 0 && !open_file(output, options->append, error))) {
        return false;
    }
    if (output->format == FORMAT_PPROF && (isatty(output->fd) || output->fd == STDERR_FILENO)) {
        return error_usage(error, "pprof's format is binary, and is not written %s; give -o FILE",
                           isatty(output->fd) ? "to a terminal" : "among messages");
    }
    struct winsize size;
    if (ioctl(output->fd, TIOCGWINSZ, &size) == 0) {
        output->width = size.ws_col;
        output->format = options->format_given ? options->format : FORMAT_TABLE;
    }
    return true;
}

static void clear_progress(void)
{
    if (progress_is_shown) {
        fputs("\r\033[K", stderr);
        progress_is_shown = false;
    }
}

bool output_write(struct output *output, const GString *text, GError **error)
{
    clear_progress();
    if (output->has_old_text && output->fd >= 0 && ftruncate(output->fd, 0) != 0) {
        return error_system(error, errno, "cannot write to %s", output->name);
    }
    output->has_old_text = false;
    if (output->fd < 0) {
        return file_replace(output->name, text->str, text->len, error);
    }
    interrupt_set_writing(true);
    const bool written = file_write_all(output->fd, output->name, text->str, text->len, error);
    interrupt_set_writing(false);
    return written;
}

bool output_close(struct output *output, GError **error)
{
    /* After a run that failed, an earlier result would be taken for its own. */
    if (output->has_old_text && output->is_of_command &&
        g_error_matches(*error, HWTOP_ERROR, HWTOP_ERROR_FAILED) &&
        truncate(output->name, 0) != 0) {
        output_message("%s still holds an earlier result", output->name);
    }
    if (output->fd > STDERR_FILENO && close(output->fd) != 0 && !*error) {
        error_system(error, errno, "cannot write to %s", output->name);
    }
    g_clear_pointer(&output->name, g_free);
    return !*error;
}

/* The reader of a table or a text may have seen enough, as head has. */
static bool allow_closed_pipe(bool written, GError **error)
{
    if (!written && errno == EPIPE) {
        g_clear_error(error);
        return true;
    }
    return written;
}

bool output_write_table(struct output *output, const struct table *table, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    table_text_append(text, table, output->format, output->width);
    return allow_closed_pipe(output_write(output, text, error), error);
}

bool output_table(const struct options *options, const struct table *table, GError **error)
{
    if (options->format == FORMAT_PROMETHEUS || format_is_perfs(options->format)) {
        return error_usage(error, "this result is a table; use --format tsv, table or json");
    }
    struct output output;
    if (output_open(&output, options, error)) {
        output_write_table(&output, table, error);
    }
    return output_close(&output, error);
}

bool output_and_free_table(const struct options *options, struct table *table, GError **error)
{
    const bool done = output_table(options, table, error);
    table_free(table);
    return done;
}

bool output_print(const GString *text, GError **error)
{
    return allow_closed_pipe(
        file_write_all(STDOUT_FILENO, "standard output", text->str, text->len, error), error);
}

G_GNUC_PRINTF(1, 0) static void print_line(const char *format, va_list arguments, const char *end)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autofree char *line = text_escape(message);
    clear_progress();
    if (*line) {
        fprintf(stderr, "hwtop: %s%s", line, end);
    }
}

void output_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments, "\n");
    va_end(arguments);
}

void output_notices(struct source *source)
{
    for (struct notice *notice; (notice = source_take_notice(source)); notice_free(notice)) {
        output_message("%s", notice->text);
    }
}

void output_each_notice(const GPtrArray *notices)
{
    for (guint i = 0; i < notices->len; i++) {
        output_message("%s", ((const struct notice *)notices->pdata[i])->text);
    }
}

void output_lines(char **lines)
{
    for (char **line = lines; *line; line++) {
        output_message("%s", *line);
    }
    g_strfreev(lines);
}

bool output_check_limit(const struct options *options, char **failures, GError **error)
{
    const bool has_passed = !failures[0];
    output_lines(failures);
    return has_passed || error_failed(error, "the check of --fail-above %g failed", options->limit);
}

void output_progress(const char *format, ...)
{
    if (!isatty(STDERR_FILENO)) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments, "");
    va_end(arguments);
    progress_is_shown = true;
}
