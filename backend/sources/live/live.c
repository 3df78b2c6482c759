#include "backend/sources/live/live.h"

#include "backend/sources/live/method.h"
#include "backend/sources/live/plan_notices.h"
#include "backend/sources/live/thread_rows.h"
#include "backend/sources/regions/listener.h"
#include "backend/sources/regions/regions_backend.h"
#include "backend/sources/sample/sampler.h"
#include "base/number.h"

#include <errno.h>
#include <string.h>

/* How often to look for what no descriptor tells of: the target's end, and unseen threads. */
#define POLL_NS (50 * NS_PER_MS)

size_t *live_match_counters(const struct live *live, const struct schema *schema)
{
    const struct schema *old = live->source.schema;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; old && i < old->counters->len; i++) {
        g_hash_table_insert(by_name, schema_counter(old, i)->name, GSIZE_TO_POINTER(i));
    }
    size_t *matches = g_new(size_t, schema->counters->len + 1);
    for (size_t i = 0; i < schema->counters->len; i++) {
        void *index = NULL;
        matches[i] =
            g_hash_table_lookup_extended(by_name, schema_counter(schema, i)->name, NULL, &index)
                ? GPOINTER_TO_SIZE(index)
                : GROUP_NO_COUNTER;
    }
    return matches;
}

struct reading *live_rematch_readings(const struct live *live, const struct schema *schema,
                                      struct reading *readings)
{
    g_autofree size_t *matches = live_match_counters(live, schema);
    struct reading *matched = g_new0(struct reading, schema->counters->len + 1);
    for (size_t i = 0; readings && i < schema->counters->len; i++) {
        if (matches[i] != GROUP_NO_COUNTER) {
            matched[i] = readings[matches[i]];
        }
    }
    g_free(readings);
    return matched;
}

GArray *live_list_processes(const struct live *live)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    FOR_EACH_BACKEND (live, backend, list_processes) {
        (*backend)->ops->list_processes(*backend, pids);
    }
    if (live->tracker) {
        thread_tracker_list_processes(live->tracker, pids);
    }
    return pids;
}

uint64_t live_count_births(const struct live *live)
{
    const struct live *counting = live->owner ? live->owner : live;
    FOR_EACH_BACKEND (counting, backend, count_births) {
        return (*backend)->ops->count_births(*backend);
    }
    return BIRTHS_UNKNOWN;
}

/* Call it after anything that may have changed when the source or a back end has work to do. */
static void set_wake_time(struct live *live)
{
    uint64_t time = live->target->needs_polling ? number_now_ns() + POLL_NS : TIME_NEVER;
    time = MIN(time, live->tracker ? live->tracker->scan_time : TIME_NEVER);
    FOR_EACH_BACKEND (live, backend, wake) {
        time = MIN(time, (*backend)->wake_time);
    }
    live->source.wake_time = MIN(time, live->times ? live->times->source.wake_time : TIME_NEVER);
}

static void follow_threads(const struct live *live)
{
    FOR_EACH_BACKEND (live, backend, follow_threads) {
        (*backend)->ops->follow_threads(*backend);
    }
}

/* perf_event or BPF goes first, as they alone can fail. */
static bool select_in_backends(struct live *live, const struct probed_plan *probed,
                               struct schema *schema, GError **error)
{
    struct backend *perf = live->backends[BACKEND_PERF], *bpf = live->backends[BACKEND_BPF];
    struct backend *first = perf ? perf : bpf;
    if (first && !first->ops->select(first, probed, schema, error)) {
        return false;
    }
    FOR_EACH_BACKEND (live, backend, select) {
        if (*backend != perf && *backend != bpf &&
            !(*backend)->ops->select(*backend, probed, schema, error)) {
            return false;
        }
    }
    return true;
}

static void start_tracker(struct live *live)
{
    live->tracker = thread_tracker_new(live);
    FOR_EACH_BACKEND (live, backend, list_threads) {
        (*backend)->ops->list_threads(*backend);
    }
    follow_threads(live);
    live->tracker->is_new = false;
}

