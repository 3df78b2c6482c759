#include "backend/sources/live/live.h"

#include "backend/model/frame_builder.h"
#include "backend/perf/attach_cpus.h"
#include "backend/sources/count/cpu_rows.h"
#include "backend/sources/count/open_groups.h"
#include "backend/sources/count/plan_notices.h"
#include "backend/sources/count/setuid_check.h"
#include "backend/sources/count/thread_rows.h"
#include "base/number.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define TICK_NS (50 * NS_PER_MS)
/* /proc is sampled between frames no more often than this, nor for more than 1% of the time. */
#define PROC_PERIOD_NS (150 * NS_PER_MS)
#define PROC_COST_FACTOR 100

enum {
    FEW_THREADS = 16
};

struct live {
    struct source source;
    const struct machine *host;
    struct live_options options;
    struct open_target *target;
    struct prober prober;
    struct probed_plan *probed;
    GPtrArray *open_groups;
    struct proc_counts *proc; /* or NULL */
    uint64_t proc_due;
    uint64_t thread_count_due;
    struct cpu_rows *cpu_rows;      /* for a target of CPUs; else NULL */
    struct thread_tracker *tracker; /* while threads or processes have rows; else NULL */
    uint64_t next_key;
    /* By counter: */
    struct reading *leftovers; /* the last counts of groups that were closed */
    uint64_t *leads;           /* what thread_tracker_lead was when the crew went */
    int64_t *slack;            /* see open_groups_apply_core_times */

    GString *online;
    struct fork_watch fork_watch;
    bool had_forks, had_run; /* in the last frame */
    struct setuid_check setuid;
    int timer; /* or -1 */
    uint64_t origin;
    struct frame_builder builder;
    unsigned threads;
};

static void start_timer(struct live *live)
{
    const struct timespec tick = {.tv_nsec = TICK_NS};
    if (live->timer < 0 &&
        (live->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC)) >= 0) {
        timerfd_settime(live->timer, 0, &(struct itimerspec){tick, tick}, NULL);
        epoll_ctl(live->source.wake_fd, EPOLL_CTL_ADD, live->timer,
                  &(struct epoll_event){.events = EPOLLIN});
    }
}

static void report_attach(struct live *live, const struct attach_outcome *outcome)
{
    if (outcome->is_unsure) {
        source_notify(&live->source, NOTICE_TARGET,
                      "threads were created too fast to follow while attaching, so some may "
                      "be missing; launch the command under hwtop to count them all");
    }
    g_autoptr(GError) cause = NULL;
    if (outcome->denied && !access_error_task(&cause, outcome->denied, EACCES)) {
        source_notify(&live->source, NOTICE_TARGET, "a descendant is left out: %s", cause->message);
    }
}

/* For each counter of `schema`, the counter of `old` with its name, or GROUP_NO_COUNTER. */
static size_t *match_counters(const struct schema *old, const struct schema *schema)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; old && i < old->counters->len; i++) {
        g_hash_table_insert(by_name, schema_counter(old, i)->name, GSIZE_TO_POINTER(i));
    }
    size_t *sources = g_new(size_t, schema->counters->len + 1);
    for (size_t i = 0; i < schema->counters->len; i++) {
        void *index = NULL;
        sources[i] =
            g_hash_table_lookup_extended(by_name, schema_counter(schema, i)->name, NULL, &index)
                ? GPOINTER_TO_SIZE(index)
                : GROUP_NO_COUNTER;
    }
    return sources;
}

/* Processes that are known to be the target's, though they may have become orphans. */
static GArray *find_others(const struct live *live)
{
    GArray *others = g_array_new(false, false, sizeof(pid_t));
    open_groups_list_processes(live->open_groups, others);
    if (live->tracker) {
        thread_tracker_list_processes(live->tracker, others);
    }
    return others;
}

