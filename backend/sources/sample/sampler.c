#include "backend/sources/sample/sampler.h"

#include "backend/perf/modifiers.h"
#include "backend/sources/sample/sample_code.h"
#include "backend/sources/sample/sample_event.h"
#include "backend/sources/sample/sample_groups.h"
#include "backend/sources/sample/sample_losses.h"
#include "backend/sources/sample/sample_thinning.h"
#include "backend/sources/sample/wait_event.h"
#include "backend/sources/sample/wait_sampler.h"
#include "backend/sources/sample/withheld.h"
#include "backend/symbols/target_file.h"
#include "base/number.h"

/* The rings are read in rounds. These are quick while processes come and go, since their files and
 * mappings can be looked up only while they are there. In batches, a frame is a round, and they are
 * quick only while new files are mapped, or files were found too late. */
#define QUICK_ROUND_NS (100 * NS_PER_MS)
#define SLOW_ROUND_NS (500 * NS_PER_MS)
/* Where samples are watched, a drain waits this long for lines. It then pauses, so that keys are
 * answered, and goes on a moment later. The last drain cannot pause, and has more time. */
#define LINES_WAIT_NS (10 * NS_PER_MS)
#define PAUSE_NS (5 * NS_PER_MS)
#define LAST_LINES_WAIT_NS (3 * NS_PER_SECOND)

enum {
    QUICK_ROUNDS = 10, /* after the last such change */
    /* A frame is asked for before its time when this many samples wait, which bounds their memory;
     * when they keep the stacks from being renewed; and when they make all samples so many times
     * more, so that a first ranking comes soon. */
    MAX_WAITING_SAMPLES = 16384,
    EARLY_GROWTH = 4,
    /* Events that no sample stands for are told of above this share, and these many periods. */
    UNSEEN_PERCENT = 20,
    UNSEEN_PERIODS = 50,
    /* The same for a short run at a low frequency, whose shares are then of a small part. */
    MOSTLY_UNSEEN_PERCENT = 75,
    MOSTLY_UNSEEN_PERIODS = 10
};

struct sampler {
    struct backend backend;
    struct sampling sampling;
    struct sample_event *event;
    /* Where only one scope is sampled: that scope as a target, with what it points to. */
    struct open_target *part;
    struct target part_request;
    pid_t part_id;
    char part_cpu[NUMBER_SIZE];

    struct sample_groups groups;       /* closed once sampling has ended */
    uint64_t start;                    /* earlier samples are from during the attach */
    uint64_t round_time;               /* of the next */
    uint64_t last_round, last_mapping; /* their times */
    uint64_t drained_time;             /* of the last drain that did not pause */
    unsigned quiet_rounds;
    bool is_paused;    /* a drain has stopped, as lines are awaited */
    bool holds_record; /* it stopped at the next one, and not at a wait */
    struct perf_record held;
    int held_cpu;
    struct sample_code code;
    struct withheld *withheld;  /* NULL unless it stands in for the kernel's samples */
    struct wait_sampler *waits; /* NULL unless they are sampled */
    struct sample_losses losses;
    struct sample_thinning thinning;
    uint64_t taken; /* records of samples */
    bool is_watched, told_of_stacks;

    GArray *samples;           /* struct sample, for the next frame */
    GArray *weights;           /* uint64_t, of those */
    uint64_t last_time;        /* of the last of those that is no wait, or TIME_NEVER */
    struct sample_batch batch; /* of the last frame */
    uint64_t sample_count;     /* in all frames so far */
};

static struct open_target *target_of(const struct sampler *sampler)
{
    return sampler->part ? sampler->part : sampler->backend.live->target;
}

static const struct perf_event_attr *trigger_of(const struct sampler *sampler)
{
    return &g_array_index(sampler->event->encodings, struct encoding, 0).attr;
}

/* Returns its weights, of which the first is set. */
static uint64_t *add_sample(struct sampler *sampler, struct sample sample, uint64_t weight)
{
    g_array_append_val(sampler->samples, sample);
    const guint first = sampler->weights->len;
    g_array_set_size(sampler->weights, first + sampler->event->schema->counters->len);
    uint64_t *weights = &g_array_index(sampler->weights, uint64_t, first);
    weights[0] = weight;
    sampler->losses.weight += weight;
    return weights;
}

