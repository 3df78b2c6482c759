#include "backend/perf/ring.h"

#include "backend/perf/access.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* What is kept free for each CPU: a ring of 64 KiB and one of 32 KiB, each with its control page,
 * and the two pages of the last ring that was let through. */
enum {
    RESERVE_SIZE = 96 << 10,
    RESERVE_PAGES = 4
};

/* Of all open rings, since the kernel's limit is on the process as a whole. */
static uint64_t mapped_size;

static size_t size_of(const struct ring *ring)
{
    return ring->control->data_offset + ring->control->data_size;
}

bool ring_has_memory_to_spare(void)
{
    static struct ring_memory limit;
    static uint64_t reserve;
    if (!reserve) {
        limit = access_ring_memory();
        reserve = (uint64_t)((RESERVE_SIZE + RESERVE_PAGES * getpagesize()) *
                             sysconf(_SC_NPROCESSORS_ONLN));
    }
    if (mapped_size + reserve < limit.own) {
        return true;
    }
    /* The kernel pins memory only once the shared part is used up, perhaps by another profiler. */
    struct task_memory memory = {0};
    task_read_memory((struct task){getpid(), getpid()}, &memory);
    return memory.pinned > 0 ? memory.pinned + reserve < limit.own
                             : mapped_size + reserve < limit.total;
}

bool ring_open(struct ring *ring, const struct perf_event_attr *attr, struct perf_site site,
               size_t size, enum ring_mode mode)
{
    g_assert(size >= (size_t)getpagesize() && (size & (size - 1)) == 0);
    *ring = (struct ring){.fd = perf_open(attr, site, -1)};
    if (ring->fd < 0) {
        return false;
    }
    void *memory =
        mmap(NULL, (size_t)getpagesize() + size,
             PROT_READ | (mode == RING_OVERWRITES ? 0 : PROT_WRITE), MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED) {
        const int cause = errno;
        close(ring->fd);
        errno = cause;
        return false;
    }
    ring->control = memory;
    mapped_size += size_of(ring);
    return true;
}

void ring_close(struct ring *ring)
{
    if (ring->control) {
        mapped_size -= size_of(ring);
        munmap(ring->control, size_of(ring));
        close(ring->fd);
        ring->control = NULL;
    }
}

uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

const struct perf_event_header *ring_record(const struct ring *ring, uint64_t position)
{
    static _Thread_local uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
    const char *data = (const char *)ring->control + ring->control->data_offset;
    const size_t offset = position & (ring->control->data_size - 1);
    const size_t room = ring->control->data_size - offset;
    /* Records are multiples of 8 bytes long, so a header itself never wraps. */
    const struct perf_event_header *header = (const void *)(data + offset);
    g_assert(header->size >= sizeof *header);
    if (header->size <= room) {
        return header;
    }
    memcpy(joined, header, room);
    memcpy((char *)joined + room, data, header->size - room);
    return (const void *)joined;
}

void ring_release(const struct ring *ring)
{
    __atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
}

bool ring_next(struct ring *ring, struct perf_record *record)
{
    if (!ring->control) {
        return false;
    }
    if (ring->position == ring_head(ring)) {
        ring_release(ring);
        return false;
    }
    const struct perf_event_header *header = ring_record(ring, ring->position);
    ring->position += header->size;
    *record = perf_record_parse(header, &ring->format);
    return true;
}
