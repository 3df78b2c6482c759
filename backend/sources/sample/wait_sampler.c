#include "backend/sources/sample/wait_sampler.h"

#include "base/file.h"

#include <errno.h>

enum {
    /* A weight is divided among so many frames at most, where looks are rarer than frames. */
    RECENT_FRAMES = 64,
    CPU_PERCENT = 2,
    /* The user is told of this many switches a second, and of looks so many times rarer. */
    MANY_SWITCHES = 10000,
    FAR_SLOWER = 4
};

static const struct wait_pace LIGHT_PACE = {.frequency = 9, .cpu_share = 0.0005};

/* A thread's latest wait. */
struct open_wait {
    struct sample sample; /* with the time of the last look */
    uint64_t weight;      /* that has not been given yet */
    /* The waits since then that no look has found. The next sample's weight includes them, so they
     * are given only if there is none. */
    uint64_t missed_weight, missed_time;
};

struct wait_sampler {
    struct wait_sampler_setup setup;
    struct wait_poller *poller;
    struct wait_stacks *stacks;
    GPtrArray *polled; /* struct polled_wait; those before `taken` have been freed */
    guint taken;
    GHashTable *open; /* struct open_wait, by TID */
    uint64_t start;   /* TIME_NEVER until a command's exec, before which it is a copy of hwtop */
    uint64_t frame_ends[RECENT_FRAMES];
    size_t frame_count;
    bool has_stopped;
    bool told_of_pace, told_of_switches, told_of_refusal;
};

struct wait_sampler *wait_sampler_new(struct wait_sampler_setup setup, const GArray *others,
                                      GError **error)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(struct task));
    open_target_list(setup.target, others, tasks);
    const struct wait_pace pace =
        setup.frequency ? (struct wait_pace){setup.frequency, CPU_PERCENT / 100.0} : LIGHT_PACE;
    struct wait_poller *poller = wait_poller_new(setup.target, tasks, pace, error);
    if (!poller) {
        return NULL;
    }
    struct wait_sampler *waits = g_new(struct wait_sampler, 1);
    *waits = (struct wait_sampler){.setup = setup,
                                   .poller = poller,
                                   .stacks = wait_stacks_new(setup.callers, setup.names->stacks),
                                   .polled = g_ptr_array_new(),
                                   .open = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                   .start = open_target_awaits_exec(setup.target) ? TIME_NEVER : 0};
    return waits;
}

void wait_sampler_free(struct wait_sampler *waits)
{
    wait_poller_free(waits->poller);
    wait_stacks_free(waits->stacks);
    for (guint i = waits->taken; i < waits->polled->len; i++) {
        polled_wait_free(waits->polled->pdata[i]);
    }
    g_ptr_array_unref(waits->polled);
    g_hash_table_unref(waits->open);
    g_free(waits);
}

void wait_sampler_stop(struct wait_sampler *waits)
{
    wait_poller_stop(waits->poller);
    waits->has_stopped = true;
}

void wait_sampler_copy_stacks(struct wait_sampler *waits, struct stacks *renewed)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->open);
    for (gpointer wait = NULL; g_hash_table_iter_next(&each, NULL, &wait);) {
        struct sample *sample = &((struct open_wait *)wait)->sample;
        sample->stack = stacks_copy(renewed, sample->stack);
        sample->thread = stacks_copy_thread(renewed, sample->thread);
    }
    wait_stacks_copy(waits->stacks, renewed);
}

/* The weight is taken to be of the time just before the sample, and earlier frames get their part.
 */
static void give(const struct wait_sampler *waits, struct open_wait *wait)
{
    struct sample sample = wait->sample;
    for (size_t age = 1; wait->weight > 0; age++) {
        const uint64_t frame_start =
            age <= MIN(waits->frame_count, RECENT_FRAMES)
                ? waits->frame_ends[(waits->frame_count - age) % RECENT_FRAMES]
                : 0;
        const uint64_t part =
            frame_start ? MIN(wait->weight, number_excess(sample.time, frame_start)) : wait->weight;
        if (part > 0) {
            const struct sample middle = {sample.time - part / 2, sample.stack, sample.thread};
            waits->setup.take(middle, part, waits->setup.context);
        }
        sample.time -= part;
        wait->weight -= part;
    }
}

/* For a thread that has ended, or is no longer sampled. */
static void give_last(const struct wait_sampler *waits, struct open_wait *wait)
{
    give(waits, wait);
    wait->weight = wait->missed_weight;
    wait->sample.time = wait->missed_time;
    wait->missed_weight = 0;
    give(waits, wait);
}