static void add_wait(struct sample sample, uint64_t weight, void *context)
{
    struct sampler *sampler = context;
    sample.time = number_excess(sample.time, sampler->backend.live->origin);
    add_sample(sampler, sample, 0)[sampler->event->schema->counters->len - 1] = weight;
}

static void add_of_pair(struct sample sample, uint64_t weight, void *context)
{
    add_sample(context, sample, weight);
}

static bool works_in_batches(const struct sampler *sampler)
{
    return sampler->backend.live->options.works_in_batches;
}

static void take_mapping(struct sampler *sampler, const struct perf_record *record)
{
    const size_t known = symbols_count_objects(sampler->code.symbols);
    symbols_map(sampler->code.symbols, record->task, &record->mapping, record->time);
    sampler->last_mapping = record->time;
    if (!works_in_batches(sampler) || symbols_count_objects(sampler->code.symbols) > known) {
        sampler->quiet_rounds = 0;
    }
}

static void take_sample(struct sampler *sampler, const struct perf_record *record, int cpu,
                        const struct stack *stack)
{
    if (record->time < sampler->last_mapping + SLOW_ROUND_NS &&
        g_str_equal(stack->location->place->symbol, UNKNOWN_NAME)) {
        sampler->quiet_rounds = 0;
    }
    const struct sample sample = {.time =
                                      number_excess(record->time, sampler->backend.live->origin),
                                  .stack = stack,
                                  .thread = thread_names_find(&sampler->code.names, record->task)};
    symbols_count_sample(sampler->code.symbols, record->task.pid, sample.stack);
    sampler->last_time = sample.time;
    sampler->taken++;
    if (sampler->losses.gaps) {
        sample_gaps_take_sample(sampler->losses.gaps, cpu, record->is_second, sample);
        return;
    }
    uint64_t *weights = add_sample(
        sampler, sample, record->sample.period ? record->sample.period : sampler->event->period);
    if (sampler->groups.differences) {
        sample_differences_weigh(sampler->groups.differences, record, cpu, sample.stack, weights);
    }
}

static void take_record(const struct perf_record *record, int cpu, void *context)
{
    struct sampler *sampler = context;
    if (sampler->waits) {
        wait_sampler_take_record(sampler->waits, record);
    }
    const struct stack *stack =
        record->kind == RECORD_OF_SAMPLE && record->time >= sampler->start
            ? sample_code_find(&sampler->code, record, trigger_of(sampler)->exclude_kernel)
            : NULL;
    if (symbols_awaited(sampler->code.symbols)) {
        sampler->is_paused = sampler->holds_record = true;
        sampler->held = *record;
        sampler->held_cpu = cpu;
        return;
    }
    thread_names_take_record(&sampler->code.names, record);
    if (sampler->withheld) {
        withheld_take_record(sampler->withheld, record, cpu);
    }
    if (stack) {
        take_sample(sampler, record, cpu, stack);
    } else if (record->kind == RECORD_OF_MAPPING) {
        take_mapping(sampler, record);
    } else if (record->kind == RECORD_OF_FORK && record->task.pid != record->parent.pid) {
        sampler->quiet_rounds = works_in_batches(sampler) ? sampler->quiet_rounds : 0;
        symbols_fork(sampler->code.symbols, record->parent, record->task.pid);
    } else if (record->kind == RECORD_OF_EXEC) {
        symbols_exec(sampler->code.symbols, record->task.pid);
    } else {
        sample_losses_take_record(&sampler->losses, record, cpu);
    }
}

/* Whatever holds a stack, a location or a thread from one frame to the next must be told here. */
static void renew_if_due(struct sampler *sampler)
{
    if (sampler->samples->len > 0 || !sample_code_is_full(&sampler->code)) {
        return;
    }
    struct stacks *old = sample_code_renew(&sampler->code);
    if (sampler->waits) {
        wait_sampler_copy_stacks(sampler->waits, sampler->code.stacks);
    }
    if (sampler->losses.gaps) {
        sample_gaps_copy_stacks(sampler->losses.gaps, sampler->code.stacks);
    }
    sample_code_end_renewal(&sampler->code, old);
}

static void resume(struct sampler *sampler)
{
    const struct perf_record held = sampler->held;
    const bool held_record = sampler->holds_record;
    sampler->is_paused = sampler->holds_record = false;
    if (held_record) {
        take_record(&held, sampler->held_cpu, sampler);
    }
}

