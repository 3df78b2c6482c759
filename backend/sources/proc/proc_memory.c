#include "backend/sources/proc/proc_memory.h"

#include <unistd.h>

enum {
    /* What a waiting child may yet map on its way to exec: a few pieces of the C library, 64 KiB at
     * a fault, and the error of the kernel's running sums. */
    EXEC_GROWTH = 512 << 10
};

void proc_memory_init(struct proc_memory *memory, const struct open_target *target)
{
    const uint64_t now = number_now_ns();
    *memory = (struct proc_memory){.seen_at = now, .taken_at = now};
    if (target->launch) {
        /* After the exec, hwtop's own peak is a bound, since the child was a copy of it. */
        const pid_t pid = open_target_awaits_exec(target) ? launch_pid(target->launch) : getpid();
        struct task_memory child;
        memory->hidden_peak = task_read_memory((struct task){.pid = pid}, &child)
                                  ? child.peak + EXEC_GROWTH
                                  : UINT64_MAX;
    }
}

void proc_memory_note(struct proc_memory *memory, struct task_memory all)
{
    const uint64_t now = number_now_ns();
    if (all.resident > 0) {
        const struct reading level = reading_of_level(all.resident, now - memory->seen_at);
        reading_add(&memory->mean, &level);
    }
    memory->last =
        (struct task_memory){.resident = all.resident, .peak = MAX(all.peak, memory->last.peak)};
    memory->seen_at = now;
}

struct reading proc_memory_take_rss(struct proc_memory *memory)
{
    struct reading reading =
        reading_of_level(memory->last.resident, memory->seen_at - memory->taken_at);
    if (memory->last.resident == 0) {
        const uint64_t enabled = MAX(reading.enabled, memory->mean.running + 1);
        reading = memory->mean;
        reading.enabled = enabled;
    }
    memory->mean = (struct reading){0};
    memory->taken_at = memory->seen_at;
    return reading;
}

struct reading proc_memory_take_peak(struct proc_memory *memory, const struct rusage *usage,
                                     bool usage_is_whole)
{
    struct reading reading = {.value = memory->last.peak,
                              .enabled = NS_PER_MS + memory->may_lack_peak,
                              .running = NS_PER_MS};
    memory->owed_ns += memory->may_lack_peak;
    memory->may_lack_peak = false;
    const uint64_t used = usage ? (uint64_t)usage->ru_maxrss << 10 : 0;
    if (used > memory->hidden_peak || (usage && used <= reading.value)) {
        reading.value = MAX(reading.value, used);
        reading.running += usage_is_whole ? memory->owed_ns : 0;
    } else if (usage) {
        reading.missing = STATUS_UNSUPPORTED;
    }
    return reading;
}
