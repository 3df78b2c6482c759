#include "backend/sources/simulate/simulate.h"

#include "backend/sources/regions/listener.h"
#include "backend/sources/simulate/folder.h"
#include "backend/sources/simulate/gaps.h"
#include "backend/sources/simulate/markers.h"
#include "backend/sources/simulate/setup.h"
#include "backend/sources/simulate/sums.h"
#include "backend/target/launch.h"
#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    TICK_NS = 50 * 1000 * 1000, /* how soon the end of the command or of an interval is seen */
    TAIL_SIZE = 2048,           /* holds a dump's last line */
    EXIT_NOT_RUNNABLE = 126,
    EXIT_NOT_FOUND = 127,
};

enum gap_cause {
    GAP_LOST_DUMP,
    GAP_RAW_EXEC,
    GAP_RAW_FORK,
    GAP_CHILD,
};

struct simulation {
    struct source source;
    struct catalog *catalog;
    const struct target *target;
    struct simulate_setup setup;
    struct simulate_folder *folder;
    int watch_fd, timer_fd;
    struct callgrind_costs costs;
    struct simulate_sums *sums;
    struct simulate_gaps *gaps;
    struct simulate_markers *markers; /* NULL unless it was started with regions */
    GQueue events;                    /* struct inotify_event, not yet taken */
    char *mark;                       /* a phase that begins before those, or NULL */
    bool gave_mark;
    unsigned scopes;
    bool by_thread, has_child;
    bool has_exited, is_done; /* the second once the last dump has been taken too */
    unsigned causes_told;     /* bits by enum gap_cause */
    uint64_t interval_ns, due;
    GError *fault; /* an error during `wake`, which the next `read` reports */
};

/* `pid` is 0 where any process may be affected. */
static void note_gap(struct simulation *simulation, uint64_t pid, enum gap_cause cause)
{
    static const char *const causes[] = {
        [GAP_LOST_DUMP] = "hwtop fell behind Callgrind and lost a dump",
        [GAP_RAW_EXEC] = "no dump was read before a process's exec, as when it bypasses libc",
        [GAP_RAW_FORK] = "a child that was forked without libc repeats costs of its parent",
        [GAP_CHILD] = "a child was killed or still runs"};
    simulate_sums_mark_incomplete(simulation->sums, pid);
    if (!(simulation->causes_told & 1U << cause)) {
        source_notify(&simulation->source, NOTICE_INCOMPLETE, "%s, so the counts are incomplete",
                      causes[cause]);
    }
    simulation->causes_told |= 1U << cause;
}

static bool is_command(const struct simulation *simulation, uint64_t pid)
{
    return pid == (uint64_t)launch_pid(simulation->source.launch);
}

static bool is_wanted(const struct simulation *simulation, uint64_t pid)
{
    return !simulation->target->no_children || is_command(simulation, pid);
}

static bool is_whole_dump(int fd)
{
    struct stat file;
    char tail[TAIL_SIZE + 1] = {0};
    const ssize_t size =
        fstat(fd, &file) == 0 ? pread(fd, tail, TAIL_SIZE, MAX(file.st_size - TAIL_SIZE, 0)) : 0;
    return size > 0 && tail[size - 1] == '\n' && strstr(tail, "\ntotals: ");
}

static bool add_parts(struct simulation *simulation, struct input *input, GError **error)
{
    struct callgrind_parser *parser = callgrind_parser_new(input, &simulation->costs);
    const struct callgrind_part *part = NULL;
    bool done = true;
    while ((done = callgrind_parser_next(parser, &part, error)) && part) {
        simulate_sums_add(simulation->sums, part);
        if (simulation->markers) {
            simulate_markers_add(simulation->markers, part);
        }
        if (simulate_markers_find_mark(part)) {
            row_set(&simulation->mark, simulate_markers_find_mark(part));
        }
        if (!simulate_gaps_add(simulation->gaps, part)) {
            note_gap(simulation, part->pid, GAP_RAW_FORK);
        }
    }
    callgrind_parser_free(parser);
    return done;
}

