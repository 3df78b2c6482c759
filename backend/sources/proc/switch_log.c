#include "backend/sources/proc/switch_log.h"

#include <unistd.h>

bool switch_log_open(struct ring *ring, pid_t tid, bool from_exec)
{
    struct perf_event_attr attr = perf_dummy();
    attr.context_switch = 1;
    attr.disabled = attr.enable_on_exec = from_exec;
    return ring_has_memory_to_spare() &&
           ring_open(ring, &attr, perf_site_of_task(tid), (size_t)getpagesize(), RING_OVERWRITES);
}

uint64_t switch_log_count(const struct ring *ring)
{
    /* Each record is a bare header, and they tell of leaving a CPU and of coming back, in turn. */
    const uint64_t size = sizeof(struct perf_event_header), records = ring_head(ring) / size;
    const bool last_is_out =
        records > 0 && ring_record(ring, (records - 1) * size)->misc & PERF_RECORD_MISC_SWITCH_OUT;
    return (records + last_is_out) / 2;
}