/* Plans `layout`, opens what it needs, and makes it the source's. */
static bool count_plan(struct live *live, struct probed_plan *probed, GError **error)
{
    const bool is_first = !live->source.schema;
    g_autoptr(GPtrArray) wanted = probed_plan_make_groups(probed, &live->prober, &live->options);
    struct attach_outcome outcome = {0};
    g_autoptr(GArray) others = find_others(live);
    const bool changed =
        open_groups_change(live->open_groups, wanted, live->target, others,
                           is_first && live->target->request->kind == TARGET_COMMAND,
                           live->leftovers, &outcome, error);
    prober_release(&live->prober);
    if (!changed) {
        return false;
    }
    report_attach(live, &outcome);
    if (probed != live->probed) {
        probed_plan_free(live->probed);
        live->probed = probed;
    }
    struct schema *schema =
        probed_plan_schema(probed, &live->prober, &live->options, live->open_groups);
    plan_notices_add(&live->source, probed, &live->prober, &live->options, schema);
    schema_drop_optional(schema);

    g_autofree struct reading *leftovers = live->leftovers;
    g_autofree size_t *sources = match_counters(live->source.schema, schema);
    live->leftovers = g_new0(struct reading, schema->counters->len + 1);
    for (size_t i = 0; i < schema->counters->len; i++) {
        if (sources[i] != GROUP_NO_COUNTER) {
            live->leftovers[i] = leftovers[sources[i]];
        }
    }
    g_free(live->slack);
    live->slack = g_new0(int64_t, schema->counters->len + 1);
    g_free(live->leads);
    live->leads = g_new0(uint64_t, schema->counters->len + 1);
    source_set_schema(&live->source, schema);
    if (!probed_plan_needs_proc(probed)) {
        g_clear_pointer(&live->proc, proc_counts_free);
    } else if (!live->proc) {
        live->proc = proc_counts_new(live->target);
        start_timer(live);
    }
    if (live->tracker) {
        thread_tracker_recount(live->tracker, probed, sources);
    }
    return true;
}

static bool check_scopes(const struct target *request, unsigned scopes, GError **error)
{
    if (request->kind == TARGET_CPUS || request->kind == TARGET_CGROUP) {
        return !(scopes & ~SCOPE_BIT(SCOPE_CPU)) ||
               error_usage(error, "CPUs and cgroups are broken down with --per-cpu; for "
                                  "--per-thread or --per-process, count with -p, -t or -- COMMAND");
    }
    return !(scopes & SCOPE_BIT(SCOPE_CPU)) ||
           error_usage(error, "--per-cpu needs -a, -C or -G; processes are broken down with "
                              "--per-thread or --per-process");
}

static bool break_down(struct live *live, unsigned scopes, bool from_exec, GError **error)
{
    if (!check_scopes(live->target->request, scopes, error)) {
        return false;
    }
    live->options.scopes = scopes;
    if (!(scopes & (SCOPE_BIT(SCOPE_THREAD) | SCOPE_BIT(SCOPE_PROCESS)))) {
        for (size_t i = 0; live->tracker && i < live->tracker->width; i++) {
            live->leads[i] += thread_tracker_lead(live->tracker, i);
        }
        g_clear_pointer(&live->tracker, thread_tracker_free);
    } else if (!live->tracker) {
        g_autoptr(GArray) others = find_others(live);
        live->tracker = thread_tracker_new(live->target, live->open_groups, live->probed, others,
                                           from_exec, &live->next_key);
        start_timer(live);
    }
    return true;
}

static bool live_break_down(struct source *source, unsigned scopes, GError **error)
{
    return break_down((struct live *)source, scopes, false, error);
}

static bool live_select(struct source *source, const char *const *items, GError **error)
{
    struct live *live = (struct live *)source;
    struct probed_plan *probed = probed_plan_new(
        &live->prober, live->host, items, live->probed ? live->probed->limits.held : NULL, error);
    if (!probed || !count_plan(live, probed, error)) {
        probed_plan_free(probed);
        return false;
    }
    return true;
}

static void sample_proc(struct live *live)
{
    const uint64_t start = number_now_ns();
    proc_counts_sample(live->proc);
    const uint64_t end = number_now_ns();
    live->proc_due = end + MAX(PROC_PERIOD_NS, (end - start) * PROC_COST_FACTOR);
}

