#include "cli/counting.h"

#include "backend/sources/live/several_cgroups.h"
#include "backend/sources/simulate/simulate.h"
#include "backend/target/launch.h"
#include "backend/target/supervisor.h"
#include "base/job.h"
#include "base/number.h"
#include "cli/cgroups.h"
#include "cli/interrupt.h"
#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* How long a command that has been sent a signal is waited for. */
#define END_AFTER_SIGNAL_NS (2 * NS_PER_SECOND)

static bool reserve_recording(struct counting *counting, bool force, GError **error)
{
    const char *path = counting->record_path;
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0) {
        counting->record_is_new = true;
        close(fd);
        return true;
    }
    if (errno != EEXIST || (access(path, W_OK) != 0 && errno != ENOENT)) {
        return error_system(error, errno, "cannot write to %s", path);
    }
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return error_system(error, EISDIR, "cannot write to %s", path);
    }
    return force || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
           error_failed(error, "%s exists; choose another name, or overwrite it with --force",
                        path);
}

static bool prepare_marks(struct counting *counting, const struct options *options, GError **error)
{
    struct marks *marks = counting->session.marks = marks_new(options->marks, error);
    for (size_t i = 0; marks && i < options->target.id_count; i++) {
        marks_add_writer(marks, options->target.ids[i]);
    }
    if (marks && options->command->id == COMMAND_STAT && !options->per_phase && !options->record) {
        output_message("the marks will not show in these totals; --per-phase totals each phase, "
                       "and --record keeps them");
    } else if (marks && !options->record &&
               (format_is_perfs(options->format) || options->format == FORMAT_PROMETHEUS)) {
        output_message("this format has no place for phases, so a mark only ends an interval; "
                       "--record keeps the names");
    }
    return marks != NULL;
}

/* Whether what the kernel says of a command at its end is about what was counted. */
static bool counts_whole_command(const struct options *options)
{
    return options->target.kind == TARGET_COMMAND && !options->target.no_children &&
           !options->target.no_inherit && !options->simulate && !options->keep_ns &&
           !options->delay_ns && !options->control;
}

struct run_times counting_times(const struct options *options, const struct source *source)
{
    return counts_whole_command(options) ? launch_times(source->launch) : RUN_TIMES_UNKNOWN;
}

bool counting_renew_timer(struct counting *counting, const struct options *options, GError **error)
{
    g_clear_pointer(&counting->session.timer, launch_free);
    return !options->timer || (counting->session.timer = launch_new(options->timer, false, error));
}

bool counting_prepare(struct counting *counting, const struct options *options, GError **error)
{
    *counting = (struct counting){.session = {.interval_ns = options->interval_ns,
                                              .interval_count = options->interval_count,
                                              .keep_ns = options->keep_ns,
                                              .delay_ns = options->delay_ns,
                                              .timeout_ns = options->timeout_ns,
                                              .records_times = counts_whole_command(options),
                                              .recording_error = &counting->recording_error}};
    if (options->record) {
        counting->session.record_path = counting->record_path =
            job_expand_path(options->record, error);
        if (!counting->record_path || !reserve_recording(counting, options->force, error)) {
            return false;
        }
    }
    if ((options->control && !(counting->session.control = control_new(options->control, error))) ||
        !counting_renew_timer(counting, options, error)) {
        return false;
    }
    return !options->marks || prepare_marks(counting, options, error);
}

bool counting_clear(struct counting *counting, GError **error)
{
    if (counting->recording_error && !*error) {
        error_failed(error, "the recording is cut short: %s", counting->recording_error->message);
    }
    g_clear_error(&counting->recording_error);
    struct stat file;
    if (counting->record_is_new && stat(counting->record_path, &file) == 0 && file.st_size == 0) {
        unlink(counting->record_path);
    }
    g_free(counting->record_path);
    marks_free(counting->session.marks);
    control_free(counting->session.control);
    g_clear_pointer(&counting->session.timer, launch_free);
    return !*error;
}

bool counting_check_target(const struct options *options, GError **error)
{
    return options->target.kind != TARGET_NONE ||
           error_usage(error, "nothing to count; give -p PID, -t TID, -a, -C CPUS, -G CGROUP, or "
                              "-- COMMAND");
}

