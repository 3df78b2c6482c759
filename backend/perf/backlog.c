#include "backend/perf/backlog.h"

#include "backend/perf/sampling_thread.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Past these, records stay in the rings, and the kernel counts what it then loses. */
    MAX_SIZE_PER_CPU = 64 << 20,
    MAX_SIZE = 512 << 20,
    MAX_PERIOD_MS = 1000,
    USUAL_SIZE = 16 << 20 /* more memory than this is given back after use */
};

/* For each record, its ring's index in 64 bits and then the record. Stacks hold secrets, so this
 * memory is left out of core dumps and of forked processes. */
struct record_buffer {
    uint8_t *bytes;
    size_t size, used;
};

struct backlog {
    struct cpu_rings *rings;
    GThread *thread;
    int stop_fd, ready_fd; /* eventfds */
    size_t wake_size;
    int period_ms; /* in which a ring can get the bytes of a watermark; 0 if that is not known */

    GMutex lock; /* for the rings, and these three */
    struct record_buffer waiting;
    bool is_ready;
    uint64_t new_records; /* since the thread last emptied the rings */

    struct record_buffer taken; /* while it is visited */
    size_t visited;             /* bytes of that */
};

static void resize(struct record_buffer *buffer, size_t size)
{
    void *bytes = buffer->bytes ? mremap(buffer->bytes, buffer->size, size, MREMAP_MAYMOVE)
                                : mmap(NULL, size, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED) {
        g_error("no memory is left for samples");
    }
    madvise(bytes, size, MADV_DONTDUMP);
    madvise(bytes, size, MADV_DONTFORK);
    buffer->bytes = bytes;
    buffer->size = size;
}

static void keep_record(const struct perf_event_header *header, size_t ring, void *context)
{
    struct backlog *backlog = context;
    struct record_buffer *buffer = &backlog->waiting;
    const uint64_t index = ring;
    if (buffer->used + sizeof index + header->size > buffer->size) {
        resize(buffer, 2 * buffer->size);
    }
    backlog->new_records++;
    uint8_t *end = buffer->bytes + buffer->used;
    memcpy(end, &index, sizeof index);
    buffer->used += sizeof index + perf_record_copy(end + sizeof index, header,
                                                    &backlog->rings->rings[ring].format);
}

/* Returns how many records have come since the last call. */
static uint64_t empty_rings(struct backlog *backlog)
{
    g_mutex_lock(&backlog->lock);
    if (backlog->waiting.used <
        MIN((size_t)backlog->rings->cpus->len * MAX_SIZE_PER_CPU, MAX_SIZE)) {
        cpu_rings_drain_raw(backlog->rings, keep_record, backlog);
    }
    if (backlog->waiting.used >= backlog->wake_size && !backlog->is_ready) {
        backlog->is_ready = true;
        eventfd_write(backlog->ready_fd, 1);
    }
    const uint64_t records = backlog->new_records;
    backlog->new_records = 0;
    g_mutex_unlock(&backlog->lock);
    return records;
}

/* Whoever waits for rings is woken at the watermarks of each, however empty it is, and at each exit
 * of a task. So where their pace is known, they are emptied by the clock while many records come.
 */
static gpointer keep_emptying(gpointer data)
{
    struct backlog *backlog = data;
    const size_t count = backlog->rings->cpus->len;
    g_autofree struct pollfd *fds = g_new(struct pollfd, count + 1);
    for (size_t i = 0; i <= count; i++) {
        fds[i] = (struct pollfd){.fd = i < count ? backlog->rings->rings[i].fd : backlog->stop_fd,
                                 .events = POLLIN};
    }
    sampling_thread_shorten_slice();
    /* So many of the largest records reach a watermark. */
    const uint64_t many = backlog->rings->watermark / UINT16_MAX;
    for (uint64_t records = 0; !fds[count].revents; records = empty_rings(backlog)) {
        if (backlog->period_ms && records > many) {
            poll(&fds[count], 1, backlog->period_ms);
        } else {
            poll(fds, count + 1, backlog->period_ms ? MAX_PERIOD_MS : -1);
        }
    }
    return NULL;
}

static int choose_period_ms(const struct cpu_rings *rings, uint64_t bytes_per_second)
{
    return bytes_per_second
               ? (int)MIN(rings->watermark * 1000 / bytes_per_second + 1, MAX_PERIOD_MS)
               : 0;
}