static void add_proc_counts(struct live *live, struct reading *readings)
{
    struct reading counts[PROC_NOTHING];
    sample_proc(live);
    proc_counts_take(live->proc, counts);
    for (size_t i = 0; i < live->builder.width; i++) {
        const enum proc_count count = probed_plan_probe(live->probed, i)->proc;
        if (count != PROC_NOTHING) {
            readings[i] = counts[count];
        }
        if (count != PROC_NOTHING && readings[i].missing) {
            const struct counter *counter = schema_counter(live->source.schema, i);
            source_add_notice(&live->source,
                              notice_new(NOTICE_INCOMPLETE, counter->reason,
                                         g_strdup_printf("cannot count all %s: %s", counter->name,
                                                         counter->reason)));
        }
    }
}

static void deny_after_setuid(const struct live *live)
{
    for (size_t i = 0; i < live->builder.width; i++) {
        for (guint scope = 0; scope < live->builder.scopes->len; scope++) {
            if (probed_plan_probe(live->probed, i)->encodings->len > 0) {
                frame_builder_readings(&live->builder, scope)[i].missing = STATUS_DENIED;
            }
        }
    }
}

static void fill_frame(struct live *live)
{
    const size_t width = live->source.schema->counters->len;
    frame_builder_start(&live->builder, live->source.schema);
    struct reading *total = frame_builder_readings(&live->builder, 0);
    memcpy(total, live->leftovers, width * sizeof *total);
    memset(live->leftovers, 0, width * sizeof *total);

    if (live->cpu_rows) {
        cpu_rows_fill(live->cpu_rows, live->open_groups, live->options.scopes != 0, &live->builder);
        return;
    }
    if (live->tracker) {
        thread_tracker_update(live->tracker, true);
    }
    /* The clock is a sum over all threads, and tells nothing while many of them are counting. */
    const bool skips_clock = live->had_run && live->threads > FEW_THREADS && !live->source.ended;
    const uint64_t clock_ns = skips_clock ? UINT64_MAX : open_target_clock_advance(live->target);
    const bool has_forks =
        open_target_has_descendants(live->target) && fork_watch_check(&live->fork_watch);
    struct group_sweep sweep = {.is_idle = clock_ns == 0 && !live->source.ended,
                                .had_forks = has_forks || live->had_forks};
    live->had_forks = has_forks;
    open_groups_read(live->open_groups, &sweep, total);
    if (live->proc) {
        add_proc_counts(live, total);
    }
    for (size_t i = 0; i < width; i++) {
        total[i].value -= MIN(total[i].value, live->leads[i]);
        live->leads[i] = 0;
    }
    open_groups_apply_core_times(live->open_groups, total, live->slack);
    if (live->tracker) {
        thread_rows_fill(live->tracker, live->options.scopes,
                         sweep.time_ns != 0 || live->source.ended, &live->builder);
    }
    live->had_run = sweep.time_ns != 0;
    if (setuid_check_update(&live->setuid, live->target, clock_ns, sweep.time_ns)) {
        source_notify(&live->source, NOTICE_INCOMPLETE,
                      "process %d has run a setuid or privileged program, so the kernel has "
                      "stopped counting it; attach again with sudo hwtop -p",
                      live->setuid.pid);
    }
    if (live->setuid.pid) {
        deny_after_setuid(live);
    }
}

/* The frame has been made, so what changes here is for the next one. */
static bool adapt(struct live *live, GError **error)
{
    if (live->tracker && live->tracker->ran_short) {
        source_notify(
            &live->source, NOTICE_TARGET,
            "too few file descriptors to count each new thread apart, so some have no row; "
            "count fewer events, or raise the limit with ulimit -Hn as root");
    }
    if (live->target->cpus &&
        !attach_follow_cpus(live->target, live->open_groups, live->online, error)) {
        return false;
    }
    struct group *starved = open_groups_find_starved(live->open_groups);
    if (!starved || live->options.one_pass) {
        return true;
    }
    starved->waited_ns = 0;
    return !probed_plan_ask_less(live->probed, starved) || count_plan(live, live->probed, error);
}