bool live_count(struct live *live, struct probed_plan *probed, GError **error)
{
    probed_plan_make(probed, &live->prober);
    struct schema *schema = probed_plan_schema(probed, live->target->label, &live->options);
    const uint64_t start = number_now_ns();
    const bool is_counting =
        method_choose(live, probed, error) && select_in_backends(live, probed, schema, error);
    const bool has_new_method = method_settle(live, is_counting, start);
    prober_release(&live->prober);
    if (!is_counting) {
        schema_unref(schema);
        return false;
    }
    if (probed != live->probed) {
        probed_plan_free(live->probed);
        live->probed = probed;
    }
    live->source.method = method_name(live);
    plan_notices_add(&live->source, probed, &live->prober, &live->options, schema);
    schema_drop_optional(schema);
    g_autofree size_t *matches = live_match_counters(live, schema);
    live->unshared = live_rematch_readings(live, schema, live->unshared);
    source_set_schema(&live->source, schema);
    g_free(live->leads);
    live->leads = g_new0(uint64_t, schema->counters->len + 1);
    if (live->tracker && has_new_method) {
        struct thread_tracker *old = g_steal_pointer(&live->tracker);
        follow_threads(live);
        start_tracker(live);
        thread_tracker_keep_keys(live->tracker, old);
        thread_tracker_free(old);
    } else if (live->tracker) {
        thread_tracker_change_counters(live->tracker, matches);
        follow_threads(live);
    }
    set_wake_time(live);
    return true;
}

static bool live_select(struct source *source, const char *const *items, GError **error)
{
    struct live *live = (struct live *)source;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, items && *items ? (const char **)items
                                                 : (const char *[]){SELECTION_DEFAULT, NULL});
    if (live->options.scopes & SCOPE_BIT(SCOPE_REGION)) {
        g_strv_builder_add_many(builder, "[Regions]", REGION_CALLS, NULL);
    }
    g_auto(GStrv) all = g_strv_builder_end(builder);
    struct probed_plan *probed =
        probed_plan_new(&live->prober, live->host, (const char *const *)all,
                        live->probed ? live->probed->limits.held : NULL, error);
    if (!probed || !live_count(live, probed, error)) {
        probed_plan_free(probed);
        return false;
    }
    char **kept = g_strdupv((char **)items); /* which may be live->items */
    g_strfreev(live->items);
    live->items = kept;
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

static bool live_break_down(struct source *source, unsigned scopes, GError **error)
{
    struct live *live = (struct live *)source;
    if (!check_scopes(live->target->request, scopes, error)) {
        return false;
    }
    const unsigned earlier = live->options.scopes;
    live->options.scopes = scopes;
    if ((scopes ^ earlier) & SCOPE_BIT(SCOPE_REGION) && live->probed &&
        !live_select(source, (const char *const *)live->items, error)) {
        live->options.scopes = earlier;
        return false;
    }
    const bool has_thread_rows = scopes & (SCOPE_BIT(SCOPE_THREAD) | SCOPE_BIT(SCOPE_PROCESS));
    if (has_thread_rows && !live->tracker) {
        start_tracker(live);
    } else if (!has_thread_rows && live->tracker) {
        struct thread_tracker *tracker = g_steal_pointer(&live->tracker);
        thread_rows_add_leads(tracker, live->leads);
        follow_threads(live);
        thread_tracker_free(tracker);
    }
    set_wake_time(live);
    return true;
}

static void free_backend(struct backend *backend)
{
    backend->ops->free(backend);
}

static bool live_sample(struct source *source, const struct sample_request *request, GError **error)
{
    struct live *live = (struct live *)source;
    struct backend **sampler = &live->backends[BACKEND_SAMPLER];
    if (request) {
        g_clear_pointer(sampler, free_backend);
        *sampler = sampler_new(live, request, error);
    } else if (*sampler) {
        sampler_stop(*sampler);
    }
    set_wake_time(live);
    return !request || *sampler;
}