static void tell_of_refusal(struct wait_sampler *waits, const struct wait_sample *sample)
{
    int64_t scope = 0;
    file_read_integer("/proc/sys/kernel/yama/ptrace_scope", &scope);
    const bool is_forbidden = sample->refusal == EPERM || sample->refusal == EACCES;
    const char *reason =
        !is_forbidden ? g_strerror(sample->refusal)
        : scope == 1  ? "kernel.yama.ptrace_scope is 1; launch the command with hwtop, or use sudo"
        : scope > 1   ? "kernel.yama.ptrace_scope is above 1"
                      : "that needs the right to trace it; use sudo, or CAP_SYS_PTRACE";
    source_notify(waits->setup.source, NOTICE_SAMPLING,
                  "waits lack their callers, as the %s of process %d cannot be read: %s",
                  sample->detail == WAIT_HIDES_CALL ? "system calls" : "memory", sample->task.pid,
                  reason);
    waits->told_of_refusal = true;
}

/* False if it must be taken again, as its lines are awaited. */
static bool take_wait(struct wait_sampler *waits, const struct polled_wait *polled)
{
    const struct wait_sample *sample = &polled->sample;
    struct open_wait *wait = g_hash_table_lookup(waits->open, GINT_TO_POINTER(sample->task.tid));
    if (sample->time < waits->start || (!wait && sample->detail == WAIT_GOES_ON)) {
        return true;
    }
    const bool is_missed = sample->detail == WAIT_WAS_MISSED;
    const bool has_stack = is_missed ? !wait : sample->detail != WAIT_GOES_ON;
    const struct stack *stack = has_stack ? wait_stacks_find(waits->stacks, polled) : NULL;
    if (callers_await_lines(waits->setup.callers)) {
        return false;
    }
    if (!wait) {
        wait = g_new0(struct open_wait, 1);
        g_hash_table_insert(waits->open, GINT_TO_POINTER(sample->task.tid), wait);
    }
    if (stack) {
        give(waits, wait);
        wait->sample.stack = stack;
        wait->sample.thread = thread_names_find(waits->setup.names, sample->task);
    }
    const uint64_t weight = MIN(sample->weight, sample->time - waits->start);
    if (is_missed) {
        wait->missed_weight = MAX(wait->missed_weight, weight);
        wait->missed_time = sample->time;
    } else {
        wait->missed_weight = 0;
        wait->sample.time = sample->time;
        wait->weight += weight;
    }
    if (sample->refusal && !waits->told_of_refusal) {
        tell_of_refusal(waits, sample);
    }
    return true;
}

static bool take_waits_until(struct wait_sampler *waits, uint64_t time)
{
    for (; waits->taken < waits->polled->len; waits->taken++) {
        struct polled_wait *polled = waits->polled->pdata[waits->taken];
        if (polled->sample.time > time) {
            break;
        }
        if (!take_wait(waits, polled)) {
            return false;
        }
        polled_wait_free(polled);
    }
    return true;
}

static void tell_of_rates(struct wait_sampler *waits, struct wait_rates rates)
{
    if (!waits->told_of_switches && rates.switches > MANY_SWITCHES) {
        waits->told_of_switches = true;
        source_notify(waits->setup.source, NOTICE_SAMPLING,
                      "threads switch over %d times a second; only a sample of those waits is "
                      "taken, so their shares are estimates",
                      MANY_SWITCHES);
    }
    if (!waits->told_of_pace && rates.looks > 0 &&
        rates.looks < (double)waits->setup.frequency / FAR_SLOWER) {
        waits->told_of_pace = true;
        source_notify(waits->setup.source, NOTICE_SAMPLING,
                      "waits are sampled at about %.0f Hz, to stay within %d%% of a CPU",
                      MAX(rates.looks, 1), CPU_PERCENT);
    }
}

void wait_sampler_begin_drain(struct wait_sampler *waits)
{
    const struct wait_rates rates = wait_poller_take(waits->poller, waits->polled);
    if (waits->setup.frequency) {
        tell_of_rates(waits, rates);
    }
}

void wait_sampler_take_record(struct wait_sampler *waits, const struct perf_record *record)
{
    if (!take_waits_until(waits, record->time)) {
        return;
    }
    struct open_wait *ended =
        record->kind == RECORD_OF_EXIT
            ? g_hash_table_lookup(waits->open, GINT_TO_POINTER(record->task.tid))
            : NULL;
    if (ended) {
        give_last(waits, ended);
        g_hash_table_remove(waits->open, GINT_TO_POINTER(record->task.tid));
    } else if (record->kind == RECORD_OF_FORK && record->task.pid != record->parent.pid &&
               open_target_has_descendants(waits->setup.target)) {
        wait_poller_add_process(waits->poller, record->task.pid);
    } else if (record->kind == RECORD_OF_EXEC) {
        waits->start = MIN(waits->start, record->time);
    }
}

void wait_sampler_end_drain(struct wait_sampler *waits)
{
    if (take_waits_until(waits, TIME_NEVER)) {
        g_ptr_array_set_size(waits->polled, 0);
        waits->taken = 0;
    }
}

void wait_sampler_end_frame(struct wait_sampler *waits, uint64_t end)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->open);
    for (gpointer wait = NULL; g_hash_table_iter_next(&each, NULL, &wait);) {
        if (waits->has_stopped) {
            give_last(waits, wait);
        } else {
            give(waits, wait);
        }
    }
    waits->frame_ends[waits->frame_count++ % RECENT_FRAMES] = end;
}