/* `number` is what follows the prefix: the PID, then ".PART" on all but the last dump. */
static bool take_dump(struct simulation *simulation, const char *number, GError **error)
{
    g_autofree char *path =
        g_strconcat(simulation->folder->path, "/" SIMULATE_DUMP_PREFIX, number, NULL);
    const uint64_t pid = g_ascii_strtoull(number, NULL, 10);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT) {
        return error_system(error, errno, "cannot read %s", path);
    }
    struct input *input = fd < 0 ? NULL : input_new(fd, path);
    bool done = true;
    if (input && is_whole_dump(fd)) {
        unlink(path);
        done = !is_wanted(simulation, pid) || add_parts(simulation, input, error);
    } else if (strchr(number, '.') && is_wanted(simulation, pid)) {
        /* After exec, a process numbers its dumps from 1 again, over any that are still unread. The
         * last dump's file is different: Valgrind makes it, empty, when it starts. */
        note_gap(simulation, pid, GAP_LOST_DUMP);
    }
    g_clear_pointer(&input, input_free);
    return done;
}

static bool take_event(struct simulation *simulation, const struct inotify_event *event,
                       GError **error)
{
    const char *name = event->len > 0 ? event->name : "";
    if (event->mask & IN_Q_OVERFLOW) {
        note_gap(simulation, 0, GAP_LOST_DUMP);
    } else if (event->mask & IN_OPEN && g_str_has_prefix(name, SIMULATE_LOG_PREFIX)) {
        /* Valgrind opens a process's log after each fork and each exec. */
        const uint64_t pid = g_ascii_strtoull(name + strlen(SIMULATE_LOG_PREFIX), NULL, 10);
        if (is_wanted(simulation, pid) && !simulate_gaps_start(simulation->gaps, pid)) {
            note_gap(simulation, pid, GAP_RAW_EXEC);
        }
    } else if (event->mask & IN_CLOSE_WRITE && g_str_has_prefix(name, SIMULATE_DUMP_PREFIX)) {
        return take_dump(simulation, name + strlen(SIMULATE_DUMP_PREFIX), error);
    }
    return true;
}