/* Asking /proc costs as much as several reads, so short intervals share an answer. */
static void describe_target(struct live *live, uint64_t now, struct frame *made)
{
    if (now >= live->description_due || live->source.ended) {
        live->description_due = now + NS_PER_SECOND / 2;
        live->threads = open_target_thread_count(live->target);
        open_target_relabel(live->target);
        live->source.target_name = live->target->label;
    }
    made->threads = live->tracker ? g_hash_table_size(live->tracker->by_tid) : live->threads;
}

static bool live_read(struct source *source, const struct frame **frame, GError **error)
{
    struct live *live = (struct live *)source;
    const uint64_t now = number_now_ns();
    source->ended |= live->owner && live->owner->source.ended;
    frame_builder_start(&live->builder, source->schema);
    if (live->tracker) {
        thread_tracker_begin_frame(live->tracker);
    }
    FOR_EACH_BACKEND (live, backend, read) {
        (*backend)->ops->read(*backend);
    }
    if (live->tracker) {
        thread_tracker_catch_up(live->tracker);
    }
    FOR_EACH_BACKEND (live, backend, finish_read) {
        (*backend)->ops->finish_read(*backend);
    }
    struct reading *total = frame_builder_readings(&live->builder, 0);
    for (size_t i = 0; i < live->builder.width; i++) {
        total[i].value -= MIN(total[i].value, live->leads[i]);
        live->leads[i] = 0;
    }
    if (live->tracker) {
        thread_rows_add(live->tracker, live->options.scopes, &live->builder);
        thread_tracker_end_frame(live->tracker);
    }
    if (live->unshared) {
        frame_builder_add_readings(&live->builder, 0, live->unshared);
        memset(live->unshared, 0, live->builder.width * sizeof *live->unshared);
    }
    struct frame *made = frame_builder_finish(&live->builder, now - live->origin);
    if (!live->owner) {
        describe_target(live, now, made);
    }
    *frame = made;
    FOR_EACH_BACKEND (live, backend, adapt) {
        if (!source->ended && !(*backend)->ops->adapt(*backend, error)) {
            return false;
        }
    }
    set_wake_time(live);
    return true;
}

/* True asks for a frame now. */
static bool wake_parts(struct live *live)
{
    bool wants_frame = false;
    if (live->tracker) {
        thread_tracker_update(live->tracker);
    }
    FOR_EACH_BACKEND (live, backend, wake) {
        wants_frame |= !live->source.ended && (*backend)->ops->wake(*backend);
    }
    set_wake_time(live);
    return wants_frame;
}

static bool live_wake(struct source *source)
{
    struct live *live = (struct live *)source;
    const bool awaits = live->options.awaits_descendants;
    const bool has_ended = open_target_check_end(live->target);
    if (has_ended) {
        method_note_descendants(live);
    }
    source->ended =
        has_ended && !(open_target_check_remaining(live->target, awaits, source) && awaits);
    if (live->times && !source->ended) {
        wake_parts(live->times);
    }
    return wake_parts(live) || source->ended;
}

static const char *live_next_mark(struct source *source)
{
    return regions_backend_next_mark(((struct live *)source)->backends[BACKEND_REGIONS]);
}

static void live_free(struct source *source)
{
    struct live *live = (struct live *)source;
    if (live->times) {
        source_free(&live->times->source);
    }
    /* It asks the others for the target's processes, to tell those that hwtop is leaving. */
    g_clear_pointer(&live->backends[BACKEND_REGIONS], free_backend);
    FOR_EACH_BACKEND (live, backend, free) {
        free_backend(*backend);
    }
    thread_tracker_free(live->tracker);
    probed_plan_free(live->probed);
    prober_clear(&live->prober);
    if (!live->owner) {
        open_target_free(live->target);
    }
    frame_builder_clear(&live->builder);
    g_free(live->leads);
    g_free(live->unshared);
    g_strfreev(live->items);
    g_free(live);
}

static struct live *new_live(const struct machine *host, const struct live_options *options,
                             const struct source_ops *ops)
{
    struct live *live = g_new(struct live, 1);
    *live = (struct live){.host = host, .options = *options, .next_key = 1};
    source_init(&live->source, ops, SOURCE_POLLED);
    frame_builder_init(&live->builder);
    return live;
}