/* Takes all records and waits, unless it pauses. Without a backlog, nothing could keep them. */
static void take_records(struct sampler *sampler, uint64_t wait_ns)
{
    const bool may_pause = sampler->is_watched && sampler->groups.backlog;
    symbols_wait_until(sampler->code.symbols, may_pause ? number_now_ns() + wait_ns : TIME_NEVER);
    if (!sampler->is_paused) {
        renew_if_due(sampler);
    } else if (!symbols_awaited(sampler->code.symbols)) {
        resume(sampler);
    }
    if (sampler->waits && !sampler->is_paused) {
        wait_sampler_begin_drain(sampler->waits);
    }
    sample_groups_drain(&sampler->groups, take_record, sampler, &sampler->is_paused);
    if (sampler->waits && !sampler->is_paused) {
        wait_sampler_end_drain(sampler->waits);
    }
    sampler->is_paused = symbols_awaited(sampler->code.symbols) != NULL;
}

static void drain(struct sampler *sampler, uint64_t wait_ns)
{
    take_records(sampler, wait_ns);
    const uint64_t now = number_now_ns();
    sampler->drained_time = sampler->is_paused ? sampler->drained_time : now;
    sampler->sampling.awaited =
        now - sampler->drained_time > NS_PER_SECOND ? symbols_awaited(sampler->code.symbols) : NULL;
    sample_losses_tell_of_gaps(&sampler->losses, sampler->event, &sampler->backend.live->source);
    if (!sampler->told_of_stacks && sampler->code.callers &&
        callers_are_full(sampler->code.callers)) {
        sampler->told_of_stacks = true;
        source_notify(&sampler->backend.live->source, NOTICE_SAMPLING,
                      "there are too many different stacks, so new ones lose their callers; "
                      "sample less, or for a shorter time");
    }
    for (char *text; (text = symbols_take_notice(sampler->code.symbols)); g_free(text)) {
        source_notify(&sampler->backend.live->source, NOTICE_SAMPLING, "%s", text);
    }
}

static uint64_t period_of_clock(const struct perf_event_attr *attr)
{
    return attr->freq ? NS_PER_SECOND / attr->sample_freq : attr->sample_period;
}

/* Their times are not known. They get that of the last real one, which keeps the order. */
static void add_withheld(struct task thread, uint64_t count, void *context)
{
    struct sampler *sampler = context;
    if (sampler->last_time == TIME_NEVER) {
        sampler->last_time = number_now_ns() - sampler->backend.live->origin;
    }
    const struct sample sample = {
        .time = sampler->last_time,
        .stack =
            stacks_find_call(sampler->code.stacks, NULL,
                             places_find(sampler->code.stacks->places, WITHHELD_NAME, "[kernel]")),
        .thread = thread_names_find(&sampler->code.names, thread)};
    for (uint64_t i = 0; i < count; i++) {
        add_sample(sampler, sample, period_of_clock(trigger_of(sampler)));
    }
}

/* The totals must have been read before the last drain. */
static void settle_withheld(struct sampler *sampler, struct sample_totals totals)
{
    if (sampler->withheld) {
        withheld_settle(sampler->withheld, totals.events, MAX(sampler->losses.lost, totals.lost),
                        add_withheld, sampler);
    }
}

static void drain_and_settle(struct sampler *sampler, bool is_round, bool is_for_frame)
{
    if (is_round) {
        symbols_next_round(sampler->code.symbols);
        sampler->quiet_rounds++;
        sampler->last_round = number_now_ns();
        sampler->round_time = sampler->last_round +
                              (works_in_batches(sampler) ? LIVE_BATCH_PERIOD_NS : SLOW_ROUND_NS);
    }
    struct sample_losses *losses = &sampler->losses;
    const bool settles_withheld =
        (is_round || is_for_frame) && sampler->withheld && withheld_is_due(sampler->withheld);
    /* With a fixed period, a burst can fill a ring. Its loss is settled once it has ended. */
    const bool settles_loss =
        is_round && sampler->event->period && sample_losses_has_burst_ended(losses);
    const struct sample_totals totals = settles_withheld || settles_loss
                                            ? sample_groups_read(&sampler->groups)
                                            : (struct sample_totals){0};
    drain(sampler, LINES_WAIT_NS);
    if (settles_withheld && !sampler->is_paused) {
        settle_withheld(sampler, totals);
    }
    if (settles_loss && !sampler->is_paused && sample_losses_has_burst_ended(losses)) {
        sample_losses_settle(losses, totals.lost);
    }
    if (is_round) {
        sample_losses_end_round(losses);
    }
    if (sampler->event->is_light && sampler->event->period && !sampler->is_paused) {
        sample_thinning_update(&sampler->thinning, losses->gaps ? losses->weight : sampler->taken);
    }
    const uint64_t now = number_now_ns();
    if (sampler->quiet_rounds < QUICK_ROUNDS) {
        sampler->round_time = MIN(sampler->round_time, now + QUICK_ROUND_NS);
    }
    sampler->backend.wake_time = sampler->is_paused ? now + PAUSE_NS : sampler->round_time;
}

