#include "backend/sources/count/thread_rows.h"

#include <math.h>
#include <string.h>

enum {
    FRAMES_PER_LOOK = 16, /* at a sleeping thread that has no log */
    MAX_RATE_FACTOR = 10
};

static void read_thread_fds(const struct thread_tracker *tracker, bool has_run)
{
    for (guint i = 0; i < tracker->open_groups->len; i++) {
        const struct group *group = tracker->open_groups->pdata[i];
        for (guint k = 0; k < group->thread_fds->len; k++) {
            struct group_fds *fds = group->thread_fds->pdata[k];
            if (has_run || tracked_thread_of_fds(fds)->scope.ended) {
                group_fds_read(group, fds, *fds->destination);
            }
        }
    }
}

/* A thread is known to have ended before its last read, never after. */
static void read_threads(struct thread_tracker *tracker, bool has_run)
{
    const bool has_proc = probed_plan_needs_proc(tracker->probed);

    tracker->frames++;
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        if (has_proc && (has_run || thread->scope.ended)) {
            tracked_thread_read_proc(thread, tracker->probed);
        }
        if (!thread->log.map && !thread->scope.ended &&
            (thread->has_run || (tracker->frames + i) % FRAMES_PER_LOOK == 0)) {
            tracked_thread_read_stat(thread);
        }
    }
    read_thread_fds(tracker, has_run);
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        open_groups_apply_core_times(tracker->open_groups, thread->readings, thread->slack);
    }
}

static bool is_in_shared(const struct tracked_thread *thread, bool is_from_proc)
{
    return is_from_proc || !thread->is_childless;
}

static uint64_t withdraw(int64_t *balance, uint64_t most)
{
    const uint64_t sum = MIN((uint64_t)MAX(*balance, 0), most);
    *balance -= (int64_t)sum;
    return sum;
}

static struct reading withdraw_reading(struct balance *balance, const struct reading *most)
{
    return (struct reading){.value = withdraw(&balance->value, most->value),
                            .enabled = withdraw(&balance->enabled, most->enabled),
                            .running = withdraw(&balance->running, most->running)};
}

static void book(struct balance *balance, const struct reading *reading, int sign)
{
    balance->value += sign * (int64_t)reading->value;
    balance->enabled += sign * (int64_t)reading->enabled;
    balance->running += sign * (int64_t)reading->running;
}

/* Returns the rest of a counter that has counted all the time. */
static struct reading share_counts(struct thread_tracker *tracker, size_t counter,
                                   const struct reading *shared, bool is_from_proc)
{
    struct balance *balance = &tracker->balances[counter];
    bool has_claims = false;
    book(balance, shared, 1);
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        has_claims |= thread->claims != NULL;
        if (is_in_shared(thread, is_from_proc)) {
            book(balance, &thread->readings[counter], -1);
        }
    }
    for (int is_last = 0; has_claims && is_last <= 1; is_last++) {
        for (guint i = 0; i < tracker->threads->len; i++) {
            const struct tracked_thread *thread = thread_tracker_thread(tracker, i);
            if (thread->claims && thread->claims_last == is_last) {
                struct reading granted = withdraw_reading(balance, &thread->claims[counter]);
                granted.running = granted.enabled;
                reading_add(&thread->readings[counter], &granted);
            }
        }
    }
    const struct reading all = {UINT64_MAX, UINT64_MAX, UINT64_MAX, STATUS_EXACT};
    struct reading rest = withdraw_reading(balance, &all);
    if (shared->running >= shared->enabled && !is_from_proc) {
        rest.running = rest.enabled;
    }
    return rest;
}

static long double estimate(const struct reading *reading)
{
    return reading->running ? (long double)reading->value * reading->enabled / reading->running : 0;
}

/* Returns the rest of a counter whose taps have taken turns: the difference of the estimates. */
static struct reading share_estimates(struct thread_tracker *tracker, size_t counter,
                                      const struct reading *shared)
{
    long double count = estimate(shared), time = shared->enabled;
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        if (thread->claims) {
            reading_add(&thread->readings[counter], &thread->claims[counter]);
        }
        if (!thread->is_childless) {
            count -= estimate(&thread->readings[counter]);
            time -= thread->readings[counter].enabled;
        }
    }
    tracker->balances[counter] = (struct balance){0};
    if (time < 1) {
        return (struct reading){0};
    }
    /* The estimates' errors must not pass for the work of threads that took next to no time. */
    const long double coverage = (long double)shared->running / shared->enabled;
    const long double most = estimate(shared) * MIN(1, MAX_RATE_FACTOR * time / shared->enabled);
    return (struct reading){.value = (uint64_t)roundl(CLAMP(count, 0, most) * coverage),
                            .enabled = (uint64_t)time,
                            .running = (uint64_t)MIN(time * coverage, time - 1)};
}

