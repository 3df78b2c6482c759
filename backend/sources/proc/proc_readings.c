/* Makes readings of what the looks at /proc have found, and of a command's resource usage. */
#include "backend/sources/proc/proc_counts_parts.h"

#include <string.h>

enum {
    BLOCK_SIZE = 512 /* of struct rusage */
};

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

/* Whether the resource usage of the command, at its end, will cover the same processes as the
 * samples. */
static bool expects_usage(const struct proc_counts *proc)
{
    return proc->target->launch && open_target_has_descendants(proc->target) && !proc->has_unreaped;
}

/* Adds to the last reading all that the samples have missed of `usage`, so that the sum of the
 * readings is exact. */
static void make_whole(struct proc_counts *proc, enum proc_count count, uint64_t usage,
                       struct reading *reading)
{
    const uint64_t counted = proc->before_start[count] + proc->taken[count];
    if (proc->owed_ns[count] > 0) {
        reading->value += usage > counted ? usage - counted : 0;
        reading->running += proc->owed_ns[count];
        reading->missing = STATUS_EXACT;
        proc->taken[count] += usage > counted ? usage - counted : 0;
        proc->owed_ns[count] = 0;
    }
}

static struct reading take(struct proc_counts *proc, enum proc_count count)
{
    const uint64_t unseen = proc->unseen_ns[count];
    const uint64_t time = MAX(proc->counts[PROC_CPU_TIME], unseen);
    struct reading reading = {
        .value = proc->counts[count], .enabled = time + proc->tail_ns, .running = time - unseen};
    proc->taken[count] += reading.value;
    if (reading.running < reading.enabled) {
        /* Where some counts were lost and none were seen, the reading has no number rather than 0.
         */
        reading.running = reading.value ? MAX(reading.running, 1) : 0;
        reading.enabled = MAX(reading.enabled, reading.running + 1);
        const bool usage_will_tell = expects_usage(proc) && count != PROC_MIGRATIONS;
        if (!usage_will_tell &&
            (proc->taken[count] == 0 || (count >= PROC_SWITCHES && unseen > time / 2))) {
            reading.missing = STATUS_DENIED;
        }
        proc->owed_ns[count] += reading.enabled - reading.running;
    }
    return reading;
}

/* /proc gives the time in each mode in whole clock ticks, so even a 0 is an estimate. */
static struct reading take_mode(struct proc_counts *proc, enum proc_count count)
{
    const uint64_t time = MAX(proc->counts[PROC_CPU_TIME], proc->unseen_ns[PROC_CPU_TIME]);
    const uint64_t unseen = (time > 0) + proc->tail_ns;
    proc->taken[count] += proc->counts[count];
    proc->owed_ns[count] += unseen;
    return (struct reading){
        .value = proc->counts[count], .enabled = time + unseen, .running = time};
}

/* Gives the last readings of both modes what `usage` has beyond the earlier ones. They are exact
 * unless those have overrated one mode. */
static void make_modes_whole(struct proc_counts *proc, const struct rusage *usage,
                             struct reading *readings)
{
    const uint64_t used[] = {nanoseconds_of(usage->ru_utime), nanoseconds_of(usage->ru_stime)};
    uint64_t given[2];
    for (size_t i = 0; i < 2; i++) {
        const size_t count = PROC_USER_TIME + i;
        given[i] = proc->before_start[count] + proc->taken[count] - readings[count].value;
    }
    for (size_t i = 0; i < 2; i++) {
        const size_t count = PROC_USER_TIME + i;
        readings[count].value =
            number_excess(used[i], given[i] + number_excess(given[!i], used[!i]));
        if (given[0] <= used[0] && given[1] <= used[1]) {
            readings[count].running += proc->owed_ns[count];
        }
    }
}

/* The usage of a command that has ended, unless it has the peaks of children that are not counted.
 */
static const struct rusage *find_peak_usage(const struct open_target *target)
{
    struct task_stat stat;
    return target->launch && open_target_task(target, 0)->has_ended &&
                   (open_target_has_descendants(target) ||
                    (task_read_stat(open_target_task(target, 0)->task, &stat) &&
                     stat.reaped_minor_faults == 0))
               ? launch_usage(target->launch)
               : NULL;
}

/* It comes last, since the resource usage does not make up for it. */
static void miss_children(const struct proc_counts *proc, struct reading *readings)
{
    for (enum proc_count count = 0; count < PROC_NOTHING; count++) {
        struct reading *reading = &readings[count];
        if (count != PROC_RSS) {
            reading->running += reading->enabled == 0; /* or it would have no number */
            reading->enabled = MAX(reading->enabled, 1) + proc->children_ns;
        }
    }
}

void proc_counts_take(struct proc_counts *proc, struct reading readings[PROC_NOTHING])
{
    const struct rusage *usage = expects_usage(proc) && open_target_task(proc->target, 0)->has_ended
                                     ? launch_usage(proc->target->launch)
                                     : NULL;
    proc->has_unreaped |= usage && proc->processes->len > 1;
    for (enum proc_count count = 0; count < PROC_RSS; count++) {
        const bool is_mode = count == PROC_USER_TIME || count == PROC_SYSTEM_TIME;
        readings[count] = (is_mode ? take_mode : take)(proc, count);
    }
    proc->memory.may_lack_peak |= proc->tail_ns > 0;
    readings[PROC_RSS] = proc_memory_take_rss(&proc->memory);
    readings[PROC_PEAK_RSS] =
        proc_memory_take_peak(&proc->memory, find_peak_usage(proc->target), !proc->has_unreaped);
    if (usage && !proc->has_unreaped) {
        make_whole(proc, PROC_CPU_TIME,
                   nanoseconds_of(usage->ru_utime) + nanoseconds_of(usage->ru_stime),
                   &readings[PROC_CPU_TIME]);
        make_whole(proc, PROC_SWITCHES, (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw),
                   &readings[PROC_SWITCHES]);
        make_whole(proc, PROC_READ_BYTES, (uint64_t)usage->ru_inblock * BLOCK_SIZE,
                   &readings[PROC_READ_BYTES]);
        make_whole(proc, PROC_WRITE_BYTES, (uint64_t)usage->ru_oublock * BLOCK_SIZE,
                   &readings[PROC_WRITE_BYTES]);
        make_modes_whole(proc, usage, readings);
    }
    if (proc->children_ns > 0) {
        miss_children(proc, readings);
    }
    proc->tail_ns = proc->children_ns = 0;
    proc->may_lack_process = false;
    memset(proc->counts, 0, sizeof proc->counts);
    memset(proc->unseen_ns, 0, sizeof proc->unseen_ns);
}