static struct source *live_open_times(struct source *source)
{
    static const struct source_ops ops = {.read = live_read, .free = live_free};
    static const char *const items[] = {"@time", "wait_mutex", "major-faults", NULL};
    struct live *live = (struct live *)source;
    if (live->times || live->target->cpus) {
        return live->times ? &live->times->source : NULL;
    }
    struct live *times = new_live(live->host, &(struct live_options){0}, &ops);
    times->owner = live;
    times->target = live->target;
    times->origin = live->origin;
    times->builder.frame.end = live->origin ? number_now_ns() - live->origin : 0;
    times->backends[BACKEND_PROC] = proc_backend_new(times);
    times->backends[BACKEND_STATES] = states_backend_new(times);
    const bool can_probe = prober_init(&times->prober, times->target, NULL);
    times->prober.access.refusal = EACCES; /* so that /proc counts everything */
    if (!can_probe || !live_select(&times->source, items, NULL) ||
        !live_break_down(&times->source, SCOPE_BIT(SCOPE_THREAD) | SCOPE_BIT(SCOPE_PROCESS),
                         NULL)) {
        source_free(&times->source);
        return NULL;
    }
    live->times = times;
    set_wake_time(live);
    return &times->source;
}

static bool start_counting(struct live *live, GError **error)
{
    live->backends[BACKEND_PROC] = proc_backend_new(live);
    live->backends[BACKEND_STATES] = states_backend_new(live);
    if (!prober_init(&live->prober, live->target, error)) {
        return false;
    }
    if (live->options.method == LIVE_PROC) {
        live->prober.access.refusal = EPERM;
        live->prober.access.is_declined = true;
    }
    live->prober.domains = live->options.domains;
    live->prober.filters = live->options.filters;
    return live_select(&live->source, live->options.items, error) &&
           live_break_down(&live->source, live->options.scopes, error);
}

static bool start_sampling(struct live *live, GError **error)
{
    source_set_schema(&live->source,
                      schema_new(live->host->types[0].core->name, live->target->label));
    open_target_mark_descendants(live->target, NULL);
    return live_sample(&live->source, live->options.sampling, error);
}

/* A launched command learns from its environment where its markers find hwtop. */
static bool find_target(struct live *live, const struct target *target, GError **error)
{
    const uint64_t watcher = listener_choose_number();
    g_autofree char *number = g_strdup_printf("%" G_GINT64_MODIFIER "x", watcher);
    g_autofree char *earlier = target->command ? listener_set_variable(number) : NULL;
    live->target = open_target_new(target, live->options.capture_output, &live->source, error);
    if (target->command) {
        g_free(listener_set_variable(earlier));
    }
    live->backends[BACKEND_REGIONS] = live->target ? regions_backend_new(live, watcher) : NULL;
    return live->target != NULL;
}

static bool start(struct live *live, const struct target *target, int *exec_status, GError **error)
{
    struct source *source = &live->source;
    if (!check_scopes(target, live->options.scopes, error) || !find_target(live, target, error)) {
        return false;
    }
    source->wake_fd = live->target->wake_fd;
    source->launch = live->target->launch;
    if (!(live->options.sampling ? start_sampling : start_counting)(live, error)) {
        return false;
    }
    g_autoptr(GError) refusal = NULL;
    if (live->options.sampling_too && !live_sample(source, live->options.sampling_too, &refusal)) {
        source_notify(source, NOTICE_SAMPLING, "no samples are taken: %s", refusal->message);
    }
    if (live->options.with_times && source->launch) {
        live_open_times(source);
    }
    open_target_clock_advance(live->target);
    live->origin = number_now_ns();
    if (live->times) {
        live->times->origin = live->origin;
    }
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
                                          .sample = live_sample,
                                          .open_times = live_open_times,
                                          .next_mark = live_next_mark,
                                          .free = live_free};
    access_raise_descriptor_limit();
    struct live *live = new_live(host, options, &ops);
    if (!start(live, target, exec_status, error)) {
        source_free(&live->source);
        return NULL;
    }
    return &live->source;
}

size_t live_source_pass_count(const struct source *source)
{
    return ((const struct live *)source)->probed->plan->pass_count;
}
