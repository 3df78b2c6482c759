#include "backend/sources/live/thread_rows.h"

#include <math.h>
#include <string.h>

enum {
    /* The rest is never taken to have had more than so many times the total's events per second. */
    MAX_RATE_FACTOR = 10
};

/* Takes up to `most` out of a balance, and returns what it took. */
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

static void add_to_balance(struct balance *balance, const struct reading *reading, int sign)
{
    balance->value += sign * (int64_t)reading->value;
    balance->enabled += sign * (int64_t)reading->enabled;
    balance->running += sign * (int64_t)reading->running;
}

/* For a counter that was not multiplexed: meets the threads' claims, and returns the rest. */
static struct reading share_counts(struct thread_tracker *tracker, size_t counter,
                                   const struct reading *total)
{
    struct balance *balance = &tracker->balances[counter];
    bool has_claims = false;
    add_to_balance(balance, total, 1);
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        has_claims |= thread->claims != NULL;
        add_to_balance(balance, &thread->readings[counter], -1);
    }
    for (int is_last = 0; has_claims && is_last <= 1; is_last++) {
        for (guint i = 0; i < tracker->threads->len; i++) {
            const struct tracked_thread *thread = thread_tracker_at(tracker, i);
            if (thread->claims && thread->claims_last == is_last) {
                struct reading granted = withdraw_reading(balance, &thread->claims[counter]);
                granted.running = granted.enabled;
                reading_add(&thread->readings[counter], &granted);
            }
        }
    }
    const struct reading all = {UINT64_MAX, UINT64_MAX, UINT64_MAX, STATUS_EXACT};
    struct reading rest = withdraw_reading(balance, &all);
    if (total->running >= total->enabled) {
        rest.running = rest.enabled;
    }
    return rest;
}

static long double estimate(const struct reading *reading)
{
    return reading->running ? (long double)reading->value * reading->enabled / reading->running : 0;
}

/* For a counter that was multiplexed, the rest is the difference of the estimates. */
static struct reading share_estimates(struct thread_tracker *tracker, size_t counter,
                                      const struct reading *total)
{
    long double count = estimate(total), time = total->enabled;
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        if (thread->claims) {
            reading_add(&thread->readings[counter], &thread->claims[counter]);
        }
        count -= estimate(&thread->readings[counter]);
        time -= thread->readings[counter].enabled;
    }
    tracker->balances[counter] = (struct balance){0};
    if (time < 1) {
        return (struct reading){0};
    }
    /* The estimates' errors must not pass for the work of threads that took next to no time. */
    const long double coverage = (long double)total->running / total->enabled;
    const long double most = estimate(total) * MIN(1, MAX_RATE_FACTOR * time / total->enabled);
    return (struct reading){.value = (uint64_t)roundl(CLAMP(count, 0, most) * coverage),
                            .enabled = (uint64_t)time,
                            .running = (uint64_t)MIN(time * coverage, time - 1)};
}

static bool was_multiplexed(const struct thread_tracker *tracker, size_t counter,
                            const struct reading *total)
{
    bool was = total->running < total->enabled;
    for (guint i = 0; !was && i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        was = thread->readings[counter].running < thread->readings[counter].enabled;
    }
    return was;
}

/* Returns the rest of a counter, and makes *total the sum of that and the threads. */
static struct reading share(struct thread_tracker *tracker, size_t counter, struct reading *total)
{
    const struct plan *plan = tracker->live->probed->plan;
    const size_t group = plan->placements[counter].group;
    const bool is_estimate = group < plan->group_count &&
                             plan->groups[group].resource != PLAN_UNLIMITED &&
                             was_multiplexed(tracker, counter, total);
    struct reading rest = (is_estimate ? share_estimates : share_counts)(tracker, counter, total);
    rest.missing = total->missing;
    uint64_t sum = rest.value;
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        sum += thread->readings[counter].value;
        if (thread->lacks[counter]) {
            thread->readings[counter].missing = STATUS_STARVED;
        }
    }
    total->value = is_estimate ? total->value : sum;
    return rest;
}

static void add_rest(struct thread_tracker *tracker, enum scope_kind kind,
                     const struct reading *rest, struct frame_builder *builder)
{
    if (!tracker->rest_keys[kind] && tracker->had_rest) {
        tracker->rest_keys[kind] = tracker->live->next_key++;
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
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        frame_builder_add_readings(builder, thread->process->place, thread->readings);
    }
    if (tracker->processes->len == 1 && !tracker->has_many_processes) {
        frame_builder_add_readings(builder, builder->scopes->len - 1, rest);
    } else {
        add_rest(tracker, SCOPE_PROCESS, rest, builder);
    }
}

/* A process has the name of its main thread, and ends with its last thread. */
static void update_processes(const struct thread_tracker *tracker)
{
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        struct tracked_process *process = thread->process;
        if (thread->task.tid == thread->task.pid) {
            memcpy(process->scope.name, thread->scope.name, sizeof process->scope.name);
        }
        if (thread->scope.ended) {
            g_assert(process->threads > 0);
            process->scope.ended = --process->threads == 0;
        }
    }
}

void thread_rows_add(struct thread_tracker *tracker, unsigned scopes, struct frame_builder *builder)
{
    g_assert(builder->scopes->len == 1 && builder->width == tracker->width);
    g_autofree struct reading *rest = g_new(struct reading, tracker->width + 1);
    tracker->had_rest = false;
    for (size_t i = 0; i < tracker->width; i++) {
        rest[i] = share(tracker, i, &frame_builder_readings(builder, 0)[i]);
        tracker->had_rest |= rest[i].value > 0;
    }
    update_processes(tracker);
    if (scopes & SCOPE_BIT(SCOPE_PROCESS)) {
        add_processes(tracker, rest, builder);
    }
    if (scopes & SCOPE_BIT(SCOPE_THREAD)) {
        for (guint i = 0; i < tracker->threads->len; i++) {
            const struct tracked_thread *thread = thread_tracker_at(tracker, i);
            frame_builder_add_readings(builder, frame_builder_add(builder, &thread->scope),
                                       thread->readings);
        }
        add_rest(tracker, SCOPE_THREAD, rest, builder);
    }
}

void thread_rows_add_leads(const struct thread_tracker *tracker, uint64_t *leads)
{
    for (size_t i = 0; i < tracker->width; i++) {
        leads[i] += (uint64_t)MAX(-tracker->balances[i].value, 0);
    }
}