static void read_events(struct simulation *simulation)
{
    _Alignas(struct inotify_event) char events[16 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
    for (ssize_t size = 0; (size = read(simulation->watch_fd, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            at += sizeof *event + event->len;
            g_queue_push_tail(&simulation->events, g_memdup2(event, sizeof *event + event->len));
        }
    }
}

static void note_killed_command(struct simulation *simulation)
{
    const pid_t pid = launch_pid(simulation->source.launch);
    g_autofree char *path =
        g_strdup_printf("%s/" SIMULATE_LOG_PREFIX "%d", simulation->folder->path, pid);
    char log[TAIL_SIZE] = "";
    file_read_small(path, log, sizeof log);
    simulate_sums_mark_incomplete(simulation->sums, (uint64_t)pid);
    source_notify(&simulation->source, NOTICE_INCOMPLETE,
                  "%s ended without Callgrind's last dump, so its counts are incomplete%s%s",
                  simulation->target->command[0], *log ? "; Valgrind said: " : "", log);
}

/* `has_child` covers one that was forked too lately to have opened its log. */
static void note_unfinished(struct simulation *simulation, bool has_child)
{
    g_autoptr(GList) unfinished = simulate_gaps_unfinished(simulation->gaps);
    for (const GList *each = unfinished; each; each = each->next) {
        if (is_command(simulation, GPOINTER_TO_SIZE(each->data))) {
            note_killed_command(simulation);
        } else {
            note_gap(simulation, GPOINTER_TO_SIZE(each->data), GAP_CHILD);
        }
    }
    if (has_child && !unfinished) {
        note_gap(simulation, 0, GAP_CHILD);
    }
}

/* Stops after a mark, since the frame has to end there. */
static void take_dumps(struct simulation *simulation)
{
    while (simulation->events.length > 0 && !simulation->mark && !simulation->fault) {
        g_autofree struct inotify_event *event = g_queue_pop_head(&simulation->events);
        take_event(simulation, event, &simulation->fault);
    }
    if (simulation->has_exited && !simulation->is_done && !simulation->mark && !simulation->fault) {
        simulation->is_done = true;
        note_unfinished(simulation, simulation->has_child);
    }
}

/* Checks for the command's exit before reading events. In the other order, a last dump written
 * between the two steps would be missed. */
static void poll_dumps(struct simulation *simulation)
{
    if (simulation->has_exited || simulation->fault) {
        return;
    }
    int status = 0;
    simulation->has_exited = launch_ended(simulation->source.launch, false, &status);
    simulation->has_child = simulation->has_exited && !simulation->target->no_children &&
                            simulate_folder_is_used(simulation->folder);
    read_events(simulation);
    take_dumps(simulation);
}

static const char *next_simulated_mark(struct source *source)
{
    struct simulation *simulation = (struct simulation *)source;
    if (simulation->gave_mark) {
        g_clear_pointer(&simulation->mark, g_free);
        take_dumps(simulation);
    }
    simulation->gave_mark = simulation->mark != NULL;
    return simulation->mark;
}

static bool wake_simulation(struct source *source)
{
    struct simulation *simulation = (struct simulation *)source;
    uint64_t ticks = 0;
    TEMP_FAILURE_RETRY(read(simulation->timer_fd, &ticks, sizeof ticks));
    poll_dumps(simulation);
    return simulation->has_exited || simulation->fault ||
           (simulate_sums_are_new(simulation->sums) && number_now_ns() >= simulation->due);
}

/* Without a new dump there is no frame: the command's counts since are unknown, not 0. */
static bool read_simulation(struct source *source, const struct frame **frame, GError **error)
{
    struct simulation *simulation = (struct simulation *)source;
    *frame = NULL;
    if (simulation->fault) {
        return error_failed(error, "Callgrind's dump %s", simulation->fault->message);
    }
    if (simulate_sums_are_new(simulation->sums)) {
        *frame = simulate_sums_take(simulation->sums, source->schema, simulation->scopes);
        simulation->due = number_now_ns() + simulation->interval_ns;
    }
    source->ended = simulation->is_done && !*frame;
    return true;
}

static bool select_simulated(struct source *source, const char *const *items, GError **error)
{
    const struct simulation *simulation = (struct simulation *)source;
    struct schema *schema =
        simulate_setup_schema(&simulation->setup, simulation->catalog, items, error);
    if (!schema) {
        return false;
    }
    if (simulation->markers && schema_find_row(schema, REGION_CALLS) == SCHEMA_NO_ROW) {
        g_ptr_array_add(schema->rows, row_new_count(REGION_CALLS, schema->counters->len - 1));
    }
    source_set_schema(source, schema);
    for (size_t i = 0; i < schema->rows->len; i++) {
        const struct row *row = schema_row(schema, i);
        const enum status status = schema_row_status(schema, row);
        if (!status_has_number(status)) {
            const char *reason = schema_reason(schema, row, status);
            source_add_notice(source, notice_new(NOTICE_UNCOUNTED, reason,
                                                 g_strconcat(row->name, ": ", reason, NULL)));
        }
    }
    return true;
}

static bool break_down_simulation(struct source *source, unsigned scopes, GError **error)
{
    struct simulation *simulation = (struct simulation *)source;
    if (scopes & SCOPE_BIT(SCOPE_CPU)) {
        return error_usage(error, "a simulation has no CPUs to tell apart");
    }
    if (scopes & SCOPE_BIT(SCOPE_THREAD) && !simulation->by_thread) {
        return error_failed(error, "to simulate threads apart, start with --per-thread");
    }
    if (scopes & SCOPE_BIT(SCOPE_REGION) && !simulation->markers) {
        return error_failed(error, "to simulate regions, start with --per-region");
    }
    simulation->scopes = scopes;
    return true;
}

static void free_simulation(struct source *source)
{
    struct simulation *simulation = (struct simulation *)source;
    g_clear_pointer(&source->launch, launch_free);
    const int fds[] = {source->wake_fd, simulation->watch_fd, simulation->timer_fd};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        if (fds[i] >= 0) {
            close(fds[i]);
        }
    }
    g_clear_pointer(&simulation->folder, simulate_folder_free);
    simulate_setup_clear(&simulation->setup);
    g_clear_pointer(&simulation->markers, simulate_markers_free);
    g_queue_clear_full(&simulation->events, g_free);
    g_free(simulation->mark);
    simulate_sums_free(simulation->sums);
    g_clear_pointer(&simulation->gaps, simulate_gaps_free);
    g_strfreev(simulation->costs.events);
    g_clear_pointer(&simulation->costs.profile, profile_free);
    g_clear_error(&simulation->fault);
    g_free(simulation);
}

/* The counters that are simulated come first, so the parser's events are the profile's. */
static void prepare_costs(struct simulation *simulation, bool with_calls)
{
    const struct schema *counts = simulation->setup.counts;
    g_autoptr(GStrvBuilder) events = g_strv_builder_new();
    for (size_t i = 0; i < counts->counters->len; i++) {
        if (schema_counter(counts, i)->status == STATUS_SIMULATED) {
            g_strv_builder_add(events, schema_counter(counts, i)->name);
        }
    }
    simulation->costs = (struct callgrind_costs){
        g_strv_builder_end(events), true, profile_new(counts->counters->len), !with_calls, false};
    simulation->source.profile = simulation->costs.profile;
}

static void prepare_regions(struct simulation *simulation)
{
    struct schema *counts = simulation->setup.counts;
    struct region_sums *regions = simulate_sums_regions(simulation->sums);
    schema_add_counter(counts, REGION_CALLS);
    region_sums_set_counters(regions, counts->counters->len, NULL);
    simulation->markers = simulate_markers_new(regions, g_strv_length(simulation->costs.events));
}

/* Left to Valgrind, a missing command would look like a run with no counts. */
static bool check_programs(const char *command, int *exec_status, GError **error)
{
    g_autofree char *valgrind = g_find_program_in_path("valgrind");
    if (!valgrind) {
        return error_failed(error,
                            "--simulate needs Valgrind, which is not in PATH; install it, as "
                            "with apt install valgrind or dnf install valgrind");
    }
    g_autofree char *program = g_find_program_in_path(command);
    const bool exists = strchr(command, '/') && access(command, F_OK) == 0;
    if (!program && exec_status) {
        *exec_status = exists ? EXIT_NOT_RUNNABLE : EXIT_NOT_FOUND;
    }
    return program || error_system(error, exists ? EACCES : ENOENT, "cannot run %s", command);
}

static bool watch_folder(struct simulation *simulation, GError **error)
{
    const struct itimerspec ticks = {{0, TICK_NS}, {0, TICK_NS}};
    struct epoll_event readable = {.events = EPOLLIN};
    int *wake_fd = &simulation->source.wake_fd;
    return ((simulation->watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) >= 0 &&
            inotify_add_watch(simulation->watch_fd, simulation->folder->path,
                              IN_OPEN | IN_CLOSE_WRITE) >= 0 &&
            (simulation->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC)) >=
                0 &&
            timerfd_settime(simulation->timer_fd, 0, &ticks, NULL) == 0 &&
            (*wake_fd = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
            epoll_ctl(*wake_fd, EPOLL_CTL_ADD, simulation->watch_fd, &readable) == 0 &&
            epoll_ctl(*wake_fd, EPOLL_CTL_ADD, simulation->timer_fd, &readable) == 0) ||
           error_system(error, errno, "cannot watch %s", simulation->folder->path);
}

static bool start(struct simulation *simulation, const struct live_options *options,
                  int *exec_status, GError **error)
{
    struct source *source = &simulation->source;
    char *const *command = simulation->target->command;
    g_autofree char *name = g_path_get_basename(command[0]);
    if (!simulate_setup_choose(&simulation->setup, simulation->catalog, options->items, name,
                               error)) {
        return false;
    }
    prepare_costs(simulation, options->with_calls);
    if (options->scopes & SCOPE_BIT(SCOPE_REGION)) {
        prepare_regions(simulation);
    }
    if (!select_simulated(source, options->items, error) ||
        !break_down_simulation(source, options->scopes, error) ||
        !check_programs(command[0], exec_status, error) ||
        !(simulation->folder = simulate_folder_new(error)) || !watch_folder(simulation, error)) {
        return false;
    }
    g_auto(GStrv) words = simulate_setup_command(
        &simulation->setup, command, simulation->folder->path, simulation->interval_ns, options);
    simulation->due = number_now_ns() + simulation->interval_ns;
    g_autofree char *earlier =
        listener_set_variable(simulation->markers ? HWTOP_SIMULATED_REGIONS : NULL);
    source->launch = launch_new(words, options->capture_output, error);
    g_free(listener_set_variable(earlier));
    if (!source->launch) {
        return false;
    }
    simulation->gaps = simulate_gaps_new((uint64_t)launch_pid(source->launch));
    return launch_start(source->launch, error);
}

struct source *simulate_source_new(struct catalog *catalog, const struct target *target,
                                   const struct live_options *options, uint64_t interval_ns,
                                   int *exec_status, GError **error)
{
    static const struct source_ops ops = {.read = read_simulation,
                                          .wake = wake_simulation,
                                          .select = select_simulated,
                                          .break_down = break_down_simulation,
                                          .next_mark = next_simulated_mark,
                                          .free = free_simulation};
    struct simulation *simulation = g_new(struct simulation, 1);
    *simulation = (struct simulation){.catalog = catalog,
                                      .target = target,
                                      .watch_fd = -1,
                                      .timer_fd = -1,
                                      .sums = simulate_sums_new(&simulation->source),
                                      .by_thread = options->scopes & SCOPE_BIT(SCOPE_THREAD),
                                      .interval_ns = interval_ns};
    source_init(&simulation->source, &ops, SOURCE_PUSHED);
    if (!start(simulation, options, exec_status, error)) {
        source_free(&simulation->source);
        return NULL;
    }
    return &simulation->source;
}
