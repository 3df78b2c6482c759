#include "backend/sources/live/thread_rows.h"

#include <math.h>
#include <string.h>

enum {
    /* The rest is never taken to have had more than so many times the total's events per second. */
    MAX_RATE_FACTOR = 10
};

/* Gives the thread as much of its claim as the balance has. */
static void meet_claim(struct tracked_thread *thread, size_t counter, int64_t *balance)
{
    struct reading *claim = &thread->claims[counter];
    struct reading granted = *claim;
    granted.value = MIN((uint64_t)MAX(*balance, 0), claim->value);
    /* What it cannot have has gone to the rest in earlier frames, so that part of its time is not
     * covered. */
    if (granted.value < claim->value && !thread->claims_last && !thread->claims_wait) {
        granted.running =
            (uint64_t)((double)claim->running * (double)granted.value / (double)claim->value);
        granted.running = MAX(granted.running, granted.value > 0); /* or it would have no number */
        granted.enabled = MAX(granted.enabled, granted.running + 1);
        granted.missing = MAX(granted.missing, STATUS_SCALED);
    }
    if (granted.value > 0 && granted.enabled == 0) {
        granted.enabled = granted.running = 1; /* or a thread that has gone would have no number */
    }
    /* If the total has nothing left over, then a count of 0 has most likely missed nothing. */
    if (*balance <= 0 && claim->value == 0 && thread->fork_time && !thread->claims_wait) {
        granted.missing = STATUS_EXACT;
    }
    *balance -= (int64_t)granted.value;
    reading_add(&thread->readings[counter], &granted);
    *claim = (struct reading){.value = claim->value - granted.value};
}

/* For a counter whose readings are not scaled: meets the threads' claims, and returns the rest. */
static struct reading share_counts(struct thread_tracker *tracker, size_t counter,
                                   const struct reading *total)
{
    int64_t *balance = &tracker->balances[counter];
    bool has_claims = false;
    *balance += (int64_t)total->value;
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        has_claims |= thread->claims != NULL;
        *balance -= (int64_t)thread->readings[counter].value;
    }
    for (int is_last = 0; has_claims && is_last <= 1; is_last++) {
        for (guint i = 0; i < tracker->threads->len; i++) {
            struct tracked_thread *thread = thread_tracker_at(tracker, i);
            if (thread->claims && thread->claims_last == is_last) {
                meet_claim(thread, counter, balance);
            }
        }
    }
    uint64_t time = total->running, others_ns = 0;
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        const struct reading *reading = &thread->readings[counter];
        others_ns += thread->lacks[counter]
                         ? total->enabled
                         : reading->enabled - MIN(reading->enabled, reading->running);
        time -= MIN(time, reading->enabled);
    }
    /* The rest covers only the time that is no tracked thread's. It lacks whatever the total itself
     * has missed, and it holds what tracked threads did while they were not counted on their own.
     */
    struct reading rest = {.value = (uint64_t)MAX(*balance, 0)};
    rest.running = MAX(time, rest.value > 0);
    rest.enabled = rest.running + total->enabled - MIN(total->enabled, total->running);
    rest.enabled += rest.value > 0 ? MIN(others_ns, MAX(total->enabled, 1)) : 0;
    *balance -= (int64_t)rest.value;
    return rest;
}

/* For a counter that was multiplexed, the rest is the difference of the estimates. */
static struct reading share_estimates(struct thread_tracker *tracker, size_t counter,
                                      const struct reading *total)
{
    long double count = reading_estimate(total), time = total->enabled;
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);

        count -= reading_estimate(&thread->readings[counter]);
        time -= thread->readings[counter].enabled;
    }
    tracker->balances[counter] = 0;
    if (time < 1) {
        return (struct reading){0};
    }
    if (count < 1 && total->value > 0) {
        return (struct reading){.enabled =
                                    (uint64_t)time}; /* lost in the estimates' errors, not 0 */
    }
    /* The estimates' errors must not pass for the work of threads that took next to no time. */
    const long double coverage = (long double)total->running / total->enabled;
    const long double most =
        reading_estimate(total) * MIN(1, MAX_RATE_FACTOR * time / total->enabled);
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
    const enum task_event task = probed_plan_probe(tracker->live->probed, counter)->task;
    if (task && task != TASK_READ_BYTES && task != TASK_WRITE_BYTES) {
        const struct reading rest = tracker->rest[counter];
        tracker->rest[counter] = (struct reading){0};
        return rest;
    }
    const bool is_estimate = !schema_counter(tracker->live->source.schema, counter)->is_scaled &&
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
        const struct scope scope = {kind,  SCOPE_NO_ID,     tracker->rest_keys[kind],
                                    false, "(short-lived)", 0};
        frame_builder_add_readings(builder, frame_builder_add(builder, &scope), rest);
    }
}

/* A process whose threads do not all have a row lacks some of the rest, and at most all of it. */
static void mark_unseen(const struct frame_builder *builder, size_t scope,
                        const struct reading *rest)
{
    for (size_t i = 0; i < builder->width; i++) {
        if (rest[i].value > 0) {
            reading_add(&frame_builder_readings(builder, scope)[i],
                        &(struct reading){.enabled = rest[i].enabled, .missing = STATUS_SCALED});
        }
    }
}

static void add_processes(struct thread_tracker *tracker, const struct reading *rest,
                          struct frame_builder *builder)
{
    for (guint i = 0; i < tracker->processes->len; i++) {
        struct tracked_process *process = tracker->processes->pdata[i];
        process->place = frame_builder_add(builder, &process->scope);
        if (!tracker->has_many_processes) {
            frame_builder_add_readings(builder, process->place, frame_builder_readings(builder, 0));
            return;
        }
        if (process->had_unseen) {
            mark_unseen(builder, process->place, rest);
        }
    }
    for (guint i = 0; i < tracker->threads->len; i++) {
        const struct tracked_thread *thread = thread_tracker_at(tracker, i);
        struct reading *sums = frame_builder_readings(builder, thread->process->place);
        for (size_t k = 0; k < builder->width; k++) {
            if (schema_counter(builder->frame.schema, k)->level) {
                sums[k] = thread->readings[k];
            } else {
                reading_add(&sums[k], &thread->readings[k]);
            }
        }
    }
    add_rest(tracker, SCOPE_PROCESS, rest, builder);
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
    g_assert(builder->width == tracker->width);
    g_autofree struct reading *rest = g_new0(struct reading, tracker->width + 1);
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
        leads[i] += (uint64_t)MAX(-tracker->balances[i], 0);
    }
}
