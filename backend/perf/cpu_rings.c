#include "backend/perf/cpu_rings.h"

#include "backend/perf/access.h"
#include "base/radix_sort.h"
#include "eventdb/host/cpu_list.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    MAX_WATERMARK = 2 << 20,
    /* A ring shrinks below this for want of locked memory alone. */
    USUAL_RING_SIZE = 256 << 10
};

struct waiting_record {
    uint64_t time; /* first, for radix_sort */
    uint32_t ring;
    uint32_t position; /* the low bits, which are all that a ring's size leaves of it */
};

static void close_all(const struct cpu_rings *rings)
{
    for (guint i = 0; i < rings->cpus->len; i++) {
        ring_close(&rings->rings[i]);
    }
}

/* An idle event on hwtop itself owns each ring, so that it outlives any of the target's threads.
 * Returns 0 or an errno value. */
static int open_all(struct cpu_rings *rings, size_t size, size_t spare)
{
    struct perf_event_attr attr = perf_dummy();
    perf_record_request(&attr);
    attr.disabled = attr.watermark = 1;
    rings->watermark = size / 2 >= spare ? size / 2 : MIN(size / 4, MAX_WATERMARK);
    attr.wakeup_watermark = (uint32_t)rings->watermark;
    for (guint i = 0; i < rings->cpus->len; i++) {
        const struct perf_site site = {.cpu = g_array_index(rings->cpus, int, i)};
        if (!ring_open(&rings->rings[i], &attr, site, size, RING_LOSES_NEW)) {
            const int cause = errno;
            close_all(rings);
            return cause;
        }
    }
    return 0;
}

/* Takes over `cpus`. */
static struct cpu_rings *new_on(GArray *cpus, size_t size, size_t total, size_t spare,
                                GError **error)
{
    struct cpu_rings *rings = g_new(struct cpu_rings, 1);
    *rings =
        (struct cpu_rings){.cpus = cpus,
                           .rings = g_new0(struct ring, cpus->len),
                           .waiting = g_array_new(false, false, sizeof(struct waiting_record))};
    while (size > USUAL_RING_SIZE && size * cpus->len > total) {
        size /= 2;
    }
    int cause = open_all(rings, size, spare);
    while ((cause == EPERM || cause == ENOMEM) && size > (size_t)getpagesize()) {
        cause = open_all(rings, size /= 2, spare);
    }
    if (cause == 0) {
        return rings;
    }
    if (cause == EPERM) {
        error_failed(error, "no locked memory is left for samples; end other profilers, "
                            "or raise ulimit -l or kernel.perf_event_mlock_kb");
    } else if (access_is_shortage(cause)) {
        access_error_shortage(error, cause, cpus->len);
    } else {
        error_system(error, cause, "cannot make a buffer for samples");
    }
    cpu_rings_free(rings);
    return NULL;
}

struct cpu_rings *cpu_rings_new_sparing(size_t size, size_t total, size_t spare, GError **error)
{
    GArray *cpus = cpu_list_online(error);
    return cpus ? new_on(cpus, size, total, spare, error) : NULL;
}

struct cpu_rings *cpu_rings_new(size_t size, size_t total, GError **error)
{
    return cpu_rings_new_sparing(size, total, SIZE_MAX, error);
}

struct cpu_rings *cpu_rings_new_pairs(size_t size, size_t total, GError **error)
{
    g_autoptr(GArray) cpus = cpu_list_online(error);
    return cpus ? new_on(g_array_append_vals(g_array_copy(cpus), cpus->data, cpus->len), size,
                         total, SIZE_MAX, error)
                : NULL;
}

void cpu_rings_free(struct cpu_rings *rings)
{
    if (rings) {
        close_all(rings);
        g_array_unref(rings->waiting);
        g_array_unref(rings->cpus);
        g_free(rings->rings);
        g_free(rings);
    }
}

bool cpu_rings_add_to_epoll(const struct cpu_rings *rings, int epoll)
{
    for (guint i = 0; i < rings->cpus->len; i++) {
        if (epoll_ctl(epoll, EPOLL_CTL_ADD, rings->rings[i].fd,
                      &(struct epoll_event){.events = EPOLLIN}) != 0) {
            return false;
        }
    }
    return true;
}

/* Lists a ring's new records, but none after the time `limit`. Returns the latest time. */
static uint64_t list_records(const struct cpu_rings *rings, uint32_t index, uint64_t limit)
{
    struct ring *ring = &rings->rings[index];
    uint64_t latest = 0;
    for (const uint64_t head = ring_head(ring); ring->position < head;) {
        const struct perf_event_header *header = ring_record(ring, ring->position);
        const uint16_t size = header->size;
        /* The kernel puts a loss before the record that ends it, but may give it a later time. */
        if (header->type == PERF_RECORD_LOST && ring->position + size < head) {
            header = ring_record(ring, ring->position + size);
        }
        const struct waiting_record waiting = {perf_record_time(header), index,
                                               (uint32_t)ring->position};
        if (waiting.time > limit) {
            break;
        }
        g_array_append_val(rings->waiting, waiting);
        latest = MAX(latest, waiting.time);
        ring->position += size;
    }
    return latest;
}

void cpu_rings_drain_raw(struct cpu_rings *rings, raw_record_visitor *visit, void *context)
{
    uint64_t latest = 0;
    for (guint i = 0; i < rings->cpus->len; i++) {
        const uint64_t time = list_records(rings, i, UINT64_MAX);
        latest = MAX(latest, time);
    }
    /* A ring that was read early may since have got the mapping that a later one's sample needs. */
    for (guint i = 0; i < rings->cpus->len; i++) {
        list_records(rings, i, latest);
    }
    radix_sort(rings->waiting);
    for (guint i = 0; i < rings->waiting->len; i++) {
        const struct waiting_record *waiting =
            &g_array_index(rings->waiting, struct waiting_record, i);
        visit(ring_record(&rings->rings[waiting->ring], waiting->position), waiting->ring, context);
    }
    g_array_set_size(rings->waiting, 0);
    for (guint i = 0; i < rings->cpus->len; i++) {
        ring_release(&rings->rings[i]);
    }
}

struct parsing_visitor {
    const struct cpu_rings *rings;
    perf_record_visitor *visit;
    void *context;
};

static void parse_and_visit(const struct perf_event_header *header, size_t ring, void *context)
{
    const struct parsing_visitor *visitor = context;
    const struct cpu_rings *rings = visitor->rings;
    const struct perf_record record = perf_record_parse(header, &rings->rings[ring].format);
    visitor->visit(&record, g_array_index(rings->cpus, int, ring), visitor->context);
}

void cpu_rings_drain(struct cpu_rings *rings, perf_record_visitor *visit, void *context)
{
    cpu_rings_drain_raw(rings, parse_and_visit, &(struct parsing_visitor){rings, visit, context});
}
