#include "backend/model/activity.h"

#include "base/number.h"

#include <math.h>

/* The total and the threads are read a moment apart, and lag by a tick, which explains so much. */
#define MOST_SKEW_NS (20 * NS_PER_MS)
#define MOST_SKEW_SHARE 0.1

static int compare_running(const void *left, const void *right)
{
    const double a = time_parts_running(&((const struct thread_activity *)left)->split);
    const double b = time_parts_running(&((const struct thread_activity *)right)->split);
    return (a < b) - (a > b);
}

static double number_or_zero(struct value value)
{
    return status_has_number(value.status) ? (double)value.number : 0;
}

/* Gives the threads that were not seen one by one the running time that only the total has. */
static void add_unseen(struct activity *activity)
{
    struct time_parts seen = {0};
    size_t rest = activity->threads->len;
    for (size_t i = 0; i < activity->threads->len; i++) {
        time_parts_add(&seen, &activity_thread(activity, i)->split);
        rest = activity_thread(activity, i)->id == SCOPE_NO_ID ? i : rest;
    }
    const double running = time_parts_running(&activity->split);
    const double unseen = running - time_parts_running(&seen);
    if (activity->threads->len == 0 || unseen <= MOST_SKEW_NS + MOST_SKEW_SHARE * running) {
        return;
    }
    if (rest == activity->threads->len) {
        const struct thread_activity thread = {.name = "(short-lived)", .id = SCOPE_NO_ID};
        g_array_append_val(activity->threads, thread);
    }
    const double kernel =
        fmin(fmax(activity->split.ns[TIME_KERNEL] - seen.ns[TIME_KERNEL], 0), unseen);
    time_parts_add(&g_array_index(activity->threads, struct thread_activity, rest).split,
                   &(struct time_parts){{[TIME_USER] = unseen - kernel, [TIME_KERNEL] = kernel}});
}

struct activity activity_read(const struct time_reader *reader)
{
    const struct history *history = reader->history;
    const size_t buckets = history_bucket_count(history);
    const struct bucket when = reader->is_total || buckets == 0
                                   ? history_span(history)
                                   : history_bucket(history, buckets - 1);
    struct activity activity = {
        .duration_ns = (double)(when.end - when.start),
        .threads = g_array_new(false, false, sizeof(struct thread_activity)),
        .throttled_ns = number_or_zero(time_reader_value(reader, "throttled_time")),
        .major_faults = number_or_zero(time_reader_value(reader, "major-faults"))};
    time_reader_add(reader, 0, &activity.split);
    /* Totals of threads that began late would be set against too long a time. */
    if (reader->is_total &&
        history_total_start(history, SCOPE_THREAD, reader->rows[TIME_USER]) >
            history_total_start(history, SCOPE_TOTAL, reader->rows[TIME_USER])) {
        return activity;
    }
    for (size_t i = 1; i < history_scope_count(history); i++) {
        const struct scope *scope = history_scope(history, i);
        struct thread_activity thread = {.name = scope->name, .id = scope->id};
        if (scope->kind == SCOPE_THREAD) {
            time_reader_add(reader, i, &thread.split);
        }
        if (time_parts_whole(&thread.split) > 0) {
            g_array_append_val(activity.threads, thread);
        }
    }
    add_unseen(&activity);
    g_array_sort(activity.threads, compare_running);
    return activity;
}

void activity_clear(struct activity *activity)
{
    g_clear_pointer(&activity->threads, g_array_unref);
}