static struct source *start_source(struct invocation *invocation, struct live_options live,
                                   GError **error)
{
    const struct options *options = invocation->options;
    live.items = options_items(options);
    live.scopes = options->scopes;
    live.cpu_level = options->cpu_level;
    live.domains = options->domains;
    live.is_unscaled = options->no_scale;
    live.filters = options->filters;
    live.method = options->method;
    live.seeks_marks = options->per_phase && !options->marks;
    if (!counting_check_target(options, error)) {
        return NULL;
    }
    /* From the moment that a command starts, a signal must be passed on to it. The screen has its
     * own handlers. */
    if (options->target.command && !live.capture_output) {
        interrupt_watch();
    }
    if (options->simulate) {
        live.with_calls |= live.capture_output; /* for the screen's Hot spots */
        return simulate_source_new(invocation->catalog, &options->target, &live,
                                   options->interval_ns ? options->interval_ns
                                                        : SESSION_DEFAULT_INTERVAL_NS,
                                   &invocation->exit_status, error);
    }
    const struct machine *host = invocation_machine(invocation, error);
    if (!host) {
        return NULL;
    }
    g_autoptr(GArray) parts = options->cgroups->len > 0 ? cgroups_parts(options) : NULL;
    struct source *source =
        parts ? several_cgroups_source_new(host, &options->target, parts, &live,
                                           &invocation->exit_status, error)
              : live_source_new(host, &options->target, &live, &invocation->exit_status, error);
    if (source) {
        source_notify_omitted_types(source, host);
    }
    return source;
}

struct source *counting_start(struct invocation *invocation, struct live_options live,
                              GError **error)
{
    const struct options *options = invocation->options;
    struct source *source = start_source(invocation, live, error);
    /* After a command that could not start, an earlier recording would be taken for its own. */
    if (options->record && options->force && options->target.command &&
        g_error_matches(*error, HWTOP_ERROR, HWTOP_ERROR_FAILED)) {
        g_autofree char *path = job_expand_path(options->record, NULL);
        if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR) && truncate(path, 0) != 0) {
            output_message("%s still holds an earlier recording", path);
        }
    }
    return source;
}

void counting_leave_command(struct invocation *invocation, struct launch *launch, bool is_ending,
                            int signal)
{
    const struct options *options = invocation->options;
    const char *name = (options->timer ? options->timer : options->target.command)[0];
    interrupt_await_end(launch, is_ending ? TIME_NEVER
                                : signal  ? number_now_ns() + END_AFTER_SIGNAL_NS
                                          : 0);
    int status = 0;
    const bool has_ended = launch_ended(launch, false, &status);
    const int fatal = launch_fatal_signal(launch);
    if (launch_scrollback(launch)) {
        launch_show_output(launch, true);
    }
    if (launch_is_lost(launch)) {
        output_message("the supervisor of %s was killed, so its status is unknown", name);
    } else if (!has_ended) {
        output_message("%s goes on as PID %d", name, launch_pid(launch));
    } else if (fatal && fatal != signal && fatal != SIGINT && fatal != SIGPIPE) {
        /* The shell would say so, but sees only hwtop's status. */
        output_message("%s was killed by signal %d: %s", name, fatal, g_strsignal(fatal));
    }
    invocation->is_interrupted = fatal == SIGINT;
    if (status != 0) {
        invocation->exit_status = status;
    }
}

/* As in perf, a command that outlasts --timeout is ended, which is no failure. */
static void end_command(struct invocation *invocation, struct launch *launch, bool is_ending,
                        int signal)
{
    const struct options *options = invocation->options;
    const int status_before = invocation->exit_status;
    const bool is_late =
        options->timeout_ns && !is_ending && !signal && !launch_ended(launch, false, NULL);
    if (is_late) {
        launch_signal(launch, SIGTERM);
    }
    is_ending |= !signal && (is_late || options->awaits_command || options->control);
    counting_leave_command(invocation, launch, is_ending, signal);
    if (is_late && invocation->exit_status == SUPERVISOR_SIGNAL_STATUS + SIGTERM) {
        invocation->exit_status = status_before;
    }
}

bool counting_end(struct invocation *invocation, struct source *source, int signal, GError **error)
{
    if (source->launch) {
        end_command(invocation, source->launch, source->ended, signal);
    }
    source_free(source);
    return !*error;
}

void counting_end_timer(struct invocation *invocation, const struct counting *counting)
{
    struct launch *timer = counting->session.timer;
    if (timer && launch_has_started(timer)) {
        const struct options *options = invocation->options;
        end_command(invocation, timer,
                    !options->interval_count && !options->timeout_ns && !interrupt_signal(),
                    interrupt_signal());
    }
}
