#include "backend/model/bound.h"

#include "base/number.h"

#include <math.h>

/* Over less time, the scheduler's ticks decide the numbers. */
#define LEAST_DURATION_NS (80 * NS_PER_MS)

/* These are in threads: a time divided by the length of the interval. */
#define NEARLY_ONE 0.85
#define ABOUT_ONE_MOST 1.25
#define LEAST_THROTTLED 0.1
#define LEAST_WAITING 0.4
#define IDLE_MOST 0.01

/* These are shares of the time of some threads. */
#define LEAST_QUEUED (1.0 / 3)
#define LEAST_WORKING 0.02 /* not blocked for want of work; a thread with less is left aside */
#define LEAST_LOCKED 0.4
#define LEAST_RUNNABLE 0.75
#define MOST 0.5

/* Storage that takes longer for each major fault is busy with something else. */
#define LONGEST_FAULT_NS (10 * NS_PER_MS)

static bool say(struct bound *bound, enum bound_kind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static bool say(struct bound *bound, enum bound_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(bound->sentence, sizeof bound->sentence, format, arguments);
    va_end(arguments);
    bound->kind = kind;
    return true;
}

static double percent(double part, double whole)
{
    return fmin(100 * part / whole, 100);
}

static bool is_in_kernel(const struct time_parts *split)
{
    return split->ns[TIME_KERNEL] > split->ns[TIME_USER];
}

static const char *mode_of(const struct time_parts *split)
{
    return is_in_kernel(split) ? "the kernel" : "user mode";
}

static bool is_working(const struct time_parts *split)
{
    return time_parts_runnable(split) + split->ns[TIME_DISK] >=
           LEAST_WORKING * time_parts_whole(split);
}

static struct time_parts sum_working(const struct activity *activity)
{
    struct time_parts sum = {0};
    for (size_t i = 0; i < activity->threads->len; i++) {
        if (is_working(&activity_thread(activity, i)->split)) {
            time_parts_add(&sum, &activity_thread(activity, i)->split);
        }
    }
    return activity->threads->len > 0 ? sum : activity->split;
}

/* On a crowded machine, the brief stays in the queue of a large pool that only wakes for its timers
 * add up, so they are left aside. */
static bool find_queue(const struct activity *activity, struct bound *bound)
{
    const double queued = activity->split.ns[TIME_QUEUED];
    const double runnable = time_parts_runnable(&activity->split);
    if (sum_working(activity).ns[TIME_QUEUED] < LEAST_WAITING * activity->duration_ns ||
        queued < LEAST_QUEUED * runnable) {
        return false;
    }
    /* A cgroup is throttled for each CPU, and so for no longer than its threads are queued. */
    if (activity->throttled_ns >= LEAST_THROTTLED * fmax(activity->duration_ns, queued)) {
        return say(bound, BOUND_CPU_LIMIT,
                   "Bound by its cgroup's CPU limit: it gets %.2f CPUs and is ready to use %.1f.",
                   (runnable - queued) / activity->duration_ns, runnable / activity->duration_ns);
    }
    return say(bound, BOUND_QUEUE, "Queueing for CPUs: it gets %.2f CPUs and is ready to use %.1f.",
               (runnable - queued) / activity->duration_ns, runnable / activity->duration_ns);
}

static bool find_disk(const struct activity *activity, struct bound *bound)
{
    const double disk = activity->split.ns[TIME_DISK];
    const double both = disk + time_parts_runnable(&activity->split);
    if (disk < LEAST_WAITING * activity->duration_ns || disk < MOST * both) {
        return false;
    }
    if (activity->major_faults * LONGEST_FAULT_NS >= disk) {
        char rate[NUMBER_SIZE];
        number_print_short(
            rate, round(activity->major_faults * NS_PER_SECOND / activity->duration_ns), "");
        return say(bound, BOUND_PAGING, "Bound by paging: it waits for %s major faults a second.",
                   rate);
    }
    return say(bound, BOUND_DISK,
               "Bound by the disk: waiting for it takes %.0f%% of the working time.",
               percent(disk, both));
}

static bool find_one_thread(const struct activity *activity, struct bound *bound)
{
    if (activity->threads->len < 2) {
        return false;
    }
    const struct thread_activity *busiest = activity_thread(activity, 0);
    const double running = time_parts_running(&busiest->split);
    return busiest->id != SCOPE_NO_ID &&
           time_parts_runnable(&busiest->split) >= NEARLY_ONE * activity->duration_ns &&
           time_parts_running(&activity->split) <= ABOUT_ONE_MOST * running &&
           say(bound, BOUND_ONE_THREAD,
               "Bound by one thread: %s runs %.0f%% of the time, most in %s.", busiest->name,
               percent(running, activity->duration_ns), mode_of(&busiest->split));
}

/* An idle pool waits on a condition, and so has no part in this. */
static bool find_lock(const struct activity *activity, struct bound *bound)
{
    const struct time_parts *all = &activity->split;
    const double locked = all->ns[TIME_LOCK];
    const double working = time_parts_runnable(all) + all->ns[TIME_DISK];
    if (locked < LEAST_WAITING * activity->duration_ns ||
        locked < LEAST_LOCKED * (locked + working)) {
        return false;
    }
    return say(bound, BOUND_LOCK,
               "Bound by a lock: on average %.1f threads wait for one, and %.2f run.",
               locked / activity->duration_ns, time_parts_running(all) / activity->duration_ns);
}

/* That of all threads, if none of them works. */
static struct time_parts working_time(const struct activity *activity)
{
    const struct time_parts sum = sum_working(activity);
    return time_parts_whole(&sum) > 0 ? sum : activity->split;
}

static bool find_cpu(const struct activity *activity, struct bound *bound)
{
    const struct time_parts working = working_time(activity);
    const struct time_parts *all = &activity->split;
    const double running = time_parts_running(all);
    /* A shell or make waits for its child, which then does the work. */
    const double own_time = time_parts_whole(&working) - working.ns[TIME_CHILD];
    return running >= MOST * activity->duration_ns &&
           time_parts_runnable(all) >= NEARLY_ONE * activity->duration_ns &&
           time_parts_runnable(&working) >= LEAST_RUNNABLE * own_time &&
           say(bound, is_in_kernel(all) ? BOUND_KERNEL : BOUND_USER,
               "Bound by the CPU: it keeps %.1f busy, %.0f%% of that in %s.",
               running / activity->duration_ns,
               percent(fmax(all->ns[TIME_USER], all->ns[TIME_KERNEL]), running), mode_of(all));
}

static bool find_waiting(const struct activity *activity, struct bound *bound)
{
    const struct time_parts working = working_time(activity);
    const double whole = time_parts_whole(&working);
    const double input = working.ns[TIME_IO] + working.ns[TIME_POLL];
    const double cpus = time_parts_running(&activity->split) / activity->duration_ns;
    if (time_parts_runnable(&activity->split) + activity->split.ns[TIME_DISK] <
        IDLE_MOST * activity->duration_ns) {
        /* Waits that never end look the same whether for work or for a signal that never comes. */
        return say(bound, BOUND_IDLE, "Idle, or waiting for others: it uses under 1%% of a CPU.");
    }
    if (input > MOST * whole) {
        return say(bound, BOUND_INPUT,
                   "Waiting for input or a peer %.0f%% of the time; it uses %.2f CPUs.",
                   percent(input, whole), cpus);
    }
    return working.ns[TIME_SLEEP] > MOST * whole &&
           say(bound, BOUND_SLEEP, "Sleeping on a timer %.0f%% of the time; it uses %.2f CPUs.",
               percent(working.ns[TIME_SLEEP], whole), cpus);
}

struct bound bound_find(const struct activity *activity)
{
    static bool (*const rules[])(const struct activity *, struct bound *) = {
        find_lock, find_queue, find_disk, find_one_thread, find_cpu, find_waiting};
    struct bound bound = {.kind = BOUND_UNKNOWN};
    const bool has_evidence =
        activity->duration_ns >= LEAST_DURATION_NS &&
        time_parts_whole(&activity->split) >= NEARLY_ONE * activity->duration_ns;
    for (size_t i = 0; has_evidence && i < G_N_ELEMENTS(rules); i++) {
        if (rules[i](activity, &bound)) {
            break;
        }
    }
    return bound;
}
