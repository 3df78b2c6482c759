#include "backend/perf/rings.h"

#include "backend/perf/access.h"
#include "backend/perf/open.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

struct ring {
    int fd;
    struct perf_event_mmap_page *control; /* the data follows this page */
    uint64_t head;                        /* how far a drain goes */
};

struct waiting_record {
    uint64_t time;
    uint32_t ring, offset;
};

struct rings {
    size_t count, size, page_size;
    struct ring *rings;
    GArray *waiting;                                      /* struct waiting_record */
    uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)]; /* a record that wraps around */
};

void rings_ask_for_records(struct perf_event_attr *attr)
{
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr->disabled = attr->sample_id_all = 1;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
}

static void close_all(struct rings *rings)
{
    for (; rings->count > 0; rings->count--) {
        const struct ring *ring = &rings->rings[rings->count - 1];
        munmap(ring->control, rings->page_size + rings->size);
        close(ring->fd);
    }
}

/* An idle event on hwtop itself owns the ring, so that it outlives any of the target's threads.
 * Returns 0 or an errno value. */
static int open_ring(struct rings *rings, int cpu, int wake_fd)
{
    struct perf_event_attr attr = perf_dummy();
    attr.disabled = attr.watermark = 1;
    attr.wakeup_watermark = (uint32_t)(rings->size / 4);
    const int fd = perf_open(&attr, (struct perf_site){.task = 0, .cpu = cpu}, -1);
    if (fd < 0) {
        return errno;
    }
    void *memory =
        mmap(NULL, rings->page_size + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        const int number = errno;
        close(fd);
        return number;
    }
    rings->rings[rings->count++] = (struct ring){.fd = fd, .control = memory};
    struct epoll_event readable = {.events = EPOLLIN};
    return epoll_ctl(wake_fd, EPOLL_CTL_ADD, fd, &readable) == 0 ? 0 : errno;
}

struct rings *rings_new(const GArray *cpus, size_t size, int wake_fd, GError **error)
{
    struct rings *rings = g_malloc(sizeof *rings);
    rings->count = 0;
    rings->page_size = (size_t)getpagesize();
    rings->size = MAX(size, rings->page_size);
    rings->rings = g_new(struct ring, cpus->len);
    rings->waiting = g_array_new(false, false, sizeof(struct waiting_record));
    while (rings->count < cpus->len) {
        const int number = open_ring(rings, g_array_index(cpus, int, rings->count), wake_fd);
        if ((number == EPERM || number == ENOMEM) && rings->size > rings->page_size) {
            close_all(rings);
            rings->size /= 2;
        } else if (number) {
            if (number == EPERM) {
                error_failed(error, "no locked memory is left for samples; end other profilers, "
                                    "or raise ulimit -l or kernel.perf_event_mlock_kb");
            } else if (access_is_shortage(number)) {
                access_error_shortage(error, number, cpus->len);
            } else {
                error_system(error, number, "cannot make a buffer for samples");
            }
            rings_free(rings);
            return NULL;
        }
    }
    return rings;
}

void rings_free(struct rings *rings)
{
    close_all(rings);
    g_array_unref(rings->waiting);
    g_free(rings->rings);
    g_free(rings);
}

bool rings_connect(const struct rings *rings, size_t index, int event)
{
    return ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, rings->rings[index].fd) == 0;
}

static const struct perf_event_header *record_at(struct rings *rings, size_t index, size_t offset)
{
    const char *data = (const char *)rings->rings[index].control + rings->page_size;
    const struct perf_event_header *record = (const void *)(data + offset);
    const size_t room = rings->size - offset;
    if (record->size <= room) {
        return record;
    }
    memcpy(rings->joined, record, room);
    memcpy((char *)rings->joined + room, data, record->size - room);
    return (const void *)rings->joined;
}

static uint64_t time_of(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_SAMPLE
               ? ((const struct sample_record *)record)->time
               : ((const uint64_t *)record)[record->size / sizeof(uint64_t) - 1];
}

static uint64_t read_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Lists a ring's records from `position` to its head, but none after the time `limit`, and leaves
 * the head after the last. Returns the latest time. */
static uint64_t gather(struct rings *rings, size_t index, uint64_t position, uint64_t limit)
{
    struct ring *ring = &rings->rings[index];
    uint64_t latest = 0;
    for (const uint64_t head = read_head(ring); position < head;) {
        const uint32_t offset = (uint32_t)(position & (rings->size - 1));
        const struct perf_event_header *record = record_at(rings, index, offset);
        const struct waiting_record waiting = {time_of(record), (uint32_t)index, offset};
        if (waiting.time > limit) {
            break;
        }
        g_array_append_val(rings->waiting, waiting);
        latest = MAX(latest, waiting.time);
        position += record->size;
    }
    ring->head = position;
    return latest;
}

static int by_time(gconstpointer first, gconstpointer second)
{
    const struct waiting_record *a = first, *b = second;
    return (a->time > b->time) - (a->time < b->time);
}

void rings_drain(struct rings *rings, record_visitor *visit, void *context)
{
    uint64_t latest = 0;
    for (size_t i = 0; i < rings->count; i++) {
        const uint64_t time = gather(rings, i, rings->rings[i].control->data_tail, UINT64_MAX);
        latest = MAX(latest, time);
    }
    /* A ring that was read early may since have got the mapping that a later one's sample needs. */
    for (size_t i = 0; i < rings->count; i++) {
        gather(rings, i, rings->rings[i].head, latest);
    }
    g_array_sort(rings->waiting, by_time);
    for (guint i = 0; i < rings->waiting->len; i++) {
        const struct waiting_record *waiting =
            &g_array_index(rings->waiting, struct waiting_record, i);
        visit(record_at(rings, waiting->ring, waiting->offset), context);
    }
    g_array_set_size(rings->waiting, 0);
    for (size_t i = 0; i < rings->count; i++) {
        const struct ring *ring = &rings->rings[i];
        __atomic_store_n(&ring->control->data_tail, ring->head, __ATOMIC_RELEASE);
    }
}