static bool took_turns(const struct thread_tracker *tracker, size_t counter,
                       const struct reading *shared)
{
    bool took = shared->running < shared->enabled;
    for (guint i = 0; !took && i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        took = !thread->is_childless &&
               thread->readings[counter].running < thread->readings[counter].enabled;
    }
    return took;
}

/* Turns *total, what the shared taps counted, into the whole, and returns the rest. */
static struct reading share(struct thread_tracker *tracker, size_t counter, struct reading *total)
{
    const struct plan *plan = tracker->probed->plan;
    const size_t group = plan->placements[counter].group;
    const bool is_from_proc = probed_plan_probe(tracker->probed, counter)->proc != PROC_NOTHING;
    const bool is_estimate = group < plan->group_count &&
                             plan->groups[group].resource != PLAN_UNLIMITED &&
                             took_turns(tracker, counter, total);
    struct reading rest = is_estimate ? share_estimates(tracker, counter, total)
                                      : share_counts(tracker, counter, total, is_from_proc);
    rest.missing = total->missing;
    const struct reading shared = *total;
    *total = is_estimate ? shared : rest;
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        if (!is_estimate || thread->is_childless) {
            reading_add(total, &thread->readings[counter]);
        }
        if (thread->lacks[counter]) {
            thread->readings[counter].missing = STATUS_STARVED;
        }
    }
    if (is_from_proc) { /* the whole may be known where a thread's last moments are not */
        total->enabled = shared.enabled;
        total->running = shared.running;
    }
    return rest;
}

static void add_rest(struct thread_tracker *tracker, enum scope_kind kind,
                     const struct reading *rest, struct frame_builder *builder)
{
    if (!tracker->rest_keys[kind] && tracker->had_rest) {
        tracker->rest_keys[kind] = (*tracker->next_key)++;
    }
    if (tracker->rest_keys[kind]) {
        const struct scope scope = {kind, SCOPE_NO_ID, tracker->rest_keys[kind], false,
                                    "(short-lived)"};
        frame_builder_add_readings(builder, frame_builder_add(builder, &scope), rest);
    }
}

static void add_processes(struct thread_tracker *tracker, const struct reading *rest,
                          struct frame_builder *builder)
{
    for (guint i = 0; i < tracker->processes->len; i++) {
        struct tracked_process *process = tracker->processes->pdata[i];
        process->place = frame_builder_add(builder, &process->scope);
    }
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        frame_builder_add_readings(builder, thread->process->place, thread->readings);
    }
    if (tracker->processes->len == 1 && !tracker->has_many_processes) {
        frame_builder_add_readings(builder, builder->scopes->len - 1, rest);
    } else {
        add_rest(tracker, SCOPE_PROCESS, rest, builder);
    }
}

/* Returns whether any thread has ended. */
static bool update_processes(const struct thread_tracker *tracker)
{
    bool has_ends = false;
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        struct tracked_process *process = thread->process;
        if (thread->task.tid == thread->task.pid) {
            memcpy(process->scope.name, thread->scope.name, sizeof process->scope.name);
        }
        if (thread->scope.ended) {
            has_ends = true;
            process->scope.ended = --process->threads == 0;
        }
    }
    return has_ends;
}

void thread_rows_fill(struct thread_tracker *tracker, unsigned scopes, bool has_run,
                      struct frame_builder *builder)
{
    read_threads(tracker, has_run);
    frame_builder_add_readings(builder, 0, tracker->shared);
    struct reading *rest = tracker->shared;
    tracker->had_rest = false;
    for (size_t i = 0; i < tracker->width; i++) {
        rest[i] = share(tracker, i, &frame_builder_readings(builder, 0)[i]);
        tracker->had_rest |= rest[i].value > 0;
    }
    const bool has_ends = update_processes(tracker);
    if (scopes & SCOPE_BIT(SCOPE_PROCESS)) {
        add_processes(tracker, rest, builder);
    }
    for (guint i = 0; i < tracker->threads->len; i++) {
        struct tracked_thread *thread = thread_tracker_thread(tracker, i);
        if (scopes & SCOPE_BIT(SCOPE_THREAD)) {
            frame_builder_add_readings(builder, frame_builder_add(builder, &thread->scope),
                                       thread->readings);
        }
        thread->has_run = false;
        for (size_t k = 0; k < tracker->width && !thread->has_run; k++) {
            thread->has_run = thread->readings[k].enabled > 0;
        }
        memset(thread->readings, 0, tracker->width * sizeof *thread->readings);
        g_clear_pointer(&thread->claims, g_free);
    }
    if (scopes & SCOPE_BIT(SCOPE_THREAD)) {
        add_rest(tracker, SCOPE_THREAD, rest, builder);
    }
    memset(rest, 0, tracker->width * sizeof *rest);
    if (has_ends) {
        thread_tracker_forget_ended(tracker);
    }
}