static void drain_to_the_end(struct sampler *sampler)
{
    drain(sampler, LAST_LINES_WAIT_NS);
    while (sampler->is_paused) {
        /* The time may have gone to other objects, or to many quick answers. */
        symbols_wait_until(sampler->code.symbols, number_now_ns() + SLOW_ROUND_NS);
        if (symbols_awaited(sampler->code.symbols)) {
            symbols_give_up(sampler->code.symbols);
        }
        drain(sampler, SLOW_ROUND_NS);
    }
}

static void tell_of_kernel(struct sampler *sampler)
{
    const char *effect =
        sampler->withheld ? "the row " WITHHELD_NAME " has the kernel's time"
        : attr_is_clock(trigger_of(sampler))
            ? "shares leave out the kernel's time, which a longer period would measure"
            : "shares leave out the kernel's part, whose size only -e cpu-clock can tell";
    source_notify(&sampler->backend.live->source, NOTICE_SAMPLING, "user mode only: %s",
                  sampler->event->without_kernel);
    source_notify(&sampler->backend.live->source, NOTICE_SAMPLING, "%s", effect);
}

/* Each new thread begins a period of its own, and takes no sample if it ends within that. This
 * tells the user when the samples stand for far fewer than all `events`. */
static void check_unseen(const struct sampler *sampler, uint64_t events)
{
    const struct perf_event_attr *attr = trigger_of(sampler);
    const bool is_clock = attr_is_clock(attr);
    /* A clock counts in all domains, and takes samples only in those that were asked for. */
    if (sampler->event->is_on_cpus || sampler->losses.lost || sampler->losses.throttled ||
        events <= sampler->losses.weight ||
        (is_clock && !sampler->withheld && (attr->exclude_kernel || attr->exclude_user))) {
        return;
    }
    const uint64_t count = sampler->sample_count + sampler->samples->len;
    const uint64_t period = is_clock      ? period_of_clock(attr)
                            : !attr->freq ? attr->sample_period
                                          : sampler->losses.weight / MAX(count, 1) + 1;
    const uint64_t unseen = events - sampler->losses.weight;
    const double percent = 100 * (double)unseen / (double)events;
    if ((unseen / period > UNSEEN_PERIODS && percent > UNSEEN_PERCENT) ||
        (unseen / period > MOSTLY_UNSEEN_PERIODS && percent > MOSTLY_UNSEEN_PERCENT)) {
        source_notify(&sampler->backend.live->source, NOTICE_SAMPLING,
                      "the samples miss %.0f%% of %s, as when threads end "
                      "before their first one; try a short --period, or -a",
                      percent, sampler->event->name);
    }
}

void sampler_stop(struct backend *backend)
{
    struct sampler *sampler = (struct sampler *)backend;
    if (sampler->sampling.has_ended) {
        return;
    }
    if (sampler->waits) {
        wait_sampler_stop(sampler->waits);
    }
    const struct sample_totals totals = sample_groups_stop(&sampler->groups);
    symbols_next_round(sampler->code.symbols);
    drain_to_the_end(sampler);
    settle_withheld(sampler, totals);
    symbols_finish(sampler->code.symbols);
    sample_losses_settle(&sampler->losses, totals.lost);
    sample_losses_tell_of_gaps(&sampler->losses, sampler->event, &sampler->backend.live->source);
    check_unseen(sampler, totals.events);
    sample_groups_close(&sampler->groups);
    sampler->sampling.has_ended = true;
    backend->wake_time = TIME_NEVER;
}