struct backlog *backlog_new(struct cpu_rings *rings, uint64_t bytes_per_second, int wake_fd,
                            size_t wake_size, GError **error)
{
    struct backlog *backlog = g_new(struct backlog, 1);
    *backlog = (struct backlog){.rings = rings,
                                .wake_size = wake_size,
                                .period_ms = choose_period_ms(rings, bytes_per_second),
                                .stop_fd = eventfd(0, EFD_CLOEXEC),
                                .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    resize(&backlog->waiting, USUAL_SIZE);
    resize(&backlog->taken, USUAL_SIZE);
    g_mutex_init(&backlog->lock);
    struct epoll_event readable = {.events = EPOLLIN};
    if (backlog->stop_fd < 0 || backlog->ready_fd < 0 ||
        epoll_ctl(wake_fd, EPOLL_CTL_ADD, backlog->ready_fd, &readable) != 0) {
        error_system(error, errno, "cannot wait for samples");
    } else if ((backlog->thread =
                    sampling_thread_new("hwtop-rings", keep_emptying, backlog, error))) {
        return backlog;
    }
    backlog_free(backlog);
    return NULL;
}

void backlog_free(struct backlog *backlog)
{
    if (backlog->thread) {
        eventfd_write(backlog->stop_fd, 1);
        g_thread_join(backlog->thread);
    }
    if (backlog->ready_fd >= 0) {
        /* A forked copy of the descriptor would keep it in the epoll set, so leave it unreadable.
         */
        eventfd_read(backlog->ready_fd, &(eventfd_t){0});
        close(backlog->ready_fd);
    }
    if (backlog->stop_fd >= 0) {
        close(backlog->stop_fd);
    }
    g_mutex_clear(&backlog->lock);
    munmap(backlog->waiting.bytes, backlog->waiting.size);
    munmap(backlog->taken.bytes, backlog->taken.size);
    g_free(backlog);
}

bool backlog_is_ready(struct backlog *backlog)
{
    g_mutex_lock(&backlog->lock);
    const bool is_ready = backlog->is_ready;
    g_mutex_unlock(&backlog->lock);
    return is_ready;
}

static void visit_taken(struct backlog *backlog, perf_record_visitor *visit, void *context,
                        const bool *is_paused)
{
    const struct cpu_rings *rings = backlog->rings;
    struct record_buffer *taken = &backlog->taken;
    while (backlog->visited < taken->used && !*is_paused) {
        const uint64_t *ring = (const uint64_t *)(taken->bytes + backlog->visited);
        const struct perf_event_header *header = (const struct perf_event_header *)(ring + 1);
        const struct perf_record record = perf_record_parse(header, &rings->rings[*ring].format);
        visit(&record, g_array_index(rings->cpus, int, *ring), context);
        backlog->visited += sizeof *ring + header->size;
    }
    if (!*is_paused) {
        backlog->visited = taken->used = 0;
        if (taken->size > USUAL_SIZE) {
            resize(taken, USUAL_SIZE);
        }
    }
}

void backlog_drain(struct backlog *backlog, perf_record_visitor *visit, void *context,
                   const bool *is_paused)
{
    visit_taken(backlog, visit, context, is_paused);
    g_mutex_lock(&backlog->lock);
    if (backlog->is_ready) {
        eventfd_read(backlog->ready_fd, &(eventfd_t){0});
    }
    if (!*is_paused) {
        cpu_rings_drain_raw(backlog->rings, keep_record, backlog);
        const struct record_buffer records = backlog->waiting;
        backlog->waiting = backlog->taken;
        backlog->taken = records;
        backlog->is_ready = false;
    }
    g_mutex_unlock(&backlog->lock);
    visit_taken(backlog, visit, context, is_paused);
}

size_t backlog_list_addresses(const struct backlog *backlog, pid_t pid, uint64_t *addresses,
                              size_t count)
{
    const struct record_buffer *taken = &backlog->taken;
    size_t stored = 0;
    for (size_t i = 0, at = backlog->visited; i < count && at < taken->used; i++) {
        const struct perf_event_header *header =
            (const void *)(taken->bytes + at + sizeof(uint64_t));
        addresses[stored] = perf_record_user_address(header, pid);
        stored += addresses[stored] != 0;
        at += sizeof(uint64_t) + header->size;
    }
    return stored;
}
