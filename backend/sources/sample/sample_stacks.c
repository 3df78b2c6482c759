#include "backend/sources/sample/sample_stacks.h"

#include "backend/perf/access.h"
#include "backend/perf/modifiers.h"
#include "backend/unwind/abi.h"

enum {
    /* A record has at most 64 KiB, of which the kernel's chain, the registers and the counts take
     * some. The smaller copy still holds 99% of the stacks of GCC and PostgreSQL. */
    MAX_COPY_SIZE = 62 << 10,
    MIN_COPY_SIZE = 30 << 10,
    REST_SIZE = 2 << 10,

    MIN_RING_SIZE = 1 << 20,
    MAX_RING_SIZE = 32 << 20,
    ALL_STACK_RINGS_SIZE = 128 << 20,
    /* How long a ring is to last when its reader gets no CPU, and how long it must. One that lasts
     * long enough when it is half full is not read before that, since wakeups cost more than the
     * rest of the reading. */
    WANTED_MS = 64,
    NEEDED_MS = 32,
    /* For batches: over a second at 99 Hz, within one part in MEMORY_PARTS of locked memory. */
    BATCH_RING_SIZE = 8 << 20,
    MEMORY_PARTS = 2,

    /* A second ring holds the samples of so many events: about WANTED_MS of a loop of faults. */
    SECOND_RING_EVENTS = 32768,
    LEAST_LIGHT_PERIOD = 100,
    MIN_PAIRED_RING_SIZE = 128 << 10
};

static uint64_t size_to_last(uint64_t ms, uint64_t frequency, uint64_t copy_size)
{
    return (copy_size + REST_SIZE) * frequency * ms / 1000;
}

static size_t wanted_ring_size(const struct sample_event *event)
{
    size_t size = MAX_RING_SIZE;
    while (event->frequency && size > MIN_RING_SIZE &&
           size / 2 >= 2 * size_to_last(WANTED_MS, event->frequency, MAX_COPY_SIZE)) {
        size /= 2;
    }
    const uint64_t share = access_ring_memory().total / MEMORY_PARTS / g_get_num_processors();
    while (event->is_read_in_batches && 2 * size <= MIN(BATCH_RING_SIZE, share)) {
        size *= 2;
    }
    return size;
}

static void ask_for_stacks(struct perf_event_attr *attr, uint32_t copy_size)
{
    const struct abi *abi = abi_of_host();
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_user = 1;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    if (abi) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = abi->sampled_mask;
        attr->sample_stack_user = copy_size;
    }
}

/* NULL where locked memory is too short. */
static struct cpu_rings *new_pairs(struct sample_event *event)
{
    struct cpu_rings *rings = cpu_rings_new_pairs(MAX_RING_SIZE, ALL_STACK_RINGS_SIZE, NULL);
    const uint64_t size = rings ? rings->rings[0].control->data_size : 0;
    if (size < MIN_PAIRED_RING_SIZE) {
        cpu_rings_free(rings);
        return NULL;
    }
    /* A prime keeps out of step with the target's loops. */
    const guint needed = SECOND_RING_EVENTS / (size / (MIN_COPY_SIZE + REST_SIZE));
    event->second_period =
        g_spaced_primes_closest(MAX(needed, event->is_light ? LEAST_LIGHT_PERIOD : 0));
    return rings;
}

struct cpu_rings *sample_stacks_prepare(struct sample_event *event, bool wants_second,
                                        GError **error)
{
    struct cpu_rings *rings = wants_second ? new_pairs(event) : NULL;
    const size_t spare =
        event->frequency ? size_to_last(WANTED_MS, event->frequency, MAX_COPY_SIZE) : SIZE_MAX;
    if (!rings && !(rings = cpu_rings_new_sparing(wanted_ring_size(event), ALL_STACK_RINGS_SIZE,
                                                  spare, error))) {
        return NULL;
    }
    const uint64_t size = rings->rings[0].control->data_size;
    const bool has_room =
        event->frequency && size >= size_to_last(NEEDED_MS, event->frequency, MAX_COPY_SIZE);
    const uint32_t copy_size = has_room ? MAX_COPY_SIZE : (uint32_t)MIN(MIN_COPY_SIZE, size / 4);
    event->has_short_stacks = copy_size < MIN_COPY_SIZE;
    /* Halving 1999 gives 999, 499 and 249, which keep out of step with timers as well. */
    while (event->has_default_pace && event->frequency > 1 &&
           size < size_to_last(NEEDED_MS, event->frequency, copy_size)) {
        event->frequency /= 2;
    }
    for (guint i = 0; i < event->encodings->len; i++) {
        struct perf_event_attr *attr = &g_array_index(event->encodings, struct encoding, i).attr;
        ask_for_stacks(attr, copy_size);
        if (attr->freq) {
            attr->sample_freq = event->frequency;
        }
    }
    return rings;
}

uint64_t sample_stacks_bytes_per_second(const struct sample_event *event)
{
    const struct perf_event_attr *attr = &g_array_index(event->encodings, struct encoding, 0).attr;
    return !attr_is_clock(attr) ? 0 : (uint64_t)attr->sample_stack_user * event->frequency;
}
