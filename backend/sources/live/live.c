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
#define TALLY_PERIOD_NS (150 * NS_PER_MS)
#define TALLY_COST_FACTOR 100

enum {
    FEW_THREADS = 16
};

struct live {
    struct source source;
    const struct machine *host;
    struct live_options options;
    struct subject *subject;
    struct prober prober;
    struct layout *layout;
    GPtrArray *bank;
    struct tally *tally; /* or NULL */
    uint64_t tally_due;
    uint64_t thread_count_due;
    unsigned told;             /* bits of enum tally_count whose losses the user knows of */
    struct cpu_rows *cpu_rows; /* for a target of CPUs; else NULL */
    struct crew *crew;         /* while threads or processes have rows; else NULL */
    uint64_t next_key;
    /* By counter: */
    struct reading *leftovers; /* the last counts of groups that were closed */
    uint64_t *leads;           /* what crew_lead was when the crew went */
    int64_t *slack;            /* see bank_apply_core_times */
    GHashTable *said;
    GString *online;
    struct birth_watch births;
    bool had_births, had_run; /* in the last frame */
    struct cutoff cutoff;
    int timer; /* or -1 */
    uint64_t origin;
    struct sheet sheet;
    struct frame frame; /* holds a reference to its schema */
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
        notices_say(&live->source, live->said,
                    g_strdup("threads were created too fast to follow while attaching, so some may "
                             "be missing; launch the command under hwtop to count them all"));
    }
    g_autoptr(GError) cause = NULL;
    if (outcome->denied && !access_error_task(&cause, outcome->denied, EACCES)) {
        notices_say(&live->source, live->said,
                    g_strconcat("a descendant is left out: ", cause->message, NULL));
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
    bank_list_processes(live->bank, others);
    if (live->crew) {
        crew_list_processes(live->crew, others);
    }
    return others;
}

/* Plans `layout`, opens what it needs, and makes it the source's. */
static bool count_layout(struct live *live, struct layout *layout, GError **error)
{
    const bool is_first = !live->source.schema;
    g_autoptr(GPtrArray) wanted = layout_plan(layout, &live->prober, &live->options);
    struct attach_outcome outcome = {0};
    g_autoptr(GArray) others = find_others(live);
    const bool changed = bank_change(live->bank, wanted, live->subject, others,
                                     is_first && live->subject->target->kind == TARGET_COMMAND,
                                     live->leftovers, &outcome, error);
    prober_release(&live->prober);
    if (!changed) {
        return false;
    }
    report_attach(live, &outcome);
    if (layout != live->layout) {
        layout_free(live->layout);
        live->layout = layout;
    }
    struct schema *schema = layout_schema(layout, &live->prober, &live->options, live->bank);
    notices_explain(&live->source, live->said, layout, &live->prober, &live->options, schema);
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
    if (!layout_needs_tally(layout)) {
        g_clear_pointer(&live->tally, tally_free);
    } else if (!live->tally) {
        live->tally = tally_new(live->subject);
        start_timer(live);
    }
    if (live->crew) {
        crew_recount(live->crew, layout, sources);
    }
    return true;
}