static bool wake_sampler(struct backend *backend)
{
    struct sampler *sampler = (struct sampler *)backend;
    if (sampler->sampling.has_ended) {
        return false;
    }
    const uint64_t now = number_now_ns();
    /* A round forgets processes that have gone, whose records a paused drain has yet to take. */
    const bool is_round = now >= sampler->round_time && !sampler->is_paused;
    if (is_round && sampler->part && open_target_check_end(sampler->part)) {
        sampler_stop(backend);
        return true;
    }
    struct backlog *backlog = sampler->groups.backlog;
    if (is_round || !works_in_batches(sampler) || !backlog || backlog_is_ready(backlog)) {
        drain_and_settle(sampler, is_round, false);
    }
    return sampler->samples->len >= MAX_WAITING_SAMPLES ||
           (sampler->samples->len > 0 && sample_code_is_full(&sampler->code)) ||
           (is_round && sampler->is_watched &&
            sampler->samples->len > (EARLY_GROWTH - 1) * sampler->sample_count);
}

static void read_sampler(struct backend *backend)
{
    struct sampler *sampler = (struct sampler *)backend;
    const uint64_t now = number_now_ns();
    if (backend->live->source.ended) {
        sampler_stop(backend);
    } else if (!sampler->sampling.has_ended) {
        drain_and_settle(
            sampler, works_in_batches(sampler) && now >= sampler->last_round + SLOW_ROUND_NS, true);
    }
    if (sampler->waits) {
        wait_sampler_end_frame(sampler->waits, now);
        samples_sort(sampler->samples, sampler->weights);
    }
    sampler->batch = (struct sample_batch){.samples = (const struct sample *)sampler->samples->data,
                                           .count = sampler->samples->len,
                                           .weights = (const uint64_t *)sampler->weights->data,
                                           .event_count = sampler->event->schema->counters->len,
                                           .stacks = sampler->code.stacks,
                                           .most_stacks = sampler->code.most_stacks};
    sample_losses_give(&sampler->losses, &sampler->batch);
    backend->live->builder.samples = &sampler->batch;
    sampler->sample_count += sampler->samples->len;
    /* The arrays keep their memory, so the frame has the samples until the next call to the source.
     */
    g_array_set_size(sampler->samples, 0);
    g_array_set_size(sampler->weights, 0);
    sampler->last_time = TIME_NEVER;
}

static void free_sampler(struct backend *backend)
{
    struct sampler *sampler = (struct sampler *)backend;
    backend->live->source.sampling = NULL;
    g_clear_pointer(&sampler->waits, wait_sampler_free);
    sample_groups_close(&sampler->groups);
    g_clear_pointer(&sampler->event, sample_event_free);
    open_target_free(sampler->part);
    g_clear_pointer(&sampler->losses.gaps, sample_gaps_free);
    g_clear_pointer(&sampler->withheld, withheld_free);
    sample_code_clear(&sampler->code);
    g_array_unref(sampler->weights);
    g_array_unref(sampler->samples);
    g_free(sampler);
}

static bool open_part(struct sampler *sampler, const struct scope *scope, GError **error)
{
    struct target *part = &sampler->part_request;
    if (scope->kind == SCOPE_CPU) {
        *part = *sampler->backend.live->target->request;
        part->command = NULL;
        part->cpus = sampler->part_cpu;
        number_print_count(sampler->part_cpu, (uint64_t)scope->id);
    } else {
        sampler->part_id = scope->id;
        *part =
            (struct target){.kind = scope->kind == SCOPE_THREAD ? TARGET_THREADS : TARGET_PROCESSES,
                            .ids = &sampler->part_id,
                            .id_count = 1,
                            .no_children = scope->kind == SCOPE_PROCESS};
    }
    return (sampler->part = open_target_new(part, false, NULL, error)) != NULL;
}

/* A process's mappings are otherwise read at its first sample, and it may have ended by the time
 * that is taken from the ring. On whole CPUs, only those that run now are worth the cost. */
static void read_processes(struct sampler *sampler, const GArray *others)
{
    const struct open_target *target = target_of(sampler);
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    if (target->cpus) {
        g_autoptr(GArray) init = g_array_new(false, false, sizeof(pid_t));
        tasks_list(g_array_append_vals(init, &(pid_t){1}, 1), true, tasks);
    } else {
        open_target_list(target, others, tasks);
    }
    for (guint i = 0; i < tasks->len; i++) {
        const struct task task = g_array_index(tasks, struct task, i);
        struct task_stat stat;
        if (!target->cpus || (task_read_stat(task, &stat) && stat.state == 'R')) {
            symbols_read_process(sampler->code.symbols, task);
            thread_names_read(&sampler->code.names, task);
        }
        if (sampler->withheld) {
            withheld_add_thread(sampler->withheld, task);
        }
    }
}