/* Asking /proc costs as much as several reads, so short intervals share an answer. */
static unsigned count_threads(struct live *live, uint64_t now)
{
    if (live->tracker) {
        return g_hash_table_size(live->tracker->by_tid);
    }
    if (now < live->thread_count_due && !live->source.ended) {
        return live->threads;
    }
    live->thread_count_due = now + NS_PER_SECOND / 2;
    return open_target_thread_count(live->target);
}

static bool live_read(struct source *source, const struct frame **frame, GError **error)
{
    struct live *live = (struct live *)source;
    const uint64_t now = number_now_ns();
    fill_frame(live);
    struct frame *made = frame_builder_finish(&live->builder, now - live->origin);
    made->threads = live->threads = count_threads(live, now);
    *frame = made;
    return source->ended || adapt(live, error);
}

static bool live_wake(struct source *source)
{
    struct live *live = (struct live *)source;
    uint64_t ticks = 0;
    const bool has_ticked = live->timer >= 0 && read(live->timer, &ticks, sizeof ticks) > 0;
    source->ended = open_target_check_end(live->target);
    if (has_ticked && !source->ended && live->proc && number_now_ns() >= live->proc_due) {
        sample_proc(live);
    }
    if (live->tracker) {
        thread_tracker_update(live->tracker, has_ticked);
    }
    return source->ended;
}

static void live_free(struct source *source)
{
    struct live *live = (struct live *)source;
    thread_tracker_free(live->tracker);
    cpu_rows_free(live->cpu_rows);
    g_ptr_array_unref(live->open_groups);
    proc_counts_free(live->proc);
    probed_plan_free(live->probed);
    prober_clear(&live->prober);
    open_target_free(live->target);
    fork_watch_close(&live->fork_watch);
    if (live->timer >= 0) {
        close(live->timer);
    }

    frame_builder_clear(&live->builder);
    g_string_free(live->online, true);

    g_free(live->leftovers);
    g_free(live->leads);
    g_free(live->slack);
    g_free(live);
}

static bool start(struct live *live, const struct target *request, int *exec_status, GError **error)
{
    struct source *source = &live->source;
    if (!check_scopes(request, live->options.scopes, error)) {
        return false;
    }
    live->target = open_target_new(request, live->options.capture_output, source, error);
    if (!live->target || !prober_init(&live->prober, live->target, error)) {
        return false;
    }
    source->wake_fd = live->target->wake_fd;
    source->launch = live->target->launch;
    if (!live_select(source, live->options.items, error) ||
        !break_down(live, live->options.scopes, source->launch != NULL, error)) {
        return false;
    }
    if (live->target->cpus) {
        live->cpu_rows = cpu_rows_new(live->target);
    }
    if (live->target->needs_polling) {
        start_timer(live);
    }
    open_target_clock_advance(live->target);
    live->origin = number_now_ns();
    if (source->launch && !launch_start(source->launch, error)) {
        launch_ended(source->launch, true, exec_status);
        return false;
    }
    return true;
}

struct source *live_source_new(const struct machine *host, const struct target *request,
                               const struct live_options *options, int *exec_status, GError **error)
{
    static const struct source_ops ops = {.read = live_read,
                                          .wake = live_wake,
                                          .select = live_select,
                                          .break_down = live_break_down,
                                          .free = live_free};
    access_raise_descriptor_limit();
    struct live *live = g_new(struct live, 1);
    *live = (struct live){.host = host,
                          .options = *options,
                          .open_groups = open_groups_new(),

                          .online = g_string_new(NULL),
                          .fork_watch = fork_watch_open(),
                          .next_key = 1,
                          .timer = -1};
    source_init(&live->source, &ops, SOURCE_POLLED);
    frame_builder_init(&live->builder);
    if (!start(live, request, exec_status, error)) {
        source_free(&live->source);
        return NULL;
    }
    return &live->source;
}

size_t live_source_pass_count(const struct source *source)
{
    return ((const struct live *)source)->probed->plan->pass_count;
}