static bool check_scopes(const struct target *target, unsigned scopes, GError **error)
{
    if (target->kind == TARGET_CPUS || target->kind == TARGET_CGROUP) {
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
    if (!check_scopes(live->subject->target, scopes, error)) {
        return false;
    }
    live->options.scopes = scopes;
    if (!(scopes & (SCOPE_BIT(SCOPE_THREAD) | SCOPE_BIT(SCOPE_PROCESS)))) {
        for (size_t i = 0; live->crew && i < live->crew->width; i++) {
            live->leads[i] += crew_lead(live->crew, i);
        }
        g_clear_pointer(&live->crew, crew_free);
    } else if (!live->crew) {
        g_autoptr(GArray) others = find_others(live);
        live->crew =
            crew_new(live->subject, live->bank, live->layout, others, from_exec, &live->next_key);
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
    struct layout *layout = layout_new(&live->prober, live->host, items,
                                       live->layout ? live->layout->limits.held : NULL, error);
    if (!layout || !count_layout(live, layout, error)) {
        layout_free(layout);
        return false;
    }
    return true;
}

static void sample_tally(struct live *live)
{
    const uint64_t start = number_now_ns();
    tally_sample(live->tally);
    const uint64_t end = number_now_ns();
    live->tally_due = end + MAX(TALLY_PERIOD_NS, (end - start) * TALLY_COST_FACTOR);
}

static void add_tally(struct live *live, struct reading *readings)
{
    struct reading counts[TALLY_NOTHING];
    sample_tally(live);
    tally_take(live->tally, counts);
    for (size_t i = 0; i < live->sheet.width; i++) {
        const enum tally_count count = layout_probe(live->layout, i)->tally;
        if (count != TALLY_NOTHING) {
            readings[i] = counts[count];
        }
        if (count != TALLY_NOTHING && readings[i].missing && !(live->told & 1U << count)) {
            const struct counter *counter = schema_counter(live->source.schema, i);
            source_notify(&live->source, "cannot count all %s: %s", counter->name, counter->reason);
            live->told |= 1U << count;
        }
    }
}

static void deny_cut_off(const struct live *live)
{
    for (size_t i = 0; i < live->sheet.width; i++) {
        for (guint scope = 0; scope < live->sheet.scopes->len; scope++) {
            if (layout_probe(live->layout, i)->encodings->len > 0) {
                sheet_readings(&live->sheet, scope)[i].missing = STATUS_DENIED;
            }
        }
    }
}

static void fill_sheet(struct live *live)
{
    const size_t width = live->source.schema->counters->len;
    sheet_start(&live->sheet, width);
    struct reading *total = sheet_readings(&live->sheet, 0);
    memcpy(total, live->leftovers, width * sizeof *total);
    memset(live->leftovers, 0, width * sizeof *total);

    if (live->cpu_rows) {
        cpu_rows_fill(live->cpu_rows, live->bank, live->options.scopes != 0, &live->sheet);
        return;
    }
    if (live->crew) {
        crew_update(live->crew, true);
    }
    /* The clock is a sum over all threads, and tells nothing while many of them are counting. */
    const bool skips_clock =
        live->had_run && live->frame.threads > FEW_THREADS && !live->source.ended;
    const uint64_t clock_ns = skips_clock ? UINT64_MAX : subject_clock_advance(live->subject);
    const bool has_births =
        subject_has_descendants(live->subject) && birth_watch_check(&live->births);
    struct bank_sweep sweep = {.is_idle = clock_ns == 0 && !live->source.ended,
                               .had_births = has_births || live->had_births};
    live->had_births = has_births;
    bank_read(live->bank, &sweep, total);
    if (live->tally) {
        add_tally(live, total);
    }
    for (size_t i = 0; i < width; i++) {
        total[i].value -= MIN(total[i].value, live->leads[i]);
        live->leads[i] = 0;
    }
    bank_apply_core_times(live->bank, total, live->slack);
    if (live->crew) {
        crew_rows_fill(live->crew, live->options.scopes, sweep.time_ns != 0 || live->source.ended,
                       &live->sheet);
    }
    live->had_run = sweep.time_ns != 0;
    if (cutoff_check(&live->cutoff, live->subject, clock_ns, sweep.time_ns)) {
        source_notify(&live->source,
                      "process %d has run a setuid or privileged program, so the kernel has "
                      "stopped counting it; attach again with sudo hwtop -p",
                      live->cutoff.pid);
    }
    if (live->cutoff.pid) {
        deny_cut_off(live);
    }
}

/* The frame has been made, so what changes here is for the next one. */
static bool adapt(struct live *live, GError **error)
{
    if (live->crew && live->crew->ran_short) {
        notices_say(
            &live->source, live->said,
            g_strdup(
                "too few file descriptors to count each new thread apart, so some have no row; "
                "count fewer events, or raise the limit with ulimit -Hn as root"));
    }
    if (live->subject->cpus && !cpu_taps_follow(live->subject, live->bank, live->online, error)) {
        return false;
    }
    struct group *starved = bank_find_starved(live->bank);
    if (!starved || live->options.one_pass) {
        return true;
    }
    starved->waited_ns = 0;
    return !layout_yield(live->layout, starved) || count_layout(live, live->layout, error);
}

/* Asking /proc costs as much as several reads, so short intervals share an answer. */
static unsigned count_threads(struct live *live, uint64_t now)
{
    if (live->crew) {
        return g_hash_table_size(live->crew->by_tid);
    }
    if (now < live->thread_count_due && !live->source.ended) {
        return live->frame.threads;
    }
    live->thread_count_due = now + NS_PER_SECOND / 2;
    return subject_thread_count(live->subject);
}

static bool live_read(struct source *source, const struct frame **frame, GError **error)
{
    struct live *live = (struct live *)source;
    const uint64_t now = number_now_ns();
    fill_sheet(live);
    schema_unref(live->frame.schema);
    live->frame = (struct frame){.schema = schema_ref(source->schema),
                                 .start = live->frame.end,
                                 .end = now - live->origin,
                                 .phase = "",
                                 .threads = count_threads(live, now),
                                 .scope_count = live->sheet.scopes->len,
                                 .scopes = &g_array_index(live->sheet.scopes, struct scope, 0),
                                 .readings = sheet_readings(&live->sheet, 0)};
    *frame = &live->frame;
    return source->ended || adapt(live, error);
}

static bool live_wake(struct source *source)
{
    struct live *live = (struct live *)source;
    uint64_t ticks = 0;
    const bool has_ticked = live->timer >= 0 && read(live->timer, &ticks, sizeof ticks) > 0;
    source->ended = subject_check_end(live->subject);
    if (has_ticked && !source->ended && live->tally && number_now_ns() >= live->tally_due) {
        sample_tally(live);
    }
    if (live->crew) {
        crew_update(live->crew, has_ticked);
    }
    return source->ended;
}

static void live_free(struct source *source)
{
    struct live *live = (struct live *)source;
    crew_free(live->crew);
    cpu_rows_free(live->cpu_rows);
    g_ptr_array_unref(live->bank);
    tally_free(live->tally);
    layout_free(live->layout);
    prober_clear(&live->prober);
    subject_free(live->subject);
    birth_watch_close(&live->births);
    if (live->timer >= 0) {
        close(live->timer);
    }
    schema_unref(live->frame.schema);
    sheet_clear(&live->sheet);
    g_string_free(live->online, true);
    g_hash_table_unref(live->said);
    g_free(live->leftovers);
    g_free(live->leads);
    g_free(live->slack);
    g_free(live);
}

static bool start(struct live *live, const struct target *target, int *exec_status, GError **error)
{
    struct source *source = &live->source;
    if (!check_scopes(target, live->options.scopes, error)) {
        return false;
    }
    live->subject = subject_new(target, live->options.capture_output, source, error);
    if (!live->subject || !prober_init(&live->prober, live->subject, error)) {
        return false;
    }
    source->wake_fd = live->subject->wake_fd;
    source->launch = live->subject->launch;
    if (!live_select(source, live->options.items, error) ||
        !break_down(live, live->options.scopes, source->launch != NULL, error)) {
        return false;
    }
    if (live->subject->cpus) {
        live->cpu_rows = cpu_rows_new(live->subject);
    }
    if (live->subject->needs_polling) {
        start_timer(live);
    }
    subject_clock_advance(live->subject);
    live->origin = number_now_ns();
    if (source->launch && !launch_start(source->launch, error)) {
        launch_ended(source->launch, true, exec_status);
        return false;
    }
    return true;
}

struct source *live_source_new(const struct machine *host, const struct target *target,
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
                          .bank = bank_new(),
                          .said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .online = g_string_new(NULL),
                          .births = birth_watch_open(),
                          .next_key = 1,
                          .timer = -1};
    source_init(&live->source, &ops, SOURCE_POLLED);
    sheet_init(&live->sheet);
    if (!start(live, target, exec_status, error)) {
        source_free(&live->source);
        return NULL;
    }
    return &live->source;
}

size_t live_source_pass_count(const struct source *source)
{
    return ((const struct live *)source)->layout->plan->pass_count;
}