static bool start_waits(struct sampler *sampler, const GArray *others, GError **error)
{
    if (!sampler->code.callers) {
        sampler->code.callers = callers_new(sampler->code.symbols, sampler->code.stacks);
    }
    const struct wait_sampler_setup setup = {.target = target_of(sampler),
                                             .source = &sampler->backend.live->source,
                                             .callers = sampler->code.callers,
                                             .names = &sampler->code.names,
                                             .frequency = sampler->event->wait_frequency,
                                             .take = add_wait,
                                             .context = sampler};
    return (sampler->waits = wait_sampler_new(setup, others, error)) != NULL;
}

static bool start(struct sampler *sampler, const struct sample_request *request, GError **error)
{
    struct live *live = sampler->backend.live;
    if (request->only && !open_part(sampler, request->only, error)) {
        return false;
    }
    struct prober prober = {0};
    if (prober_init(&prober, target_of(sampler), error)) {
        prober.is_for_samples = true;
        sampler->event = wait_event_new(&prober, live->host, *request, error);
    }
    if (sampler->event) {
        sampler->event->is_read_in_batches = works_in_batches(sampler);
    }
    g_autoptr(GArray) others = sampler->part ? NULL : live_list_processes(live);
    const struct attach_request attach = {.target = target_of(sampler),
                                          .others = others,
                                          .source = &live->source,
                                          .code = NOTICE_SAMPLING};
    const bool is_open = sampler->event && sample_groups_open(&sampler->groups, sampler->event,
                                                              attach, live->source.wake_fd, error);
    sampler->start = sampler->drained_time = number_now_ns();
    prober_clear(&prober);
    if (is_open && sampler->event->without_kernel && !sampler->event->is_on_cpus &&
        attr_is_clock(trigger_of(sampler))) {
        sampler->withheld = withheld_new(period_of_clock(trigger_of(sampler)));
    }
    if (is_open && sampler->event->second_period) {
        sampler->losses.gaps = sample_gaps_new(sampler->event->second_period, add_of_pair, sampler);
    }
    if (is_open) {
        symbols_set_backlog(sampler->code.symbols, sampler->groups.backlog);
        read_processes(sampler, others);
    }
    if (is_open && open_target_awaits_exec(live->target)) {
        target_file_await_stamp(live->target->request->command[0]);
    }
    return is_open &&
           (!waits_are_sampled(sampler->event->schema) || start_waits(sampler, others, error));
}

struct backend *sampler_new(struct live *live, const struct sample_request *request, GError **error)
{
    static const struct backend_ops ops = {
        .wake = wake_sampler, .read = read_sampler, .free = free_sampler};
    struct sampler *sampler = g_new(struct sampler, 1);
    *sampler =
        (struct sampler){.backend = {&ops, live, number_now_ns() + QUICK_ROUND_NS},
                         .round_time = number_now_ns() + QUICK_ROUND_NS,
                         .last_time = TIME_NEVER,
                         .is_watched = request->is_watched,
                         .weights = g_array_sized_new(false, true, sizeof(uint64_t), 1),
                         .samples = g_array_sized_new(false, false, sizeof(struct sample), 1)};
    sample_code_init(&sampler->code, request);
    if (!start(sampler, request, error)) {
        free_sampler(&sampler->backend);
        return NULL;
    }
    const struct sample_event *event = sampler->event;
    sampler->sampling = (struct sampling){.event = event->name,
                                          .schema = event->schema,
                                          .period = event->period,
                                          .frequency = event->frequency};
    live->source.sampling = &sampler->sampling;
    sampler->thinning = (struct sample_thinning){
        .live = live, .event = event, .groups = &sampler->groups, .gaps = sampler->losses.gaps};
    if (event->frequency && sample_event_comes_in_bursts(trigger_of(sampler))) {
        source_notify(&live->source, NOTICE_SAMPLING,
                      "%s comes in bursts, which a frequency cannot follow, so shares may be far "
                      "off; leave out -F, or give -c",
                      event->name);
    }
    if (event->has_short_stacks) {
        source_notify(&live->source, NOTICE_SAMPLING,
                      "little locked memory is left, so deep stacks are cut; end other profilers, "
                      "or raise ulimit -l");
    }
    if (event->without_kernel) {
        tell_of_kernel(sampler);
    }
    return &sampler->backend;
}
